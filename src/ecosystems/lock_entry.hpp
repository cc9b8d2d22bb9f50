#pragma once

#include "mirror/ecosystems/lock_file.hpp"
#include "mirror/model/manifest_toml.hpp"

#include <array>

namespace mirror::ecosystems {

/// What a [[lock]] table asks for. The file's format decides which ecosystem reads it.
struct LockSpec : model::PackageSpec {
    static constexpr std::string_view k_table = "lock";
    static constexpr std::array k_keys = {"path", "python"};
    static std::shared_ptr<const model::PackageSpec> read(const util::TomlTable& table);

    std::string_view table() const override { return k_table; }
    std::string to_toml() const override;

    util::Path path;
    util::Strings python;
    TreeCopy copy;
};

/// The lock of an entry from a [[lock]] table, read, with its format.
struct OpenLock {
    LockFile file;
    const LockFormat* format;
};

/// Throws if the file cannot be read, or is of no known format.
OpenLock open_lock(const model::PackageEntry& entry);

} // namespace mirror::ecosystems
