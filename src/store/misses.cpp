#include "mirror/store/misses.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/git/unite.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

/// What a client said of itself goes in a fragment, which no stored URL has otherwise. So the table stays as
/// older programs expect it, and each target of a package gets a row.
std::string stored_url(const Miss& miss) {
    if (miss.python.empty() && miss.platform.empty() && !miss.own_index) {
        return miss.url;
    }
    return fmt::format("{}#{},{},{}", miss.url, miss.python, miss.platform, miss.own_index ? "own" : "");
}

Miss read_row(const Database::Row& row) {
    const auto stored = row.text(1);
    const auto url = util::cut(stored, "#");
    Miss miss = {row.text(0), std::string(url.before), row.text(2), row.number(3), row.text(4), row.text(5)};
    if (const auto parts = util::split(url.after, ','); parts.size() >= 3) {
        miss.python = parts[0];
        miss.platform = parts[1];
        miss.own_index = parts[2] == "own";
    }
    return miss;
}

std::map<std::string, util::Url> held_urls_by_concealed_key(Index& index) {
    std::map<std::string, util::Url> urls;
    for (const auto& slot : index.slots()) {
        const auto snapshot = index.find(slot).value_or(model::Snapshot());
        for (const auto& file : snapshot.files) {
            for (const auto& text : file.urls) {
                if (const auto url = util::Url::parse(text); url && address::concealed(*url).str() != text) {
                    urls.emplace(address::file_key(address::concealed(*url)), *url);
                }
            }
        }
    }
    return urls;
}

/// Compares misses with what a store holds now.
class Judge {
public:
    explicit Judge(Store& store) : m_store(store) {}

    bool is_answered(const Miss& miss) {
        if (miss.kind == Miss::k_package) {
            return !m_store.index.files_of_project(miss.detail, {}).empty() ||
                   !m_store.cache.entries_of_project(miss.detail).empty();
        }
        if (miss.kind == Miss::k_file) {
            const auto url = as_held(miss.url);
            return url && (m_store.find_file(*url, {}) ||
                           !m_store.cache.entries_for(address::masked(*url).str()).empty());
        }
        const auto url = miss.repository();
        const auto key = url ? url->key() : "";
        const auto held = m_store.index.repositories(key, {});
        const auto cached = m_store.cache.repository(key);
        if (held.empty() && !cached) {
            return false;
        }
        if (miss.kind == Miss::k_repository) {
            return true;
        }
        auto& view = m_views[key];
        if (!view) {
            view = m_store.make_view(held, cached, fs::temp_directory_path());
        }
        return miss.kind == Miss::k_ref ? view->has_ref(miss.detail) : !view->first_unheld({miss.detail});
    }

    std::string head_for(const Miss& miss) {
        const auto url = miss.repository();
        const auto parts =
            url ? contents_of(m_store.index.repositories(url->key(), {})) : std::vector<git::Contents>();
        return parts.empty() ? std::string() : git::unite_refs(parts).head_commit();
    }

private:
    /// A miss conceals more than a snapshot's URL does, so such a one is found by concealing those as well.
    std::optional<util::Url> as_held(const std::string& text) {
        auto url = util::Url::parse(text);
        if (!url || !address::shows_secrets(*url)) {
            return url;
        }
        if (!m_revealed) {
            m_revealed = held_urls_by_concealed_key(m_store.index);
        }
        if (const auto held = m_revealed->find(address::file_key(*url)); held != m_revealed->end()) {
            url->path = held->second.path;
            url->query = held->second.query;
        }
        return url;
    }

    Store& m_store;
    std::optional<std::map<std::string, util::Url>> m_revealed;
    std::map<std::string, std::unique_ptr<git::View>> m_views;
};

} // namespace

std::string Miss::describe() const {
    return detail.empty() ? url : fmt::format("{} ({} {})", url, kind, detail);
}

std::optional<address::RepositoryUrl> Miss::repository() const {
    if (kind != k_file) {
        return kind == k_package ? std::nullopt : address::RepositoryUrl::parse(url);
    }
    const auto lfs = util::cut(url, "/info/lfs/objects/");
    return util::is_lower_hex(lfs.after, 64) ? address::RepositoryUrl::parse(lfs.before) : std::nullopt;
}

MissList::MissList(Store& store) : m_store(store), m_database(store.layout.index()) {}

void MissList::add(const std::vector<Miss>& misses) {
    Database::Transaction transaction(m_database, Database::Transaction::Intent::write);
    for (const auto& miss : misses) {
        m_database.run(
            "INSERT INTO misses VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (kind, url, detail) DO UPDATE SET "
            "count = count + excluded.count, client = excluded.client, last_seen = excluded.last_seen",
            {miss.kind, stored_url(miss), miss.detail, miss.count, miss.client, miss.last_seen});
    }
    m_database.run("DELETE FROM misses WHERE rowid IN "
                   "(SELECT rowid FROM misses ORDER BY last_seen DESC, rowid DESC LIMIT -1 OFFSET ?)",
                   {k_capacity});
    transaction.commit();
}

std::vector<Miss> MissList::unanswered() {
    std::vector<Miss> misses;
    m_database.run("SELECT kind, url, detail, count, client, last_seen FROM misses ORDER BY last_seen, rowid",
                   {}, [&](const auto& row) { misses.push_back(read_row(row)); });
    Judge judge(m_store);
    std::erase_if(misses, [&](const Miss& miss) { return judge.is_answered(miss); });
    for (auto& miss : misses) {
        miss.head = judge.head_for(miss);
    }
    return misses;
}

void MissList::clear() {
    m_database.run("DELETE FROM misses");
}

} // namespace mirror::store
