#include "entry.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/toml.hpp"
#include "system.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::apt {
namespace {

/// The entry's sources, with the keys that they name and those that the target or this machine trusts.
AptSources sources_for(const AptSpec& spec, const model::Entry& entry, const Profile& target) {
    if (entry.is_anonymous() && spec.sources.empty()) {
        throw util::Error("an anonymous manifest may not use this machine's apt sources",
                          "Give the entry its sources.");
    }
    auto sources = target.apt.lines.empty() ? read_own_sources() : target.apt;
    if (target.apt.lines.empty() && !entry.platforms.empty()) {
        sources.foreign_architectures.clear();
    }
    if (spec.sources.empty()) {
        return sources;
    }
    sources.lines = spec.sources;
    sources.preferences = target.apt.preferences; // The packer's own are for its own sources.
    for (const auto& line : spec.sources) {
        for (const auto& name : Source::parse(line).value().keyrings()) {
            constexpr std::uint64_t k_largest_keyring = 16ULL << 20U;
            if (sources.keys.contains(name)) {
                continue;
            }
            if (entry.is_anonymous() || !fs::is_regular_file(spec.folder / name)) {
                throw util::Error(fmt::format("the keyring {} {}", (spec.folder / name).string(),
                                              entry.is_anonymous()
                                                  ? "may not be read for an anonymous manifest"
                                                  : "is missing"),
                                  "Save the repository's key there. The path is relative to the manifest.");
            }
            sources.keys[name] =
                util::read_file_within(spec.folder / name, k_largest_keyring, "Give a keyring.");
        }
    }
    return sources;
}

} // namespace

std::shared_ptr<const model::PackageSpec> AptSpec::read(const util::TomlTable& table) {
    auto spec = std::make_shared<AptSpec>();
    spec->packages = table.strings("packages");
    spec->sources = table.strings("sources");
    spec->recommends = table.flag("recommends", true);
    spec->folder = util::Path(table.file()).parent_path();
    if (spec->packages.empty()) {
        throw table.error("packages", "this entry has no packages", "Add packages = [\"NAME\"].");
    }
    for (const auto& name : spec->packages) {
        if (!util::is_word(name, "-+.:=~/") || !util::is_alnum(name[0]) || name.ends_with(".deb")) {
            throw table.error("packages", fmt::format("\"{}\" is not a package's name", name),
                              "Give one in each string, as NAME, NAME=VERSION or NAME/SUITE.");
        }
    }
    for (const auto& line : spec->sources) {
        if (!Source::parse(line)) {
            throw table.error(
                "sources", fmt::format("\"{}\" is not an http or https source", address::redact_text(line)),
                "Write it as \"deb [signed-by=key.gpg] https://HOST/PATH SUITE COMPONENT\".");
        }
    }
    return spec;
}

std::string AptSpec::to_toml() const {
    return model::toml_line("packages", packages) + model::toml_line("sources", sources) +
           (recommends ? "" : "recommends = false\n");
}

std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context) {
    // Entries with the same sources share one `apt-get update`.
    std::map<std::string, std::unique_ptr<EmptySystem>> systems;
    std::vector<PinnedFile> files;
    for (const auto& entry : entries) {
        const auto& spec = dynamic_cast<const AptSpec&>(*entry.spec);
        auto platforms = platforms_of(entry);
        std::erase_if(platforms, [](const std::string& platform) { return !platform.starts_with("linux-"); });
        for (const auto& platform : platforms) {
            context.attempt(entry, fmt::format("{} for {}", util::join(spec.packages, ", "), platform), [&] {
                auto& system = systems[fmt::format("{} {} {} {}", platform, static_cast<int>(entry.access),
                                                   spec.folder.string(), util::join(spec.sources, "\n"))];
                if (!system) {
                    auto made = std::make_unique<EmptySystem>(sources_for(spec, entry, context.target),
                                                              platform, entry, context);
                    made->update(spec.sources.empty() ? EmptySystem::OnBadSource::warn
                                                      : EmptySystem::OnBadSource::fail);
                    system = std::move(made);
                }
                auto found = system->packages(spec.packages, spec.recommends, entry);
                std::ranges::move(system->indexes(entry), std::back_inserter(found));
                std::ranges::move(found, std::back_inserter(files));
            });
        }
    }
    return files;
}

} // namespace mirror::ecosystems::apt
