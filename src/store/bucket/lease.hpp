#pragma once

#include "bucket.hpp"

// How an import and a sweep keep out of each other's way, with no conditional write. Each first writes a
// lease, and then lists the other kind, so at least one of them sees the other.

namespace mirror::bucket {

/// An object that is written again and again while its holder lives, and counts for nothing once it is old.
class Lease : util::Immovable {
public:
    struct Kind {
        const char* folder;
        std::chrono::seconds lifetime;
    };
    /// An import's claim lists the SHA-256s that it needs. No sweep deletes those.
    static constexpr Kind k_claim = {"claims/", std::chrono::minutes(10)};
    /// While gc holds this to delete content, an import waits before it looks at what the bucket has.
    static constexpr Kind k_sweep = {"sweeps/", std::chrono::seconds(40)};

    Lease(Bucket& bucket, Kind kind, std::string text);
    ~Lease();

    /// False for good once it has gone unrenewed for half its lifetime, as after a suspend or an outage.
    bool is_held();
    /// A stop is requested then.
    std::stop_token lapse() const { return m_lapse.get_token(); }
    /// The time by the bucket's clock, or a little earlier.
    http::Time now() const;

    /// The others' leases of that kind that still count.
    std::vector<Object> list_live(Kind kind);
    void remove_expired(Kind kind);

private:
    void renew_until_stopped(const std::stop_token& stop);

    Bucket& m_bucket;
    Kind m_kind;
    std::string m_key;
    std::string m_text;
    std::stop_source m_lapse;
    /// By a clock that also runs during a suspend.
    std::atomic<std::chrono::milliseconds> m_renewed;
    /// What to add to that clock for the bucket's.
    std::chrono::milliseconds m_clock_offset{};
    std::jthread m_renewer;
    std::jthread m_watchdog;
};

} // namespace mirror::bucket
