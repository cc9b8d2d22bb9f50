#include "mirror/serve/reply_table.hpp"

#include "mirror/address/secrets.hpp"

namespace mirror::serve {
namespace {

/// Returns nothing if the body is too large, is still arriving, or has not all been checked.
std::optional<std::string> read_small_body(const Reply& reply) {
    if (reply.body_size().value_or(UINT64_MAX) > ReplyTable::k_largest_body) {
        return std::nullopt;
    }
    if (const auto* text = std::get_if<std::string>(&reply.body)) {
        return *text;
    }
    const auto* part = std::get_if<util::FileSlice>(&reply.body);
    const auto extent = part != nullptr ? part->first_extent() : std::nullopt;
    if (!extent) {
        return std::nullopt;
    }
    auto bytes = extent->file->read_at(extent->offset, extent->length);
    // A file that has changed meanwhile gives no extent until it has been checked again.
    return bytes.size() == part->length && part->first_extent() ? std::optional(std::move(bytes))
                                                                : std::nullopt;
}

} // namespace

std::size_t ReplyTable::Entry::cost() const {
    constexpr std::size_t k_overhead = sizeof(Entry) + sizeof(ReadyReply) + 400;
    return key.size() + reply->url.size() + k_overhead;
}

ReplyTable::Version ReplyTable::read_version() const {
    return {m_store.index.version(), m_store.cache.database.foreign_version(),
            m_is_caching ? 0 : m_store.cache.entries.change_count()};
}

/// The bytes in memory are right whatever happens to their file, so a busy daemon may take a second to
/// notice.
bool ReplyTable::is_check_due(Entry& entry, Clock::time_point arrival) {
    using namespace std::chrono_literals;
    const bool is_due = arrival - m_last_check > 100us || arrival - entry.checked > 1s;
    if (is_due) {
        m_last_check = entry.checked = arrival;
    }
    return is_due;
}

ReplyTable::Found ReplyTable::find(const http::Request& request, std::string_view connection,
                                   Clock::time_point arrival, Lookup& lookup) {
    lookup.key.assign(connection)
        .append(request.is_http_1_0 ? "\n0" : "\n1")
        .append(request.keep_alive ? "+" : "-")
        .append(request.method)
        .append(request.target);

    std::unique_lock lock(m_mutex);
    if (m_version_read <= arrival) {
        m_version_read = Clock::now();
        if (const auto version = read_version(); std::exchange(m_version, version) != version) {
            m_by_key.clear();
            m_entries.clear();
            m_cost = 0;
        }
    }
    lookup.version = m_version;
    const auto [first, last] = m_by_key.equal_range(lookup.key);
    const auto found = std::find_if(first, last, [&](const auto& candidate) {
        candidate.second->selector->select(request.headers, lookup.selection);
        return lookup.selection == *candidate.second->selection;
    });
    if (found == last) {
        return nullptr;
    }
    const auto entry = found->second;
    auto reply = entry->reply;
    const auto& source = reply->source;
    if (const auto now = http::now();
        now < entry->made || now >= source.expiry || !source.revision.is_current()) {
        erase(entry);
        return nullptr;
    }
    if (!is_check_due(*entry, arrival)) {
        return reply;
    }
    m_entries.splice(m_entries.begin(), m_entries, entry);
    if (!source.stamp.is_unchanged()) {
        erase(entry);
        return nullptr;
    }
    lock.unlock();
    if (!source.cache_entry.empty()) {
        m_store.cache.eviction.touch(source.cache_entry);
    }
    return reply;
}

ReplyTable::Found ReplyTable::make_ready(const http::Request& request, const Reply& reply,
                                         const util::Url& url) {
    http::Framing framing(request, request.keep_alive);
    auto response = reply.response;
    if (reply.made_from->born) {
        response.headers.remove("Age");
    }
    auto header = framing.partial_header(response, reply.body_size());
    auto body = framing.has_body ? read_small_body(reply) : "";
    if (!body) {
        return nullptr;
    }
    return std::make_shared<const ReadyReply>(
        ReadyReply{m_strings.share(std::move(header)), m_strings.share(std::move(*body)), response.status,
                   !response.headers.has("Date"), address::redacted(url), *reply.made_from});
}

ReplyTable::Found ReplyTable::add(const http::Request& request, const Lookup& lookup,
                                  http::HeaderSelector selector, const Reply& reply, const util::Url& url) {
    const auto size = reply.body_size();
    if (reply.outcome != Outcome::hit || !reply.made_from || !size ||
        (*size > k_largest_body && request.method != "HEAD")) {
        return nullptr;
    }
    auto ready = make_ready(request, reply, url);
    if (!ready) {
        return nullptr;
    }
    std::string selection;
    selector.select(request.headers, selection);
    // Read the version again. The table's may include a commit that was rolled back, and whose number the
    // next commit reuses.
    const bool is_current = read_version() == lookup.version;

    const std::scoped_lock lock(m_mutex);
    while (is_full() && !m_entries.empty()) {
        erase(std::prev(m_entries.end()));
    }
    if (is_full()) {
        return nullptr;
    }
    if (is_current && lookup.version == m_version) {
        insert({lookup.key, share(std::move(selector)), m_strings.share(std::move(selection)), ready,
                http::now(), Clock::now()});
    }
    return ready;
}

std::shared_ptr<const http::HeaderSelector> ReplyTable::share(http::HeaderSelector selector) {
    constexpr std::size_t k_most_selectors = 32;
    const auto known = std::ranges::find_if(m_selectors, [&](const auto& each) { return *each == selector; });
    if (known != m_selectors.end()) {
        return *known;
    }
    m_selectors.resize(std::min(m_selectors.size(), k_most_selectors));
    return m_selectors.emplace_front(std::make_shared<const http::HeaderSelector>(std::move(selector)));
}

void ReplyTable::insert(Entry entry) {
    constexpr std::ptrdiff_t k_most_variants = 8;
    const auto [first, last] = m_by_key.equal_range(entry.key);
    auto rival = std::find_if(first, last, [&](const auto& other) {
        return other.second->selector == entry.selector && other.second->selection == entry.selection;
    });
    if (rival == last && std::distance(first, last) == k_most_variants) {
        rival = std::min_element(first, last, [](const auto& left, const auto& right) {
            return left.second->checked < right.second->checked;
        });
    }
    if (rival != last) {
        erase(rival->second);
    }
    m_cost += entry.cost();
    m_entries.push_front(std::move(entry));
    m_by_key.emplace(m_entries.front().key, m_entries.begin());
}

void ReplyTable::erase(Entries::iterator entry) {
    const auto [first, last] = m_by_key.equal_range(entry->key);
    m_by_key.erase(std::find_if(first, last, [&](const auto& other) { return other.second == entry; }));
    m_cost -= entry->cost();
    m_entries.erase(entry);
}

} // namespace mirror::serve
