#pragma once

#include "mirror/ecosystems/pack_context.hpp"
#include "mirror/ecosystems/pypi/entry.hpp"
#include "mirror/ecosystems/pypi/simple_page.hpp"

namespace mirror::ecosystems::pypi {

/// One project's page on a package index.
struct ProjectPage {
    util::Url url;
    /// Where rewrites and redirects led.
    util::Url fetched_from;
    bool is_rewritten = false;
    bool credentials = false;
    /// By file name.
    std::map<std::string, Link> links{};

    static ProjectPage read(PackContext& context, const PipEntry& entry, const util::Url& index,
                            const std::string& project);

    /// `filename` is that of a package among `links`.
    PinnedFile file(const PipEntry& entry, const std::string& filename) const;
};

} // namespace mirror::ecosystems::pypi
