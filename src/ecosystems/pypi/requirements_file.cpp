#include "locks.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::ecosystems::pypi {
namespace {

class RequirementsReader {
public:
    /// Pip takes a project's path as relative to the current folder, which is usually the top file's.
    RequirementsReader(Install& install, util::Path top) : m_install(install), m_top(std::move(top)) {}

    void read(const std::vector<RequirementsLine>& lines, const util::Path& file, bool are_constraints) {
        for (auto line : lines) {
            const auto where = fmt::format("{}:{}", file.string(), line.number);
            line.value = with_variables(line.value, where, m_install.entry.access);
            if (line.option.empty() || line.option == "--editable") {
                add(Need::parse(line.value, where, m_top), are_constraints);
            } else if (line.option == "--requirement" || line.option == "--constraint") {
                include(line.value, file, where, line.option == "--constraint");
            } else {
                set_option(line, file, where);
            }
        }
    }

private:
    void add(Need need, bool is_constraint) {
        if (!need.location.empty() && !fs::exists(m_top / need.location) && fs::exists(need.location)) {
            need.folder = util::Path();
        }
        if (!is_constraint) {
            m_install.needs.push_back(std::move(need));
        } else if (need.location.empty()) {
            m_install.constraints.push_back(std::move(need));
        }
    }

    void include(std::string_view name, const util::Path& from, const std::string& where,
                 bool are_constraints) {
        constexpr int k_deepest = 64;
        util::consume_prefix(name, "file:");
        const auto file = (from.parent_path() / util::replace_all(name, "\\", "/")).lexically_normal();
        if (util::contains(name, "://") || !fs::is_regular_file(file)) {
            throw util::Error(fmt::format("{}: there is no file {}", where, address::redact_text(name)),
                              "Check the path, which is relative to this file. Save a remote one beside it.");
        }
        if (++m_depth > k_deepest) {
            throw util::Error(
                fmt::format("{}: files are included deeper than the limit of {}", where, k_deepest));
        }
        if (m_seen.emplace(fs::canonical(file), are_constraints).second) {
            read(parse_requirements_file(read_project_file(file)), file, are_constraints);
        }
        --m_depth;
    }

    void set_option(const RequirementsLine& line, const util::Path& file, const std::string& where) {
        const auto& option = line.option;
        const auto halves = util::cut(line.value, " -");
        const auto value = util::trim(line.value.starts_with('-') ? "" : halves.before);
        auto& places = m_install.places;
        if (option == "--index-url") {
            places.index = parse_download_url(value, where);
        } else if (option == "--extra-index-url") {
            places.extra_indexes.push_back(parse_download_url(value, where));
        } else if (option == "--find-links" && util::Url::parse_http(value)) {
            places.find_links.push_back(parse_download_url(value, where));
        } else if (option == "--find-links") {
            const auto url = util::cut(value, "file://");
            places.folders.push_back(url.found ? util::percent_decode(url.after)
                                               : (file.parent_path() / value).string());
        } else if (option == "--no-binary" || option == "--only-binary") {
            for (const auto name : util::split(value, ',')) {
                (option == "--no-binary" ? m_install.no_binary : m_install.only_binary)
                    .push_back(normalize_project(name));
            }
        } else if (option == "--no-index" || option == "--pre" || option == "--prefer-binary") {
            m_install.prefers_binary |= option == "--prefer-binary";
            places.has_index &= option != "--no-index";
            m_install.allows_prereleases |= option == "--pre";
        } else if (!util::has({"--trusted-host", "--require-hashes", "--use-feature"}, option)) {
            throw util::Error(
                fmt::format("{}: a requirements file has no option {}", where, option),
                "Check its spelling, and that the line before it ends in a backslash if it goes on.");
        }
        // A line may have several options.
        if (const auto rest = line.value.starts_with('-') ? line.value
                              : halves.found              ? '-' + std::string(halves.after)
                                                          : "";
            !rest.empty()) {
            set_option(parse_requirements_file(rest).at(0), file, where);
        }
    }

    Install& m_install;
    util::Path m_top;
    std::set<std::pair<util::Path, bool>> m_seen;
    int m_depth = 0;
};

std::vector<PinnedFile> resolve_install(Install install, const LockFile& lock, PackContext& context) {
    Resolver resolver(context);
    for (auto& targets : targets_of(lock, pythons_of(lock, context), Unnamed::packers, context)) {
        install.targets = std::move(targets);
        resolver.add(install);
    }
    return resolver.finish();
}

} // namespace

Need Need::parse(std::string_view text, const std::string& where, const std::optional<util::Path>& folder) {
    const auto requirement = Requirement::parse(text);
    if (!requirement) {
        throw util::Error(fmt::format("{}: \"{}\" is not a requirement", where, address::redact_text(text)),
                          "Write a name with an optional version, such as numpy==1.26.4.");
    }
    try {
        may_apply(requirement->marker, {model::own_platform(), ""});
    } catch (const util::Error& error) {
        throw error.about(where);
    }
    return {*requirement, where, folder};
}

void read_requirements(const std::vector<RequirementsLine>& lines, const util::Path& file, Install& install) {
    RequirementsReader(install, file.parent_path()).read(lines, file, false);
}

std::vector<PinnedFile> resolve_requirements_file(const LockFile& lock, PackContext& context) {
    Install install = {{lock.entry_at(lock.name())}};
    read_requirements(parse_requirements_file(lock.text), lock.path, install);
    return resolve_install(std::move(install), lock, context);
}

std::vector<PinnedFile> resolve_project(const LockFile& lock, PackContext& context) {
    Install install = {{lock.entry_at(lock.name())}};
    install.needs = {Need::parse(".", lock.name(), lock.folder())};
    const auto whole = util::parse_toml(lock.path.extension() == ".toml" ? lock.text : "", lock.name());
    const util::TomlTable top(whole, lock.name());
    for (const auto& [tool, key] :
         {std::pair("uv", "sources"), std::pair("uv", "index"), std::pair("poetry", "source")}) {
        if (const auto settings = top.nested({"tool", tool}); settings.has(key)) {
            throw settings.error(key,
                                 fmt::format("only {} knows where this project's packages come from", tool),
                                 fmt::format("Run `{} lock`, and pack the lock file.", tool));
        }
    }
    // Uv installs this group unasked.
    if (const auto* group = whole["dependency-groups"]["dev"].as_array()) {
        for (const auto& item : *group) {
            if (item.is_string()) {
                install.needs.push_back(
                    Need::parse(item.as_string()->get(), top.nested({"dependency-groups"}).where("dev"), {}));
            }
        }
    }
    return resolve_install(std::move(install), lock, context);
}

} // namespace mirror::ecosystems::pypi
