#include "mirror/store/misses.hpp"

#include "mirror/address/repository_url.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/git/view.hpp"

#include <fmt/core.h>

namespace mirror::store {

std::string Miss::describe() const {
    return detail.empty() ? url : fmt::format("{} ({} {})", url, kind, detail);
}

MissList::MissList(Store& store) : m_store(store), m_database(store.layout.index()) {}

void MissList::add(const std::vector<Miss>& misses) {
    Database::Transaction transaction(m_database, Database::Transaction::Intent::write);
    for (const auto& miss : misses) {
        m_database.run(
            "INSERT INTO misses VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (kind, url, detail) DO UPDATE SET "
            "count = count + excluded.count, client = excluded.client, last_seen = excluded.last_seen",
            {miss.kind, miss.url, miss.detail, miss.count, miss.client, miss.last_seen});
    }
    m_database.run("DELETE FROM misses WHERE rowid IN "
                   "(SELECT rowid FROM misses ORDER BY last_seen DESC, rowid DESC LIMIT -1 OFFSET ?)",
                   {k_capacity});
    transaction.commit();
}

std::vector<Miss> MissList::unanswered() {
    std::vector<Miss> misses;
    m_database.run("SELECT kind, url, detail, count, client, last_seen FROM misses ORDER BY last_seen, rowid",
                   {}, [&](const auto& row) {
                       misses.push_back(
                           {row.text(0), row.text(1), row.text(2), row.number(3), row.text(4), row.text(5)});
                   });
    std::erase_if(misses, [&](const Miss& miss) { return is_answered(miss); });
    return misses;
}

void MissList::clear() {
    m_database.run("DELETE FROM misses");
}

bool MissList::is_answered(const Miss& miss) {
    if (miss.kind == Miss::k_package) {
        return !m_store.index.files_of_project(miss.detail, {}).empty() ||
               !m_store.cache.entries_of_project(miss.detail).empty();
    }
    if (miss.kind == Miss::k_file) {
        const auto url = util::Url::parse(miss.url);
        return url && (m_store.find_file(*url, {}) ||
                       !m_store.cache.entries_for(address::masked(*url).str()).empty());
    }
    const auto url = address::RepositoryUrl::parse(miss.url);
    const auto key = url ? url->key() : "";
    const auto held = m_store.index.repositories(key, {});
    const auto cached = m_store.cache.repository(key);
    if (held.empty() && !cached) {
        return false;
    }
    return miss.kind == Miss::k_repository ||
           !m_store.make_view(held, cached, std::filesystem::temp_directory_path())
                ->first_unheld({miss.detail});
}

} // namespace mirror::store
