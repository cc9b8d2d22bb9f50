#include "readers.hpp"

#include "mirror/ecosystems/pypi/requirement.hpp"

namespace mirror::scan {
namespace {

namespace pypi = ecosystems::pypi;

class Reader {
public:
    explicit Reader(Context& context) : m_context(context) {}

    void read(const std::string& path, bool are_constraints = false) {
        if (!m_seen.emplace(path, are_constraints).second) {
            return;
        }
        const Nesting nesting(m_context.depth, 1);
        for (const auto& line : pypi::parse_requirements_file(m_context.text_of(path))) {
            const Site site = {path, line.number};
            if (line.option.empty()) {
                read_requirement(site, line.value, are_constraints ? entry.constraints : entry.requirements);
            } else {
                read_option(site, line.option, line.value);
            }
        }
    }

    pypi::PipEntry entry;

private:
    void read_option(const Site& site, const std::string& option, const std::string& value) {
        auto& findings = m_context.findings;
        const auto url =
            util::contains(value, "${") ? std::nullopt : util::Url::parse_http(util::cut(value, " -").before);
        if (option == "--requirement" || option == "--constraint") {
            const auto path = join_paths(folder_of(site.path), value);
            if (m_context.tree.paths.contains(path)) {
                read(path, option == "--constraint");
            } else {
                findings.add_problem(site, "cannot read " + value);
            }
        } else if (option == "--index-url") {
            entry.places.index = url;
            if (!url) {
                findings.add_problem(site, "the usual index takes the place of " + value);
            }
        } else if (option == "--editable") {
            add_url_requirement(findings, site, value);
        } else if (option == "--find-links" || option == "--extra-index-url") {
            if (url) {
                (option == "--find-links" ? entry.places.find_links : entry.places.extra_indexes)
                    .push_back(*url);
            } else {
                findings.add_problem(site, "packages are not looked for in " + value);
            }
        }
    }

    void read_requirement(const Site& site, std::string_view line, util::Strings& list) {
        auto& findings = m_context.findings;
        if (util::contains(line, "://")) {
            add_url_requirement(findings, site, line);
        } else if (util::contains(line, "${")) {
            findings.add_problem(site, "cannot resolve " + std::string(line));
        } else if (is_package(line)) {
            std::string requirement(util::trim(util::cut(line, " --").before));
            // Pip would open and build `NAME @ file:PATH`, and the folder `NAME==1/../PATH`.
            if (util::cut(requirement, ";").before.find_first_of("/\\@:") != std::string_view::npos) {
                findings.add_problem(site, requirement + " may name a local file, so it is left out");
                return;
            }
            for (const auto& hash : pypi::Requirement::parse(line).value_or(pypi::Requirement()).hashes) {
                requirement += " --hash=" + hash;
            }
            if (m_requirements.emplace(&list, requirement).second) {
                list.push_back(requirement);
            }
        }
    }

    static bool is_package(std::string_view line) {
        const auto name = line.substr(0, line.find_first_of(" <>=!~;[("));
        return util::is_word(name, "-_.") && util::is_alnum(name[0]) && !names_archive(name);
    }

    Context& m_context;
    std::set<std::pair<std::string, bool>> m_seen;
    std::set<std::pair<const util::Strings*, std::string>> m_requirements;
};

} // namespace

void add_url_requirement(Findings& findings, const Site& site, std::string_view line) {
    if (const auto named = util::cut(line, "@"); named.found && !util::contains(named.before, "://")) {
        line = util::trim(named.after);
    }
    auto text = util::cut(line, " ").before;
    util::consume_suffix(text, ";");
    if (const auto location = pypi::Location::parse(text); location.is_git) {
        findings.add_repository(site, location.url, location.ref, true);
    } else {
        findings.add_file(site, {location.url}, location.pins);
    }
}

void read_requirements(Context& context, const util::Strings& paths) {
    for (const auto& path : paths) {
        Reader reader(context);
        context.try_reading(path, [&] { reader.read(path); });
        context.findings.add_packages({path, 1}, std::move(reader.entry));
    }
}

} // namespace mirror::scan
