#pragma once

#include "mirror/git/view.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/cache.hpp"
#include "mirror/store/index.hpp"
#include "mirror/store/mounted.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/file.hpp"

namespace mirror::store {

class Layout;

/// MIRROR_STORE, or else mirror/ in the user's data folder.
util::Path default_root(const util::Environment& environment);

// These four create nothing, so the store need not exist.
util::Path trusted_keys_folder(const util::Path& root);
/// False for a folder that opening would turn into a new store.
bool is_store(const util::Path& root);
/// The slots of a store's snapshots. Unlike opening the store, this never migrates it.
util::Strings peek_slots(const util::Path& root);
/// What a user of the store must be allowed to read and write, as far as it exists.
std::vector<util::Path> writable_parts(const util::Path& root);

/// The content of a store's snapshots, and of those that are mounted.
class StoredContent : public ContentSource {
public:
    StoredContent(const Layout& layout, Remote* remote) : m_layout(layout), m_remote(remote) {}

    Content open(const std::string& sha256, std::uint64_t size, Check check) override;
    util::Path git_objects(const std::string& repository_key) const override;
    util::Path git_objects_for(const model::Repository& repository) const override;
    /// The object folders that hold these rows. It may be slow for a mounted one.
    std::vector<util::Path> git_objects_of(const std::vector<Held<model::Repository>>& rows) const;
    /// Fetches any of them that are in a bucket, and keeps those from eviction.
    std::vector<LeasedObjects> lease_git_objects(const std::vector<Held<model::Repository>>& rows) const;
    /// Far quicker than asking the index, but it checks nothing.
    bool has_file(const std::string& sha256) const;
    /// Deletes a file whatever the index says, and returns it open for writing. Only for a temporary store.
    util::File take_file(const std::string& sha256) const;
    /// It stays mounted for as long as the caller keeps it.
    void mount(const std::shared_ptr<MountedContent>& content) { m_mounted.add(content); }

private:
    const Layout& m_layout;
    Remote* m_remote;
    BlobOpener m_blobs;
    util::WeakList<MountedContent> m_mounted;
};

/// A store, made on first use. Several processes may have it open at once.
///
/// Every entry in the index has its bytes on disk. So content is synced into place before the index names
/// it (see Insertion), and is deleted only after the index has stopped naming it (see collect_garbage).
class Store {
    std::shared_ptr<const Layout> m_layout;

public:
    Store(const util::Path& root, const util::OnWarning& on_warning, Remote* bucket = nullptr);

    const util::Path& root() const;
    /// While this lives, gc deletes no content.
    util::FileLock hold_content() const;
    /// Returns a function that measures the snapshots' content on disk. It may be slow, and may outlive the
    /// store.
    std::function<std::uint64_t()> size_meter() const;

    /// The file that answers for `url`.
    std::optional<model::File> find_file(const util::Url& url, const Scope& scope,
                                         const HeaderOf& header_of = {});

    /// Unites what several snapshots hold of a repository, in a new folder under `scratch`. A cached copy's
    /// branches and HEAD override the snapshots', but its tags do not.
    std::unique_ptr<git::View> make_view(const std::vector<Held<model::Repository>>& held,
                                         const std::optional<CachedRepository>& cached,
                                         const util::Path& scratch) const;

    /// Changes whenever the result of `make_view` would. It also changes when a pack is added or removed, so
    /// that no answer made from a damaged pack is reused.
    std::string view_version(const std::vector<Held<model::Repository>>& held,
                             const std::optional<CachedRepository>& cached) const;

    /// Layout is defined only in src/store, so other areas cannot build paths.
    const Layout& layout = *m_layout;
    /// Null unless this is the local copy of a bucket. The index then names content that only the bucket has.
    Remote* const remote;
    Index index;
    StoredContent content{layout, remote};
    Cache cache;
};

} // namespace mirror::store
