#include "downloads.hpp"

#include "mirror/address/file_key.hpp"
#include "programs.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::discover::cmake {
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
    const auto found = std::find(words.begin(), words.end(), keyword);
    return found != words.end() && found + 1 != words.end() ? std::optional(found[1]) : std::nullopt;
}

Strings until_keyword(Strings::const_iterator keyword, Strings::const_iterator end) {
    return keyword == end ? Strings() : Strings(keyword + 1, std::find_if(keyword + 1, end, is_keyword));
}

/// ALGORITHM=DIGEST, or a bare digest.
void add_pin(util::Digests& pins, const std::string& text) {
    const auto halves = util::cut(text, "=");
    const auto digest = halves.found ? halves.after : halves.before;
    pins.emplace(halves.found ? util::to_lower(halves.before) : algorithm_of(digest), digest);
}

util::Digests pins_in(const Strings& words) {
    util::Digests pins;
    for (std::size_t i = 0; i + 1 < words.size(); ++i) {
        const auto ending = util::to_lower(words[i].substr(words[i].rfind('_') + 1));
        const bool is_about_git = words[i].starts_with("GIT") || util::contains(words[i], "COMMIT");
        if (!is_keyword(words[i]) || is_keyword(words[i + 1]) || is_about_git) {
            continue;
        }
        if (util::digest_length(ending) != 0) {
            pins.emplace(ending, words[i + 1]);
        } else if (ending == "hash" || ending == "checksum") {
            add_pin(pins, words[i + 1]);
        }
    }
    return pins;
}

bool names_archive(const std::string& text) {
    const auto url = util::Url::parse_http("http://host/" + text.substr(text.rfind('/') + 1));
    return url && !address::archive_extension(*url).empty();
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

void add_repository(Findings& findings, const Site& site, bool is_cpm, const Strings& words) {
    auto url = after(words, "GIT_REPOSITORY");
    for (const auto& forge : k_cpm_forges) {
        if (const auto name = after(words, forge.keyword)) {
            url = starts_with_parameter(*name) ? *name : fmt::format("{}/{}.git", forge.site, *name);
        }
    }
    if (url) {
        const auto version = is_cpm ? after(words, "VERSION") : std::nullopt;
        const auto tag = after(words, "GIT_TAG").value_or(version ? "v" + *version : "");
        findings.add_repository(site, *url, tag, after(words, "GIT_SUBMODULES") != "");
    }
}

} // namespace

bool is_download_command(std::string_view name) {
    return util::has({"externalproject_add", "fetchcontent_declare", "fetchcontent_populate", "cpmaddpackage",
                      "cpmfindpackage", "cpmdeclarepackage"},
                     name);
}

void add_downloads(Findings& findings, const Site& site, std::string_view command, const Strings& words) {
    const bool is_cpm = util::contains(command, "cpm");
    if (command == "file") {
        if (words.size() > 1 && words[0] == "DOWNLOAD") {
            findings.add_file(site, {words[1]}, pins_in(words));
        }
        return;
    }
    if (is_cpm && is_download_command(command) && (words.size() == 1 || after(words, "URI"))) {
        add_cpm_shorthand(findings, site, after(words, "URI").value_or(words[0]));
        return;
    }
    add_repository(findings, site, is_cpm, words);

    const auto urls = until_keyword(std::find(words.begin(), words.end(), "URL"), words.end());
    const auto pins = pins_in(words);
    // Other commands call a home page URL too.
    if (is_download_command(command) || !pins.empty() ||
        std::any_of(urls.begin(), urls.end(), names_archive)) {
        findings.add_file(site, urls, pins);
    }
    for (auto word = words.begin(); word != words.end(); ++word) {
        if (word->ends_with("COMMAND") && is_keyword(*word)) {
            add_command_line(findings, site, until_keyword(word, words.end()));
        }
    }
}

} // namespace mirror::discover::cmake
