#pragma once

#include "layout.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/cache.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::store {

/// Judges stored content. It remembers what it has read, since snapshots share content.
class Inspector {
public:
    struct Finding {
        enum class Need {
            import,
            repair,
            /// Nothing is lost.
            repair_alone,
        };
        std::string problem;
        Need need;
    };

    Inspector(const Layout& layout, Check depth) : m_layout(layout), m_depth(depth) {}

    std::optional<Finding> damage_to(const model::File& file);
    std::optional<Finding> damage_to(const model::Repository& repository);
    std::optional<Finding> damage_to(const CachedRepository& cached);

private:
    std::optional<Finding> damage_to(const git::Contents& contents, const util::Path& objects);

    const Layout& m_layout;
    Check m_depth;
    util::TempFolder m_scratch; // Outside the store, whose disk may be full.
    std::map<std::string, std::optional<std::string>> m_blobs;
    std::map<util::Path, bool> m_sound_packs;
};

/// Nothing if it cannot be read.
std::optional<bool> soundness_of(const git::Pack& pack);

} // namespace mirror::store
