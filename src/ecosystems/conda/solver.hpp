#pragma once

#include "mirror/ecosystems/pack_context.hpp"
#include "mirror/model/manifest_toml.hpp"

#include <array>

namespace mirror::ecosystems::conda {

/// What a [[conda]] table or an environment.yml asks for.
struct CondaSpec : model::PackageSpec {
    static constexpr std::string_view k_table = "conda";
    static constexpr std::array k_keys = {"specs", "channels"};
    static std::shared_ptr<const model::PackageSpec> read(const util::TomlTable& table);

    std::string_view table() const override { return k_table; }
    std::string to_toml() const override;

    util::Strings specs;
    /// Names or URLs. If there are none, the solver takes its own.
    util::Strings channels;
    /// The solver's own channels come after these.
    bool has_default_channels = false;
};

/// Has the user's micromamba, mamba or conda solve for an empty environment on one platform.
std::vector<PinnedFile> solve(CondaSpec spec, const model::Entry& entry, const std::string& platform,
                              PackContext& context);

std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context);

/// The version of the Python among an environment's packages, such as "3.8"; empty if there is none. It is
/// noted in the context too.
std::string note_python(const std::vector<PinnedFile>& packages, const std::string& platform,
                        PackContext& context);

} // namespace mirror::ecosystems::conda
