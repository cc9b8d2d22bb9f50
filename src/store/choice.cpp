#include "mirror/store/choice.hpp"

#include "mirror/address/secrets.hpp"

#include <utility>

namespace mirror::store {
namespace {

/// True unless it was recorded for a request with other headers.
bool suits_request(const model::File& file, const HeaderOf& header_of) {
    return std::all_of(file.request_headers.begin(), file.request_headers.end(), [&](const auto& header) {
        return (header_of ? header_of(header.first) : "") == header.second;
    });
}

} // namespace

const Held<model::File>* choose_file(const std::vector<Held<model::File>>& candidates, const util::Url& url,
                                     const HeaderOf& header_of) {
    const auto spelling = address::masked(url).str();
    const auto best_of = [&](const auto& is_eligible) {
        const Held<model::File>* best = nullptr;
        std::pair best_rank(false, false);
        for (const auto& candidate : candidates) {
            const auto& file = candidate.item;
            const bool has_very_url = util::has(file.urls, spelling);
            const bool may_answer =
                (!url.is_https() || file.answers_https()) && (has_very_url || file.is_content());
            const std::pair rank(has_very_url, suits_request(file, header_of));
            if (may_answer && rank >= best_rank && is_eligible(candidate)) {
                best = &candidate;
                best_rank = rank;
            }
        }
        return best;
    };
    const auto* best = best_of([](const auto&) { return true; });
    if (best == nullptr || best->item.is_content()) {
        return best;
    }
    const auto* content =
        best_of([&](const auto& other) { return other.slot != best->slot && other.item.is_content(); });
    return content != nullptr ? content : best;
}

} // namespace mirror::store
