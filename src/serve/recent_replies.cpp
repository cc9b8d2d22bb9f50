#include "mirror/serve/recent_replies.hpp"

namespace mirror::serve {
namespace {

constexpr std::size_t k_capacity = 32UL << 20U;

/// Replaces the value of a header, if the response has it.
void rewrite(std::string& response, std::string_view start,
             const std::function<std::string(std::string_view)>& change) {
    const auto header = std::string_view(response).substr(0, response.find("\r\n\r\n") + 2);
    if (const auto around = util::cut(header, start); around.found) {
        const auto value = util::cut(around.after, "\r\n").before;
        response.replace(around.before.size() + start.size(), value.size(), change(value));
    }
}

RecentReplies::Sent with_time(RecentReplies::Sent sent, http::Time time) {
    if (sent.has_own_date) {
        rewrite(sent.bytes, "\r\nDate: ", [&](std::string_view) { return http::format_date(time); });
    }
    if (!sent.source.cache_entry.empty()) {
        rewrite(sent.bytes, "\r\nAge: ", [&](std::string_view age) {
            return std::to_string(static_cast<http::Time>(util::parse_number(age).value_or(0)) + time -
                                  sent.time);
        });
    }
    sent.time = time;
    return sent;
}

} // namespace

bool RecentReplies::StoreVersion::is_unchanged_since(const StoreVersion& earlier) const {
    return index_version == earlier.index_version && cache_version == earlier.cache_version &&
           time >= earlier.time && time < earlier.time + k_longest_life;
}

RecentReplies::StoreVersion RecentReplies::read_version() const {
    return {http::now(), m_store.index.version(), m_store.cache.database.version()};
}

RecentReplies::StoreVersion RecentReplies::version_after(Clock::time_point arrival) {
    const std::scoped_lock lock(m_mutex);
    if (m_last_read <= arrival) {
        m_last_read = Clock::now();
        m_seen = read_version();
    }
    return m_seen;
}

std::string RecentReplies::key_of(const http::Request& request, std::string_view connection) {
    std::string key;
    key.reserve(512);
    key.append(connection)
        .append(1, '\n')
        .append(request.method)
        .append(request.is_http_1_0 ? " 0 " : " 1 ")
        .append(request.target);
    for (const auto& [name, value] : request.headers) {
        key.append(1, '\n').append(name).append(1, ':').append(value);
    }
    return key;
}

std::shared_ptr<const RecentReplies::Sent>
RecentReplies::find(const std::string& key, const StoreVersion& version, Clock::time_point arrival) {
    const std::scoped_lock lock(m_mutex);
    const auto found = version.is_unchanged_since(m_version) ? m_replies.find(key) : m_replies.end();
    if (found == m_replies.end()) {
        return nullptr;
    }
    auto& [sent, checked] = found->second;
    if (sent->time < version.time && sent->source.is_lasting && *m_size < 2 * k_capacity) {
        sent = counted(with_time(*sent, version.time), key.size());
    }
    if (sent->time != version.time) {
        return nullptr;
    }
    if (checked <= arrival) {
        const auto start = Clock::now();
        if (!sent->source.stamp.is_unchanged()) {
            return nullptr;
        }
        checked = start;
        if (!sent->source.cache_entry.empty()) {
            m_store.cache.eviction.touch(sent->source.cache_entry);
        }
    }
    return sent;
}

bool RecentReplies::has_room(const StoreVersion& version) {
    const std::scoped_lock lock(m_mutex);
    if (!m_seen.is_unchanged_since(m_version)) {
        m_replies.clear();
        m_version = m_seen;
    }
    return version.is_unchanged_since(m_version) && *m_size < k_capacity;
}

std::shared_ptr<const RecentReplies::Sent> RecentReplies::add(const std::string& key,
                                                              const StoreVersion& version, Sent sent) {
    // Read the version again. `m_seen` may equal `version`, which may include a commit that was rolled back
    // and whose number the next commit reuses.
    const auto present = read_version();
    // The Age header must be correct for `sent.time`.
    const bool is_current = present.is_unchanged_since(version) && present.time == sent.time;
    auto shared = counted(std::move(sent), key.size());
    if (const std::scoped_lock lock(m_mutex); is_current && version.is_unchanged_since(m_version)) {
        m_replies.insert_or_assign(key, Entry{shared});
    }
    return shared;
}

std::shared_ptr<const RecentReplies::Sent> RecentReplies::counted(Sent sent, std::size_t key_size) {
    constexpr std::size_t k_overhead = 512;
    const auto size = key_size + sent.bytes.size() + sent.url.size() + k_overhead;
    *m_size += size;
    return {std::make_unique<const Sent>(std::move(sent)).release(),
            [total = m_size, size](const Sent* ended) {
                std::default_delete<const Sent>()(ended);
                *total -= size;
            }};
}

} // namespace mirror::serve
