#pragma once

#include "mirror/net/http/date.hpp"
#include "mirror/serve/route.hpp"

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

namespace mirror::serve {

struct Reply;

/// The URLs for which upstream has failed lately, and has not answered since. Safe to use from several
/// threads.
class UpstreamFailures {
public:
    /// Beyond this many, the oldest are forgotten.
    static constexpr std::size_t k_capacity = 200;
    // In seconds: how long a failure counts as a present fault, and how long it is listed.
    static constexpr http::Time k_recent = 600;
    static constexpr http::Time k_lifetime = 86400;

    struct Failure {
        std::string url;
        // These two are about the latest time.
        std::string cause{};
        /// A held copy was served instead.
        bool is_stale = false;
        std::uint64_t count = 0;
        http::Time first = 0;
        http::Time last = 0;
        /// Its site has answered for another URL since.
        bool is_site_back = false;
    };

    /// Adds or forgets the request's URL, if its reply shows how upstream did.
    void note(const http::Request& request, const Route& route, const Reply& reply);
    /// `url` must be fit for every client to see.
    void add(std::string_view url, std::string_view cause, bool is_stale, http::Time now = http::now());
    /// For a URL that upstream has answered for.
    void forget(std::string_view url);

    /// The latest first.
    std::vector<Failure> list(http::Time now = http::now()) const;

private:
    mutable std::mutex m_mutex;
    std::map<std::string, Failure, std::less<>> m_failures;
    std::atomic<bool> m_has_any = false;
};

} // namespace mirror::serve
