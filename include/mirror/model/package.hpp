#pragma once

#include <map>
#include <string>

namespace mirror::model {

/// What a file is to the ecosystem that it belongs to.
struct Package {
    /// The name of a row in the table of ecosystems.
    std::string ecosystem;
    /// Normalised, as the ecosystem compares names.
    std::string name;
    std::string version;
    std::string filename;
    /// Whatever else its index says of it. Only the ecosystem knows these keys. No value is empty.
    std::map<std::string, std::string> attributes{};

    std::string key() const { return key_of(ecosystem, name); }
    /// What all files of a package have in common. Keys are written to the store, so a change needs a
    /// migration.
    static std::string key_of(std::string_view ecosystem, std::string_view name) {
        return std::string(ecosystem).append(":").append(name);
    }
};

} // namespace mirror::model
