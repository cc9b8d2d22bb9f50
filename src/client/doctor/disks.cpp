#include "machine.hpp"
#include "mirror/util/error.hpp"
#include "shell.hpp"

#include <fmt/core.h>

#include <sys/statvfs.h>
#include <unistd.h>

namespace mirror::doctor {
namespace {

constexpr std::uint64_t k_gibibyte = 1ULL << 30U;
constexpr std::uint64_t k_least_space = 64ULL << 20U;
constexpr std::uint64_t k_least_inodes = 100;

Finding judge_space(const std::string& check, const std::string& what, const Space& space, const Cure& cure) {
    // A twentieth of a very large disk is still plenty.
    const auto ample = std::clamp(space.total / 20, k_gibibyte, 20 * k_gibibyte);
    const auto amounts =
        fmt::format("{} free of {}", util::human_size(space.free), util::human_size(space.total));
    if (space.free >= ample) {
        return {check, Verdict::ok, fmt::format("{} has {}", what, amounts)};
    }
    const bool has_failed = space.free < k_least_space;
    const auto* state =
        has_failed || space.free < space.total / 2 ? "nearly full" : "small, and would soon be full";
    return {check, has_failed ? Verdict::failed : Verdict::warning,
            fmt::format("{} is {}: it has {}", what, state, amounts), cure};
}

Finding check_disk(const std::string& check, const util::Path& folder, const Cure& cure) {
    struct statvfs disk {};
    if (statvfs(folder.c_str(), &disk) != 0) {
        util::throw_system_error("measure the disk of " + folder.string());
    }
    const auto what = "the disk of " + folder.string();
    if (disk.f_blocks == 0) {
        return {check, Verdict::skipped, what + " does not give its size"};
    }
    if (disk.f_files > 0 && disk.f_favail < k_least_inodes) {
        return {check, Verdict::failed,
                fmt::format("{} is nearly full: it has room for {}", what,
                            util::count_of(disk.f_favail, "more file")),
                cure};
    }
    return judge_space(check, what, {disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize}, cure);
}

} // namespace

Findings check_store_disk(const Subject& subject) {
    util::Path root;
    try {
        root = store_root_of(subject);
    } catch (const util::Error&) {
        return {}; // The check of the store says why there is none.
    }
    const auto folder = nearest_existing(root);
    return {check_disk(
        "store-disk", folder,
        folder == root
            ? Cure{"Remove the snapshots that you no longer need, and free their space:",
                   {fmt::format("{} gc --store {}", own_name(subject.environment),
                                util::shell_quote(root.string()))}}
            : Cure{"Free some space, or keep the store on another disk:", {"export MIRROR_STORE=FOLDER"}})};
}

Finding check_temporary_disk(const util::Environment& environment) {
    const auto chosen = environment.first_of({"TMPDIR", "TMP", "TEMP", "TEMPDIR"});
    const util::Path folder = chosen.empty() ? "/tmp" : chosen;
    const Cure cure = {"Make room there, or use a folder on another disk:",
                       {R"(mkdir -p "$HOME/tmp" && export TMPDIR="$HOME/tmp")"}};
    if (access((folder / ".").c_str(), W_OK | X_OK) != 0) {
        return {
            "tmp-disk",
            Verdict::failed,
            fmt::format("cannot write in {}: {}", folder.string(), std::generic_category().message(errno)),
            {"Use another folder for temporary files:", cure.commands}};
    }
    return check_disk("tmp-disk", folder, cure);
}

Finding check_daemon_disk(const Daemon& daemon) {
    if (!daemon.disk || daemon.disk->total == 0) {
        return {"daemon-disk", Verdict::skipped, "the daemon does not give its size"};
    }
    return judge_space(
        "daemon-disk", "the daemon's disk", *daemon.disk,
        {"Its operator can lower --max-size, or remove snapshots and free their space. For the service:",
         {"sudo mirror gc --store /var/lib/mirror"}});
}

} // namespace mirror::doctor
