#include "findings.hpp"

#include <utility>

// Checksums that no call gives together with their URL.

namespace mirror::scan {
namespace {

/// True if `word` is in `text`, with no letter or digit next to it.
bool has_as_word(std::string_view text, std::string_view word) {
    for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
        const auto end = at + word.size();
        if ((at == 0 || !util::is_alnum(text[at - 1])) &&
            (end == text.size() || !util::is_alnum(text[end]))) {
            return true;
        }
    }
    return false;
}

} // namespace

void Findings::add_pair(const Site& site, const util::Strings& urls, const std::string& digest) {
    m_pairs.push_back({reported_site(site), urls, digest});
}

void Findings::add_row(const std::string& path, const std::string& text, const std::string& digest) {
    constexpr std::size_t k_shortest = 3;
    if (text.size() >= k_shortest) {
        m_rows[path][text].insert(digest);
    }
}

void Findings::apply_rows() {
    constexpr std::size_t k_max_comparisons = 10'000'000;
    std::size_t comparisons = 0;
    // A row pins a URL only if each has no other match.
    std::map<std::string, std::set<std::string>> digests_by_url;
    std::map<std::string, std::set<std::string>> urls_by_digest;
    for (const auto& [url, file] : m_files) {
        const auto rows = m_rows.find(file.source);
        if (rows == m_rows.end() || (comparisons += rows->second.size()) > k_max_comparisons) {
            continue;
        }
        const auto& path = file.entry.urls[0].path;
        const auto exact = rows->second.find(last_segment(path));
        for (const auto& [text, digests] : rows->second) {
            if (digests.size() == 1 &&
                (exact != rows->second.end() ? text == exact->first : has_as_word(path, text))) {
                digests_by_url[url].insert(*digests.begin());
                urls_by_digest[*digests.begin()].insert(last_segment(path));
            }
        }
    }
    for (const auto& [url, digests] : digests_by_url) {
        if (lacks_pin(url) && digests.size() == 1 && urls_by_digest[*digests.begin()].size() == 1) {
            add_pin(url, *digests.begin());
        }
    }
}

void Findings::add_pin(const std::string& url, const std::string& digest) {
    if (const auto file = m_files.find(url); file != m_files.end() && !algorithm_of(digest).empty()) {
        file->second.digests[algorithm_of(digest)].insert(util::to_lower(digest));
    }
}

bool Findings::lacks_pin(const std::string& url) const {
    const auto file = m_files.find(url);
    return file != m_files.end() && file->second.digests.empty();
}

void Findings::apply_pairs() {
    // The URLs and digests that calls have accounted for, if only with a warning.
    std::set<std::string> taken;
    for (const auto& [url, file] : m_files) {
        for (const auto& [algorithm, digests] : file.digests) {
            taken.insert(digests.begin(), digests.end());
            taken.insert(url);
        }
    }
    for (const auto& unresolved : m_unresolved) {
        taken.insert(unresolved.second);
    }
    // A URL that no call downloads may be the prefix of a downloaded URL, which then owns the digest.
    const auto is_unclaimed = [&](const Pair& pair) {
        const auto& url = pair.urls[0];
        const auto next = taken.lower_bound(url);
        const auto inside = m_files.upper_bound(url + '/');
        return (next == taken.end() || !next->starts_with(url)) &&
               (inside == m_files.end() || !inside->first.starts_with(url + '/')) &&
               !taken.contains(util::to_lower(pair.digest));
    };
    const auto unreached = assume({});
    for (const auto& pair : std::exchange(m_pairs, {})) {
        if (m_files.contains(pair.urls[0]) ? !taken.contains(pair.urls[0]) : is_unclaimed(pair)) {
            add_file(pair.site, pair.urls, {{algorithm_of(pair.digest), pair.digest}});
        }
    }
    apply_rows();
}

} // namespace mirror::scan
