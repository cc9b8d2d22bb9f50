#include "mirror/util/timestamp.hpp"

#include <cstring>

namespace mirror::util {

std::optional<std::time_t> parse_timestamp(const std::string& text) {
    std::tm parts{};
    const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
    if (rest == nullptr) {
        return std::nullopt;
    }
    std::tm zone{};
    if (strptime(rest + std::strspn(rest, ".0123456789"), "%z", &zone) == nullptr) {
        return std::nullopt;
    }
    return timegm(&parts) - zone.tm_gmtoff;
}

} // namespace mirror::util
