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
const LockFormat* format_of(const util::Path& path, Names names,
                            const std::function<std::string(const std::string&)>& read = read_project_file) {
    for (const auto* row : is_named(path, k_unread_locks) ? std::span<const Ecosystem* const>() : all()) {
        for (const auto& format : row->locks) {
            if ((is_named(path, format.usual_names) ||
                 (names == Names::any && is_named(path, format.other_names))) &&
                (format.has_text == nullptr || format.has_text(read(path)))) {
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

const LockFormat* format_among(const SourceFiles& files, const std::string& path) {
    return format_of(path, Names::usual,
                     [&](const std::string& name) { return util::decode_text(files.read(name)); });
}

using FormatsByPath = std::map<util::Path, const LockFormat*>;

/// Those of one folder's files that no other outranks.
std::vector<util::Path> best_ranked(const FormatsByPath& found) {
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
    return best;
}

std::vector<util::Path> locks_in(const util::Path& folder) {
    FormatsByPath found;
    for (const auto& path : util::entries_of(folder)) {
        if (const auto* format = fs::is_regular_file(path) ? format_of(path, Names::usual) : nullptr) {
            found[path.lexically_normal()] = format;
        }
    }
    auto best = best_ranked(found);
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
    const bool is_copy = !spec.copy.top.empty();
    if (entry.access != model::Access::user && !is_copy) {
        throw entry.is_anonymous() ? util::Error("an anonymous manifest may not read a file on this machine",
                                                 "Move the entry to a manifest without anonymous = true.")
                                   : util::Error("a scanned entry may not read a file on this machine",
                                                 "Name the lock in a manifest of your own.");
    }
    if (!fs::is_regular_file(spec.path)) {
        throw util::Error("there is no such file", "Check the path, which is relative to the manifest.");
    }
    const auto* format = format_of(spec.path, is_copy ? Names::usual : Names::any);
    // The readers of mere requirements follow paths wherever they lead.
    if (format == nullptr || (is_copy && format->rank != LockFormat::Rank::lock)) {
        throw util::Error("it is not a kind of lock file that mirror knows",
                          fmt::format("{} For others, use `mirror record`.", k_known_locks));
    }
    LockFile file = {
        entry, spec.path, read_project_file(spec.path), spec.python, spec.copy.shown(spec.path), spec.copy};
    if (is_copy) {
        file.access = std::max(file.access, model::Access::scanned);
    }
    return {std::move(file), format};
}

util::Strings locks_among(const SourceFiles& files, const std::string& folder) {
    const auto prefix = (util::Path(folder) / "").string();
    FormatsByPath found;
    for (auto path = files.paths.lower_bound(prefix); path != files.paths.end() && path->starts_with(prefix);
         ++path) {
        const bool is_direct = path->find('/', prefix.size()) == std::string::npos;
        if (const auto* format = is_direct ? format_among(files, *path) : nullptr) {
            found[*path] = format;
        }
    }
    util::Strings locks;
    for (const auto& path : best_ranked(found)) {
        if (found.at(path)->rank == LockFormat::Rank::lock) {
            locks.push_back(path);
        }
    }
    return locks;
}

LockScope scope_of_lock(const SourceFiles& files, const std::string& path) {
    const auto* format = format_among(files, path);
    const auto covers = format != nullptr && format->rank == LockFormat::Rank::lock ? format->covers : "";
    if (util::has(util::words(covers), "conda")) {
        return LockScope::environment;
    }
    return covers == "python" ? LockScope::python_project : LockScope::other;
}

std::shared_ptr<const model::PackageSpec> lock_spec(const util::Path& path) {
    auto spec = std::make_shared<LockSpec>();
    spec->path = path;
    return spec;
}

std::shared_ptr<const model::PackageSpec> scanned_lock_spec(const SourceFiles& files, const std::string& path,
                                                            const util::Path& scratch) {
    auto spec = std::make_shared<LockSpec>();
    spec->copy.top = fs::absolute(scratch / ("lock-" + util::random_hex(8))).lexically_normal();
    const auto place_of = [&](const std::string& name) { return (spec->copy.top / name).lexically_normal(); };
    // A crafted git tree can have ".." in a path.
    const auto is_inside = [&](const std::string& name) { return spec->copy.contains(place_of(name)); };
    const auto write = [&](const std::string& name, const std::string& content) {
        fs::create_directories(place_of(name).parent_path());
        util::write_file(place_of(name), content);
    };
    if (!is_inside(path)) {
        throw util::Error(fmt::format("{} lies outside the scanned tree", path));
    }
    const auto content = files.read(path);
    spec->path = place_of(path);
    write(path, content);
    if (const auto* format = format_among(files, path); format != nullptr && format->may_read != nullptr) {
        const auto text = util::decode_text(content);
        for (const auto& other : files.paths) {
            if (format->may_read(other, path, text) && is_inside(other)) {
                write(other, files.read(other));
            }
        }
    }
    return spec;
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
        manifest.packages.emplace_back().spec = lock_spec(path);
    }
    return manifest;
}

} // namespace mirror::ecosystems
