#include "mirror/net/s3/location.hpp"

#include "mirror/net/tls/openssl.hpp"

#include <fmt/core.h>

namespace mirror::s3 {
namespace {

bool goes_in_host(const std::string& bucket, const Settings& settings) {
    // A certificate for *.HOST does not cover a name with dots.
    return settings.style == Settings::Style::virtual_host && bucket == util::to_lower(bucket) &&
           util::is_word(bucket, settings.is_style_chosen ? "-." : "-") &&
           !tls::is_ip_address(settings.endpoint.host);
}

/// Servers and proxies would tidy these away, each in its own manner.
bool is_unsafe_segment(std::string_view segment) {
    return segment.empty() || segment == "." || segment == ".." || util::has_control_character(segment);
}

} // namespace

Location Location::parse(std::string_view url) {
    const auto halves = util::cut(util::cut(url, "://").after, "/");
    // The URL is not quoted, since it may have keys in front of the name.
    if (halves.before.empty() || !util::is_alnum(halves.before[0]) || !util::is_word(halves.before, "-._")) {
        throw util::Error("the s3:// URL does not start with the name of a bucket",
                          "Write s3://NAME/PREFIX. The server goes in AWS_ENDPOINT_URL, and the keys in "
                          "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
                          util::Error::Kind::usage);
    }
    auto prefix = halves.after;
    while (prefix.ends_with('/')) {
        prefix.remove_suffix(1);
    }
    if (prefix.empty()) {
        return {std::string(halves.before), ""};
    }
    if (std::ranges::any_of(util::split(prefix, '/'), is_unsafe_segment) ||
        util::as_valid_utf8(prefix) != prefix) {
        throw util::Error(fmt::format("cannot use the prefix of {}", url),
                          "Join plain names with single slashes, and leave out \".\" and \"..\".",
                          util::Error::Kind::usage);
    }
    return {std::string(halves.before), std::string(prefix) + '/'};
}

std::string Location::str() const {
    auto text = fmt::format("s3://{}/{}", bucket, prefix);
    text.pop_back();
    return text;
}

util::Url Location::url_of(const Settings& settings, std::string_view key, const Query& query) const {
    auto url = settings.endpoint;
    if (goes_in_host(bucket, settings)) {
        url.host = fmt::format("{}.{}", bucket, url.host);
    } else {
        url.path += key.empty() ? bucket : bucket + '/';
    }
    if (!key.empty()) {
        url.path += util::replace_all(util::percent_encode(prefix + std::string(key)), "%2F", "/");
    }
    for (const auto& [name, value] : query) {
        url.query += fmt::format("{}{}={}", url.query.empty() ? '?' : '&', name, util::percent_encode(value));
    }
    return url;
}

} // namespace mirror::s3
