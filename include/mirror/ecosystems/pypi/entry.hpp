#pragma once

#include "mirror/ecosystems/pack_context.hpp"
#include "mirror/model/manifest_toml.hpp"

#include <array>

namespace mirror::ecosystems::pypi {

/// Where packages are looked for.
struct Places {
    /// Unset for the packer's own.
    std::optional<util::Url> index{};
    std::vector<util::Url> extra_indexes{};
    /// Pages, and folders on this machine, that list files of any project.
    std::vector<util::Url> find_links{};
    util::Strings folders{};
    bool has_index = true;
};

/// What a [[pip]] table asks for.
struct PipSpec : model::PackageSpec {
    static constexpr std::string_view k_table = "pip";
    static constexpr std::array k_keys = {"requirements",  "constraints", "python", "index",
                                          "extra_indexes", "find_links",  "resolve"};
    static std::shared_ptr<const model::PackageSpec> read(const util::TomlTable& table);
    /// `entry` must come from a [[pip]] table.
    static const PipSpec& of(const model::PackageEntry& entry) {
        return dynamic_cast<const PipSpec&>(*entry.spec);
    }

    std::string_view table() const override { return k_table; }
    std::string to_toml() const override;

    util::Strings requirements;
    util::Strings constraints;
    util::Strings python;
    Places places;
    bool resolve = true;
};

/// A [[pip]] table together with the keys that every entry has.
struct PipEntry : model::Entry, PipSpec {
    PipEntry() = default;
    explicit PipEntry(const model::PackageEntry& entry) : Entry(entry), PipSpec(of(entry)) {}
};

/// The wheels and source distributions that the entries need.
std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context);

} // namespace mirror::ecosystems::pypi
