#pragma once

#include "mirror/model/response.hpp"
#include "mirror/net/policy/freshness.hpp"

#include <atomic>

namespace mirror::store {

/// Tells later whether this process has changed something since it was read.
class Revision {
public:
    using Counter = std::atomic<std::uint32_t>;

    Revision() = default;
    explicit Revision(const Counter& changes) : m_changes(&changes), m_count(changes) {}

    bool is_current() const { return m_changes == nullptr || *m_changes == m_count; }

private:
    const Counter* m_changes = nullptr;
    std::uint32_t m_count = 0;
};

/// One response that the daemon fetched on demand.
struct CacheEntry : model::Response {
    std::string url;
    /// Tells apart the responses of one URL.
    std::string variant;
    http::Time requested = 0;
    http::Time received = 0;
    bool is_redirected = false;
    /// The random name of the body's file. It is never reused, so it tells an entry from its replacement.
    std::string name;
    /// Of all the URL's entries, if this one was found by its URL.
    Revision revision{};

    policy::TimedResponse timed() const { return {head(), requested, received, is_redirected}; }
};

} // namespace mirror::store
