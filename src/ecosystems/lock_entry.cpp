#include "lock_entry.hpp"

#include "mirror/ecosystems/table.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

// Finds lock files, and tells their formats apart.

namespace mirror::ecosystems {
namespace {

constexpr const char* k_known_locks =
    "mirror reads uv.lock, pylock.toml, poetry.lock, requirements.txt, pyproject.toml, pixi.lock, "
    "conda-lock.yml, "
    "environment.yml, conda's explicit lists, package-lock.json, Cargo.lock and go.sum.";

/// Lock files that users will try, and that must not be taken for something else.
constexpr std::string_view k_unread_locks =
    "pnpm-lock.yaml yarn.lock bun.lock Pipfile.lock pdm.lock Gemfile.lock";

bool is_named(const util::Path& path, std::string_view globs) {
    return std::ranges::any_of(util::words(globs),
                               [name = util::to_lower(path.filename().string())](auto& glob) {
                                   return util::matches_glob(util::to_lower(glob), name);
                               });
}

enum class Names { usual, any };

/// The first format in the table that fits. It reads the file only if it must.
const LockFormat* format_of(const util::Path& path, Names names) {
    for (const auto* row : is_named(path, k_unread_locks) ? std::span<const Ecosystem* const>() : all()) {
        for (const auto& format : row->locks) {
            if ((is_named(path, format.usual_names) ||
                 (names == Names::any && is_named(path, format.other_names))) &&
                (format.has_text == nullptr || format.has_text(read_project_file(path)))) {
                return &format;
            }
        }
    }
    return nullptr;
}

/// A manifest may have any name, even a lock file's.
bool looks_like_manifest(const util::Path& path) {
    return std::ranges::any_of(util::split(read_project_file(path), '\n'), [](std::string_view line) {
        const auto start = util::trim(util::cut(line, "#").before);
        return start.starts_with("include = [\"") || start == "[[git]]" || start == "[[file]]" ||
               std::ranges::any_of(package_tables(), [&](const model::PackageTable& table) {
                   return start.starts_with("[[") && start == fmt::format("[[{}]]", table.name);
               });
    });
}

std::vector<util::Path> locks_in(const util::Path& folder) {
    std::map<util::Path, const LockFormat*> found;
    for (const auto& path : util::entries_of(folder)) {
        if (const auto* format = fs::is_regular_file(path) ? format_of(path, Names::usual) : nullptr) {
            found[path.lexically_normal()] = format;
        }
    }
    std::vector<util::Path> best;
    for (const auto& one : found) {
        const auto outranks = [&](const auto& other) {
            return other.second->rank < one.second->rank &&
                   util::has(util::words(other.second->covers), one.second->covers);
        };
        if (std::ranges::none_of(found, outranks)) {
            best.push_back(one.first);
        }
    }
    if (best.empty()) {
        throw util::Error(
            fmt::format("the folder {} has no lock file and declares no requirements", folder.string()),
            fmt::format("{} For what its build downloads, `mirror scan {} -o FILE` writes a manifest.",
                        k_known_locks, util::shell_quote(folder.string())));
    }
    return best;
}

} // namespace

std::shared_ptr<const model::PackageSpec> LockSpec::read(const util::TomlTable& table) {
    if (table.string("path").empty()) {
        throw table.error("path", "this entry has no \"path\"", "Add a line such as path = \"uv.lock\".");
    }
    auto spec = std::make_shared<LockSpec>();
    spec->path = table.path("path");
    spec->python = read_python_versions(table);
    return spec;
}

std::string LockSpec::to_toml() const {
    return model::toml_line("path", path.string()) + model::toml_line("python", python);
}

OpenLock open_lock(const model::PackageEntry& entry) {
    const auto& spec = dynamic_cast<const LockSpec&>(*entry.spec);
    if (entry.is_anonymous()) {
        throw util::Error("an anonymous manifest may not read a file on this machine",
                          "Move the entry to a manifest without anonymous = true.");
    }
    if (!fs::is_regular_file(spec.path)) {
        throw util::Error("there is no such file", "Check the path, which is relative to the manifest.");
    }
    const auto* format = format_of(spec.path, Names::any);
    if (format == nullptr) {
        throw util::Error("it is not a kind of lock file that mirror knows",
                          fmt::format("{} For others, use `mirror record`.", k_known_locks));
    }
    return {{entry, spec.path, read_project_file(spec.path), spec.python}, format};
}

std::optional<model::Manifest> manifest_for_project(const util::Path& target) {
    const bool is_folder = fs::is_directory(target);
    if (!is_folder && (!fs::is_regular_file(target) ||
                       (format_of(target, Names::any) == nullptr && !is_named(target, k_unread_locks)) ||
                       looks_like_manifest(target))) {
        return std::nullopt;
    }
    model::Manifest manifest;
    // Most projects' lock files have the same names, and a snapshot replaces another of its name.
    const auto folder = fs::canonical(is_folder ? target : fs::absolute(target).parent_path());
    manifest.name =
        util::as_plain_name(folder.filename().string() + (is_folder ? "" : '-' + target.stem().string()));
    for (const auto& path : is_folder ? locks_in(target) : std::vector{target}) {
        auto spec = std::make_shared<LockSpec>();
        spec->path = path;
        manifest.packages.emplace_back().spec = std::move(spec);
    }
    return manifest;
}

} // namespace mirror::ecosystems
