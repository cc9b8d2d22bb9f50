#pragma once

#include "mirror/git/contents.hpp"
#include "mirror/git/packs.hpp"
#include "mirror/util/process.hpp"

namespace mirror::git {

/// A bare repository of mirror's own making: no hooks, no templates and nobody else's configuration.
class Repository {
public:
    /// Makes the repository if it is not there yet.
    explicit Repository(util::Path path);

    const util::Path& path() const { return m_path; }
    util::Path objects() const { return m_path / "objects"; }

    /// Sees the objects in these folders too, and in no others.
    void borrow(const std::vector<util::Path>& object_folders);
    /// Sees the objects in these packs too, and in no others.
    void borrow(const std::vector<Pack>& packs);

    /// Deletes what a killed git leaves behind: locks that would stop the next one, and packs that cannot be
    /// resumed.
    void remove_debris();

    Refs refs() const;
    /// Replaces the packed refs.
    void set_refs(const Refs& refs);
    /// `head` is a commit id or a full ref name.
    void set_head(const std::string& head);
    util::Strings shallow() const;
    void set_shallow(const util::Strings& commits);

    /// Moves a pack file in, after git has checked and indexed each object. Its history is not checked.
    void add_pack(const util::Path& file);
    /// As `add_pack`, but copies it, with the borrowed objects that its own are stored as changes to.
    void add_thin_pack(const util::Path& file);

    util::Command command(const util::Strings& arguments) const;
    /// Returns standard output, unless `on_output` takes it. Throws if git fails.
    std::string run(const util::Strings& arguments, std::string_view input = {},
                    const util::Sink& on_output = {}) const;

private:
    util::Path m_path;
};

} // namespace mirror::git
