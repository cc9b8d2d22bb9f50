#include "configure.hpp"

#include <fmt/core.h>

// FetchContent, and CPM, which is built on it. The first declaration of a name counts, wherever it is.

namespace mirror::scan::cmake {
namespace {

/// NAME, or the repository's name in "gh:OWNER/NAME@VERSION".
std::string cpm_name(const util::Strings& words) {
    const auto place = last_segment(word_after(words, "URI").value_or(words.empty() ? "" : words[0]));
    return word_after(words, "NAME")
        .value_or(place.substr(0, std::min(place.find_first_of("@#"), place.rfind(".git"))));
}

/// Each of CPM's OPTIONS is "NAME VALUE".
Definitions cpm_options(const util::Strings& words) {
    Definitions options = {{"CMAKE_POLICY_DEFAULT_CMP0077", "NEW"}};
    for (auto word = std::ranges::find(words, "OPTIONS"); word != words.end(); ++word) {
        if (const auto halves = util::cut(*word, " "); halves.found) {
            options[std::string(halves.before)] = util::trim(halves.after);
        }
    }
    return options;
}

void set_properties(const std::string& name, Scope& scope) {
    const auto state = state_name("populated", util::to_lower(name));
    const auto is_missing = lacks(scope, state);
    for (const auto& prefix : {util::to_lower(name), name}) {
        scope.set(prefix + "_POPULATED", choose(is_missing, text_value(""), text_value("TRUE")));
        scope.set(prefix + "_SOURCE_DIR",
                  choose(is_missing, scope.get(prefix + "_SOURCE_DIR"), scope.get(state)));
        scope.set(prefix + "_BINARY_DIR", text_value(fmt::format("{}/{}-build", Disk::k_build, prefix)));
    }
}

} // namespace

bool Configuration::run_fetch_content(const Command& command, const Site& site, Scope& scope) {
    const auto& name = command.name;
    const bool is_cpm =
        util::has({"cpmaddpackage", "cpmfindpackage", "cpmdeclarepackage", "cpmgetpackage"}, name);
    if (!is_cpm && !util::has({"fetchcontent_declare", "fetchcontent_populate", "fetchcontent_makeavailable",
                               "fetchcontent_getproperties"},
                              name)) {
        return false;
    }
    Value subjects;
    for (const auto& [guard, words] : expand_all(command.arguments, scope)) {
        const auto first = words.empty() ? "" : words[0];
        add_under(subjects,
                  text_value(name == "fetchcontent_makeavailable" ? util::join(words, ";")
                             : is_cpm                             ? cpm_name(words)
                                                                  : first),
                  guard);
    }
    for_each_text(subjects, scope, [&](const std::string& list) {
        for (const auto& subject : elements_of(list)) {
            if (is_download_command(name) && (is_cpm || command.arguments.size() > 1)) {
                declare(subject, command, site, scope);
            }
            if (name == "fetchcontent_getproperties") {
                set_properties(subject, scope);
            } else if (!util::contains(name, "declare")) {
                populate(subject, name != "fetchcontent_populate", scope);
            }
        }
    });
    return true;
}

void Configuration::declare(const std::string& name, const Command& command, const Site& site, Scope& scope) {
    const auto state = state_name("declared", util::to_lower(name));
    scope.branch(lacks(scope, state), [&] {
        Value numbers;
        for (auto& way : expand_all(command.arguments, scope)) {
            if (!way.words.empty()) {
                add_under(numbers, text_value(std::to_string(m_declarations.size())), way.guard);
                m_declarations.push_back(
                    {m_context.findings.reported_site(site), command.name, std::move(way.words)});
            }
        }
        scope.set(state, std::move(numbers));
        return Flow::normal;
    });
}

void Configuration::populate(const std::string& name, bool is_added, Scope& scope) {
    const auto state = state_name("populated", util::to_lower(name));
    const auto is_new = lacks(scope, state);
    scope.set(name + "_ADDED", choose(is_new, text_value("YES"), text_value("NO")));
    scope.branch(is_new, [&] {
        Value folders;
        std::optional<Declaration> last;
        for (const auto& one : scope.get(state_name("declared", util::to_lower(name)))) {
            if (const auto number = util::parse_number(one.datum.text);
                number && *number < m_declarations.size()) {
                const auto reached = m_context.findings.assume(cross_product(scope.ways(), {one.guard}));
                last = m_declarations[*number];
                add_under(folders, text_value(download(util::to_lower(name), *last, scope)), one.guard);
            }
        }
        if (!last) {
            return Flow::normal;
        }
        scope.set(state, folders);
        set_properties(name, scope);
        const auto& words = last->words;
        if (is_added && !as_switch(word_after(words, "DOWNLOAD_ONLY").value_or("")).value_or(false)) {
            for_each_text(folders, scope, [&](const std::string& folder) {
                enter(join_paths(folder, word_after(words, "SOURCE_SUBDIR").value_or("")), last->site, scope,
                      last->command.starts_with("cpm") ? cpm_options(words) : Definitions());
            });
        }
        return Flow::normal;
    });
    set_properties(name, scope);
}

std::string Configuration::download(const std::string& name, const Declaration& declaration,
                                    const Scope& scope) {
    if (auto own = only_text(scope.get("FETCHCONTENT_SOURCE_DIR_" + util::to_upper(name)));
        own && !own->empty()) {
        return std::move(*own);
    }
    auto& findings = m_context.findings;
    const auto& [site, command, words] = declaration;
    const auto before = findings.count();
    add_sources(findings, site, command, words);
    read_commands(m_context, site, words, [](const auto& keyword) { return keyword == "DOWNLOAD_COMMAND"; });
    check_patch(words, site);
    const auto binaries = folder_in(scope, "CMAKE_BINARY_DIR");
    auto folder =
        join_paths(binaries, word_after(words, "SOURCE_DIR").value_or(fmt::format("_deps/{}-src", name)));
    if (const auto url = word_after(words, "URL");
        url && findings.count() == before && m_context.find(*url)) {
        return *url;
    }
    for (const auto& download : findings.added_since(before)) {
        // Each download that the name may stand for gets a folder of its own.
        while (m_filled.emplace(folder, name_of(download)).first->second != name_of(download)) {
            folder += '+';
        }
        const bool is_plain =
            as_switch(word_after(words, "DOWNLOAD_NO_EXTRACT").value_or("")).value_or(false);
        m_build.disk.put(
            is_plain ? join_paths(folder, last_segment(name_of(download))) : folder,
            {is_plain ? Disk::Place::Kind::file : Disk::Place::Kind::unpacked, {}, download, site});
    }
    return folder;
}

} // namespace mirror::scan::cmake
