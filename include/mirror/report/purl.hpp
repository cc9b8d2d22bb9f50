#pragma once

#include "mirror/model/snapshot.hpp"

namespace mirror::report {

/// A package URL.
struct Purl {
    std::string type;
    /// The namespace, in one segment; may be empty.
    std::string group;
    std::string name;
    std::string version{};
    /// Those that are empty are not written.
    std::map<std::string, std::string> qualifiers{};

    /// In canonical form.
    std::string str() const;
};

/// Registries have mirrors under any name, so only the shape of the path tells a file's ecosystem.
Purl purl_of(const model::File& file);
Purl purl_of(const model::Repository& repository, const std::string& commit);

/// A repository's URL with a scheme, which the scp form lacks.
std::string with_scheme(const std::string& repository);

} // namespace mirror::report
