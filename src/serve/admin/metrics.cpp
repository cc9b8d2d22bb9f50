// Prometheus's text format, version 0.0.4. No label's value comes from a request.

#include "mirror/net/http/date.hpp"
#include "mirror/util/folder.hpp"
#include "page.hpp"

#include <fmt/core.h>

#include <sys/resource.h>
#include <unistd.h>

namespace mirror::admin {
namespace {

class Exposition {
public:
    /// Starts a family, which the samples that follow belong to.
    void family(std::string_view name, std::string_view type, std::string_view help) {
        m_name = name;
        m_text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    }

    /// `detail` is what follows the family's name: a suffix, labels, or both.
    void sample(std::string_view detail, auto value) {
        m_text += fmt::format("{}{} {}\n", m_name, detail, value);
    }

    void counter(std::string_view name, std::string_view help, auto value) {
        family(name, "counter", help);
        sample("", value);
    }

    void gauge(std::string_view name, std::string_view help, auto value) {
        family(name, "gauge", help);
        sample("", value);
    }

    const std::string& text() const { return m_text; }

private:
    std::string m_name;
    std::string m_text;
};

void add_by_outcome(Exposition& out, const std::array<std::uint64_t, serve::k_outcome_count>& values) {
    for (const auto outcome : k_counted_outcomes) {
        out.sample(fmt::format(R"({{outcome="{}"}})", to_string(outcome)),
                   values.at(static_cast<std::size_t>(outcome)));
    }
}

void add_durations(Exposition& out, const Totals& totals) {
    out.family("mirror_request_duration_seconds", "histogram",
               "From a mirrored request's header to its reply's last byte.");
    for (const auto outcome : k_counted_outcomes) {
        const auto label = fmt::format(R"(outcome="{}")", to_string(outcome));
        const auto& durations = totals.durations.at(static_cast<std::size_t>(outcome));
        const auto all = totals.tally.requests.at(static_cast<std::size_t>(outcome));
        std::uint64_t within = 0;
        for (std::size_t i = 0; i < durations.counts.size(); ++i) {
            within += durations.counts.at(i);
            out.sample(fmt::format(R"(_bucket{{{},le="{}"}})", label, Durations::k_bounds.at(i)), within);
        }
        out.sample(fmt::format(R"(_bucket{{{},le="+Inf"}})", label), all);
        out.sample(fmt::format("_sum{{{}}}", label), durations.seconds);
        out.sample(fmt::format("_count{{{}}}", label), all);
    }
}

void add_traffic(Exposition& out, const Totals& totals, const serve::Traffic& traffic) {
    out.family("mirror_requests_total", "counter",
               "Mirrored requests, without CONNECT and the daemon's own pages.");
    add_by_outcome(out, totals.tally.requests);
    out.family("mirror_sent_bytes_total", "counter", "Body bytes of the replies to mirrored requests.");
    add_by_outcome(out, totals.tally.bytes);
    add_durations(out, totals);
    out.counter("mirror_saved_bytes_total", "Body bytes sent without being fetched for that request.",
                totals.tally.saved_bytes);
    out.counter("mirror_fetched_bytes_total", "Body bytes received from upstream.",
                traffic.from_upstream.total_moved());
    out.counter("mirror_cut_replies_total", "Replies to mirrored requests that were not finished.",
                totals.cut);
    out.counter("mirror_tunnels_total", "Undecrypted tunnels that have closed.", totals.tunnels);
    out.counter("mirror_tunnel_bytes_total", "Bytes that those tunnels brought to clients.",
                totals.tunnel_bytes);
    out.counter("mirror_warnings_total", "Warnings in the log.", totals.warnings);
    out.gauge("mirror_connections", "Open connections to the daemon.", traffic.connections());
    out.gauge("mirror_upstream_downloads", "Bodies that are arriving from upstream.",
              traffic.from_upstream.count());
}

/// A failing store must not fail the scrape, since the traffic metrics matter most then.
void add_store(Exposition& out, const PageRequest& request) {
    std::optional<DiskUse> disk;
    try {
        disk = request.measurements.disk_use();
    } catch (const std::exception&) {
        disk.reset();
    }
    out.gauge("mirror_store_up", "1 if the store can be read, and otherwise 0.", disk ? 1 : 0);
    if (!disk) {
        return;
    }
    out.gauge("mirror_snapshots", "Snapshots that are served.", disk->snapshots.size());
    if (const auto bytes = disk->snapshot_bytes) {
        out.gauge("mirror_snapshot_bytes", "Room that the content of all snapshots takes.", *bytes);
    }
    out.gauge("mirror_cache_responses", "Responses in the cache.", disk->cache.entries);
    out.gauge("mirror_cache_repositories", "Repositories in the cache.", disk->cache.repositories);
    out.gauge("mirror_cache_bytes", "Room that the cache takes.", disk->cache.bytes);
    if (const auto limit = request.daemon.cache_limit) {
        out.gauge("mirror_cache_limit_bytes", "Room beyond which the cache evicts.", *limit);
    }
    out.gauge("mirror_disk_size_bytes", "Size of the store's file system.", disk->total);
    out.gauge("mirror_disk_free_bytes", "Room left on the store's file system.", disk->free);
}

void add_process(Exposition& out, std::chrono::seconds uptime) {
    // Computed once. Otherwise it would vary by a second, which looks like a restart.
    static const auto k_start = http::now() - uptime.count();
    out.gauge("process_start_time_seconds", "When the daemon started, since 1970.", k_start);
    if (timespec used{}; clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0) {
        out.counter("process_cpu_seconds_total", "User and system CPU time, without git's.",
                    static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9);
    }
    if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        out.gauge("process_max_fds", "The limit on open descriptors.", limit.rlim_cur);
    }
    if (fs::exists("/proc/self/statm")) { // A chroot may have no /proc.
        out.gauge("process_open_fds", "Open descriptors.", util::entries_of("/proc/self/fd").size());
        const auto pages = util::parse_number(util::words(util::read_file("/proc/self/statm")).at(1)).value();
        out.gauge("process_resident_memory_bytes", "Resident memory.",
                  pages * static_cast<std::uint64_t>(getpagesize()));
    }
}

} // namespace

serve::Reply metrics_page(const PageRequest& request) {
    const auto& daemon = request.daemon;
    Exposition out;
    out.family("mirror_info", "gauge", "The daemon's version and mode.");
    out.sample(fmt::format(R"({{version="{}",mode="{}"}})", MIRROR_VERSION, daemon.mode), 1);
    add_traffic(out, daemon.statistics.totals(), daemon.traffic);
    add_store(out, request);
    if (const auto* bucket = daemon.holdings.store.remote) {
        out.gauge("mirror_bucket_up", "1 if the bucket answers, and otherwise 0.", bucket->is_up() ? 1 : 0);
        out.counter("mirror_bucket_read_bytes_total", "Bytes read from the bucket.", bucket->bytes_read());
    }
    add_process(out, daemon.statistics.uptime());
    return page_reply(out.text(), "text/plain; version=0.0.4; charset=utf-8");
}

} // namespace mirror::admin
