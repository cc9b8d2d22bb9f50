#include "mirror/ecosystems/pypi/resolver.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "mirror/util/process.hpp"

#include <fmt/core.h>

// Decides which Pythons an entry is packed for.

namespace mirror::ecosystems::pypi {
namespace {

/// Such as "3.11"; empty if this machine has none.
const std::string& packers_python() {
    static const auto k_version = [] {
        const auto environment = util::Environment::current();
        const auto said =
            environment.find_program("python3") ? util::run({{"python3", "-V"}, environment}).output : "";
        return minor_version_of(util::trim(util::cut(said, " ").after));
    }();
    return k_version;
}

/// The target's own, or else the packer's and each other that is in use.
Targets possible_pythons(const Target& machine, const Profile& profile) {
    constexpr int k_oldest = 7;
    constexpr int k_newest = 15;
    auto likely = profile.python.empty() ? util::words(packers_python()) : profile.python;
    auto versions = likely;
    for (int minor = k_newest; minor >= k_oldest && profile.python.empty(); --minor) {
        util::add_once(versions, fmt::format("3.{}", minor));
    }
    Targets targets;
    for (const auto& version : versions) {
        targets.push_back({machine.platform, version, machine.glibc, true, !util::has(likely, version)});
    }
    return targets;
}

} // namespace

std::vector<Targets> targets_of(const model::Entry& entry, const util::Strings& python, Unnamed unnamed,
                                PackContext& context, const std::string& allowed) {
    std::vector<Targets> all;
    for (const auto& platform : platforms_of(entry)) {
        const Target machine = {platform, "",
                                platform == context.target.platform ? context.target.glibc : ""};
        auto named = python.empty() ? context.packed_pythons[platform] : python;
        if (named.empty() && context.target.python.empty() && unnamed != Unnamed::each_allowed) {
            named = {unnamed == Unnamed::every ? "" : packers_python()};
        }
        for (const auto& version : named) {
            all.push_back({{platform, version, machine.glibc}});
        }
        if (!named.empty()) {
            continue;
        }
        auto& targets = all.emplace_back(possible_pythons(machine, context.target));
        std::erase_if(targets, [&](const Target& target) { return !allows_python(allowed, target.python); });
        if (targets.empty()) {
            throw util::Error(
                fmt::format("it needs Python {}, which the target does not have", allowed),
                "Add the version that you will use to the profile, or to a [[lock]] entry's python.");
        }
        if (targets.size() == 1) {
            targets.front().is_guess = targets.front().is_unlikely = false;
        }
    }
    return all;
}

} // namespace mirror::ecosystems::pypi
