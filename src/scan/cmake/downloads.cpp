#include "commands.hpp"

#include "names.hpp"
#include "shell/downloads.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::scan::cmake {
namespace {

using util::Strings;

struct Forge {
    std::string_view keyword;
    std::string_view prefix;
    std::string_view site;
};

constexpr std::array<Forge, 3> k_cpm_forges = {{
    {"GITHUB_REPOSITORY", "gh:", "https://github.com"},
    {"GITLAB_REPOSITORY", "gl:", "https://gitlab.com"},
    {"BITBUCKET_REPOSITORY", "bb:", "https://bitbucket.org"},
}};

bool is_keyword(const std::string& word) {
    return word.size() > 1 && util::is_word(word, "_") && !util::is_digit(word[0]) &&
           util::to_upper(word) == word && algorithm_of(word).empty();
}

/// A keyword, and the words up to the next.
struct Clause {
    std::string keyword;
    Strings values{};
};

std::vector<Clause> clauses_in(const Strings& words) {
    std::vector<Clause> clauses(1);
    for (const auto& word : words) {
        if (is_keyword(word)) {
            clauses.push_back({word});
        } else {
            clauses.back().values.push_back(word);
        }
    }
    std::erase_if(clauses, [](const auto& clause) { return clause.values.empty(); });
    return clauses;
}

bool gives_checksum(const Clause& clause) {
    return is_checksum_name(clause.keyword) &&
           (clause.keyword != "SHA" || algorithm_of(clause.values[0]) != "sha1");
}

bool gives_repository(const Clause& clause) {
    const auto& url = clause.values[0];
    const bool is_wrappers = mentions(clause.keyword, {"git", "repo"})
                                 ? util::contains(url, "://") && !names_archive(url)
                                 : is_url_name(clause.keyword) && url.ends_with(".git");
    return clause.keyword == "GIT_REPOSITORY" || is_wrappers;
}

bool gives_files(const Clause& clause) {
    return !gives_repository(clause) &&
           (clause.keyword == "URL" || (is_url_name(clause.keyword) && looks_like_url(clause.values[0])));
}

bool gives_command(const Clause& clause) {
    return clause.keyword.ends_with("COMMAND");
}

/// ALGORITHM=DIGEST, or a bare digest.
void add_pin(util::Digests& pins, const std::string& text) {
    const auto halves = util::cut(text, "=");
    const auto digest = halves.found ? halves.after : halves.before;
    pins.emplace(halves.found ? util::to_lower(halves.before) : algorithm_of(digest), digest);
}

/// CPMAddPackage("gh:OWNER/REPO@VERSION#TAG"), or the same with a URL.
void add_cpm_shorthand(Findings& findings, const Site& site, std::string_view text) {
    const auto tagged = util::cut(text, "#");
    const auto at = tagged.before.find('@', tagged.before.rfind('/') + 1);
    auto place = tagged.before.substr(0, at);
    const auto version = at == std::string_view::npos ? "" : fmt::format("v{}", tagged.before.substr(at + 1));
    const auto ref = tagged.found ? std::string(tagged.after) : version;
    for (const auto& forge : k_cpm_forges) {
        if (util::consume_prefix(place, forge.prefix)) {
            findings.add_repository(site, fmt::format("{}/{}.git", forge.site, place), ref, true);
            return;
        }
    }
    if (place.ends_with(".git")) {
        findings.add_repository(site, std::string(place), ref, true);
    } else {
        util::Digests pins;
        add_pin(pins, std::string(tagged.after));
        findings.add_file(site, {std::string(place)}, pins);
    }
}

std::string ref_in(const Strings& words, bool is_cpm) {
    for (const auto* keyword :
         {"GIT_TAG", "GIT_COMMIT", "COMMIT", "TAG", "GIT_REF", "REF", "GIT_BRANCH", "BRANCH"}) {
        if (const auto ref = word_after(words, keyword)) {
            return *ref;
        }
    }
    const auto version = is_cpm ? word_after(words, "VERSION") : std::nullopt;
    return version ? "v" + *version : "";
}

void add_repositories(Findings& findings, const Site& site, bool is_cpm, const Strings& words) {
    const auto add = [&](const std::string& url) {
        findings.add_repository(site, url, ref_in(words, is_cpm), word_after(words, "GIT_SUBMODULES") != "");
    };
    for (const auto& clause : clauses_in(words)) {
        const auto& name = clause.values[0];
        const auto* forge = std::ranges::find(k_cpm_forges, clause.keyword, &Forge::keyword);
        if (forge != k_cpm_forges.end()) {
            add(starts_with_parameter(name) ? name : fmt::format("{}/{}.git", forge->site, name));
        } else if (util::has({"SVN_REPOSITORY", "HG_REPOSITORY", "CVS_REPOSITORY"}, clause.keyword)) {
            if (!starts_with_hole(name)) {
                findings.add_problem(site, shown(name) + " is not a git repository");
            }
        } else if (gives_repository(clause)) {
            add(name);
        }
    }
}

void add_files(Findings& findings, const Site& site, std::string_view command,
               const std::vector<Clause>& clauses) {
    const auto files = filtered(clauses, gives_files);
    const auto checksums = filtered(clauses, gives_checksum);
    std::vector<util::Digests> pins(files.size());
    for (const auto& [file, checksum] :
         pair_names(mapped(files, &Clause::keyword), mapped(checksums, &Clause::keyword))) {
        add_pin(pins[file], checksums[checksum].values[0]);
    }
    for (std::size_t i = 0; i < files.size(); ++i) {
        // Properties and CPack use the keyword URL for a home page.
        const bool is_unknown =
            starts_with_hole(files[i].values[0]) && !mentions(command, {"propert", "cpack"});
        if (is_unknown || is_download_command(command) || mentions(command, {"download", "fetch"}) ||
            !pins[i].empty() || std::ranges::any_of(files[i].values, names_archive)) {
            findings.add_file(site, as_file_urls(files[i].values), pins[i]);
        }
    }
}

bool has_download_keywords(const Strings& words) {
    return std::ranges::any_of(clauses_in(words), [](const auto& clause) {
        return gives_files(clause) || gives_repository(clause) || gives_command(clause) ||
               clause.keyword.ends_with("_REPOSITORY");
    });
}

} // namespace

/// Goes by the keywords, since any command may be a wrapper that takes those of ExternalProject.
void add_sources(Findings& findings, const Site& site, std::string_view command, const Strings& words) {
    const auto clauses = clauses_in(words);
    if (command == "file") {
        util::Digests pins;
        for (const auto& clause : filtered(clauses, gives_checksum)) {
            add_pin(pins, clause.values[0]);
        }
        findings.add_file(site, {word_after(words, "DOWNLOAD").value_or("")}, pins);
        return;
    }
    const bool is_cpm = util::contains(command, "cpm");
    const bool is_shorthand =
        !words.empty() && (words[0] == "URI" || !is_keyword(words[0])) && !util::has(words, "NAME");
    if (is_shorthand && (command == "cpmaddpackage" || command == "cpmfindpackage")) {
        add_cpm_shorthand(findings, site, word_after(words, "URI").value_or(words[0]));
        return;
    }
    add_repositories(findings, site, is_cpm, words);
    add_files(findings, site, command, clauses);
}

void read_commands(Context& context, const Site& site, const Strings& words,
                   const std::function<bool(const std::string&)>& is_wanted) {
    for (const auto& clause : filtered(clauses_in(words), gives_command)) {
        if (is_wanted(clause.keyword)) {
            read_command_line(context, site, clause.values);
        }
    }
}

bool is_download_command(std::string_view name) {
    return util::has({"externalproject_add", "fetchcontent_declare", "fetchcontent_populate", "cpmaddpackage",
                      "cpmfindpackage", "cpmdeclarepackage"},
                     name);
}

bool may_download(const Command& command, const Scope& scope) {
    const auto is_hint = [](const std::string& text) {
        return text == "URL" || text == "DOWNLOAD" || text.ends_with("COMMAND") ||
               util::contains(text, "_REPOSITORY") || util::contains(text, "://");
    };
    return is_download_command(command.name) || mentions(command.name, {"download", "fetch"}) ||
           std::ranges::any_of(command.arguments, [&](const auto& argument) {
               return may_be(expand(argument, scope), is_hint);
           });
}

void add_call(Context& context, const Site& site, const std::string& name, const Strings& words,
              bool was_followed) {
    if (is_download_command(name) || has_download_keywords(words)) {
        add_sources(context.findings, site, name, words);
        std::optional<ScopedPush<std::string>> in_folder;
        if (const auto folder = word_after(words, "WORKING_DIRECTORY"); folder && context.build != nullptr) {
            auto& folders = context.build->disk.folders;
            in_folder.emplace(folders, join_paths(folders.back(), *folder));
        }
        read_commands(context, site, words, [](const auto&) { return true; });
        return;
    }
    const bool is_one_pair =
        std::ranges::count_if(words, looks_like_url) == 1 && std::ranges::any_of(words, is_checksum);
    if (!was_followed || is_one_pair) {
        shell::add_unknown_call(context.findings, site, name, words);
    }
}

} // namespace mirror::scan::cmake
