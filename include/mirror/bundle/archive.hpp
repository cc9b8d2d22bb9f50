#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/store/content.hpp"

#include <mutex>
#include <unordered_map>

namespace mirror::bundle {

class TarFiles;

/// Reads a bundle's members in any order, so that damage to one does not keep it from the others. Safe to use
/// from several threads.
class Archive : util::Immovable {
public:
    /// The bundle must be in files, not in a pipe.
    explicit Archive(const Reader& reader);
    /// For a bundle whose index is lost. It makes up an index of the members that it finds, under invented
    /// URLs.
    explicit Archive(const util::Path& path);

    /// False for a pipe or a device.
    static bool can_open(const util::Path& path);

    const std::shared_ptr<const Index>& index() const { return m_index; }
    /// Null if there is no such member.
    const Member* find(const std::string& sha256) const;
    bool is_cut_short() const { return m_tar.length < m_tar_size; }

    /// A seekable member's content, decoded but not checked.
    util::FileSlice content_of(const Member& member) const;
    store::Stamp stamp_of(const Member& member) const;
    /// Says that this range of a member's content is wrong, and in which files.
    std::string describe_damage(const Member& member, util::ByteRange range) const;

    struct Copied {
        util::ChunkDigests digests;
        /// What could not be had of the content.
        std::vector<util::ByteRange> gaps{};
        std::string problem{};
    };
    /// Checks a member. If there is a `file`, the intact chunks are written to it, except for those that it
    /// has already. `on_progress` gets the number of stored bytes that each step covers.
    Copied copy(const Member& member, util::File* file,
                const std::function<void(std::uint64_t)>& on_progress) const;

private:
    void open_files(const util::Path& path);
    void list_members();
    std::uint64_t offset_of(const Member& member) const;
    util::FileSlice stored_bytes(const Member& member) const {
        return m_tar.part(offset_of(member), member.stored_size);
    }
    Copied copy_whole(const Member& member, util::File* file,
                      const std::function<void(std::uint64_t)>& on_progress) const;

    std::shared_ptr<const Index> m_index;
    std::uint64_t m_tar_size = UINT64_MAX;
    std::shared_ptr<const TarFiles> m_files;
    util::FileSlice m_tar;
    std::unordered_map<std::string_view, const Member*> m_members;
    /// Where `mirror` would have put each member.
    std::vector<std::uint64_t> m_offsets;
    /// Where the tar's headers put them. That is only read if the two differ.
    mutable std::once_flag m_is_walked;
    mutable std::map<std::string, util::ByteRange> m_found;
};

} // namespace mirror::bundle
