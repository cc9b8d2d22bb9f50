#include "mirror/net/policy/logins.hpp"

#include "mirror/address/secrets.hpp"

#include <array>

namespace mirror::policy {
namespace {

/// `cookie` is NAME=VALUE.
bool may_identify_user(std::string_view cookie) {
    // These tell bots from browsers, or keep a client on one server. They are set for everyone.
    constexpr std::array k_impersonal = {
        "__cf_bm=",    "_cfuvid=",     "__cflb=", "__cfruid=",      "__cfduid=",    "AWSALB=",
        "AWSALBCORS=", "AWSALBTG",     "AWSELB",  "ARRAffinity",    "ASLBSA",       "GCLB=",
        "BIGipServer", "ak_bmsc=",     "bm_sv=",  "bm_sz=",         "bm_mi=",       "_abck=",
        "incap_ses_",  "visid_incap_", "nlbi_",   "__ddg",          "acw_tc=",      "cdn_sec_tc=",
        "route=",      "SERVERID=",    "TS01",    "INGRESSCOOKIE=", "cf_clearance="};
    cookie = util::trim(cookie);
    return !cookie.empty() &&
           std::ranges::none_of(k_impersonal, [&](const char* start) { return cookie.starts_with(start); });
}

} // namespace

bool is_credential(std::string_view header_name) {
    constexpr std::array k_parts = {"auth",       "cookie",           "token",         "secret", "passw",
                                    "signature",  "credential",       "api-key",       "apikey", "api_key",
                                    "access-key", "subscription-key", "jfrog-art-api", "jwt"};
    // A name such as npm-auth-type says how a client would log in, and is sent even if it does not.
    const auto lower = util::to_lower(header_name);
    return lower != "proxy-authorization" && !lower.ends_with("-type") &&
           std::ranges::any_of(k_parts, [&](auto part) { return util::contains(lower, part); });
}

bool is_login(const http::Headers::Field& header) {
    const auto& [name, value] = header;
    return util::equal_ignoring_case(name, "Cookie")
               ? std::ranges::any_of(util::split(value, ';'), may_identify_user)
               : !value.empty() && is_credential(name);
}

bool has_credentials(const http::Headers& request, const util::Url& url) {
    return address::has_secrets(url) || request.has(is_login);
}

void remove_credentials(http::Headers& request) {
    request.remove_if(is_credential);
}

bool sets_login(const http::Headers& response) {
    return std::ranges::any_of(response, [](const auto& field) {
        return util::equal_ignoring_case(field.first, "Set-Cookie") && may_identify_user(field.second);
    });
}

std::string public_name(const http::Headers& request, util::Url url) {
    if (has_credentials(request, url)) {
        url.path = "/...";
    }
    url.query.clear();
    return address::redacted(url);
}

} // namespace mirror::policy
