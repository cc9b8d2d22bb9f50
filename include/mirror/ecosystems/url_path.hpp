#pragma once

#include "mirror/util/text.hpp"
#include "mirror/util/url.hpp"

namespace mirror::ecosystems {

// Registries have mirrors under any name, so only the shape of a URL's path tells its ecosystem.

/// A URL's path, unescaped.
struct UrlPath {
    explicit UrlPath(const util::Url& url);

    /// The segment that is `steps` before the last one; empty if the path is too short.
    std::string_view from_end(std::size_t steps) const {
        return steps < segments.size() ? segments[segments.size() - 1 - steps] : std::string_view();
    }

    util::Strings segments;
};

/// The path up to the last `marker`, with a final slash; empty if it has none.
std::string path_before(std::string_view path, std::string_view marker);
bool is_version(std::string_view text);
/// Orders semantic versions for choosing the latest: every pre-release comes before every release.
bool is_semver_before(const std::string& left, const std::string& right);
/// What the versions that are compatible with this one start with: "1" for 1.2.3, and "0.2" for 0.2.3.
std::string semver_series(std::string_view version);
util::Halves cut_at_last(std::string_view text, char separator);

} // namespace mirror::ecosystems
