#pragma once

#include <map>
#include <string>
#include <string_view>

namespace mirror::s3 {

struct Setting {
    std::string value;
    /// FILE:LINE, or the name of a variable.
    std::string place;
};

/// By their names in lower case. One that is indented under `s3 =` is named "s3.NAME".
using Section = std::map<std::string, Setting>;

/// Reads AWS's config or credentials file, into sections such as "default" and "profile NAME". An Error gives
/// FILE:LINE, and quotes nothing, since any line may hold a secret.
std::map<std::string, Section> parse_profile_file(std::string_view bytes, const std::string& file);

} // namespace mirror::s3
