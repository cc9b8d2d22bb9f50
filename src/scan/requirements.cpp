#include "readers.hpp"

#include <utility>

namespace mirror::scan {
namespace {

/// The value of an option written as "-r X", "-rX", "--requirement X" or "--requirement=X".
std::optional<std::string> option_value(std::string_view line, std::string_view letter,
                                        std::string_view name) {
    if (!util::consume_prefix(line, name) && !util::consume_prefix(line, letter)) {
        return std::nullopt;
    }
    util::consume_prefix(line, "=");
    return std::string(util::trim(line));
}

class Reader {
public:
    explicit Reader(Context& context) : m_context(context) {}

    void read(const std::string& path) {
        if (!m_seen.insert(path).second) {
            return;
        }
        const Nesting nesting(m_context.depth, 1);
        const auto text = m_context.text_of(path) + '\n';
        std::string statement;
        int first = 0;
        for (int number = 0; auto line : util::split(text, '\n')) {
            ++number;
            first = statement.empty() ? number : first;
            const bool continues = !util::trim(line).starts_with('#') && util::consume_suffix(line, "\\");
            statement += line;
            if (!continues) {
                const auto spaced = util::replace_all(' ' + std::exchange(statement, {}), "\t", " ");
                read_line({path, first}, util::trim(util::cut(spaced, " #").before));
            }
        }
    }

    ecosystems::pypi::PipEntry entry;

private:
    void read_line(const Site& site, std::string_view line) {
        auto& findings = m_context.findings;
        if (const auto included = option_value(line, "-r", "--requirement")) {
            const auto path = join_paths(folder_of(site.path), *included);
            if (m_context.tree.paths.contains(path)) {
                read(path);
            } else {
                findings.add_problem(site, "cannot read " + *included);
            }
        } else if (const auto index = option_value(line, "-i", "--index-url")) {
            entry.index = util::Url::parse_http(*index);
            if (!entry.index) {
                findings.add_problem(site, "the usual index takes the place of " + *index);
            }
        } else if (const auto editable = option_value(line, "-e", "--editable")) {
            add_url_requirement(findings, site, *editable);
        } else if (option_value(line, "-f", "--find-links") || line.starts_with("--extra-index-url")) {
            findings.add_problem(site, "further places to look for packages are not followed: " +
                                           std::string(line));
        } else if (option_value(line, "-c", "--constraint")) {
            findings.add_problem(site, "constraints are not applied: " + std::string(line));
        } else if (util::contains(line, "://") && !line.starts_with('-')) {
            add_url_requirement(findings, site, line);
        } else if (util::contains(line, "${")) {
            findings.add_problem(site, "cannot resolve " + std::string(line));
        } else if (is_package(line)) {
            const std::string requirement(util::trim(util::cut(line, " --").before));
            // Pip would open and build `NAME @ file:PATH`, and the folder `NAME==1/../PATH`.
            if (util::cut(requirement, ";").before.find_first_of("/\\@:") != std::string_view::npos) {
                findings.add_problem(site, requirement + " may name a local file, so it is left out");
            } else if (m_requirements.insert(requirement).second) {
                entry.requirements.push_back(requirement);
            }
        }
    }

    static bool is_package(std::string_view line) {
        const auto name = line.substr(0, line.find_first_of(" <>=!~;[("));
        return util::is_word(name, "-_.") && util::is_alnum(name[0]) && !names_archive(name);
    }

    Context& m_context;
    std::set<std::string> m_seen;
    std::set<std::string> m_requirements;
};

} // namespace

void add_url_requirement(Findings& findings, const Site& site, std::string_view line) {
    if (const auto named = util::cut(line, "@"); named.found && !util::contains(named.before, "://")) {
        line = util::trim(named.after);
    }
    auto whole = util::cut(util::cut(line, " ").before, "#");
    util::consume_suffix(whole.before, ";");
    if (auto url = whole.before; util::consume_prefix(url, "git+")) {
        const auto at = url.find('@', url.find('/', url.find("://") + 3));
        findings.add_repository(site, std::string(url.substr(0, at)),
                                at == std::string_view::npos ? "" : std::string(url.substr(at + 1)), true);
        return;
    }
    util::Digests pins;
    for (const auto parameter : util::split(whole.after, '&')) {
        if (const auto pin = util::cut(parameter, "="); util::digest_length(pin.before) != 0) {
            pins.emplace(pin.before, pin.after);
        }
    }
    findings.add_file(site, {std::string(whole.before)}, pins);
}

void read_requirements(Context& context, const util::Strings& paths) {
    for (const auto& path : paths) {
        Reader reader(context);
        context.try_reading(path, [&] { reader.read(path); });
        context.findings.add_packages({path, 1}, std::move(reader.entry));
    }
}

} // namespace mirror::scan
