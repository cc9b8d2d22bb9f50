#pragma once

#include "mirror/net/policy/rules.hpp"

// When a stored response may be used: RFC 9111, section 4, for a shared cache.

namespace mirror::policy {

/// A response's header, with when it was asked for and when it came.
struct TimedResponse {
    http::Response response;
    http::Time requested = 0;
    http::Time received = 0;
    /// It came from a signed link that the URL redirected to, and so says little about the URL itself.
    bool is_redirected = false;
};

Seconds age_of(const TimedResponse& stored, http::Time now);
Seconds lifetime_of(const TimedResponse& stored, const FreshnessRule& freshness);

/// True if it may answer the request without asking upstream.
bool is_usable(const TimedResponse& stored, const FreshnessRule& freshness, const http::Headers& request,
               http::Time now);

/// The first time at which upstream must be asked.
http::Time usable_until(const TimedResponse& stored, const FreshnessRule& freshness,
                        const http::Headers& request);

/// True within its stale-while-revalidate (RFC 5861).
bool may_serve_while_revalidating(const TimedResponse& stored, const FreshnessRule& freshness,
                                  const http::Headers& request, http::Time now);

/// True unless it forbids being served stale.
bool may_outlive(const TimedResponse& stored, const FreshnessRule& freshness);

/// As `may_outlive`, for when upstream fails. Then what is essential is served whatever it says.
bool may_serve_in_outage(const TimedResponse& stored, const FreshnessRule& freshness);

/// True if the request asks that upstream be consulted.
bool demands_validation(const http::Headers& request);

/// True for a status that means that upstream is in trouble, rather than that the resource is.
bool is_upstream_failure(int status);
/// The same, and also for a 403 that is a rate limit.
bool is_upstream_failure(const http::Response& response);
/// How long the server asks its client to wait, if it does.
std::optional<Seconds> retry_after(const http::Headers& response);

} // namespace mirror::policy
