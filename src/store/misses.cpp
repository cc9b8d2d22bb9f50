#include "mirror/store/misses.hpp"

#include "layout.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/git/view.hpp"
#include "rows.hpp"
#include "schema.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace mirror::store {
namespace {

std::map<std::string, util::Url> held_urls_by_masked_key(Index& index, const Scope& scope) {
    std::map<std::string, util::Url> urls;
    for (const auto& slot : scope.empty() ? index.slots() : scope) {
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
    /// The cache counts only if there is no scope.
    explicit MissChecker(Store& store, Scope scope = {}) : m_store(store), m_scope(std::move(scope)) {}

    bool is_answered(const model::Miss& miss) {
        if (miss.kind == model::Miss::k_package) {
            const auto pin = util::cut(miss.detail, "==");
            const auto key = model::Package::key_of(miss.ecosystem, pin.before);
            const auto is_wanted = [&](const auto& held) {
                const auto& version = held.item.package->version;
                return !pin.found || version == pin.after || util::cut(version, "+").before == pin.after;
            };
            return std::ranges::any_of(m_store.index.files_of_package(key, m_scope), is_wanted) ||
                   (is_cached(miss.url) && !m_store.cache.entries.of_package(key).empty());
        }
        if (miss.kind == model::Miss::k_file) {
            const auto url = as_held(miss.url);
            return url && (m_store.find_file(*url, m_scope) || is_cached(url->str()));
        }
        const auto url = miss.repository();
        const auto key = url ? url->key() : "";
        const auto held = m_store.index.repositories(key, m_scope);
        const auto cached = m_scope.empty() ? m_store.cache.repositories.find(key) : std::nullopt;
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
        return url && m_scope.empty() &&
               std::ranges::any_of(m_store.cache.entries.of_url(address::masked(*url).str()),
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
            m_held_urls = held_urls_by_masked_key(m_store.index, m_scope);
        }
        if (const auto held = m_held_urls->find(address::file_key(*url)); held != m_held_urls->end()) {
            url->path = held->second.path;
            url->query = held->second.query;
        }
        return url;
    }

    Store& m_store;
    Scope m_scope;
    std::optional<std::map<std::string, util::Url>> m_held_urls;
    std::map<std::string, std::unique_ptr<git::View>> m_views;
};

/// Nothing depends on the list, so it is not repaired as the other databases are.
void with_list(const Layout& layout, const std::function<void(Database&)>& work) {
    try {
        Database database(layout.misses());
        work(database);
    } catch (const DamagedDatabase& error) {
        throw util::Error(error.what(), "Run `mirror misses --clear` on this store to start a new list.",
                          util::Error::Kind::local, util::Error::Cause::damaged);
    }
}

} // namespace

std::vector<model::Miss> latest_misses(std::vector<model::Miss> misses) {
    std::ranges::stable_sort(misses, {}, &model::Miss::last_seen);
    std::vector<model::Miss> latest;
    std::map<std::string, std::size_t> positions;
    for (auto& miss : misses) {
        const auto [position, is_new] = positions.emplace(miss.key(), latest.size());
        miss.count += is_new ? 0 : latest[position->second].count;
        (is_new ? latest.emplace_back() : latest[position->second]) = std::move(miss);
    }
    std::ranges::stable_sort(latest, {}, &model::Miss::last_seen);
    latest.erase(latest.begin(), latest.end() - std::min(std::ssize(latest), MissList::k_capacity));
    return latest;
}

void MissList::add(const std::vector<model::Miss>& misses) {
    const auto& layout = m_store.layout;
    if (m_store.remote != nullptr) {
        m_store.remote->add_misses(misses);
        return;
    }
    if (layout.is_read_only()) {
        return;
    }
    if (!fs::exists(layout.misses())) {
        layout.make_file(layout.misses());
        // Whoever may read the index may list the misses. Some file systems refuse this.
        if (struct stat index{}; stat(layout.index().c_str(), &index) == 0 &&
                                 lchown(layout.misses().c_str(), static_cast<uid_t>(-1), index.st_gid) == 0) {
            chmod(layout.misses().c_str(), index.st_mode & 0666U);
        }
    }
    with_list(layout, [&](Database& database) {
        prepare_misses_schema(database);
        Database::Transaction transaction(database, Database::Transaction::Intent::write);
        for (const auto& miss : misses) {
            write_miss(database, miss);
        }
        database.run("DELETE FROM misses WHERE rowid IN "
                     "(SELECT rowid FROM misses ORDER BY last_seen DESC, rowid DESC LIMIT -1 OFFSET ?)",
                     {k_capacity});
        transaction.commit();
    });
}

std::vector<model::Miss> MissList::all() const {
    if (m_store.remote != nullptr) {
        return latest_misses(m_store.remote->misses());
    }
    std::vector<model::Miss> misses;
    const auto read = [&](Database& database) {
        const Database::Transaction consistent(database, Database::Transaction::Intent::read);
        for_each_miss(database, [&](const model::Miss& miss) { misses.push_back(miss); });
    };
    Database index(m_store.layout.index());
    read(index);
    if (fs::exists(m_store.layout.misses())) {
        with_list(m_store.layout, [&](Database& database) {
            if (database.format() != 0) {
                prepare_misses_schema(database);
                read(database);
            }
        });
    }
    return latest_misses(std::move(misses));
}

std::vector<model::Miss> MissList::unanswered() const {
    auto misses = all();
    MissChecker checker(m_store);
    std::erase_if(misses, [&](const model::Miss& miss) { return checker.is_answered(miss); });
    for (auto& miss : misses) {
        miss.head = checker.head_for(miss);
    }
    return misses;
}

void MissList::forget_answered_by(const Scope& bundles) {
    const auto& layout = m_store.layout;
    if (m_store.remote != nullptr || layout.is_read_only()) {
        return;
    }
    auto answered = all();
    MissChecker checker(m_store, bundles);
    std::erase_if(answered, [&](const model::Miss& miss) { return !checker.is_answered(miss); });
    if (answered.empty()) {
        return;
    }
    const auto forget = [&](Database& database) {
        Database::Transaction transaction(database, Database::Transaction::Intent::write);
        for (const auto& miss : answered) {
            database.run("DELETE FROM misses WHERE kind = ? AND url = ? AND detail = ?",
                         {miss.kind, miss.url, miss.detail});
        }
        transaction.commit();
    };
    Database index(layout.index());
    forget(index);
    if (fs::exists(layout.misses())) {
        with_list(layout, [&](Database& database) {
            prepare_misses_schema(database);
            forget(database);
        });
    }
}

void MissList::clear() {
    if (m_store.remote != nullptr) {
        m_store.remote->clear_misses();
        return;
    }
    const auto& layout = m_store.layout;
    layout.require_writable();
    Database(layout.index()).run("DELETE FROM misses WHERE true"); // It commits nothing if there are none.
    try {
        if (fs::exists(layout.misses())) {
            Database database(layout.misses());
            prepare_misses_schema(database);
            database.run("DELETE FROM misses");
        }
    } catch (const DamagedDatabase&) {
        fs::remove(layout.misses() += "-journal");
        fs::remove(layout.misses());
    }
}

} // namespace mirror::store
