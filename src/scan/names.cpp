#include "names.hpp"

namespace mirror::scan {
namespace {

using util::Strings;
using Positions = std::vector<std::size_t>;

constexpr std::string_view k_url_words = "url urls uri link";
constexpr std::string_view k_checksum_words =
    "md5 md5sum sha sha1 sha1sum sha256 sha256sum sha512 sha512sum shasum sum hash checksum digest integrity";
/// These say nothing about which download is meant.
constexpr std::string_view k_filler_words =
    "self expected download archive file source src package pkg tarball tar tgz gz zip";

bool is_among(std::string_view list, const std::string& word) {
    return util::contains(' ' + std::string(list) + ' ', ' ' + word + ' ');
}

/// "cub" and "url", for CUB_URL and for cubUrl.
Strings words_of(std::string_view name) {
    std::string spaced;
    for (const char c : name) {
        const bool starts_word = c >= 'A' && c <= 'Z' && !spaced.empty() && spaced.back() >= 'a';
        spaced += starts_word ? " " : "";
        spaced += util::is_alnum(c) ? c : ' ';
    }
    return util::words(util::to_lower(spaced));
}

bool has_word(std::string_view name, std::string_view list) {
    return std::ranges::any_of(words_of(name), [&](const auto& word) { return is_among(list, word); });
}

/// The subject of a name: "cub" for CUB_URL and for MD5_CUB.
std::string subject_of(std::string_view name, std::string_view also_ignored) {
    auto words = words_of(name);
    std::erase_if(words, [&](const auto& word) {
        return is_among(k_url_words, word) || is_among(k_checksum_words, word) ||
               is_among(also_ignored, word);
    });
    return util::join(words, "");
}

std::map<std::string, Positions> by_subject(const Strings& names, std::string_view also_ignored) {
    std::map<std::string, Positions> groups;
    for (std::size_t i = 0; i < names.size(); ++i) {
        groups[subject_of(names[i], also_ignored)].push_back(i);
    }
    return groups;
}

bool are_one_name(const Strings& names, const Positions& group) {
    return std::ranges::all_of(group, [&](auto i) { return names[i] == names[group[0]]; });
}

bool could_be_download(const std::string& url) {
    const bool has_id = util::contains(url, "?") || util::parse_number(last_segment(url));
    return looks_like_url(url) && (names_file(url) || has_id) && !url.ends_with('/') &&
           !util::contains(url, " ");
}

/// A URL, or a list of mirrors in Python's form or CMake's. Empty for anything else.
Strings urls_in(const Datum& datum) {
    Strings urls;
    if (datum.kind == Datum::Kind::list) {
        for (const auto& item : *datum.items) {
            urls.push_back(only_text(item.value).value_or(""));
            if (!looks_like_url(urls.back())) {
                return {};
            }
        }
    } else if (looks_like_url(datum.text)) {
        const auto pieces = util::split(datum.text, ';');
        urls.assign(pieces.begin(), pieces.end());
    }
    const auto is_mirror = [&](const auto& url) {
        return could_be_download(url) && last_segment(url) == last_segment(urls[0]);
    };
    return std::ranges::all_of(urls, is_mirror) ? urls : Strings();
}

} // namespace

bool is_url_name(std::string_view name) {
    return has_word(name, k_url_words) && !has_word(name, k_checksum_words);
}

bool is_checksum_name(std::string_view name) {
    return has_word(name, k_checksum_words) && !has_word(name, "commit git rev algo algorithm type");
}

bool is_side_file_name(std::string_view name) {
    return has_word(name, "patch patches license licence signature sig key cert password meta config");
}

std::vector<std::pair<std::size_t, std::size_t>> pair_names(const Strings& urls, const Strings& pins) {
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    // The second pass ignores more words, and skips the names that the first pass matched.
    std::set<std::size_t> matched_urls;
    std::set<std::size_t> matched_pins;
    for (const auto ignored : {std::string_view("self"), k_filler_words}) {
        auto pin_groups = by_subject(pins, ignored);
        for (const auto& [subject, group] : by_subject(urls, ignored)) {
            auto& own = pin_groups[subject];
            std::erase_if(own, [&](auto pin) { return matched_pins.contains(pin); });
            if (own.empty() || matched_urls.contains(group[0])) {
                continue;
            }
            const bool pair_in_order =
                group.size() == own.size() && are_one_name(urls, group) && are_one_name(pins, own);
            for (std::size_t i = 0; i < own.size() && (pair_in_order || group.size() == 1); ++i) {
                pairs.emplace_back(group[pair_in_order ? i : 0], own[i]);
            }
            matched_urls.insert(group.begin(), group.end());
            matched_pins.insert(own.begin(), own.end());
        }
    }
    // If there is one URL and one checksum, a generic name such as `url` or `md5` matches the other name.
    if (pairs.empty() && urls.size() == 1 && pins.size() == 1 &&
        !is_side_file_name(urls[0] + ' ' + pins[0]) &&
        (subject_of(urls[0], k_filler_words).empty() ||
         (is_url_name(urls[0]) && subject_of(pins[0], k_filler_words).empty()))) {
        pairs.emplace_back(0, 0);
    }
    return pairs;
}

void NamedValues::note(const Site& site, const std::string& name, const Scope& scope) {
    constexpr std::size_t k_longest_history = 500;
    auto value = scope.get(name);
    const auto is_pin = [&](const std::string& text) {
        return is_checksum(text) && is_checksum_name(name) &&
               (algorithm_of(text) != "sha1" || mentions(name, {"sha1", "sum"}));
    };
    const bool is_url =
        std::ranges::any_of(value, [](const auto& one) { return !urls_in(one.datum).empty(); });
    if (is_url || may_be(value, is_pin)) {
        if (auto& history = (is_url ? m_urls : m_pins)[name]; history.size() < k_longest_history) {
            history.push_back({site, scope.ways(), scope.guarded(value)});
        }
    }
}

bool NamedValues::is_set_once(const History& history) {
    for (auto later = history.begin(); later != history.end(); ++later) {
        if (std::any_of(history.begin(), later,
                        [&](const auto& one) { return !cross_product(one.ways, later->ways).empty(); })) {
            return false;
        }
    }
    return true;
}

void NamedValues::add_pairs(Findings& findings) const {
    const auto name_of = [](const auto& variable) { return variable.first; };
    const auto urls = mapped(m_urls, name_of);
    const auto pins = mapped(m_pins, name_of);
    for (const auto& [url, pin] : pair_names(urls, pins)) {
        add_pairs(findings, m_urls.at(urls[url]), m_pins.at(pins[pin]));
    }
}

void NamedValues::add_pairs(Findings& findings, const History& urls, const History& pins) {
    const auto add = [&](const Assignment& url, const Assignment& pin) {
        for (const auto& way : combinations({url.value, pin.value})) {
            if (const auto mirrors = urls_in(way.data[0]);
                !mirrors.empty() && is_checksum(way.data[1].text)) {
                findings.add_pair(url.site, mirrors, digest_in(way.data[1].text));
            }
        }
    };
    if (is_set_once(urls) && is_set_once(pins)) {
        for (const auto& url : urls) {
            std::ranges::for_each(pins, [&](const auto& pin) { add(url, pin); });
        }
        return;
    }
    // Names that are used again pair only where one block sets both equally often.
    for (auto url = urls.begin(); url != urls.end(); ++url) {
        const auto is_beside = [&](const Assignment& other) { return other.ways == url->ways; };
        std::vector<const Assignment*> beside;
        for (const auto& pin : pins) {
            if (is_beside(pin)) {
                beside.push_back(&pin);
            }
        }
        if (std::ranges::count_if(urls, is_beside) == std::ssize(beside)) {
            add(*url, *beside.begin()[std::count_if(urls.begin(), url, is_beside)]);
        }
    }
}

} // namespace mirror::scan
