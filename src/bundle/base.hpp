#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/store/store.hpp"

// What a delta leaves out.

namespace mirror::bundle {

/// The packs that hold the base of a repository, by its key.
using BasePacks = std::function<std::vector<git::Pack>(const std::string&)>;

util::Error lacks_base(const Reader& reader, const util::Strings& missing);

/// Looks for what deltas leave out, in the store and in the bundles that are used with them.
class BaseFinder {
public:
    BaseFinder(store::Store& store, store::Check depth, BasePacks packs, util::Path scratch)
        : m_store(store), m_depth(depth), m_packs(std::move(packs)), m_scratch(std::move(scratch)) {}

    /// Records that all the files of this bundle are now at hand.
    void note_staged(const Index& index) {
        for (const auto& file : index.snapshot.files) {
            m_sound_files.insert(file.sha256);
        }
    }

    /// A line for each thing that is missing or damaged, unless one of `to_come` may bring it.
    util::Strings missing(const Index& index, const std::vector<const Index*>& to_come = {});
    /// Throws if one of them needs something that neither the store nor another brings. It reads no member.
    void require_available(const std::vector<Reader*>& readers);

private:
    std::optional<std::string> missing_objects(const Index& index, std::size_t position);

    store::Store& m_store;
    store::Check m_depth;
    BasePacks m_packs;
    util::Path m_scratch;
    std::set<std::string> m_sound_files;
};

/// Adds the pack of the index's repository at `position` to `staged`, and has git check it. `pack` is where
/// its member was copied to.
void unpack_repository(const Reader& reader, std::size_t position, const util::Path& pack,
                       const BasePacks& base, git::Repository& staged);

} // namespace mirror::bundle
