#pragma once

#include "mirror/util/environment.hpp"
#include "mirror/util/url.hpp"

namespace mirror::s3 {

/// How to reach the server, by the AWS CLI's variables and files.
struct Settings {
    enum class Style { path, virtual_host };

    static Settings read(const util::Environment& environment);

    std::string region;
    util::Url endpoint;
    /// Where the bucket's name goes, if the name and the endpoint allow it.
    Style style = Style::path;
    /// The profile has chosen the style, so it holds for a name with dots too.
    bool is_style_chosen = false;
    util::Path ca_bundle{};
};

} // namespace mirror::s3
