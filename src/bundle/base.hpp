#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/store/insertion.hpp"

namespace mirror::bundle {

/// Looks for what deltas leave out, in the store and in the bundles that are imported with them.
class BaseFinder {
public:
    BaseFinder(store::Store& store, store::Insertion& insertion) : m_store(store), m_insertion(insertion) {}

    /// The insertion now has all of this bundle.
    void note_staged(const Index& index);

    /// A line for each thing that is missing or damaged, unless one of `to_come` may bring it.
    util::Strings missing(const Index& index, const std::vector<const Index*>& to_come = {});

private:
    std::optional<std::string> missing_objects(const Index& index, std::size_t position);

    store::Store& m_store;
    store::Insertion& m_insertion;
    std::set<std::string> m_sound_files;
};

util::Error lacks_base(const Reader& reader, const util::Strings& missing);

} // namespace mirror::bundle
