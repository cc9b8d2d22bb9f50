#include "mirror/serve/recent_replies.hpp"

namespace mirror::serve {
namespace {

constexpr std::size_t k_room_for_replies = 32UL << 20U;

/// Replaces the value of a header, if the response has it.
void rewrite(std::string& response, std::string_view start,
             const std::function<std::string(std::string_view)>& change) {
    const auto header = std::string_view(response).substr(0, response.find("\r\n\r\n") + 2);
    if (const auto around = util::cut(header, start); around.found) {
        const auto value = util::cut(around.after, "\r\n").before;
        response.replace(around.before.size() + start.size(), value.size(), change(value));
    }
}

RecentReplies::Sent brought_up_to(RecentReplies::Sent sent, http::Time time) {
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

bool RecentReplies::StoreVersion::is_soon_after(const StoreVersion& earlier) const {
    return index_version == earlier.index_version && cache_version == earlier.cache_version &&
           time >= earlier.time && time < earlier.time + k_longest_life;
}

RecentReplies::StoreVersion RecentReplies::look() const {
    return {http::now(), m_store.index.version(), m_store.cache.database.version()};
}

RecentReplies::StoreVersion RecentReplies::since(Clock::time_point arrival) {
    const std::scoped_lock lock(m_mutex);
    if (m_looked <= arrival) {
        m_looked = Clock::now();
        m_seen = look();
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
RecentReplies::find(const std::string& key, const StoreVersion& moment, Clock::time_point arrival) {
    const std::scoped_lock lock(m_mutex);
    const auto found = moment.is_soon_after(m_moment) ? m_replies.find(key) : m_replies.end();
    if (found == m_replies.end()) {
        return nullptr;
    }
    auto& [sent, examined] = found->second;
    if (sent->time < moment.time && sent->source.is_lasting && *m_size < 2 * k_room_for_replies) {
        sent = counted(brought_up_to(*sent, moment.time), key.size());
    }
    if (sent->time != moment.time) {
        return nullptr;
    }
    if (examined <= arrival) {
        const auto start = Clock::now();
        if (!sent->source.stamp.is_unchanged()) {
            return nullptr;
        }
        examined = start;
        if (!sent->source.cache_entry.empty()) {
            m_store.cache.eviction.touch(sent->source.cache_entry);
        }
    }
    return sent;
}

bool RecentReplies::has_room(const StoreVersion& moment) {
    const std::scoped_lock lock(m_mutex);
    if (!m_seen.is_soon_after(m_moment)) {
        m_replies.clear();
        m_moment = m_seen;
    }
    return moment.is_soon_after(m_moment) && *m_size < k_room_for_replies;
}

std::shared_ptr<const RecentReplies::Sent> RecentReplies::add(const std::string& key,
                                                              const StoreVersion& moment, Sent sent) {
    // Not `m_seen`, which may be `moment` itself. That may have counted a commit that was then rolled back,
    // and whose number the next commit gets.
    const auto present = look();
    // Its Age must be for the second that it is filed under.
    const bool is_current = present.is_soon_after(moment) && present.time == sent.time;
    auto shared = counted(std::move(sent), key.size());
    if (const std::scoped_lock lock(m_mutex); is_current && moment.is_soon_after(m_moment)) {
        m_replies.insert_or_assign(key, Kept{shared});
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
