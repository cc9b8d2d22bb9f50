#include "mirror/util/quantity.hpp"

#include "mirror/util/text.hpp"

#include <charconv>
#include <cmath>

namespace mirror::util {
namespace {

struct Quantity {
    double amount = 0;
    std::string unit;
};

std::optional<Quantity> parse_quantity(std::string_view text) {
    text = trim(text);
    const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
    Quantity quantity = {0, to_lower(trim(text.substr(digits.size())))};
    const char* end = digits.data() + digits.size();
    const auto parsed = std::from_chars(digits.data(), end, quantity.amount);
    return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(quantity) : std::nullopt;
}

} // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
    constexpr double k_largest = 1e18;
    const auto quantity = parse_quantity(text);
    if (!quantity) {
        return std::nullopt;
    }
    const auto& unit = quantity->unit;
    const auto power = unit.empty() || unit == "b" ? 0 : std::string_view(" kmgtp").find(unit[0]);
    const auto ending = power == 0 ? "" : unit.substr(1);
    if (power == std::string_view::npos || !has({"", "b", "ib"}, ending)) {
        return std::nullopt;
    }
    const double bytes = quantity->amount * std::pow(ending == "b" ? 1000 : 1024, power);
    return bytes <= k_largest ? std::optional(static_cast<std::uint64_t>(bytes)) : std::nullopt;
}

std::optional<std::chrono::seconds> parse_duration(std::string_view text) {
    constexpr double k_longest = 1e9;
    const auto quantity = parse_quantity(text);
    for (const auto& [unit, seconds] : {std::pair("", 1), {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}}) {
        if (quantity && quantity->unit == unit && quantity->amount * seconds <= k_longest) {
            return std::chrono::seconds(static_cast<std::int64_t>(quantity->amount * seconds));
        }
    }
    return std::nullopt;
}

} // namespace mirror::util
