#pragma once

#include "mirror/bundle/archive.hpp"
#include "mirror/store/scratch.hpp"
#include "mirror/store/unpacked.hpp"

namespace mirror::bundle {

/// Bundles that are served from where they lie. Of two that have one URL, the later wins.
class InPlace : public store::MountedContent, public std::enable_shared_from_this<InPlace> {
public:
    /// Reads the indexes. Throws if a bundle is not trusted, is cut short, or lacks a part or its base.
    InPlace(store::Store& store, const util::Strings& paths, const Trust& trust, util::Progress& progress);

    /// Has the store answer from these bundles under `slots`, and no longer from any others.
    void mount();
    util::Strings slots() const;

    std::optional<store::Content> open(const std::string& sha256, std::uint64_t size) override;
    std::vector<util::Path> git_objects(const std::string& repository_key) override;

private:
    struct Bundle {
        Bundle(const util::Path& path, const Trust& trust) : reader(path, trust), archive(reader) {}

        Reader reader;
        Archive archive;
    };

    /// A repository, by its position in a bundle's snapshot.
    struct Packed {
        const Bundle* bundle;
        std::size_t position;
    };

    /// What is unpacked on first use, by one thread at a time.
    struct Repository {
        std::vector<Packed> packs;
        std::mutex mutex;
        std::vector<util::Path> folders;
    };

    void hash_old_members(const Bundle& bundle, util::Progress& progress);
    store::Content open_member(const Bundle& bundle, const Member& member);
    store::Content open_patched(const Bundle& bundle, const std::string& sha256, std::uint64_t size);
    util::FileSlice unpack_member(const Bundle& bundle, const Member& member);
    util::Path unpack_objects(const Packed& packed, const std::vector<git::Pack>& base);

    store::Store& m_store;
    store::Scratch m_scratch;
    store::Unpacked m_unpacked;
    /// The one that wins comes first.
    std::list<Bundle> m_bundles;
    store::Index::Mounted m_snapshots;
    /// By key.
    std::map<std::string, Repository> m_repositories;
    store::CheckMemory m_checks;
    std::mutex m_unpacking;
    /// The members that had to be decoded to a file, by SHA-256.
    std::map<std::string, util::Path> m_decoded;
};

} // namespace mirror::bundle
