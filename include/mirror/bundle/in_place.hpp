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

    /// Has the store answer from these bundles under `slots`, for as long as this object lives.
    void mount();

    util::Strings slots() const override;
    std::vector<store::Content> copies_of(const std::string& sha256, std::uint64_t size) override;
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

    /// Unpacks something on its first use, once for all who ask.
    class Unpacking {
    public:
        using Folders = std::vector<util::Path>;
        /// A failure stands for as long again as it took, so that those who waited do not each repeat it.
        Folders get(const std::function<Folders()>& unpack);

    private:
        std::mutex m_mutex;
        Folders m_folders;
        std::optional<util::Error> m_failure;
        std::chrono::steady_clock::time_point m_next_try;
    };

    struct Repository {
        std::vector<Packed> packs;
        Unpacking unpacking;
    };

    void hash_old_members(const Bundle& bundle, util::Progress& progress);
    store::Content open_member(const Bundle& bundle, const Member& member);
    store::Content open_patched(const Bundle& bundle, const std::string& sha256, std::uint64_t size);
    /// `check` is for a copy that an earlier run has left.
    std::shared_ptr<store::CheckedContent> open_unpacked(const Bundle& bundle, const Member& member,
                                                         store::Check check);
    util::FileSlice unpack_member(const Bundle& bundle, const Member& member, store::Check check);
    Unpacking::Folders unpack_all_objects(const std::string& repository_key, std::vector<Packed> pending);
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
    std::mutex m_mutex;
    /// The members that had to be decoded to a file.
    std::map<std::pair<const Member*, store::Check>, Unpacking> m_decoded;
};

} // namespace mirror::bundle
