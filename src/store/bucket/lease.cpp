#include "lease.hpp"

#include "mirror/util/digest.hpp"

namespace mirror::bucket {
namespace {

std::chrono::milliseconds time_since_boot() {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::milliseconds(time.tv_nsec / 1'000'000);
}

} // namespace

Lease::Lease(Bucket& bucket, Kind kind, std::string text)
    : m_bucket(bucket), m_kind(kind), m_key(kind.folder + util::random_hex(16)), m_text(std::move(text)),
      m_renewed(time_since_boot()) {
    bucket.write(m_key, m_text);
    const auto written = bucket.stat(m_key);
    if (!written) {
        throw util::Error(
            bucket.url() + " does not show an object that was just written to it",
            "Mirror needs a server whose writes show at once. Look for a cache in front of it.");
    }
    m_clock_offset = std::chrono::seconds(written->modified) - time_since_boot();
    m_renewer = std::jthread([this](const std::stop_token& stop) { renew_until_stopped(stop); });
    // The renewer cannot do this, since it may be stuck in a request.
    m_watchdog = std::jthread([this](const std::stop_token& stop) {
        while (!stop.stop_requested() && is_held()) {
            util::sleep_for(std::chrono::seconds(1), stop);
        }
    });
}

Lease::~Lease() {
    m_renewer = {};
    try {
        m_bucket.remove(m_key, lapse());
    } catch (const std::exception&) {
        return; // It will expire.
    }
}

void Lease::renew_until_stopped(const std::stop_token& stop) {
    const auto interval = m_kind.lifetime / 10;
    for (util::sleep_for(interval, stop); !stop.stop_requested() && is_held();
         util::sleep_for(interval, stop)) {
        try {
            const auto start = time_since_boot();
            m_bucket.write(m_key, m_text);
            m_renewed = is_held() ? start : m_renewed.load();
        } catch (const std::exception&) {
            continue; // The holder finds out from `is_held`.
        }
    }
}

bool Lease::is_held() {
    if (time_since_boot() - m_renewed.load() > m_kind.lifetime / 2) {
        m_lapse.request_stop();
    }
    return !m_lapse.stop_requested();
}

http::Time Lease::now() const {
    return std::chrono::duration_cast<std::chrono::seconds>(time_since_boot() + m_clock_offset).count();
}

std::vector<Object> Lease::list_live(Kind kind) {
    const auto oldest = now() - kind.lifetime.count(); // Before the listing, which may be slow.
    auto leases = m_bucket.list(kind.folder);
    std::erase_if(leases, [&](const Object& lease) { return lease.key == m_key || lease.modified < oldest; });
    return leases;
}

void Lease::remove_expired(Kind kind) {
    const auto oldest = now() - kind.lifetime.count();
    for (const auto& lease : m_bucket.list(kind.folder)) {
        if (lease.modified < oldest && util::is_hex(name_in(lease.key))) {
            m_bucket.remove(lease.key);
        }
    }
}

} // namespace mirror::bucket
