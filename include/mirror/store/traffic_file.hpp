#pragma once

#include "mirror/net/http/date.hpp"
#include "mirror/util/error.hpp"

#include <cstdint>
#include <map>
#include <vector>

namespace mirror::store {

class Layout;

struct Usage {
    std::uint64_t requests = 0;
    std::uint64_t sent_bytes = 0;
    std::uint64_t saved_bytes = 0;
    /// Where a client that logs in was last seen.
    std::string address{};

    Usage& operator+=(const Usage& later);
};

using UsageByName = std::map<std::string, Usage, std::less<>>;

/// Traffic in periods of one length, by client, host or outcome.
struct TrafficSeries {
    /// Beyond this many in a period, the names with the fewest bytes are forgotten.
    static constexpr std::size_t k_most_names = 500;

    /// What the names are.
    std::string_view subject;
    /// In seconds.
    http::Time step;
    /// Beyond this many, those farthest from the present go. So a clock that is wrong for a while erases
    /// nothing.
    std::size_t most_periods;
    /// By their start. Those with no request are left out.
    std::map<http::Time, UsageByName> periods{};
};

/// traffic.db. Daemons only add to its counts, so several can share it. A damaged one is deleted, with a
/// warning.
class TrafficFile {
public:
    TrafficFile(const Layout& layout, util::OnWarning on_warning)
        : m_layout(layout), m_on_warning(std::move(on_warning)) {}

    /// Fills in the periods.
    void read(std::vector<TrafficSeries>& all) const;
    /// Does nothing in a read-only store.
    void add(const std::vector<TrafficSeries>& all, http::Time now);

private:
    void deleting_if_damaged(const std::function<void()>& work) const;

    const Layout& m_layout;
    util::OnWarning m_on_warning;
    http::Time m_pruned = 0;
};

} // namespace mirror::store
