#pragma once

#include "mirror/net/http/date.hpp"
#include "mirror/net/http/message.hpp"

#include <map>

namespace mirror::policy {

using Seconds = std::int64_t;

/// The directives of a Cache-Control header. Of two with one name, the first counts.
class Directives {
public:
    explicit Directives(const http::Headers& headers);

    bool has(const std::string& name) const { return m_values.contains(name); }
    /// Without its quotes; empty if there is none.
    std::string value(const std::string& name) const;
    /// Nothing if the directive is absent, and 0 if its value is not a number.
    std::optional<Seconds> seconds(const std::string& name) const;

private:
    std::map<std::string, std::string> m_values;
};

/// Digits only. A number too large to hold counts as 68 years, as RFC 9111 says.
std::optional<Seconds> parse_seconds(std::string_view text);

} // namespace mirror::policy
