#include "mirror/store/misses.hpp"

#include "layout.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/git/view.hpp"
#include "rows.hpp"
#include "schema.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

std::map<std::string, util::Url> held_urls_by_masked_key(Index& index) {
    std::map<std::string, util::Url> urls;
    for (const auto& slot : index.slots()) {
        const auto snapshot = index.find(slot).value_or(model::Snapshot());
        for (const auto& file : snapshot.files) {
            for (const auto& text : file.urls) {
                if (const auto url = util::Url::parse(text); url && address::masked(*url).str() != text) {
                    urls.emplace(address::file_key(address::masked(*url)), *url);
                }
            }
        }
    }
    return urls;
}

/// Compares misses with what a store holds now.
class MissChecker {
public:
    explicit MissChecker(Store& store) : m_store(store) {}

    bool is_answered(const model::Miss& miss) {
        if (miss.kind == model::Miss::k_package) {
            const auto pin = util::cut(miss.detail, "==");
            const auto key = model::Package::key_of(miss.ecosystem, pin.before);
            const auto is_wanted = [&](const auto& held) {
                const auto& version = held.item.package->version;
                return !pin.found || version == pin.after || util::cut(version, "+").before == pin.after;
            };
            return std::ranges::any_of(m_store.index.files_of_package(key, {}), is_wanted) ||
                   (!m_store.cache.entries.of_package(key).empty() && is_cached(miss.url));
        }
        if (miss.kind == model::Miss::k_file) {
            const auto url = as_held(miss.url);
            return url && (m_store.find_file(*url, {}) || is_cached(url->str()));
        }
        const auto url = miss.repository();
        const auto key = url ? url->key() : "";
        const auto held = m_store.index.repositories(key, {});
        const auto cached = m_store.cache.repositories.find(key);
        if (held.empty() && !cached) {
            return false;
        }
        if (miss.kind == model::Miss::k_repository) {
            return true;
        }
        auto& view = m_views[key];
        if (!view) {
            view = m_store.make_view(held, cached, fs::temp_directory_path());
        }
        return miss.kind == model::Miss::k_ref ? view->has_ref(miss.detail)
                                               : !view->first_unheld({miss.detail});
    }

    std::string head_for(const model::Miss& miss) {
        const auto url = miss.repository();
        const auto parts =
            url ? contents_of(m_store.index.repositories(url->key(), {})) : std::vector<git::Contents>();
        return parts.empty() ? std::string() : git::unite_refs(parts).head_commit();
    }

private:
    bool is_cached(const std::string& text) {
        const auto url = util::Url::parse(text);
        return url && std::ranges::any_of(m_store.cache.entries.of_url(address::masked(*url).str()),
                                          [](const auto& entry) { return entry.status != 404; });
    }

    /// A miss hides more of a URL's secrets than an older snapshot does. To find the held URL, this hides the
    /// same parts of every held URL, and compares those.
    std::optional<util::Url> as_held(const std::string& text) {
        auto url = util::Url::parse(text);
        if (!url || !address::has_secrets(*url)) {
            return url;
        }
        if (!m_held_urls) {
            m_held_urls = held_urls_by_masked_key(m_store.index);
        }
        if (const auto held = m_held_urls->find(address::file_key(*url)); held != m_held_urls->end()) {
            url->path = held->second.path;
            url->query = held->second.query;
        }
        return url;
    }

    Store& m_store;
    std::optional<std::map<std::string, util::Url>> m_held_urls;
    std::map<std::string, std::unique_ptr<git::View>> m_views;
};

} // namespace

MissList::MissList(Store& store) : m_store(store), m_database(store.layout.index()) {}

void MissList::add(const std::vector<model::Miss>& misses) {
    if (m_store.layout.is_read_only()) {
        return;
    }
    Database::Transaction transaction(m_database, Database::Transaction::Intent::write);
    migrate_index(m_database);
    for (const auto& miss : misses) {
        write_miss(m_database, miss);
    }
    m_database.run("DELETE FROM misses WHERE rowid IN "
                   "(SELECT rowid FROM misses ORDER BY last_seen DESC, rowid DESC LIMIT -1 OFFSET ?)",
                   {k_capacity});
    transaction.commit();
}

std::vector<model::Miss> MissList::unanswered() {
    std::vector<model::Miss> misses;
    {
        const Database::Transaction consistent(m_database, Database::Transaction::Intent::read);
        for_each_miss(m_database, [&](const model::Miss& miss) { misses.push_back(miss); });
    }
    std::ranges::stable_sort(misses, {}, &model::Miss::last_seen);
    MissChecker checker(m_store);
    std::erase_if(misses, [&](const model::Miss& miss) { return checker.is_answered(miss); });
    for (auto& miss : misses) {
        miss.head = checker.head_for(miss);
    }
    return misses;
}

void MissList::clear() {
    m_store.layout.require_writable();
    m_database.run("DELETE FROM misses");
}

} // namespace mirror::store
