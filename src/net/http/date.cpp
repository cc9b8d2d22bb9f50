#include "mirror/net/http/date.hpp"

#include "mirror/util/text.hpp"

#include <array>
#include <ctime>

namespace mirror::http {
namespace {

constexpr const char* k_preferred_form = "%a, %d %b %Y %H:%M:%S GMT";

std::string formatted(Time time, const char* form) {
    const auto seconds = static_cast<std::time_t>(time);
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    std::array<char, 64> buffer{};
    return {buffer.data(), std::strftime(buffer.data(), buffer.size(), form, &parts)};
}

/// The weekday is ignored, because servers get it wrong.
std::string_view after_weekday(std::string_view date) {
    return date.substr(std::min(date.find_first_of(", "), date.size()));
}

} // namespace

Time now() {
    return std::time(nullptr);
}

std::string format_date(Time time) {
    return formatted(time, k_preferred_form);
}

std::optional<Time> parse_date(std::string_view text) {
    if (text.empty()) {
        return std::nullopt;
    }
    const auto upper = util::to_upper(util::trim(text));
    for (const auto* form : {k_preferred_form, "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"}) {
        std::tm parts{};
        if (strptime(upper.c_str(), form, &parts) == nullptr) {
            continue;
        }
        // strptime is lenient, so the date must also come out again as it went in.
        constexpr int k_earliest_year = 1001 - 1900; // Counted as tm_year is.
        if (const Time time = timegm(&parts);
            parts.tm_year >= k_earliest_year &&
            util::equal_ignoring_case(after_weekday(formatted(time, form)), after_weekday(upper))) {
            return time;
        }
    }
    return std::nullopt;
}

} // namespace mirror::http
