#include "mirror/proxy/recent_replies.hpp"

namespace mirror::proxy {
namespace {

bool is_untouched(const RecentReplies::Sent& sent) {
    struct stat status {};
    return sent.source.file.empty() ||
           (stat(sent.source.file.c_str(), &status) == 0 && status.st_ctim.tv_sec == sent.changed.tv_sec &&
            status.st_ctim.tv_nsec == sent.changed.tv_nsec);
}

} // namespace

RecentReplies::Moment RecentReplies::now() const {
    return {http::now(), m_store.index.version(), m_store.cache.version()};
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

std::shared_ptr<const RecentReplies::Sent> RecentReplies::find(const std::string& key, const Moment& moment) {
    std::unique_lock lock(m_mutex);
    const auto found = moment == m_moment ? m_replies.find(key) : m_replies.end();
    auto sent = found != m_replies.end() ? found->second : nullptr;
    lock.unlock();
    if (!sent || !is_untouched(*sent)) {
        return nullptr;
    }
    if (!sent->source.cache_entry.empty()) {
        m_store.cache.touch(sent->source.cache_entry);
    }
    return sent;
}

void RecentReplies::add(const std::string& key, const Moment& moment, std::shared_ptr<const Sent> sent) {
    constexpr std::size_t k_room = 16UL << 20U;
    constexpr std::size_t k_overhead = 256;
    const auto size = key.size() + sent->bytes.size() + sent->url.size() + k_overhead;
    const bool is_current = moment == now();
    const std::scoped_lock lock(m_mutex);
    if (moment != m_moment && is_current) {
        m_replies.clear();
        m_size = 0;
        m_moment = moment;
    }
    if (moment == m_moment && m_size + size <= k_room && m_replies.emplace(key, std::move(sent)).second) {
        m_size += size;
    }
}

} // namespace mirror::proxy
