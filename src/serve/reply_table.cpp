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

std::size_t hash_of_key(std::string_view key) {
    return std::hash<std::string_view>()(key);
}

} // namespace

std::size_t ReplyTable::Entry::cost() const {
    constexpr std::size_t k_overhead = 320; // The allocator's, the map's, and the two short strings.
    return sizeof(Entry) + text.size() + k_overhead;
}

ReplyTable::Version ReplyTable::read_version() const {
    return {m_store.index.version(), m_store.cache.database.foreign_version(),
            m_is_caching ? 0 : m_store.cache.entries.change_count()};
}

bool ReplyTable::is_current(Entry& entry, Clock::time_point arrival) {
    using namespace std::chrono_literals;
    if (const auto now = http::now();
        now < entry.made || now >= entry.expiry || !entry.revision.is_current()) {
        return false;
    }
    // The bytes in memory are right whatever happens to their file, so a busy daemon looks at it less often.
    const bool is_busy = arrival - std::exchange(m_last_arrival, arrival) < 100us;
    if (is_busy && arrival - entry.checked < 5s) {
        return true;
    }
    entry.checked = arrival;
    m_by_use.splice(m_by_use.begin(), m_by_use, m_by_use.iterator_to(entry));
    if (!entry.cache_entry.empty()) {
        m_store.cache.eviction.touch(entry.cache_entry);
    }
    return entry.stamp.is_unchanged();
}

ReplyTable::Found ReplyTable::find(const http::Request& request, std::string_view connection,
                                   Clock::time_point arrival, Lookup& lookup) {
    lookup.key.assign(connection)
        .append(request.is_http_1_0 ? "\n0" : "\n1")
        .append(request.keep_alive ? "+" : "-")
        .append(request.method)
        .append(1, ' ')
        .append(request.target);

    const std::scoped_lock lock(m_mutex);
    if (m_version_read <= arrival) {
        m_version_read = Clock::now();
        if (const auto version = read_version(); std::exchange(m_version, version) != version) {
            m_by_use.clear();
            m_entries.clear();
            m_cost = 0;
        }
    }
    lookup.version = m_version;
    const auto first = m_entries.find(hash_of_key(lookup.key));
    if (first == m_entries.end()) {
        return nullptr;
    }
    for (const auto* link = &first->second; *link; link = &(*link)->next) {
        auto& entry = **link;
        __builtin_prefetch(entry.key.data());
        __builtin_prefetch(entry.reply.body.data());
        entry.selector->select(request.headers, lookup.selection);
        if (lookup.selection != *entry.selection || lookup.key != entry.key) {
            continue;
        }
        if (is_current(entry, arrival)) {
            return {*link, &entry.reply};
        }
        erase(entry);
        break;
    }
    return nullptr;
}

std::shared_ptr<ReplyTable::Entry> ReplyTable::make_entry(const http::Request& request,
                                                          const std::string& key, const Reply& reply,
                                                          const util::Url& url) {
    const auto& source = *reply.made_from;
    auto response = reply.response;
    if (source.born) {
        response.headers.remove("Age");
    }
    http::Framing framing(request, request.keep_alive);
    const auto header = framing.partial_header(response, reply.body_size());
    auto body = framing.has_body ? read_small_body(reply) : "";
    if (!body) {
        return nullptr;
    }
    auto entry = std::make_shared<Entry>();
    entry->body = m_strings.share(std::move(*body));
    const std::string_view text = entry->text = util::join({key, header, address::redacted(url)}, "");
    entry->key = text.substr(0, key.size());
    entry->reply = {text.substr(key.size(), header.size()),  *entry->body,
                    text.substr(key.size() + header.size()), response.status,
                    !response.headers.has("Date"),           source.born};
    entry->made = http::now();
    entry->expiry = source.expiry;
    entry->revision = source.revision;
    entry->checked = Clock::now();
    entry->stamp = source.stamp;
    // A snapshot's file can be evicted too, if it is a copy from a bucket.
    entry->cache_entry =
        source.cache_entry.empty() && m_store.remote != nullptr ? source.sha256 : source.cache_entry;
    return entry;
}

ReplyTable::Found ReplyTable::add(const http::Request& request, const Lookup& lookup,
                                  http::HeaderSelector selector, const Reply& reply, const util::Url& url) {
    // Installers all read the same small ends of archives. A larger range is seldom asked for twice.
    constexpr std::uint64_t k_largest_range = 16UL * 1024;
    const auto largest = reply.response.status == 206 ? k_largest_range : k_largest_body;
    const auto size = reply.body_size();
    if (reply.outcome != Outcome::hit || !reply.made_from || !size ||
        (*size > largest && request.method != "HEAD")) {
        return nullptr;
    }
    const auto entry = make_entry(request, lookup.key, reply, url);
    if (!entry) {
        return nullptr;
    }
    std::string selection;
    selector.select(request.headers, selection);
    entry->selection = m_strings.share(std::move(selection));
    // Read the version again. The table's may include a commit that was rolled back, and whose number the
    // next commit reuses.
    const bool is_unchanged = read_version() == lookup.version;

    const std::scoped_lock lock(m_mutex);
    while (is_full() && !m_by_use.empty()) {
        erase(m_by_use.back());
    }
    if (is_full()) {
        return nullptr;
    }
    if (is_unchanged && lookup.version == m_version) {
        entry->selector = share(std::move(selector));
        insert(entry);
    }
    return {entry, &entry->reply};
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

void ReplyTable::insert(const std::shared_ptr<Entry>& entry) {
    constexpr int k_most_variants = 8;
    entry->next = std::exchange(m_entries[hash_of_key(entry->key)], entry);
    m_by_use.push_front(*entry);
    m_cost += entry->cost();
    int count = 1;
    for (const auto* older = entry->next.get(); older != nullptr; older = older->next.get()) {
        if (++count > k_most_variants || (older->selector == entry->selector &&
                                          older->selection == entry->selection && older->key == entry->key)) {
            erase(*older);
            return;
        }
    }
}

void ReplyTable::erase(const Entry& entry) {
    m_cost -= entry.cost();
    m_by_use.erase(m_by_use.iterator_to(entry));
    const auto first = m_entries.find(hash_of_key(entry.key));
    auto* link = &first->second;
    while (link->get() != &entry) {
        link = &(*link)->next;
    }
    const auto erased = std::move(*link);
    *link = std::move(erased->next);
    if (!first->second) {
        m_entries.erase(first);
    }
}

} // namespace mirror::serve
