#include "mirror/client/env/this_machine.hpp"

#include "mirror/ecosystems/apt/sources.hpp"
#include "mirror/model/manifest.hpp"
#include "mirror/util/process.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

/// Empty if the program is missing, fails or hangs.
std::string output_of(util::Strings arguments) {
    try {
        const auto outcome = util::run({std::move(arguments), util::Environment::current()},
                                       {.longest_silence = std::chrono::seconds(30)});
        return outcome.status == 0 ? outcome.output : "";
    } catch (const util::Error&) {
        return {};
    }
}

/// The version that follows `label`.
std::string version_after(std::string_view text, std::string_view label) {
    const auto rest = util::cut(text, label).after;
    const auto start = rest.substr(std::min(rest.find_first_not_of(" :\""), rest.size()));
    return ecosystems::minor_version_of(start.substr(0, start.find_first_not_of("0123456789.")));
}

util::Strings installed_pythons() {
    constexpr int k_oldest = 6;
    constexpr int k_newest = 30;
    util::Strings versions = {version_after(output_of({"python3", "-V"}), "Python")};
    for (int minor = k_newest; minor >= k_oldest; --minor) {
        if (const auto name = fmt::format("python3.{}", minor);
            util::Environment::current().find_program(name)) {
            util::add_once(versions, version_after(output_of({name, "-V"}), "Python"));
        }
    }
    std::erase(versions, "");
    return versions;
}

std::string supported_cuda() {
    // Conda's own way to say it, as on a login node with no GPU.
    auto version = ecosystems::minor_version_of(util::Environment::current().get("CONDA_OVERRIDE_CUDA"));
    version = version.empty() ? version_after(output_of({"nvidia-smi"}), "CUDA Version") : version;
    // An older Jetson has no nvidia-smi, but its driver comes with one toolkit.
    if (version.empty() && fs::exists("/etc/nv_tegra_release")) {
        version =
            version_after(util::try_read_file("/usr/local/cuda/version.json").value_or(""), "\"version\"") +
            version_after(util::try_read_file("/usr/local/cuda/version.txt").value_or(""), "Version");
    }
    return ecosystems::minor_version_of(version);
}

} // namespace

ecosystems::Profile describe_this_machine() {
    ecosystems::Profile profile = {
        model::own_platform(), version_after(output_of({"getconf", "GNU_LIBC_VERSION"}), "glibc"),
        installed_pythons(), supported_cuda(), ecosystems::apt::read_own_sources()};
    profile.apt.lockstep = ecosystems::apt::read_own_lockstep();
    for (auto& line : profile.apt.lines) {
        auto source = ecosystems::apt::Source::parse(line).value();
        source.url.user_info.clear();
        line = source.str();
    }
    return profile;
}

} // namespace mirror::env
