#include "mirror/serve/stored_files.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/file_handler.hpp"
#include "mirror/serve/listings.hpp"

namespace mirror::serve {

using ecosystems::HeldFile;

Memo::Result Memo::get(const std::string& key, const std::function<Result()>& make) {
    constexpr std::size_t k_most_results = 32;
    const std::scoped_lock lock(m_mutex);
    if (const auto found = m_results.find(key); found != m_results.end()) {
        return found->second;
    }
    if (m_results.size() == k_most_results) {
        m_results.clear();
    }
    return m_results.emplace(key, make()).first->second;
}

/// True if any of a file's URLs is denied, or none is allowed.
bool StoredFiles::hides(const util::Strings& urls) {
    const auto& rules = *m_holdings.rules;
    if (rules.empty()) {
        return false;
    }
    std::size_t refused = 0;
    return std::ranges::any_of(urls, [&](const std::string& text) {
        const auto url = util::Url::parse(text).value();
        const auto reason = rules.refusal(url);
        const bool decides = reason && (++refused == urls.size() || rules.denial(url));
        if (decides) {
            m_refusal = {url, *reason};
        }
        return decides;
    });
}

void StoredFiles::add(model::File file, std::string url, std::vector<HeldFile>& list) {
    if (hides(file.urls)) {
        return;
    }
    list.push_back({file, file.is_recorded ? HeldFile::Kind::recorded : HeldFile::Kind::packed,
                    std::move(url), file.answers_https(), !file.pins.empty(), m_records.size()});
    m_records.emplace_back(std::move(file));
}

void StoredFiles::add(std::vector<store::CacheEntry> entries, std::vector<HeldFile>& list) {
    std::ranges::reverse(entries);
    for (auto& entry : entries) {
        if (entry.is_content() && !hides({entry.url})) {
            list.push_back({entry, HeldFile::Kind::cached, entry.url, entry.secure, false, m_records.size()});
            m_records.emplace_back(std::move(entry));
        }
    }
}

/// The weakest first.
std::vector<util::Url> StoredFiles::cached_spellings(const util::Url& url) const {
    auto urls = m_holdings.includes_cache ? equivalent_urls({m_route, url}) : std::vector<util::Url>();
    std::erase_if(urls, [](const util::Url& spelling) { return address::has_secrets(spelling); });
    std::ranges::reverse(urls);
    return urls;
}

bool StoredFiles::may_answer(const model::File& file, const util::Url& url) const {
    return file.answers_https() || !url.is_https() || m_route == Route::Kind::fetch;
}

std::vector<HeldFile> StoredFiles::packages(const std::string& key) {
    std::vector<HeldFile> list;
    if (m_holdings.includes_cache) {
        add(m_holdings.store.cache.entries.of_package(key), list);
    }
    auto& index = m_holdings.store.index;
    const auto rows = index.files_of_package(key, m_holdings.scope);
    // A hub's branches and tags move, so what the cache has seen since a snapshot was made outranks that.
    const auto is_outranked = [&](const HeldFile& cached) {
        if (!ecosystems::is_from_hub(cached.package)) {
            return true;
        }
        const auto seen = util::timestamp(std::get<store::CacheEntry>(record_of(cached)).received);
        return std::ranges::any_of(rows, [&](const auto& row) {
            const auto& file = row.item;
            return file.package.value().version == cached.package->version &&
                   (file.sha256 == cached.sha256 || !file.pins.empty() || index.time_of(row.slot) > seen);
        });
    };
    const auto newer = std::stable_partition(list.begin(), list.end(), is_outranked);
    const std::vector<HeldFile> last(newer, list.end());
    list.erase(newer, list.end());
    for (const auto& row : rows) {
        add(row.item, row.item.urls.at(0), list);
    }
    list.insert(list.end(), last.begin(), last.end());
    return list;
}

std::vector<HeldFile> StoredFiles::packages_under(const std::string& prefix) {
    std::vector<HeldFile> list;
    for (const auto& row : m_holdings.store.index.packages_under(prefix, m_holdings.scope)) {
        add(row.item, row.item.urls.at(0), list);
    }
    return list;
}

void StoredFiles::add_from_snapshots(const util::Url& url, int redirects, std::vector<HeldFile>& list) {
    std::optional<util::Url> target; // Only the winning redirect, so that the work cannot branch.
    std::vector<model::File> contents;
    for (auto& row : m_holdings.store.index.files_like(url, m_holdings.scope)) {
        if (!may_answer(row.item, url)) {
            continue;
        }
        if (row.item.is_content()) {
            contents.push_back(std::move(row.item));
        } else if (auto next = policy::redirect_target(row.item.head(), url)) {
            target = std::move(next);
        }
    }
    if (target && redirects < policy::k_most_redirects &&
        address::file_key(*target) != address::file_key(url)) {
        add_from_snapshots(*target, redirects + 1, list);
    }
    for (auto& file : contents) {
        add(std::move(file), url.str(), list);
    }
}

std::vector<HeldFile> StoredFiles::at(const util::Url& url) {
    std::vector<HeldFile> list;
    for (const auto& spelling : cached_spellings(url)) {
        add(entries_behind(m_holdings.store.cache.entries, spelling), list);
    }
    add_from_snapshots(url, 0, list);
    return list;
}

std::vector<HeldFile> StoredFiles::under(const util::Url& folder) {
    std::vector<HeldFile> list;
    // Each redirect stands for what it leads to.
    const auto add_behind = [&](const std::string& url) {
        for (auto& file : at(util::Url::parse(url).value())) {
            file.url = url;
            list.push_back(std::move(file));
        }
    };
    for (const auto& spelling : cached_spellings(address::without_secrets(folder))) {
        auto entries = m_holdings.store.cache.entries.under(policy::cache_key(spelling));
        for (const auto& entry : entries) {
            if (entry.status / 100 == 3) {
                add_behind(entry.url);
            }
        }
        add(std::move(entries), list);
    }
    const auto prefix = address::file_key(address::masked(folder));
    for (const auto& row : m_holdings.store.index.files_under(prefix, m_holdings.scope)) {
        for (const auto& url : row.item.urls) {
            if (!address::file_key(util::Url::parse(url).value()).starts_with(prefix) ||
                !may_answer(row.item, folder)) {
                continue;
            }
            if (row.item.is_content()) {
                add(row.item, url, list);
            } else if (row.item.status / 100 == 3) {
                add_behind(url);
            }
        }
    }
    return list;
}

std::optional<util::FileSlice> StoredFiles::open(const HeldFile& file) {
    auto& store = m_holdings.store;
    if (const auto* entry = std::get_if<store::CacheEntry>(&record_of(file))) {
        return store.cache.entries.open(*entry, store::Check::on_read);
    }
    return store.content.open_file(std::get<model::File>(record_of(file)), store::Check::on_read);
}

} // namespace mirror::serve
