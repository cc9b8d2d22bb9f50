#include "mirror/model/manifest.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <sys/utsname.h>

#include <functional>

namespace mirror::model {
namespace {

template <typename Entries>
void keep_selected(Entries& entries, const Selection& selection) {
    const auto is_selected = [&](const std::string& platform) {
        return selection.platforms.empty() || util::has(selection.platforms, platform);
    };
    std::erase_if(entries, [&](const Entry& entry) {
        return (!entry.platforms.empty() && std::ranges::none_of(entry.platforms, is_selected)) ||
               (!entry.group.empty() && !util::has(selection.groups, entry.group));
    });
    for (auto& entry : entries) {
        if (entry.platforms.empty()) {
            entry.platforms = selection.platforms;
        }
        std::erase_if(entry.platforms, std::not_fn(is_selected));
    }
}

address::Rewrites merged(address::Rewrites weaker, const address::Rewrites& stronger) {
    weaker.add(stronger);
    return weaker;
}

} // namespace

void Manifest::append(const Manifest& other) {
    git.insert(git.end(), other.git.begin(), other.git.end());
    files.insert(files.end(), other.files.begin(), other.files.end());
    packages.insert(packages.end(), other.packages.begin(), other.packages.end());
    notes += (notes.empty() || other.notes.empty() ? "" : "\n") + other.notes;
    rewrites = merged(other.rewrites, rewrites);
    anonymous_rewrites = merged(other.anonymous_rewrites, anonymous_rewrites);
}

void Manifest::make_anonymous() {
    const auto mark = [](auto& entries) {
        for (auto& entry : entries) {
            entry.access = Access::anonymous;
        }
    };
    mark(git);
    mark(files);
    mark(packages);
    anonymous_rewrites = merged(anonymous_rewrites, rewrites);
    rewrites = {};
}

util::Strings Manifest::groups() const {
    util::Strings names;
    const auto collect = [&](const auto& entries) {
        for (const auto& entry : entries) {
            util::add_once(names, entry.group);
        }
    };
    collect(git);
    collect(files);
    collect(packages);
    std::erase(names, "");
    return names;
}

std::string own_platform() {
    utsname system{};
    uname(&system);
    return fmt::format("linux-{}", system.machine);
}

const util::Strings& known_platforms() {
    static const util::Strings k_platforms = {"linux-x86_64", "linux-aarch64", "windows-x86_64"};
    return k_platforms;
}

void require_known(const util::Strings& given, const util::Strings& known, std::string_view noun) {
    for (const auto& name : given) {
        if (!util::has(known, name)) {
            throw util::Error(
                fmt::format("there is no {} named \"{}\"{}", noun, name, util::did_you_mean(name, known)),
                known.empty() ? fmt::format("This manifest has no {}s.", noun)
                              : fmt::format("Choose from: {}.", util::join(known, ", ")),
                util::Error::Kind::usage);
        }
    }
}

Manifest select_entries(Manifest manifest, const Selection& selection) {
    require_known(selection.platforms, known_platforms(), "platform");
    require_known(selection.groups, manifest.groups(), "group");
    keep_selected(manifest.git, selection);
    keep_selected(manifest.files, selection);
    keep_selected(manifest.packages, selection);
    return manifest;
}

} // namespace mirror::model
