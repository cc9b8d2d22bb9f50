#include "readers.hpp"

#include "mirror/ecosystems/pypi/requirement.hpp"

namespace mirror::scan {
namespace {

namespace pypi = ecosystems::pypi;

class RequirementsReader {
public:
    explicit RequirementsReader(Context& context) : m_context(context) {}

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

    void read_option(const Site& site, const std::string& option, const std::string& value) {
        auto& findings = m_context.findings;
        const auto url =
            util::contains(value, "${") ? std::nullopt : util::Url::parse_http(util::cut(value, " -").before);
        if (option == "--requirement" || option == "--constraint") {
            const auto path = join_paths(folder_of(site.path), value);
            if (m_context.sources.has(path)) {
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

    pypi::PipEntry entry;

private:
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

void add_requirements(Context& context, const Site& site, const util::Strings& requirements,
                      const std::string& group) {
    RequirementsReader reader(context);
    reader.entry.group = group;
    for (const auto& requirement : requirements) {
        // An extra's URL is not a part of the default build.
        if (!requirement.starts_with('#') && (group.empty() || !util::contains(requirement, "://"))) {
            reader.read_requirement(site, util::trim(util::cut(requirement, " #").before),
                                    reader.entry.requirements);
        }
    }
    context.findings.add_packages(site, std::move(reader.entry));
}

void add_pip_arguments(Context& context, const Site& site, const util::Strings& arguments) {
    static const std::map<std::string, std::string> k_long_names = {
        {"-r", "--requirement"}, {"-c", "--constraint"}, {"-i", "--index-url"},
        {"-f", "--find-links"},  {"-e", "--editable"},   {"-t", "--target"}};
    RequirementsReader reader(context);
    for (auto word = arguments.begin(); word != arguments.end(); ++word) {
        const auto halves = util::cut(*word, "=");
        const auto option =
            k_long_names.contains(*word) ? k_long_names.at(*word) : std::string(halves.before);
        const bool takes_value = util::has(
            util::words("--requirement --constraint --index-url --extra-index-url --find-links --editable "
                        "--target --prefix --root --src --trusted-host --no-binary --only-binary --python "
                        "--timeout --retries --cache-dir --platform --upgrade-strategy -C --config-settings"),
            option);
        if (takes_value && (halves.found || word + 1 != arguments.end())) {
            const auto value = halves.found ? std::string(halves.after) : *++word;
            if (option != "--requirement" && option != "--constraint") {
                reader.read_option(site, is_known(value) ? option : "", value);
            } else if (const auto path = find_source(context, value, site.path)) {
                reader.read(*path, option == "--constraint");
            } else {
                context.findings.add_problem(site, "cannot read " + shown(value));
            }
        } else if (is_known(*word) && !word->starts_with('-') &&
                   (!util::contains(*word, "/") || util::contains(*word, "://"))) {
            reader.read_requirement(site, *word, reader.entry.requirements);
        } else if (!starts_with_hole(*word) && !word->starts_with('-') && !util::contains(*word, "/")) {
            context.findings.add_problem(site, "cannot resolve " + shown(*word));
        }
    }
    context.findings.add_packages(site, std::move(reader.entry));
}

void read_requirements(Context& context, const util::Strings& paths) {
    for (const auto& path : paths) {
        RequirementsReader reader(context);
        context.try_reading(path, [&] { reader.read(path); });
        context.findings.add_packages({path, 1}, std::move(reader.entry));
    }
}

} // namespace mirror::scan
