#pragma once

#include "mirror/model/snapshot.hpp"
#include "mirror/store/database.hpp"
#include "mirror/store/key_filter.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/url.hpp"
#include "mirror/util/weak_list.hpp"

#include <functional>
#include <mutex>

namespace mirror::store {

class Layout;

class MountedSnapshot;

// A slot is a snapshot's place in the index. An imported or packed snapshot's slot is its name. Any other is
// neither listed nor served unless it is asked for.
bool is_named(std::string_view slot);
/// For a bundle that is served in place. It is never stored.
std::string mounted_slot(const std::string& index_digest);
/// True for such a slot, and for one into which an older `mirror run` unpacked a bundle.
bool is_bundle_slot(std::string_view slot);
/// For what `import --salvage` has kept of that snapshot. Its content may be incomplete.
std::string salvage_slot(const std::string& name);
bool is_salvage_slot(std::string_view slot);

/// The slots to answer from; empty for all the named snapshots.
using Scope = util::Strings;
bool covers(const Scope& scope, const std::string& slot);

template <typename T>
struct Held {
    std::string slot;
    /// The row's id. It is never reused, so it tells a row from its replacement.
    std::int64_t id;
    T item;
};

std::vector<git::Contents> contents_of(const std::vector<Held<model::Repository>>& rows);

/// Gives the value of one of the request's headers.
using HeaderOf = std::function<std::string(const std::string&)>;

/// Chooses the candidate to serve for `url`; null if none may be served. One held under the exact URL beats
/// one held under another spelling. Unpinned content that came over plain http is never served for https. A
/// recorded redirect or error matches only its exact URL, and loses to another snapshot's content.
const Held<model::File>* choose_file(const std::vector<Held<model::File>>& candidates, const util::Url& url,
                                     const HeaderOf& header_of = {});

/// The snapshots in index.db. Safe to use from several threads. In a list of rows, later ones take priority.
class Index {
public:
    /// Creates the tables for a new store. Throws if the index is lost or has a newer format. Every function
    /// here throws DamagedDatabase if it meets damage.
    Index(const Layout& layout, util::OnWarning on_warning);

    std::uint32_t version() const { return m_database.version(); }

    using Mounted = std::vector<std::shared_ptr<const MountedSnapshot>>;
    /// Look-ups find these too, for as long as the caller keeps them. `slots` does not list them.
    void mount(const Mounted& snapshots);
    Mounted mounted(const Scope& scope);

    util::Strings slots();
    std::optional<model::Snapshot> find(const std::string& slot);
    /// If there is no such snapshot, these two throw an Error that lists the existing ones.
    model::Snapshot get(const std::string& name);
    void require(const std::string& name);
    /// When a snapshot was made, in the form of util::timestamp; empty if there is no such slot.
    std::string time_of(const std::string& slot);
    bool has_file_over(std::uint64_t size, const Scope& scope);
    bool has_repositories(const Scope& scope);
    bool has_ftp_files(const Scope& scope);

    /// Files with a URL that has the same key as `url`.
    std::vector<Held<model::File>> files_like(const util::Url& url, const Scope& scope);
    /// True only if `files_like` would find nothing. It never waits, and is of use after `refresh_filter`.
    bool surely_lacks(const util::Url& url, const Scope& scope);
    void refresh_filter();
    /// `key` is a model::Package's.
    std::vector<Held<model::File>> files_of_package(const std::string& key, const Scope& scope);
    /// The files that have a key for a URL, or for a package, that starts with `prefix`.
    std::vector<Held<model::File>> files_under(const std::string& prefix, const Scope& scope);
    std::vector<Held<model::File>> packages_under(const std::string& prefix, const Scope& scope);
    std::vector<Held<model::Repository>> repositories(const std::string& key, const Scope& scope);
    /// As `files_like` and `repositories`, but from every stored slot.
    std::vector<model::File> all_files_like(const util::Url& url);
    std::vector<model::Repository> all_repositories(const std::string& key);

    /// Runs `change` as one transaction, which is kept only if `change` returns true.
    void transact(const std::function<bool()>& change);
    /// Only inside `transact`. Replaces what the slot held.
    void put(const std::string& slot, const model::Snapshot& snapshot);
    void remove(const std::string& slot);
    /// Removes snapshots even on a full disk, one by one. Other processes that have the store open go on
    /// listing them until there is room for a transaction. A slot that holds nothing is skipped.
    void remove_without_room(const util::Strings& slots);
    /// Finishes such removals, and writes missing descriptions, as far as there is room.
    void catch_up();

    /// Throws unless the structure of every database page is sound.
    void require_readable();
    /// The same, unless that would take long. Damage to a large index shows when a look-up meets it.
    void require_readable_if_small();

    struct BadDescription {
        std::string slot;
        util::Path description;
        std::string problem;
    };
    /// Checks the whole database, and compares each snapshot's rows with its description. Returns the
    /// snapshots whose description is missing or damaged.
    std::vector<BadDescription> verify();
    /// Rewrites a snapshot's description from its rows.
    void describe(const std::string& slot);

private:
    util::Error no_such_snapshot(const std::string& name);
    /// Null unless the slot is mounted.
    std::shared_ptr<const model::Snapshot> mounted_at(const std::string& slot);
    /// True if `sql` selects a slot in scope, or a mounted snapshot in scope passes the test.
    bool has_any(const Scope& scope, const std::string& sql,
                 const std::function<bool(const model::Snapshot&)>& test);
    void warn_of_descriptions(const util::Error& error) const;

    const Layout& m_layout;
    util::OnWarning m_on_warning;
    std::recursive_mutex m_mutex;
    Database m_database;
    util::WeakList<const MountedSnapshot> m_mounted;
    KeyFilter m_filter;
    bool m_is_changing = false;
    bool m_is_known_readable = false;
};

} // namespace mirror::store
