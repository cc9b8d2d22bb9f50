#pragma once

#include "mirror/git/contents.hpp"
#include "mirror/git/pack.hpp"
#include "mirror/util/process.hpp"

#include <stop_token>

namespace mirror::git {

bool has_loose_objects(const util::Path& objects);

/// A bare repository that mirror creates, with no hooks, templates or outside configuration.
class Repository {
public:
    /// Makes the repository if it is not there yet.
    explicit Repository(util::Path path);

    const util::Path& path() const { return m_path; }
    util::Path objects() const { return m_path / "objects"; }
    /// Its own, and those that it borrows.
    std::vector<util::Path> object_folders() const;
    /// True if it sees no object at all.
    bool is_empty() const;

    /// Makes these folders the repository's alternates, replacing any earlier ones.
    void borrow(const std::vector<util::Path>& object_folders);
    /// The same for single packs.
    void borrow(const std::vector<Pack>& packs);

    /// Deletes the lock files and partial packs that a killed git leaves behind.
    void remove_debris();

    Refs refs() const;
    /// As they are written, whether or not their objects are present.
    Refs packed_refs() const;
    /// Replaces the packed refs.
    void set_refs(const Refs& refs);
    /// Adds to the packed refs.
    void add_refs(Refs refs);
    /// `head` is a commit id or a full ref name.
    void set_head(const std::string& head);
    util::Strings shallow() const;
    void set_shallow(const util::Strings& commits);

    /// Adds a pack file, after git has checked and indexed each object. Its history is not checked.
    void add_pack(const util::Path& file);
    /// As `add_pack`, but completes the pack with the borrowed objects that its deltas need.
    void add_thin_pack(const util::Path& file);

    util::Command command(const util::Strings& arguments) const;
    /// Returns standard output, unless `on_output` takes it. Throws if git fails.
    std::string run(const util::Strings& arguments, std::string_view input = {},
                    const util::Sink& on_output = {}) const;
    /// As `run`, but passes each line of standard output to `on_line`.
    void run_lines(const util::Strings& arguments, std::string_view input, const util::Sink& on_line) const;

private:
    util::Path m_path;
};

/// Sets the refs and the shallow boundary to those of `contents`, and deletes what a killed git left. The
/// refs on disk cannot be trusted: git does not sync them, and moves them before `contents` is recorded.
void reset_to(Repository& repository, const Contents& contents);

/// A plain file server sends objects one by one, but only packs are synced and exported.
void pack_loose_objects(Repository& repository, const std::stop_token& stop);

/// Replaces the packs with one of all that `contents` reaches. Unlike `git gc`, it makes the new pack durable
/// before it deletes the old.
void repack(Repository& repository, const Contents& contents, const std::stop_token& stop);

} // namespace mirror::git
