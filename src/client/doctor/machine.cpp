// Checks what mirror itself needs of a machine: a correct clock, git, a store and disk space.

#include "checks.hpp"
#include "mirror/store/authority.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/process.hpp"

#include <fmt/core.h>

#include <sys/statvfs.h>
#include <unistd.h>

#include <array>

namespace mirror::doctor {
namespace {

constexpr http::Time k_minute = 60;
constexpr http::Time k_hour = 60 * k_minute;
constexpr http::Time k_day = 24 * k_hour;
/// From 2025 to 2075. This program did not exist before 2025.
constexpr Validity k_plausible = {1'735'689'600, 3'313'526'400};

std::string describe_span(http::Time seconds) {
    const auto in = [&](http::Time unit, std::string_view name) {
        return util::count_of(static_cast<std::size_t>((seconds + unit / 2) / unit), name);
    };
    return seconds >= 2 * k_day    ? in(k_day, "day")
           : seconds >= 2 * k_hour ? in(k_hour, "hour")
                                   : in(k_minute, "minute");
}

std::string set_clock_command(http::Time time) {
    return fmt::format("sudo date -s '{}'", http::format_date(time));
}

Remedy own_clock_remedy(const Clocks& clocks) {
    if (clocks.daemon && k_plausible.covers(*clocks.daemon)) {
        return {"Unless the daemon's clock is the wrong one, set this one by it:",
                {set_clock_command(*clocks.daemon)}};
    }
    return {"Set the clock, with today's date and time:", {"sudo date -s 'YYYY-MM-DD HH:MM'"}};
}

using Version = std::pair<std::uint64_t, std::uint64_t>;

constexpr Version k_oldest_git = {2, 7};
constexpr std::array<std::pair<Version, std::string_view>, 3> k_git_features = {{
    {{2, 11}, "--deepen (by which `pack` resumes a large repository), --shallow-since"},
    {{2, 17}, "partial clones"},
    {{2, 18}, "protocol v2"},
}};

Remedy get_git(const std::string& advice) {
    return {advice, {"sudo apt-get install git"}};
}

util::Path store_root_of(const Subject& subject) {
    return fs::absolute(subject.store.empty() ? store::default_root(subject.environment) : subject.store);
}

/// `path`, or its nearest ancestor that exists.
util::Path nearest_existing(const util::Path& path) {
    auto found = path;
    for (std::error_code ignored; !fs::exists(found, ignored) && found.has_relative_path();) {
        found = found.parent_path();
    }
    return found;
}

std::string store_command(const Subject& subject, std::string_view command, const util::Path& root) {
    return fmt::format("{} {} --store {}", own_command(subject.environment), command,
                       util::shell_quote(root.string()));
}

Remedy another_store(const std::string& advice) {
    return {advice, {"export MIRROR_STORE=FOLDER"}};
}

Finding inspect_store(const util::Path& root, const Remedy& repair) {
    auto paths = store::writable_parts(root);
    paths.insert(paths.begin(), nearest_existing(root) / ".");
    for (const auto& path : paths) {
        if (access(path.c_str(), R_OK | W_OK) != 0 && errno != ENOENT) {
            const int code = errno;
            const auto message = fmt::format("cannot use {}: {}", path.lexically_normal().string(),
                                             std::generic_category().message(code));
            return {"store", Verdict::failed, message,
                    another_store(code == EACCES ? "Run as its owner, or use a store of your own:"
                                                 : "Use another folder:")};
        }
    }
    if (!store::is_store(root)) {
        return {"store", Verdict::ok, fmt::format("there is none yet, and {} can hold one", root.string())};
    }
    std::string warning;
    store::Store store(root, [&](const util::Error& error) { warning = error.what(); });
    store.index.require_readable_if_small();
    if (const auto damage = store::authority_damage(store.layout)) {
        return {"store", Verdict::failed, fmt::format("{} is damaged: {}", damage->url, damage->problem),
                repair};
    }
    if (!warning.empty()) {
        return {"store", Verdict::warning, warning, repair};
    }
    auto slots = store.index.slots();
    std::erase_if(slots, std::not_fn(store::is_named));
    return {"store", Verdict::ok,
            fmt::format("{} opens, and has {}", root.string(), util::count_of(slots.size(), "snapshot"))};
}

constexpr std::uint64_t k_gibibyte = 1ULL << 30U;
constexpr std::uint64_t k_min_free_bytes = 64ULL << 20U;
constexpr std::uint64_t k_min_free_inodes = 100;

Finding judge_space(const std::string& check, const std::string& what, const DiskSpace& space,
                    const Remedy& remedy) {
    // A twentieth of a very large disk is still plenty.
    const auto ample = std::clamp(space.total / 20, k_gibibyte, 20 * k_gibibyte);
    const auto amounts =
        fmt::format("{} free of {}", util::human_size(space.free), util::human_size(space.total));
    if (space.free >= ample) {
        return {check, Verdict::ok, fmt::format("{} has {}", what, amounts)};
    }
    const bool has_failed = space.free < k_min_free_bytes;
    const auto* state =
        has_failed || space.free < space.total / 2 ? "nearly full" : "small, and would soon be full";
    return {check, has_failed ? Verdict::failed : Verdict::warning,
            fmt::format("{} is {}: it has {}", what, state, amounts), remedy};
}

Finding check_disk(const std::string& check, const util::Path& folder, const Remedy& remedy) {
    struct statvfs disk {};
    if (statvfs(folder.c_str(), &disk) != 0) {
        util::throw_system_error("measure the disk of " + folder.string());
    }
    const auto what = "the disk of " + folder.string();
    if (disk.f_blocks == 0) {
        return {check, Verdict::skipped, what + " does not give its size"};
    }
    if (disk.f_files > 0 && disk.f_favail < k_min_free_inodes) {
        return {check, Verdict::failed,
                fmt::format("{} is nearly full: it has room for {}", what,
                            util::count_of(disk.f_favail, "more file")),
                remedy};
    }
    return judge_space(check, what, {disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize}, remedy);
}

} // namespace

Finding judge_clock(const Clocks& clocks) {
    const auto reading = http::format_date(clocks.own);
    if (!k_plausible.covers(clocks.own)) {
        return {"clock", Verdict::failed, fmt::format("it reads {}, which cannot be right", reading),
                own_clock_remedy(clocks)};
    }
    const auto skew = clocks.own - clocks.daemon.value_or(clocks.own);
    if (clocks.authority && !clocks.authority->covers(clocks.own)) {
        const bool is_invalid_on_daemon = clocks.daemon && !clocks.authority->covers(*clocks.daemon);
        return {"clock", Verdict::failed,
                fmt::format("it reads {}, and the daemon's certificate authority is valid only from {} to {}",
                            reading, http::format_date(clocks.authority->from),
                            http::format_date(clocks.authority->until)),
                is_invalid_on_daemon
                    ? Remedy{"If that is the right time, give the daemon a valid --ca-cert, and set "
                             "each client up again."}
                    : own_clock_remedy(clocks)};
    }
    if (clocks.daemon && !k_plausible.covers(*clocks.daemon)) {
        return {
            "clock",
            Verdict::warning,
            fmt::format("the daemon's reads {}, which cannot be right", http::format_date(*clocks.daemon)),
            {"On the daemon's machine:", {set_clock_command(clocks.own)}}};
    }
    if (std::abs(skew) > 5 * k_minute) {
        return {"clock", std::abs(skew) > k_hour ? Verdict::failed : Verdict::warning,
                fmt::format("it reads {}, which is {} {} the daemon's", reading,
                            describe_span(std::abs(skew)), skew > 0 ? "ahead of" : "behind"),
                own_clock_remedy(clocks)};
    }
    return {"clock", Verdict::ok, clocks.daemon ? "it agrees with the daemon's" : "it reads " + reading};
}

Finding check_git_version(const util::Environment& environment, const std::stop_token& stop) {
    const std::string check = "git-version";
    const auto program = environment.find_program("git");
    if (!program) {
        return {check, Verdict::failed, "git is not on PATH, and mirror needs it for repositories",
                get_git("Add the folder of git 2.7 or newer to PATH, or install it:")};
    }
    const auto outcome = util::run({{*program, "version"}, environment}, {.stop = stop});
    const auto text = util::cut(util::trim(util::cut(outcome.output, "version ").after), " ").before;
    const auto first = util::cut(text, ".");
    const auto major = util::parse_number(first.before);
    const auto minor = util::parse_number(util::cut(first.after, ".").before);
    if (outcome.status != 0 || !major || !minor) {
        return {check, Verdict::failed,
                fmt::format("{} does not give its version: it exits with {}{}{}", program->string(),
                            outcome.status, outcome.errors.empty() ? "" : ", saying ",
                            without_logins(util::trim(outcome.errors))),
                get_git("Put a working git first on PATH, or install one:")};
    }
    const Version version = {*major, *minor};
    const auto what = fmt::format("{} is {}", program->string(), text);
    if (version < k_oldest_git) {
        return {check, Verdict::failed, what + ", and mirror needs 2.7 or newer",
                get_git("Put a newer git first on PATH, or upgrade it:")};
    }
    util::Strings lacking;
    for (const auto& [since, feature] : k_git_features) {
        if (version < since) {
            lacking.emplace_back(feature);
        }
    }
    if (lacking.empty()) {
        return {check, Verdict::ok, what};
    }
    return {check, Verdict::warning,
            fmt::format("{}, which works, but without {}", what, util::join(lacking, ", ")),
            get_git("For those, put git 2.18 or newer first on PATH, or upgrade it:")};
}

Finding check_store(const Subject& subject, bool is_client) {
    Finding finding;
    Remedy repair;
    try {
        const auto root = store_root_of(subject);
        repair = {"Repair it:", {store_command(subject, "check --repair", root)}};
        finding = inspect_store(root, repair);
    } catch (const store::DamagedDatabase& error) {
        finding = {"store", Verdict::failed, error.what(), repair};
    } catch (const util::Error& error) {
        finding = {"store", Verdict::failed, error.what(),
                   another_store(error.remedy() + " To use another store:")};
    }
    if (is_client && subject.store.empty() && finding.verdict == Verdict::failed) {
        finding.verdict = Verdict::warning;
    }
    return finding;
}

Findings check_store_disk(const Subject& subject) {
    util::Path root;
    try {
        root = store_root_of(subject);
    } catch (const util::Error&) {
        return {}; // `check_store` reports this error.
    }
    const auto folder = nearest_existing(root);
    const auto remedy = folder == root
                            ? Remedy{"Remove the snapshots that you no longer need, and free their space:",
                                     {store_command(subject, "gc", root)}}
                            : another_store("Free some space, or keep the store on another disk:");
    return {check_disk("store-disk", folder, remedy)};
}

Finding check_temporary_disk(const util::Environment& environment) {
    const auto chosen = environment.first_of({"TMPDIR", "TMP", "TEMP", "TEMPDIR"});
    const util::Path folder = chosen.empty() ? "/tmp" : chosen;
    const Remedy remedy = {"Make room there, or use a folder on another disk:",
                           {R"(mkdir -p "$HOME/tmp" && export TMPDIR="$HOME/tmp")"}};
    if (access((folder / ".").c_str(), W_OK | X_OK) != 0) {
        return {
            "tmp-disk",
            Verdict::failed,
            fmt::format("cannot write in {}: {}", folder.string(), std::generic_category().message(errno)),
            {"Use another folder for temporary files:", remedy.commands}};
    }
    return check_disk("tmp-disk", folder, remedy);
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
