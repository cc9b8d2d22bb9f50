#pragma once

#include "mirror/store/database.hpp"
#include "mirror/store/slot.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/url.hpp"

#include <mutex>

namespace mirror::store {

class Layout;

/// The snapshots in index.db. Safe to use from several threads. Lists come with the one that wins last.
class Index {
public:
    /// Sets up the file of a new store, and refuses one that is lost or of a newer format. This and all else
    /// here throws DamagedDatabase on meeting damage.
    Index(const Layout& layout, util::OnWarning on_warning);

    std::uint32_t version() const { return m_database.version(); }

    util::Strings slots();
    std::optional<model::Snapshot> find(const std::string& slot);
    /// These two throw an Error that lists the snapshots there are, if there is none of that name.
    model::Snapshot get(const std::string& name);
    void require(const std::string& name);
    bool has_repositories(const Scope& scope);

    /// Files with a URL that has the same key as `url`.
    std::vector<Held<model::File>> files_like(const util::Url& url, const Scope& scope);
    /// `key` is a model::Package's.
    std::vector<Held<model::File>> files_of_package(const std::string& key, const Scope& scope);
    std::vector<Held<model::Repository>> repositories(const std::string& key, const Scope& scope);
    /// As the two above, from every slot.
    std::vector<model::File> all_files_like(const util::Url& url);
    std::vector<model::Repository> all_repositories(const std::string& key);

    /// Runs `change` as one transaction, which is kept only if `change` returns true.
    void transact(const std::function<bool()>& change);
    /// Only inside `transact`. Replaces what the slot held.
    void put(const std::string& slot, const model::Snapshot& snapshot);
    void remove(const std::string& slot);

    /// Looks at the structure of every page.
    void require_readable();
    /// The same, unless that would take long. Damage to a large index shows when a look-up meets it.
    void require_readable_if_small();

    struct Undescribed {
        std::string slot;
        util::Path description;
        std::string problem;
    };
    /// Also holds every row to its snapshot's description. Returns the snapshots that have no sound one.
    std::vector<Undescribed> verify();
    /// Writes a snapshot's description anew.
    void describe(const std::string& slot);

private:
    util::Error no_such_snapshot(const std::string& name);
    void warn_of_descriptions(const util::Error& error) const;

    const Layout& m_layout;
    util::OnWarning m_on_warning;
    std::recursive_mutex m_mutex;
    Database m_database;
    bool m_is_changing = false;
    bool m_is_known_readable = false;
};

} // namespace mirror::store
