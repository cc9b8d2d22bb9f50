#include "mirror/util/spelling.hpp"

#include <fmt/core.h>

#include <numeric>
#include <utility>

namespace mirror::util {
namespace {

std::size_t edit_distance(std::string_view left, std::string_view right) {
    constexpr std::size_t k_most_compared = 256; // The work grows with the product of the lengths.
    left = left.substr(0, k_most_compared);
    right = right.substr(0, k_most_compared);
    std::vector table(left.size() + 1, std::vector<std::size_t>(right.size() + 1));
    std::iota(table[0].begin(), table[0].end(), 0);
    for (std::size_t i = 1; i <= left.size(); ++i) {
        table[i][0] = i;
        for (std::size_t j = 1; j <= right.size(); ++j) {
            table[i][j] = std::min({table[i - 1][j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1),
                                    table[i - 1][j] + 1, table[i][j - 1] + 1});
            if (i > 1 && j > 1 && left[i - 1] == right[j - 2] &&
                left[i - 2] == right[j - 1]) { // Two letters swapped.
                table[i][j] = std::min(table[i][j], table[i - 2][j - 2] + 1);
            }
        }
    }
    return table.back().back();
}

/// Neither case nor the hyphens of a flag tell two words apart.
std::string stem_of(std::string_view word) {
    return to_lower(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

Strings likely_meanings(const std::string& typed, const Strings& candidates) {
    constexpr std::size_t k_most_suggested = 3;
    // One slip in a short word, and two in a long one.
    std::size_t fewest_edits = typed.size() < 3 ? 0 : typed.size() < 7 ? 1 : 2;
    Strings slips;
    Strings completions;
    for (const auto& candidate : candidates) {
        const auto stem = stem_of(candidate);
        if (const auto edits = edit_distance(typed, stem); edits <= fewest_edits) {
            if (std::exchange(fewest_edits, edits) > edits) {
                slips.clear();
            }
            slips.push_back(candidate);
        }
        if ((typed.size() > 1 && stem.starts_with(typed)) || typed == stem + ".mirror") {
            completions.push_back(candidate);
        }
    }
    const auto& meanings = slips.empty() ? completions : slips;
    return meanings.size() <= k_most_suggested ? meanings : Strings();
}

} // namespace

std::string nearest(std::string_view word, const Strings& candidates) {
    const auto best =
        std::min_element(candidates.begin(), candidates.end(), [&](const auto& a, const auto& b) {
            return edit_distance(word, a) < edit_distance(word, b);
        });
    return best == candidates.end() ? std::string() : *best;
}

std::string did_you_mean(std::string_view word, const Strings& candidates) {
    const auto meanings = likely_meanings(stem_of(word), candidates);
    return meanings.empty() ? "" : fmt::format(R"(; did you mean "{}"?)", join(meanings, R"(" or ")"));
}

} // namespace mirror::util
