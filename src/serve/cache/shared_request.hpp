#pragma once

#include "mirror/net/policy/rules.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/reply.hpp"

namespace mirror::cache {

/// A request as anyone could have made it. Only what upstream answers to such a request is ever kept.
class SharedRequest : util::Immovable {
    http::Request m_request;

public:
    SharedRequest(const serve::Query& asked, const std::vector<policy::Rule>& rules);

    /// False if the client's own request must be relayed instead.
    bool is_cacheable() const;
    /// True if a cached copy may stand in when upstream fails.
    bool allows_stale_copy() const;
    /// True if a reply to `query` is also the right one for the client, whose login might get it another.
    bool is_answered_by(const serve::Reply& reply) const;

    /// The client's own request had a login.
    const bool has_login;
    const serve::Query query;
    const policy::FreshnessRule rule;
    /// What the cache keeps it under.
    const std::string key = policy::cache_key(query.route.url);
};

} // namespace mirror::cache
