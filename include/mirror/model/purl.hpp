#pragma once

#include <map>
#include <string>

namespace mirror::model {

/// A package URL.
struct Purl {
    std::string type;
    /// The namespace; may be empty. Only Go's has several segments.
    std::string group;
    std::string name;
    std::string version{};
    /// Qualifiers with empty values are not written.
    std::map<std::string, std::string> qualifiers{};

    /// In canonical form.
    std::string str() const;
};

} // namespace mirror::model
