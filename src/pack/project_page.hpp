#pragma once

#include "file_getter.hpp"
#include "mirror/ecosystems/pypi/simple_page.hpp"

namespace mirror::pack {

/// One project's page on a package index.
struct ProjectPage {
    util::Url url;
    /// Where rewrites and redirects led.
    util::Url fetched_from;
    bool is_rewritten = false;
    bool credentials = false;
    /// By file name.
    std::map<std::string, pypi::Link> links{};

    static ProjectPage read(Context& context, const model::PipEntry& entry, const util::Url& index,
                            const std::string& project);

    /// `filename` is that of a package among `links`.
    WantedFile file(const model::PipEntry& entry, const std::string& filename) const;
};

} // namespace mirror::pack
