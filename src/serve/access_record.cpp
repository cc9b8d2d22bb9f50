#include "mirror/serve/access_record.hpp"

#include <array>

namespace mirror::serve {

std::string_view to_string(Outcome outcome) {
    constexpr std::array<std::string_view, k_outcome_count> k_names = {
        "hit", "miss", "revalidated", "stale", "relayed", "probe", "page", "refused", "error"};
    return k_names.at(static_cast<std::size_t>(outcome));
}

} // namespace mirror::serve
