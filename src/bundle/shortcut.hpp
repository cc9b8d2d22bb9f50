#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/store/store.hpp"

namespace mirror::bundle {

/// Remembers which slot a bundle file was unpacked to, so that an index of very many files need not be read
/// again. It holds for as long as the file is untouched and the same keys are trusted.
class Shortcut {
public:
    /// Make it before the file is read.
    Shortcut(store::Store& store, const util::Path& bundle, const Trust& trust);

    std::optional<std::string> slot() const;
    void remember(const std::string& slot) const;

private:
    store::Store& m_store;
    /// Empty for anything but a regular file.
    std::string m_note;
};

} // namespace mirror::bundle
