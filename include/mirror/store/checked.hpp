#pragma once

#include "mirror/util/chunks.hpp"
#include "mirror/util/file.hpp"

#include <mutex>
#include <unordered_map>

namespace mirror::store {

/// How to name damaged content in an Error.
struct Blame {
    /// Empty for a message that is only the problem.
    std::string subject{};
    std::string remedy{};
    /// Says what is wrong with that range.
    std::function<std::string(std::uint64_t offset, std::uint64_t length)> problem{};
};

/// Which chunks of one file have been checked, for all its readers.
struct ChunkChecks;

/// Content that gives out no byte before its chunk has been checked. Damage throws an Error whose cause is
/// `damaged`. Safe to use from several threads.
class CheckedReadable : public util::Readable {
public:
    using OnProgress = std::function<void(std::uint64_t)>;

    /// Reads and checks one chunk, whatever is known of it.
    std::string chunk(std::uint64_t number) const;
    /// Checks the start of a range, and any damage that is known within it, so that a reply can fail before
    /// it has begun.
    virtual void check_ahead(std::uint64_t offset, std::uint64_t length) const = 0;
    /// `on_progress` gets the bytes so far, if the content has to be hashed.
    virtual const util::ChunkDigests& digests(const OnProgress& on_progress = {}) const = 0;
    /// Another copy of the same content, to give any chunk that is damaged here. Add it before reading.
    void add_spare(std::shared_ptr<const CheckedReadable> spare) { m_spares.push_back(std::move(spare)); }

    Blame blame;

protected:
    virtual std::string own_chunk(std::uint64_t number) const = 0;
    bool has_spare() const { return !m_spares.empty(); }
    /// Runs `read`, and puts the blame on any damage that it meets.
    void naming_damage(const std::function<void()>& read) const;
    util::Error damage(const std::string& problem, const std::string& remedy = {}) const;

private:
    std::vector<std::shared_ptr<const CheckedReadable>> m_spares;
};

/// Such content on this machine. A chunk that lies plain in a file is checked once for all readers, and again
/// if the file has changed. Any other is checked whenever it is read.
class CheckedContent : public CheckedReadable {
public:
    /// `digests_file` has the chunk digests, if `checks` lacks them. If it does not, the first read hashes
    /// all the content, and writes that file.
    CheckedContent(util::FileSlice bytes, std::shared_ptr<ChunkChecks> checks, util::Path digests_file)
        : m_bytes(std::move(bytes)), m_checks(std::move(checks)), m_digests_file(std::move(digests_file)) {}

    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override;
    std::optional<util::Extent> extent_at(std::uint64_t offset, std::uint64_t length) const override;
    bool prepare(std::uint64_t offset, std::uint64_t length) const override;
    void check_ahead(std::uint64_t offset, std::uint64_t length) const override;
    const util::ChunkDigests& digests(const OnProgress& on_progress = {}) const override;

    /// For content that was hashed as it was written.
    void mark_checked() const;

private:
    /// Changes whenever a file does.
    using Version = std::uint64_t;

    std::string own_chunk(std::uint64_t number) const override;
    util::FileSlice bytes_of(std::uint64_t chunk) const;
    std::optional<Version> version_of(std::uint64_t chunk) const;
    std::vector<Version> all_versions() const;
    /// False if the chunk does not lie plain in one file, or has to come from a spare.
    bool check_in_place(std::uint64_t chunk) const;
    bool check_own_in_place(std::uint64_t chunk) const;
    void read_chunk(std::uint64_t chunk, std::span<char> buffer) const;
    void hash_whole(const OnProgress& on_progress) const;
    util::Error mismatch(const util::FileSlice& range) const;

    util::FileSlice m_bytes;
    std::shared_ptr<ChunkChecks> m_checks;
    util::Path m_digests_file;

    /// The last chunk that had to be decoded or joined, for readers that take less at a time.
    mutable std::mutex m_mutex;
    mutable std::optional<std::uint64_t> m_buffered;
    mutable std::string m_buffer;
};

/// Remembers the checks of the files that were read lately. Safe to use from several threads.
class CheckMemory {
public:
    /// `name` says where the file lies. `known` may lack the states.
    std::shared_ptr<ChunkChecks> of(const std::string& name, const util::ChunkDigests& known);

private:
    std::mutex m_mutex;
    std::unordered_map<std::string, std::shared_ptr<ChunkChecks>> m_checks;
};

// A file of chunk digests only saves time: it can be made again from the content. So it is never synced, and
// one that is damaged or cannot be written counts as absent.

std::string encode_chunk_digests(const util::ChunkDigests& digests);
/// These two fill in the states, and return whether they are now complete.
bool decode_chunk_digests(std::string_view encoded, util::ChunkDigests& digests);
bool load_chunk_digests(const util::Path& file, util::ChunkDigests& digests);
void save_chunk_digests(const util::Path& file, const util::ChunkDigests& digests);

} // namespace mirror::store
