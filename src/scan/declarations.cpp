#include "mirror/ecosystems/pypi/project.hpp"
#include "mirror/ecosystems/pypi/requirement.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/util/toml.hpp"
#include "readers.hpp"

#include <fmt/core.h>

// Files that declare what a project needs, and that have no code to follow.

namespace mirror::scan {
namespace {

using ecosystems::pypi::Project;

/// Without setup.py, which the reader of Python follows.
Project project_in(const Sources& sources, const std::string& folder) {
    Project::Files files;
    for (const auto* name : {"pyproject.toml", "setup.cfg", "requirements.txt"}) {
        if (const auto path = join_paths(folder, name); sources.has(path)) {
            files[name] = sources.text_of(path);
        }
    }
    return Project::read(files, {});
}

/// The names of the tree's own Python projects, which no index has at this version.
std::set<std::string> own_projects(const Sources& sources, const std::string& root) {
    std::set<std::string> names;
    for (const auto& path : sources.files_under(root)) {
        try {
            if (last_segment(path) == "pyproject.toml" && !is_auxiliary(path)) {
                names.insert(project_in(sources, folder_of(path)).name);
            }
        } catch (const util::Error&) {
            continue; // It is reported where that project is read.
        }
    }
    return names;
}

/// The requirements without the tree's own projects, but with those of the extras that `project` asks of
/// itself.
util::Strings external(util::Strings lines, const Project& project, const std::set<std::string>& own) {
    util::Strings kept;
    std::set<std::string> extras;
    for (std::size_t i = 0; i < lines.size(); ++i) {
        const auto requirement =
            ecosystems::pypi::Requirement::parse(lines[i]).value_or(ecosystems::pypi::Requirement());
        if (requirement.project.empty() || !own.contains(requirement.project)) {
            kept.push_back(lines[i]);
        }
        for (const auto& extra : requirement.project == project.name ? requirement.extras : util::Strings()) {
            if (project.extras.contains(extra) && extras.insert(extra).second) {
                append(lines, project.extras.at(extra));
            }
        }
    }
    return kept;
}

} // namespace

void read_python_project(Context& context, const std::string& folder) {
    auto& sources = context.sources;
    const auto names = {"pyproject.toml", "setup.cfg", "setup.py"};
    const auto* name =
        std::ranges::find_if(names, [&](const char* one) { return sources.has(join_paths(folder, one)); });
    const Site site = {join_paths(folder, name != names.end() ? *name : ""), 1};
    context.try_reading(site.path, [&] {
        const auto project = project_in(sources, folder);
        const auto root = Sources::root_of(folder);
        const auto& own = sources.cached(root, [&] { return own_projects(sources, root); });
        const auto add = [&](const util::Strings& lines, const std::string& group = {}) {
            add_requirements(context, site, external(lines, project, own), group);
        };
        // Pip builds in an environment of its own, so these are resolved apart from the rest.
        add(project.declared_build_requirements);
        if (project.requirement_files.empty()) {
            add(filtered(project.requirements,
                         [](const auto& line) { return !util::contains(line, "extra == '"); }));
        }
        for (const auto& file : project.requirement_files) {
            if (const auto path = join_paths(folder, file); sources.has(path)) {
                read_requirements(context, {path});
            } else {
                context.findings.add_problem(site, "cannot read " + file);
            }
        }
        for (const auto& [extra, lines] : project.extras) {
            add(lines, context.build != nullptr ? extra : "");
        }
        if (context.build != nullptr) {
            const auto maybe = context.findings.assume_maybe();
            add(filtered(project.build_requirements, [&](const auto& line) {
                return !util::has(project.declared_build_requirements, line);
            }));
        }
    });
}

std::optional<std::pair<std::string, Definitions>> cmake_of_python_project(const Sources& sources,
                                                                           const std::string& folder) {
    const auto path = join_paths(folder, "pyproject.toml");
    try {
        const auto text = sources.has(path) ? sources.text_of(path) : "";
        if (!mentions(text, {"scikit_build_core.build", "[tool.scikit-build"})) {
            return std::nullopt;
        }
        const auto document = util::parse_toml(text, path);
        const auto cmake = util::TomlTable(document, path).nested({"tool", "scikit-build", "cmake"});
        auto definitions = definitions_in(cmake.strings("args"));
        definitions["SKBUILD"] = "2";
        const auto defined = cmake.nested({"define"});
        for (const auto& name : defined.keys()) {
            // A table takes the value from the environment.
            definitions[name] = defined.has_string(name) ? defined.string(name)
                                : defined.has_flag(name) ? (defined.flag(name, false) ? "ON" : "OFF")
                                                         : hole(name);
        }
        return std::pair(join_paths(join_paths(folder, cmake.string("source-dir")), "CMakeLists.txt"),
                         definitions);
    } catch (const util::Error&) {
        return std::nullopt; // It is reported where that project is read.
    }
}

util::Strings locks_in(const Sources& sources, const std::string& folder) {
    const auto& tree = sources.tree_of(folder);
    return !Sources::is_dependency(folder) ? ecosystems::locks_among({tree.paths, tree.read}, folder)
                                           : util::Strings();
}

void read_gitmodules(Context& context, const std::string& path) {
    struct Submodule {
        int line = 0;
        std::map<std::string, std::string> settings;
    };
    std::vector<Submodule> submodules;
    const auto text = context.text_of(path);
    for (int number = 0; const auto line : util::split(text, '\n')) {
        const auto setting = util::cut(line.substr(0, line.find_first_of("#;")), "=");
        if (++number; util::trim(line).starts_with('[')) {
            submodules.push_back({number, {}});
        } else if (setting.found && !submodules.empty()) {
            submodules.back().settings[util::to_lower(util::trim(setting.before))] =
                util::replace_all(util::trim(setting.after), "\"", "");
        }
    }
    for (auto& [line, settings] : submodules) {
        const auto& url = settings["url"];
        if (url.empty() || context.sources.exists(join_paths(folder_of(path), settings["path"]))) {
            continue;
        }
        const auto maybe = context.findings.assume_maybe();
        context.findings.add_repository({path, line}, url,
                                        settings["branch"] == "." ? "" : settings["branch"], true);
        context.findings.add_problem(
            {path, line},
            fmt::format("the submodule {} is not checked out, so its commit and its downloads are unknown; "
                        "run `git submodule update --init --recursive`, or pack the project's URL",
                        url));
    }
}

} // namespace mirror::scan
