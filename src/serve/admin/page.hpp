#pragma once

#include "mirror/serve/admin/pages.hpp"
#include "mirror/serve/admin/slow_figure.hpp"
#include "mirror/serve/holdings.hpp"
#include "mirror/store/browser.hpp"
#include "mirror/util/json.hpp"

#include <mutex>

namespace mirror::admin {

struct DiskUse {
    // Of the store's file system.
    std::uint64_t total = 0;
    std::uint64_t free = 0;
    /// The content of all snapshots, served or not. Nothing until the store has first been walked.
    std::optional<std::uint64_t> snapshot_bytes;
    store::CacheUsage cache;
    /// The ids of the snapshots that are served.
    std::vector<std::int64_t> snapshots;
};

struct SnapshotSize {
    std::uint64_t repositories = 0;
    /// Other than the packages.
    std::uint64_t files = 0;
    std::uint64_t packages = 0;
    /// With what it shares with other snapshots.
    std::uint64_t bytes = 0;
};

/// Sizes that take a walk through the store, remembered so that polling is cheap. Safe to use from several
/// threads.
class Measurements {
public:
    explicit Measurements(const serve::Holdings& holdings);

    store::Browser browser() const { return {m_holdings.store.layout, m_holdings.scope}; }

    DiskUse disk_use();
    SnapshotSize size_of(std::int64_t snapshot);

private:
    const serve::Holdings& m_holdings;
    SlowFigure m_snapshot_bytes;
    std::mutex m_mutex;
    std::map<std::int64_t, SnapshotSize> m_sizes;
};

/// One request for a page, with all that answers it.
struct Visit {
    const util::Url& url;
    const Subject& subject;
    Measurements& measurements;

    /// From the query, decoded; empty if it is absent.
    std::string parameter(std::string_view name) const;
    /// Throws BadMessage unless it is absent or a number.
    std::optional<std::int64_t> number(std::string_view name) const;
};

serve::Reply page_reply(std::string body, std::string_view type = "text/plain; charset=utf-8");
serve::Reply json_reply(const util::json::object& object);

// Each page throws BadMessage for a request that it cannot answer.

serve::Reply metrics_page(const Visit& visit);

serve::Reply status_page(const Visit& visit);
serve::Reply traffic_page(const Visit& visit);
serve::Reply downloads_page(const Visit& visit);

serve::Reply snapshots_page(const Visit& visit);
serve::Reply files_page(const Visit& visit);
serve::Reply repositories_page(const Visit& visit);
serve::Reply submodules_page(const Visit& visit);

} // namespace mirror::admin
