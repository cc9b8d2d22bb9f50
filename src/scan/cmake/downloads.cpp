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

std::optional<std::string> after(const Strings& words, std::string_view keyword) {
    const auto found = std::ranges::find(words, keyword);
    return found != words.end() && found + 1 != words.end() ? std::optional(found[1]) : std::nullopt;
}

/// A keyword, and the words up to the next.
struct Option {
    std::string keyword;
    Strings values{};
};

std::vector<Option> options_in(const Strings& words) {
    std::vector<Option> options(1);
    for (const auto& word : words) {
        if (is_keyword(word)) {
            options.push_back({word});
        } else {
            options.back().values.push_back(word);
        }
    }
    std::erase_if(options, [](const auto& option) { return option.values.empty(); });
    return options;
}

bool gives_checksum(const Option& option) {
    return is_checksum_name(option.keyword) &&
           (option.keyword != "SHA" || algorithm_of(option.values[0]) != "sha1");
}

bool gives_repository(const Option& option) {
    const auto& url = option.values[0];
    const bool is_wrapper_option = mentions(option.keyword, {"git", "repo"})
                                       ? util::contains(url, "://") && !names_archive(url)
                                       : is_url_name(option.keyword) && url.ends_with(".git");
    return option.keyword == "GIT_REPOSITORY" || is_wrapper_option;
}

bool gives_files(const Option& option) {
    return !gives_repository(option) &&
           (option.keyword == "URL" || (is_url_name(option.keyword) && looks_like_url(option.values[0])));
}

bool gives_command(const Option& option) {
    return option.keyword.ends_with("COMMAND");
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
        if (const auto ref = after(words, keyword)) {
            return *ref;
        }
    }
    const auto version = is_cpm ? after(words, "VERSION") : std::nullopt;
    return version ? "v" + *version : "";
}

void add_repositories(Findings& findings, const Site& site, bool is_cpm, const Strings& words) {
    const auto add = [&](const std::string& url) {
        findings.add_repository(site, url, ref_in(words, is_cpm), after(words, "GIT_SUBMODULES") != "");
    };
    for (const auto& option : options_in(words)) {
        const auto& name = option.values[0];
        const auto* forge = std::ranges::find(k_cpm_forges, option.keyword, &Forge::keyword);
        if (forge != k_cpm_forges.end()) {
            add(starts_with_parameter(name) ? name : fmt::format("{}/{}.git", forge->site, name));
        } else if (util::has({"SVN_REPOSITORY", "HG_REPOSITORY", "CVS_REPOSITORY"}, option.keyword)) {
            if (!starts_with_hole(name)) {
                findings.add_problem(site, shown(name) + " is not a git repository");
            }
        } else if (gives_repository(option)) {
            add(name);
        }
    }
}

void add_files(Findings& findings, const Site& site, std::string_view command,
               const std::vector<Option>& options) {
    const auto files = filtered(options, gives_files);
    const auto checksums = filtered(options, gives_checksum);
    std::vector<util::Digests> pins(files.size());
    for (const auto& [file, checksum] :
         pair_names(mapped(files, &Option::keyword), mapped(checksums, &Option::keyword))) {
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

/// Goes by the keywords, since any command may be a wrapper that takes those of ExternalProject.
void add_downloads(Context& context, const Site& site, std::string_view command, const Strings& words) {
    auto& findings = context.findings;
    const auto options = options_in(words);
    if (command == "file") {
        util::Digests pins;
        for (const auto& option : filtered(options, gives_checksum)) {
            add_pin(pins, option.values[0]);
        }
        findings.add_file(site, {after(words, "DOWNLOAD").value_or("")}, pins);
        return;
    }
    const bool is_cpm = util::contains(command, "cpm");
    const bool is_shorthand =
        !words.empty() && (words[0] == "URI" || !is_keyword(words[0])) && !util::has(words, "NAME");
    if (is_shorthand && (command == "cpmaddpackage" || command == "cpmfindpackage")) {
        add_cpm_shorthand(findings, site, after(words, "URI").value_or(words[0]));
        return;
    }
    add_repositories(findings, site, is_cpm, words);
    add_files(findings, site, command, options);
    for (const auto& option : filtered(options, gives_command)) {
        read_command_line(context, site, option.values);
    }
}

bool has_download_keywords(const Strings& words) {
    return std::ranges::any_of(options_in(words), [](const auto& option) {
        return gives_files(option) || gives_repository(option) || gives_command(option) ||
               option.keyword.ends_with("_REPOSITORY");
    });
}

} // namespace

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
    if (is_download_command(name) || name == "file" || has_download_keywords(words)) {
        add_downloads(context, site, name, words);
        return;
    }
    const bool is_one_pair =
        std::ranges::count_if(words, looks_like_url) == 1 && std::ranges::any_of(words, is_checksum);
    if (!was_followed || is_one_pair) {
        shell::add_unknown_call(context.findings, site, name, words);
    }
}

} // namespace mirror::scan::cmake
