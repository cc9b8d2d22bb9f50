#include "mirror/address/secrets.hpp"

#include "mirror/util/digest.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::address {
namespace {

constexpr std::string_view k_mask_prefix = "masked-";
constexpr std::size_t k_mask_digits = 16;

bool is_secret_name(std::string_view name) {
    constexpr std::array k_anywhere = {"token", "secret", "passw", "signature", "credential"};
    // These count only as the end of a word, to spare "keyword" and "design".
    constexpr std::array k_endings = {"key", "keyid", "sig", "pwd", "auth"};
    std::string text = util::to_lower(util::percent_decode(name));
    std::replace_if(
        text.begin(), text.end(), [](char c) { return !util::is_alnum(c) || util::is_digit(c); }, ' ');
    text += ' ';
    return std::any_of(k_anywhere.begin(), k_anywhere.end(),
                       [&](auto part) { return util::contains(text, part); }) ||
           std::any_of(k_endings.begin(), k_endings.end(),
                       [&](auto part) { return util::contains(text, fmt::format("{} ", part)); });
}

template <typename Replace>
std::string replace_secret_values(std::string_view query, Replace replace) {
    if (!util::consume_prefix(query, "?")) {
        return {};
    }
    util::Strings parameters;
    for (const auto parameter : util::split(query, '&')) {
        const auto halves = util::cut(parameter, "=");
        const bool secret = !halves.after.empty() && is_secret_name(halves.before);
        parameters.push_back(secret ? fmt::format("{}={}", halves.before, replace(halves.after))
                                    : std::string(parameter));
    }
    return fmt::format("?{}", util::join(parameters, "&"));
}

std::string redacted_query(std::string_view query) {
    return replace_secret_values(query, [](std::string_view) { return "REDACTED"; });
}

} // namespace

bool has_secrets(const util::Url& url) {
    return !url.user_info.empty() || redacted_query(url.query) != url.query;
}

std::string redacted(const util::Url& url) {
    auto safe = url;
    safe.query = redacted_query(url.query);
    return safe.str();
}

std::string redact_text(std::string_view text) {
    std::string result;
    for (auto halves = util::cut(text, "://"); halves.found; halves = util::cut(text, "://")) {
        auto rest = halves.after.substr(0, halves.after.find_first_of(" \t\r\n'\""));
        text = halves.after.substr(rest.size());
        // What follows a colon and is no port is a password, which people leave slashes in.
        const auto site = rest.substr(0, rest.find_first_of("/?"));
        const auto port = util::cut(site, ":").after;
        const bool may_run_on = !site.starts_with('[') && !util::contains(site, "@") && !port.empty() &&
                                !util::parse_number(port);
        if (const auto at = (may_run_on ? rest : site).rfind('@'); at != std::string_view::npos) {
            rest.remove_prefix(at + 1);
        }
        const auto before_query = util::cut(rest, "?").before;
        result += fmt::format("{}://{}{}", halves.before, before_query,
                              redacted_query(rest.substr(before_query.size())));
    }
    return result.append(text);
}

util::Url masked(const util::Url& url) {
    auto safe = url;
    safe.user_info.clear();
    safe.path = util::remove_dot_segments(util::normalize_escapes(url.path));
    safe.query = replace_secret_values(util::normalize_escapes(url.query), [&](std::string_view value) {
        if (auto digits = value;
            util::consume_prefix(digits, k_mask_prefix) && util::is_lower_hex(digits, k_mask_digits)) {
            return std::string(value);
        }
        const auto digest = util::sha256_hex(fmt::format("{} {}", url.host, value));
        return fmt::format("{}{}", k_mask_prefix, digest.substr(0, k_mask_digits));
    });
    return safe;
}

} // namespace mirror::address
