#pragma once

#include "mirror/ecosystems/pack_context.hpp"
#include "mirror/model/manifest_toml.hpp"

#include <array>

namespace mirror::ecosystems::apt {

/// What an [[apt]] table asks for.
struct AptSpec : model::PackageSpec {
    static constexpr std::string_view k_table = "apt";
    static constexpr std::array k_keys = {"packages", "sources", "recommends"};
    static std::shared_ptr<const model::PackageSpec> read(const util::TomlTable& table);

    std::string_view table() const override { return k_table; }
    std::string to_toml() const override;

    util::Strings packages;
    /// Lines of a sources.list. If there are none, the target's count, or else the packer's.
    util::Strings sources;
    bool recommends = true;
    /// What the paths of keyrings are relative to.
    util::Path folder;
};

/// The packages with all that they depend on, and the signed indexes that list them.
std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context);

} // namespace mirror::ecosystems::apt
