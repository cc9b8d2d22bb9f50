#include "reader.hpp"

// The command file(): tables that a project keeps in files, downloads, and the checksums taken of those.

namespace mirror::scan::cmake {
namespace {

/// What file(STRINGS) makes of a text.
std::string lines_as_list(std::string_view text, const util::Strings& words) {
    const auto pattern = word_after(words, "REGEX");
    const auto most = util::parse_number(word_after(words, "LIMIT_COUNT").value_or(""));
    util::Strings lines;
    for (const auto line : util::split(util::trim(text), '\n')) {
        const auto match = pattern ? regex_match(*pattern, std::string(line)) : std::nullopt;
        if (pattern && !match) {
            return hole(words[2]);
        }
        if ((!pattern || !match->empty()) && (!most || lines.size() < *most)) {
            lines.push_back(util::replace_all(line, ";", "\\;"));
        }
    }
    return util::join(lines, ";");
}

} // namespace

void Reader::run_file_command(const Command& command, const Site& site, Scope& scope) {
    const auto& arguments = command.arguments;
    const auto folder = scope.get("CMAKE_CURRENT_SOURCE_DIR");
    if (command.has("DOWNLOAD")) {
        for (const auto& way : expand_all(arguments, scope)) {
            scope.under(way.guard, [&] { download(way.words, only_text(folder).value_or(""), site, scope); });
        }
    } else if (util::digest_length(util::to_lower(arguments[0].text)) != 0 && arguments.size() == 3) {
        const auto urls = combine({expand(arguments[1], scope)}, [&](const auto& path) {
            return scope.get(state_name("download", path[0].text));
        });
        assign_for_each(command, scope, urls, [&](const util::Strings& words, const std::string& url) {
            const auto checksum = hole("checksum-" + std::to_string(m_checksums.size()));
            m_checksums[checksum] = url;
            return Assignments{{words.back(), checksum}};
        });
    } else {
        assign_for_each(command, scope, folder, [&](const util::Strings& words, const std::string& current) {
            return read_data(words, current, site);
        });
    }
}

void Reader::download(const util::Strings& words, const std::string& folder, const Site& site, Scope& scope) {
    auto& findings = m_context.findings;
    const auto reached = findings.assume(scope.ways());
    const auto before = findings.count();
    // A script that checks for failure, and then fills the same path from elsewhere, is trying mirrors.
    const auto tried = words.size() > 2 && m_context.build != nullptr && util::has(words, "STATUS") &&
                               !mentions(util::join(words, " "), {"expected_"})
                           ? only_text(scope.get(state_name("download", words[2])))
                           : std::nullopt;
    if (tried && last_segment(*tried) == last_segment(words[1]) && site == m_last_download) {
        findings.add_file(site, {*tried, words[1]});
    } else {
        add_sources(findings, site, "file", words);
    }
    m_last_download = site;
    for (const auto* keyword : {"STATUS", "LOG"}) {
        if (const auto output = word_after(words, keyword)) {
            scope.set(*output, hole_value(*output));
        }
    }
    for (auto& download : words.size() > 2 ? findings.added_since(before) : std::vector<Download>()) {
        scope.set(state_name("download", words[2]),
                  text_value(std::get<model::FileEntry>(download).urls[0].str()));
        if (m_context.build != nullptr) {
            m_context.build->disk.put(join_paths(folder, words[2]),
                                      {Disk::Place::Kind::file, {}, download, site});
        }
    }
}

/// A wrapper may check a download by comparing its checksum with the pin.
void Reader::note_comparison(const Value& left, const Value& right) {
    for (const auto& way : m_checksums.empty() ? std::vector<Combination>() : combinations({left, right})) {
        for (const std::size_t side : {0, 1}) {
            if (const auto url = m_checksums.find(way.data[side].text); url != m_checksums.end()) {
                m_context.findings.add_pin(url->second, way.data[1 - side].text);
            }
        }
    }
}

Assignments Reader::read_data(const util::Strings& words, const std::string& folder, const Site& site) {
    if (words.size() < 3) {
        return {};
    }
    const auto& operation = words[0];
    if (operation.starts_with("GLOB") || operation == "RELATIVE_PATH") {
        return {{words[1], operation.starts_with("GLOB") ? glob(words, folder, site) : hole(words[1])}};
    }
    if (util::has({"TO_CMAKE_PATH", "TO_NATIVE_PATH", "REAL_PATH"}, operation)) {
        return {{words[2], words[1]}};
    }
    if (operation == "ARCHIVE_EXTRACT" && m_context.build != nullptr) {
        auto& disk = m_context.build->disk;
        disk.extract(join_paths(folder, word_after(words, "INPUT").value_or("")),
                     join_paths(disk.folders.back(), word_after(words, "DESTINATION").value_or("")));
    }
    if (!util::has({"READ", "STRINGS", "SIZE", "TIMESTAMP"}, operation)) {
        return {};
    }
    const bool is_plain = operation == "STRINGS" || (operation == "READ" && words.size() == 3);
    const auto file = is_plain ? locate(words[1], folder, site.path) : std::nullopt;
    if (!file) {
        return {{words[2], hole(words[2])}};
    }
    const auto& text = m_context.sources.cached(*file, [&] { return m_context.text_of(*file); });
    m_context.step(site.line, operation == "READ" ? text.size() / k_bytes_per_step : text.size() / 16);
    return {{words[2], operation == "READ" ? text : lines_as_list(text, words)}};
}

/// Only a glob that may name other build files is worth following. Most list sources to compile.
std::string Reader::glob(const util::Strings& words, const std::string& folder, const Site& site) {
    const auto pattern = join_paths(folder, words.back());
    const auto fixed = folder_of(pattern.substr(0, pattern.find_first_of("*?[")) + 'x');
    const bool lists_folders = words[0] == "GLOB" && pattern.ends_with("/*");
    const bool is_wanted = is_known(pattern) && (pattern.ends_with(".cmake") || lists_folders ||
                                                 pattern.ends_with(".json") || pattern.ends_with(".txt"));
    const auto source = is_wanted ? m_context.find(fixed) : std::nullopt;
    if (!source) {
        return hole(words[1]);
    }
    const auto depth = std::ranges::count(pattern, '/');
    const auto base = word_after(words, "RELATIVE");
    std::set<std::string> paths;
    for (const auto& file : m_context.sources.files_under(*source)) {
        auto path = fixed + Disk::path_of(file).substr(Disk::path_of(*source).size());
        m_context.step(site.line);
        while (words[0] == "GLOB" && std::ranges::count(path, '/') > depth) {
            path.erase(path.rfind('/'));
        }
        if (util::matches_glob(pattern, path)) {
            paths.insert(base ? util::Path(path).lexically_relative(*base).string() : path);
        }
    }
    return util::join({paths.begin(), paths.end()}, ";");
}

} // namespace mirror::scan::cmake
