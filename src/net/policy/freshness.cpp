#include "mirror/net/policy/freshness.hpp"

#include "mirror/net/policy/storage.hpp"

namespace mirror::policy {
namespace {

constexpr Seconds k_longest_guess = 24L * 60 * 60;
constexpr Seconds k_longest_after_redirect = 10L * 60;

http::Time date_of(const TimedResponse& stored) {
    return http::parse_date(stored.response.headers.get("Date")).value_or(stored.received);
}

/// A rule applies to the file itself, not to an error or to a captive portal's login page.
std::optional<Seconds> ruled_lifetime(const TimedResponse& stored, const FreshnessRule& freshness) {
    const auto& response = stored.response;
    const bool is_the_file =
        response.status == 200 &&
        (freshness.is_configured || !util::contains(response.headers.get("Content-Type"), "html"));
    return is_the_file || freshness.lifetime == 0 ? freshness.lifetime : std::nullopt;
}

std::optional<Seconds> stated_lifetime(const TimedResponse& stored) {
    const auto& headers = stored.response.headers;
    const Directives directives(headers);
    if (directives.has("no-cache") && directives.value("no-cache").empty()) {
        return 0;
    }
    if (const auto seconds = directives.seconds(directives.has("s-maxage") ? "s-maxage" : "max-age")) {
        return seconds;
    }
    if (!headers.has("Expires")) {
        return std::nullopt;
    }
    const auto expires = http::parse_date(headers.get("Expires"));
    return expires ? std::max<Seconds>(*expires - date_of(stored), 0) : 0;
}

/// A tenth of the time since it last changed.
Seconds guessed_lifetime(const TimedResponse& stored) {
    const auto& response = stored.response;
    const auto modified = http::parse_date(response.headers.get("Last-Modified"));
    const bool may_guess =
        is_cacheable_by_default(response.status) || Directives(response.headers).has("public");
    return modified && may_guess ? std::clamp<Seconds>((date_of(stored) - *modified) / 10, 0, k_longest_guess)
                                 : 0;
}

} // namespace

Seconds age_of(const TimedResponse& stored, http::Time now) {
    const auto ages = stored.response.headers.elements("Age");
    const auto stated = ages.empty() ? 0 : parse_seconds(ages[0]).value_or(0);
    const auto on_arrival =
        std::max(stored.received - date_of(stored), stated + stored.received - stored.requested);
    return on_arrival + std::max<Seconds>(now - stored.received, 0);
}

Seconds lifetime_of(const TimedResponse& stored, const FreshnessRule& freshness) {
    if (forbids_sharing(stored.response.headers, freshness)) { // It was kept under a rule that has gone.
        return 0;
    }
    if (const auto ruled = ruled_lifetime(stored, freshness)) {
        // Counted from its arrival here, since its Age in a CDN may exceed any rule's lifetime.
        return *ruled == 0 ? 0 : *ruled + age_of(stored, stored.received);
    }
    const auto stated = stated_lifetime(stored);
    if (stored.is_redirected) {
        return std::min(stated.value_or(0), k_longest_after_redirect + age_of(stored, stored.received));
    }
    // The files of an index must agree with each other, so none gets a guess.
    return stated.value_or(freshness.kind.is_index ? 0 : guessed_lifetime(stored));
}

bool demands_validation(const http::Headers& request) {
    const Directives directives(request);
    return directives.has("no-cache") || directives.seconds("max-age") == 0 ||
           (!request.has("Cache-Control") && util::equal_ignoring_case(request.get("Pragma"), "no-cache"));
}

http::Time usable_until(const TimedResponse& stored, const FreshnessRule& freshness,
                        const http::Headers& request) {
    constexpr Seconds k_any_age = 1LL << 40U;
    if (demands_validation(request)) {
        return 0;
    }
    const Directives wishes(request);
    const auto lifetime = lifetime_of(stored, freshness);
    auto greatest_age = lifetime - wishes.seconds("min-fresh").value_or(0) - 1;
    if (wishes.has("max-stale") && !wishes.has("min-fresh") && may_outlive(stored, freshness)) {
        greatest_age = wishes.value("max-stale").empty() ? k_any_age
                                                         : lifetime + wishes.seconds("max-stale").value_or(0);
    }
    greatest_age = std::min(greatest_age, wishes.seconds("max-age").value_or(k_any_age));
    return stored.received + greatest_age - age_of(stored, stored.received) + 1;
}

bool is_usable(const TimedResponse& stored, const FreshnessRule& freshness, const http::Headers& request,
               http::Time now) {
    // A clock that was set back must not keep an entry fresh until it catches up.
    return now >= stored.received && now < usable_until(stored, freshness, request);
}

bool may_serve_while_revalidating(const TimedResponse& stored, const FreshnessRule& freshness,
                                  const http::Headers& request, http::Time now) {
    const Directives wishes(request);
    const auto window = Directives(stored.response.headers).seconds("stale-while-revalidate");
    return window && !demands_validation(request) && !wishes.has("max-age") && !wishes.has("min-fresh") &&
           may_outlive(stored, freshness) && age_of(stored, now) < lifetime_of(stored, freshness) + *window;
}

bool may_outlive(const TimedResponse& stored, const FreshnessRule& freshness) {
    const Directives directives(stored.response.headers);
    const bool is_forbidden = directives.has("must-revalidate") || directives.has("proxy-revalidate") ||
                              directives.has("s-maxage") || directives.has("no-store") ||
                              (directives.has("no-cache") && directives.value("no-cache").empty());
    return !is_forbidden || ruled_lifetime(stored, freshness) > 0;
}

bool may_serve_in_outage(const TimedResponse& stored, const FreshnessRule& freshness) {
    return freshness.is_essential() || may_outlive(stored, freshness);
}

bool is_upstream_failure(int status) {
    return status >= 500 || status == 408 || status == 429;
}

bool is_upstream_failure(const http::Response& response) {
    return is_upstream_failure(response.status) || (response.status == 403 && retry_after(response.headers));
}

std::optional<Seconds> retry_after(const http::Headers& response) {
    const auto value = response.get("Retry-After");
    if (const auto seconds = parse_seconds(value)) {
        return seconds;
    }
    if (const auto quota = response.get("RateLimit"); value.empty() && util::contains(quota, ";r=0;t=")) {
        return parse_seconds(
            util::cut(util::cut(quota, ";r=0;t=").after, ";").before); // As Hugging Face has it.
    }
    auto end = http::parse_date(value);
    if (!end && response.get("X-RateLimit-Remaining") == "0") { // As GitHub has it.
        end = parse_seconds(response.get("X-RateLimit-Reset"));
    }
    // By the server's own clock, in case ours differs.
    const auto now = http::parse_date(response.get("Date")).value_or(http::now());
    return end ? std::optional(std::max<Seconds>(*end - now, 0)) : std::nullopt;
}

} // namespace mirror::policy
