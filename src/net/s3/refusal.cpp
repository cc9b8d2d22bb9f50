#include "mirror/net/s3/refusal.hpp"

#include <fmt/core.h>

namespace mirror::s3 {
namespace {

using Kind = util::Error::Kind;
using Cause = util::Error::Cause;

constexpr http::Time k_largest_skew = 15 * 60;

/// The server's own words, which may repeat the request.
std::string safe_to_show(std::string text, const Keys& keys) {
    for (const auto& secret : {keys.token, keys.secret, keys.id}) {
        if (!secret.empty()) {
            text = util::replace_all(text, secret, "REDACTED");
            text = util::replace_all(text, util::percent_encode(secret), "REDACTED");
        }
    }
    constexpr std::size_t k_longest_quote = 300;
    return util::printable(util::as_valid_utf8(text.substr(0, k_longest_quote)));
}

/// Such as "503 SlowDown: Please reduce your request rate".
std::string summary_of(const Answer& answer, const Keys& keys) {
    const auto message = answer.document.text_of("Message");
    auto text = answer.code.empty() ? std::string(http::standard_reason(answer.head.status)) : answer.code;
    if (!answer.code.empty() && !message.empty()) {
        text += ": " + message;
    }
    return fmt::format("{} {}", answer.head.status, safe_to_show(text, keys));
}

bool may_pass(const Answer& answer) {
    const int status = answer.head.status;
    return (status >= 500 && status != 501) || status == 429 || status == 408 ||
           util::has({"InternalError", "ServiceUnavailable", "SlowDown", "RequestTimeout", "OperationAborted",
                      "IncompleteBody"},
                     answer.code);
}

std::optional<util::Error> clock_error(const Answer& answer, const Asked& asked, http::Time now) {
    const auto theirs = http::parse_date(answer.head.headers.get("Date"));
    const auto skew = now - theirs.value_or(now);
    const bool is_skewed = std::abs(skew) > k_largest_skew;
    if (answer.code != "RequestTimeTooSkewed" && !(answer.head.status == 403 && is_skewed)) {
        return std::nullopt;
    }
    const auto minutes = static_cast<std::size_t>((std::abs(skew) + 30) / 60);
    const auto gap = minutes == 0 ? "too far from"
                                  : util::count_of(minutes, "minute") + (skew > 0 ? " ahead of" : " behind");
    return util::Error(fmt::format("this machine's clock is {} that of the bucket {}", gap, asked.bucket),
                       "Correct whichever clock is wrong. They must agree within 15 minutes.");
}

std::optional<util::Error> region_error(const Answer& answer, const Asked& asked) {
    auto region = answer.head.headers.get("x-amz-bucket-region");
    region = safe_to_show(region.empty() ? answer.document.text_of("Region") : region, asked.keys);
    const bool is_moved =
        util::has({"PermanentRedirect", "IllegalLocationConstraintException", "InvalidRegion"}, answer.code);
    const bool may_be_elsewhere =
        is_moved || answer.head.status / 100 == 3 || answer.code == "AuthorizationHeaderMalformed";
    if (may_be_elsewhere && !region.empty() && region != asked.region) {
        return util::Error(
            fmt::format("the bucket {} is in the region {}, not {}", asked.bucket, region, asked.region),
            fmt::format("Set AWS_REGION={}, and any endpoint to that region's.", region));
    }
    if (is_moved) {
        return util::Error(fmt::format("the bucket {} is not in the region {}", asked.bucket, asked.region),
                           "Set AWS_REGION, and any endpoint, to the bucket's region.");
    }
    return std::nullopt;
}

std::optional<util::Error> login_error(const Answer& answer, const Asked& asked) {
    const auto& code = answer.code;
    const auto refusal = [&](const std::string& message, const std::string& remedy) {
        return util::Error(message, remedy, Kind::permanent, Cause::login_required);
    };
    const auto wrong_keys = [&](std::string_view problem, const std::string& remedy) {
        return refusal(fmt::format("the bucket {} refuses the keys from {}: {}", asked.bucket,
                                   asked.keys.source, problem),
                       remedy);
    };
    if (code == "InvalidAccessKeyId") {
        return wrong_keys("it does not know the access key", "Check the access key, and the endpoint.");
    }
    if (code == "SignatureDoesNotMatch") {
        return wrong_keys("the secret does not match the access key",
                          "Check the secret key, and that no proxy changes the requests.");
    }
    if (code == "InvalidToken" || code == "InvalidTokenId" || code == "InvalidSecurity") {
        return wrong_keys("the session token is not valid", "Check the token, or unset AWS_SESSION_TOKEN.");
    }
    if (code == "ExpiredToken" || code == "TokenRefreshRequired") {
        return refusal(
            fmt::format("the session token for the bucket {} has expired", asked.bucket),
            fmt::format("Get new keys, and put them in the place of those from {}.", asked.keys.source));
    }
    if (code == "AccessDenied" || code == "AllAccessDisabled") {
        return refusal(fmt::format("access to the bucket {} is denied, so mirror cannot {} ({})",
                                   asked.bucket, asked.action, summary_of(answer, asked.keys)),
                       fmt::format("Allow {} for the keys from {}.", asked.permission, asked.keys.source));
    }
    return std::nullopt;
}

} // namespace

util::Error explain_refusal(const Answer& answer, const Asked& asked, http::Time now) {
    const auto failed = fmt::format("cannot {} in the bucket {}: the server answered {}", asked.action,
                                    asked.bucket, summary_of(answer, asked.keys));
    if (may_pass(answer)) {
        return util::Error(failed, "Try again later, or see the server's log.", Kind::transient);
    }
    for (const auto& error :
         {clock_error(answer, asked, now), region_error(answer, asked), login_error(answer, asked)}) {
        if (error) {
            return *error;
        }
    }
    if (answer.code == "NoSuchBucket") {
        return util::Error(fmt::format("the bucket {} does not exist", asked.bucket),
                           "Check its name and the endpoint, or create it.");
    }
    if (answer.code.empty() && !answer.head.headers.has("x-amz-request-id")) {
        return not_an_s3_server(asked.bucket, answer.head);
    }
    return util::Error(failed, "See the server's log, or its manual.");
}

util::Error not_an_s3_server(std::string_view bucket, const http::Response& head) {
    return util::Error(
        fmt::format("cannot use the bucket {}: the endpoint is not an S3 server, to judge by its {} answer",
                    bucket, head.status),
        "Set AWS_ENDPOINT_URL to the S3 API's address, not a web console's. If a proxy answered, see "
        "no_proxy.");
}

} // namespace mirror::s3
