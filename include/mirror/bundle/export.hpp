#pragma once

#include "mirror/bundle/index.hpp"
#include "mirror/bundle/inventory.hpp"
#include "mirror/bundle/signature.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"

#include <deque>

namespace mirror::bundle {

/// Where a bundle is written: FILE, or FILE.001, FILE.002, ... and FILE.sha256. No file appears or is deleted
/// before `commit`.
class Destination {
public:
    /// Opens the first file, so that a bad path shows at once.
    Destination(util::Path path, std::optional<std::uint64_t> part_size);

    /// Throws if a bundle of this size would need too many parts.
    void expect(std::uint64_t size) const;
    /// Throws unless its disk has that much room.
    void require_space(std::uint64_t size) const;
    void write(std::string_view bytes);
    /// Also deletes the files of an earlier bundle with this name, whether it was split or not.
    void commit();

    const util::Path& path() const { return m_path; }
    /// The folder of its files; the current one for a pipe.
    util::Path folder() const;
    std::uint64_t size() const { return m_size; }
    /// None unless it is split.
    std::vector<util::Path> parts() const;

private:
    void end_part();
    std::vector<util::Path> stale_files() const;

    util::Path m_path;
    std::optional<std::uint64_t> m_part_size;
    std::uint64_t m_size = 0;
    std::deque<util::AtomicFile> m_files;
    /// Writes to the last of those.
    util::Sink m_sink;
    util::Hasher m_hasher;
    std::map<std::size_t, std::string> m_sums;
};

/// A program to put in a bundle. It is held open, so that an upgrade during a long pack does not change it.
struct FoundProgram {
    Program program;
    util::FileSlice content;
};

/// Finds a static program for each Linux platform in `platforms`, or else for this machine. If `platforms` is
/// empty, any programs found for other machines are added. If one is missing, the Error says where it looked.
std::vector<FoundProgram> find_programs(const util::Strings& platforms);
/// Those that there are, for any machine. Only this machine's has the plain name.
std::vector<FoundProgram> available_programs();

struct ExportOptions {
    /// What to leave out.
    Inventory since;
    std::optional<SigningKey> key;
    std::vector<FoundProgram> programs;
    /// The store is a temporary one, whose content is deleted as it is written, to make room.
    bool consumes_store = false;
    std::uint64_t largest_index = k_largest_index;
};

/// Writes a snapshot as a bundle, verifying its content on the way. The caller commits `destination`.
Index export_snapshot(store::Store& store, model::Snapshot snapshot, store::ContentSource& content,
                      const ExportOptions& options, Destination& destination, util::Progress& progress);

} // namespace mirror::bundle
