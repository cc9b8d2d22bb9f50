#pragma once

#include "mirror/net/http/date.hpp"
#include "mirror/net/http/message.hpp"
#include "mirror/util/url.hpp"

namespace mirror::s3 {

struct Keys {
    std::string id;
    std::string secret;
    /// Only temporary keys have one.
    std::string token{};
    /// Where they were found, for messages.
    std::string source{};
};

constexpr const char* k_unsigned_payload = "UNSIGNED-PAYLOAD";

/// Adds AWS's Signature Version 4, which covers the host and every header so far. The URL must escape all but
/// the unreserved characters. `payload` is the body's SHA-256 in hex, or `k_unsigned_payload`.
void sign(std::string_view method, const util::Url& url, http::Headers& headers, std::string_view payload,
          const Keys& keys, std::string_view region, http::Time time);

} // namespace mirror::s3
