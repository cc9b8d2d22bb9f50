#include "obstacle.hpp"

#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace mirror::isolate {
namespace {

struct Switch {
    const char* name;
    const char* forbidding;
    const char* allowing;
    bool binds_root;
};

constexpr std::array k_switches = std::to_array<Switch>({
    {"user.max_user_namespaces", "0", "10000", true},
    {"user.max_net_namespaces", "0", "10000", true},
    {"user.max_mnt_namespaces", "0", "10000", true},
    {"kernel.unprivileged_userns_clone", "0", "1", false},
    {"kernel.apparmor_restrict_unprivileged_userns", "1", "0", false},
});

std::string remedy_for(int code) {
    for (const auto& setting : k_switches) {
        const auto value = util::try_read_file("/proc/sys/" + util::replace_all(setting.name, ".", "/"));
        if (value && util::trim(*value) == setting.forbidding && (setting.binds_root || geteuid() != 0)) {
            return fmt::format("{0} is {1}; root can allow them with `sysctl -w {0}={2}`.", setting.name,
                               setting.forbidding, setting.allowing);
        }
    }
    if (code == ENOSPC || code == EUSERS) {
        return "A limit on their number is reached; root can raise the sysctl user.max_user_namespaces.";
    }
    if (prctl(PR_GET_SECCOMP) > 0) {
        return "A seccomp filter is in force, as in most containers; start this one with `--security-opt "
               "seccomp=unconfined --security-opt apparmor=unconfined`.";
    }
    return "A chroot, a security module or a kernel built without them can be the cause; ask the "
           "administrator to allow user namespaces.";
}

} // namespace

util::Error Obstacle::explained() const {
    const auto cause = fmt::format("cannot {}: {}", what(), std::generic_category().message(code));
    constexpr std::array k_refusals = {EPERM, EACCES, ENOSPC, EUSERS, EINVAL, ENOSYS};
    if (std::find(k_refusals.begin(), k_refusals.end(), code) == k_refusals.end()) {
        return util::Error("the command was not run, as it could not be isolated: " + cause,
                           "Mend that, or leave out --isolate.", util::Error::Kind::local);
    }
    return util::Error(
        fmt::format("--isolate needs user namespaces, which this system forbids, so the command was not run "
                    "({})",
                    cause),
        remedy_for(code) + " Or leave out --isolate.", util::Error::Kind::local);
}

void require(bool succeeded, std::string_view action) {
    if (const int code = errno; !succeeded) {
        throw Obstacle(std::string(action), code);
    }
}

} // namespace mirror::isolate
