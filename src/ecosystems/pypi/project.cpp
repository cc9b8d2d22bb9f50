#include "mirror/ecosystems/pypi/project.hpp"

#include "mirror/ecosystems/lock_file.hpp"
#include "mirror/ecosystems/pypi/requirement.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "mirror/util/archive.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::ecosystems::pypi {
namespace {

/// Stands for the requires.txt in a project's .egg-info folder, which setuptools leaves out if it is empty.
constexpr const char* k_egg_requirements = "egg-info/requires.txt";

/// What backends ask for only once they run.
struct BackendNeeds {
    const char* backend;
    const char* always;
    const char* if_editable;
};
constexpr std::array k_backend_needs = std::to_array<BackendNeeds>({
    {"setuptools", "wheel", ""},
    {"hatchling", "", "editables~=0.3"},
    {"pdm", "", "editables"},
    {"mesonpy", "ninja patchelf;sys_platform=='linux'", ""},
    {"scikit_build_core", "cmake ninja", ""},
});

std::string with_condition(std::string_view requirement, const std::string& condition) {
    const auto halves = util::cut(requirement, ";");
    if (condition.empty()) {
        return std::string(requirement);
    }
    return fmt::format("{} ; {}{}", util::trim(halves.before), condition,
                       halves.found ? fmt::format(" and ({})", halves.after) : "");
}

std::string if_extra(std::string_view extra) {
    return fmt::format("extra == '{}'", extra);
}

/// Each section is [EXTRA], [EXTRA:MARKER] or [:MARKER].
util::Strings read_egg_requirements(std::string_view text) {
    util::Strings requirements;
    util::Halves section{};
    for (auto line : util::split(text, '\n')) {
        if (line = util::trim(line); util::consume_prefix(line, "[") && util::consume_suffix(line, "]")) {
            section = util::cut(line, ":");
        } else if (!line.empty()) {
            const auto marked =
                with_condition(line, section.after.empty() ? "" : fmt::format("({})", section.after));
            requirements.push_back(
                with_condition(marked, section.before.empty() ? "" : if_extra(section.before)));
        }
    }
    return requirements;
}

/// The lines of each value in a setup.cfg, by "SECTION/KEY".
std::map<std::string, util::Strings> read_setup_cfg(std::string_view text) {
    std::map<std::string, util::Strings> values;
    std::string section;
    std::string key;
    for (const auto line : util::split(text, '\n')) {
        auto value = util::trim(util::cut(line, " #").before);
        if (line.starts_with('[')) {
            section = util::cut(line.substr(1), "]").before;
        }
        if (value.empty() || value.find_first_of("#;[") == 0) {
            continue;
        }
        if (line.find_first_of(" \t") != 0) {
            const auto setting = util::cut(value, "=");
            key = fmt::format("{}/{}", section, util::trim(setting.before));
            value = util::trim(setting.after);
        }
        if (auto& lines = values[key]; !value.empty()) {
            lines.emplace_back(value);
        }
    }
    return values;
}

/// The strings of a list that starts `code`; nothing if it holds anything else.
std::optional<util::Strings> read_string_list(std::string_view code) {
    if (!util::consume_prefix(code, "[") && !util::consume_prefix(code, "(")) {
        return std::nullopt;
    }
    util::Strings strings;
    for (code = util::trim(code); !code.empty(); code = util::trim(code)) {
        if (code[0] == ']' || code[0] == ')') {
            return util::trim(code.substr(1)).starts_with('+') ? std::nullopt : std::optional(strings);
        }
        if (code[0] == '"' || code[0] == '\'') {
            const auto halves = util::cut(code.substr(1), code.substr(0, 1));
            strings.emplace_back(halves.before);
            code = halves.after;
        } else if (code[0] == '#') {
            code = util::cut(code, "\n").after;
        } else if (!util::consume_prefix(code, ",")) {
            break;
        }
    }
    return std::nullopt;
}

/// The list that a setup.py gives this name, directly or through a variable; nothing if it is computed.
std::optional<util::Strings> read_setup_list(std::string_view code, std::string_view name,
                                             bool follows = true) {
    for (const auto* change : {".append(", ".extend(", " += "}) {
        if (util::contains(code, std::string(name) + change)) {
            return std::nullopt;
        }
    }
    for (auto at = util::cut(code, name); at.found; at = util::cut(at.after, name)) {
        auto value = util::trim(at.after);
        if (!util::consume_prefix(value, "=")) {
            continue;
        }
        value = util::trim(value);
        const auto variable = value.substr(0, value.find_first_of(",) \n"));
        if (variable != name) {
            return follows && util::is_word(variable, "_") ? read_setup_list(code, variable, false)
                                                           : read_string_list(value);
        }
    }
    return std::nullopt;
}

/// The lists of each extra in a setup.py, as far as they are written out.
std::map<std::string, util::Strings> read_setup_extras(std::string_view code) {
    std::map<std::string, util::Strings> extras;
    auto rest = util::cut(util::cut(util::cut(code, "extras_require").after, "{").after, "}").before;
    for (auto item = util::cut(rest, ":"); item.found; item = util::cut(item.after, ":")) {
        const auto key = util::trim(item.before);
        const auto list = read_string_list(util::trim(item.after));
        if (list && (key.ends_with('"') || key.ends_with('\''))) {
            const auto start = key.substr(0, key.size() - 1);
            extras[std::string(start.substr(start.rfind(key.back()) + 1))] = *list;
        }
    }
    return extras;
}

std::string poetry_requirement(const std::string& name, const util::TomlTable& details) {
    const auto extras = details.strings("extras");
    const auto named = name + (extras.empty() ? "" : fmt::format("[{}]", util::join(extras, ",")));
    if (details.has("git")) {
        const auto ref = details.string("rev") + details.string("tag") + details.string("branch");
        return fmt::format("{} @ git+{}{}{}", named, details.string("git"), ref.empty() ? "" : "@", ref);
    }
    if (details.has("url") || details.has("path")) {
        return fmt::format("{} @ {}{}", named, details.string("url"), details.string("path"));
    }
    return named + poetry_specifiers(details.string("version"));
}

util::Strings read_poetry_requirements(const util::TomlTable& dependencies) {
    util::Strings requirements;
    for (const auto& name : dependencies.keys()) {
        if (dependencies.has_string(name)) {
            requirements.insert(requirements.end(), name == "python" ? 0 : 1,
                                name + poetry_specifiers(dependencies.string(name)));
            continue;
        }
        for (const auto& details : dependencies.has_table(name) ? std::vector{dependencies.nested({name})}
                                                                : dependencies.tables(name)) {
            auto requirement = with_condition(poetry_requirement(name, details), details.string("markers"));
            const auto pythons = poetry_specifiers(details.string("python"));
            for (const auto& clause : util::words(util::replace_all(pythons, ",", " "))) {
                const auto start = std::min(clause.find_first_not_of("<>=!~"), clause.size());
                requirement =
                    with_condition(requirement, fmt::format("python_full_version {} '{}'",
                                                            clause.substr(0, start), clause.substr(start)));
            }
            if (!details.flag("optional", false)) {
                requirements.push_back(std::move(requirement));
            }
        }
    }
    return requirements;
}

class ProjectReader {
public:
    ProjectReader(const Project::Files& files, const util::Path& label)
        : m_files(files), m_toml(util::parse_toml(text_of("pyproject.toml"), label / "pyproject.toml")),
          m_top(m_toml, label / "pyproject.toml"), m_setup_cfg(read_setup_cfg(text_of("setup.cfg"))) {}

    Project read() {
        const auto metadata = text_of("PKG-INFO");
        const auto declared = m_top.nested({"project"});
        for (const auto& name : {metadata_field(metadata, "Name"), declared.string("name"),
                                 m_top.nested({"tool", "poetry"}).string("name"),
                                 util::join(m_setup_cfg["metadata/name"], "")}) {
            m_project.name = m_project.name.empty() ? normalize_project(name) : m_project.name;
        }
        declared.string("requires-python"); // Throws unless it is a string.
        m_project.requirements = metadata_fields(metadata, "Requires-Dist");
        if (m_project.requirements.empty()) {
            read_requirements();
        }
        read_build_requirements();
        return m_project;
    }

private:
    std::string text_of(const std::string& name) const {
        return m_files.contains(name) ? util::decode_text(m_files.at(name)) : "";
    }

    void add_extra(std::string_view extra, const util::Strings& requirements) {
        util::append(m_project.extras[std::string(extra)], requirements);
        for (const auto& requirement : requirements) {
            m_project.requirements.push_back(with_condition(requirement, if_extra(extra)));
        }
    }

    void read_requirements() {
        const auto declared = m_top.nested({"project"});
        const auto poetry = m_top.nested({"tool", "poetry", "dependencies"});
        const auto& configured = m_setup_cfg["options/install_requires"];
        const auto setup = text_of("setup.py");
        const bool is_dynamic = util::has(declared.strings("dynamic"), "dependencies");
        auto& requirements = m_project.requirements;
        if (m_files.contains(k_egg_requirements)) {
            requirements = read_egg_requirements(text_of(k_egg_requirements));
            return;
        }
        if (declared.has("dependencies")) {
            requirements = declared.strings("dependencies");
        } else if (!poetry.keys().empty()) {
            requirements = read_poetry_requirements(poetry);
        } else if (!configured.empty() && !configured[0].starts_with("file:")) {
            requirements = configured;
        } else if (const auto listed = read_setup_list(setup, "install_requires")) {
            requirements = *listed;
        } else if (is_dynamic || !configured.empty() || util::contains(setup, "install_requires")) {
            m_project.has_dynamic_requirements = true;
            m_project.requirement_files =
                configured.empty()
                    ? m_top.nested({"tool", "setuptools", "dynamic", "dependencies"}).strings("file")
                    : util::words(
                          util::replace_all(util::cut(util::join(configured, " "), ":").after, ",", " "));
            for (const auto& line : parse_requirements_file(text_of("requirements.txt"))) {
                if (line.option.empty()) {
                    requirements.push_back(line.value);
                }
            }
        }
        const auto extras = declared.nested({"optional-dependencies"});
        for (const auto& extra : extras.keys()) {
            add_extra(extra, extras.strings(extra));
        }
        for (const auto& [extra, list] : read_setup_extras(setup)) {
            add_extra(extra, list);
        }
        for (const auto& [key, lines] : m_setup_cfg) {
            if (std::string_view extra = key; util::consume_prefix(extra, "options.extras_require/")) {
                add_extra(extra, lines);
            }
        }
    }

    void read_build_requirements() {
        const auto system = m_top.nested({"build-system"});
        auto backend = system.has("build-backend") ? system.string("build-backend") : "setuptools";
        auto& declared = m_project.declared_build_requirements;
        declared = system.strings("requires");
        // A backend that wraps another names that one, and further requirements, in its own table.
        const auto own = m_top.nested({"tool", normalize_project(util::cut(backend, ".").before)});
        if (own.has("build-backend")) {
            util::append(declared, own.strings("requires"));
            backend = own.string("build-backend");
        }
        util::append(declared, m_setup_cfg["options/setup_requires"]);
        const auto setup = text_of("setup.py");
        const auto listed = read_setup_list(setup, "setup_requires");
        util::append(declared, listed.value_or(util::Strings()));
        m_project.has_dynamic_build = !listed && util::contains(setup, "setup_requires");

        auto& requirements = m_project.build_requirements;
        requirements = system.has("requires") ? util::Strings() : util::Strings{"setuptools>=40.8.0"};
        util::append(requirements, declared);
        for (const auto& needs : k_backend_needs) {
            if (backend.starts_with(needs.backend)) {
                util::append(requirements, util::words(needs.always));
                m_project.editable_requirements = util::words(needs.if_editable);
            }
        }
    }

    const Project::Files& m_files;
    toml::table m_toml;
    util::TomlTable m_top;
    std::map<std::string, util::Strings> m_setup_cfg;
    Project m_project;
};

} // namespace

std::string only_its_code_knows(const std::string& where, const std::string& project, std::string_view what) {
    return fmt::format(
        "{}: only the code of {} knows {}, so some may be missed; add them to the requirements", where,
        project, what);
}

const util::Strings& Project::file_names() {
    static const util::Strings k_names = {"PKG-INFO", "pyproject.toml", "setup.cfg", "setup.py",
                                          "requirements.txt"};
    return k_names;
}

Project Project::read(const Files& files, const util::Path& label) {
    return ProjectReader(files, label).read();
}

Project Project::of_folder(const util::Path& folder) {
    Files files;
    for (const auto& name : file_names()) {
        if (fs::is_regular_file(folder / name)) {
            files[name] = read_project_file(folder / name);
        }
    }
    if (!files.contains("pyproject.toml") && !files.contains("setup.py")) {
        throw util::Error(
            fmt::format("{} has no pyproject.toml or setup.py", (folder / ".").lexically_normal().string()),
            "Pack from the whole project, since its build requirements are read there.");
    }
    return read(files, folder);
}

Project Project::of_archive(const std::string& filename, const util::FileSlice& content,
                            const std::string& subdirectory) {
    if (is_wheel(filename)) {
        auto project = read({{"PKG-INFO", read_metadata(filename, content).value_or("")}}, filename);
        project.build_requirements.clear();
        return project;
    }
    Files files;
    const auto prefix = (util::Path(subdirectory) / "").lexically_normal().string();
    util::for_each_member(content, [&](std::string_view member, const util::CopyMember& copy) {
        util::consume_prefix(member, "./");
        auto path = util::cut(member, "/").after;
        if (!util::consume_prefix(path, prefix)) {
            return true;
        }
        const bool is_near_top = std::ranges::count(path, '/') <= 2; // As in src/NAME.egg-info.
        if (util::has(file_names(), path)) {
            files[std::string(path)] = util::text_of_member(copy).value_or("");
        } else if (is_near_top && path.ends_with(".egg-info/requires.txt")) {
            files[k_egg_requirements] = util::text_of_member(copy).value_or("");
        } else if (is_near_top && path.ends_with(".egg-info/PKG-INFO")) {
            files.try_emplace(k_egg_requirements);
        }
        return true;
    });
    return read(files, filename);
}

} // namespace mirror::ecosystems::pypi
