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
    /// Not counting packages.
    std::uint64_t files = 0;
    std::uint64_t packages = 0;
    /// Includes content shared with other snapshots.
    std::uint64_t bytes = 0;
};

/// Sizes and digests that are slow to work out, remembered so that polling is cheap. Safe to use from several
/// threads.
class Measurements {
public:
    explicit Measurements(const serve::Holdings& holdings);

    store::Browser browser() const { return {m_holdings.store, m_holdings.scope}; }

    DiskUse disk_use();
    SnapshotSize size_of(std::int64_t snapshot);
    std::vector<OfferedProgram> programs(const DaemonInfo& daemon);

private:
    const serve::Holdings& m_holdings;
    SlowFigure m_snapshot_bytes;
    std::mutex m_mutex;
    std::map<std::int64_t, SnapshotSize> m_sizes;
    std::mutex m_programs_mutex;
    std::vector<OfferedProgram> m_programs;
};

struct PageRequest {
    const util::Url& url;
    const DaemonInfo& daemon;
    Measurements& measurements;

    /// Throws BadMessage unless it is absent or a number.
    std::optional<std::int64_t> number(std::string_view name) const;
};

serve::Reply page_reply(std::string body, std::string_view type = "text/plain; charset=utf-8");
serve::Reply json_reply(const util::json::object& object);

// Each page throws BadMessage for a request that it cannot answer.

serve::Reply metrics_page(const PageRequest& request);

serve::Reply status_page(const PageRequest& request);
serve::Reply traffic_page(const PageRequest& request);
serve::Reply top_page(const PageRequest& request);
serve::Reply downloads_page(const PageRequest& request);
serve::Reply failures_page(const PageRequest& request);

serve::Reply snapshots_page(const PageRequest& request);
serve::Reply submodules_page(const PageRequest& request);

serve::Reply files_page(const PageRequest& request);
serve::Reply repositories_page(const PageRequest& request);
serve::Reply file_search_page(const PageRequest& request);
serve::Reply repository_search_page(const PageRequest& request);

serve::Reply programs_page(const PageRequest& request);
serve::Reply program_page(const PageRequest& request);

} // namespace mirror::admin
