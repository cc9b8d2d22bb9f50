#include "identity.hpp"

#include "mirror/util/text.hpp"
#include "obstacle.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace mirror::isolate {
namespace {

using CapabilitySets = std::array<__user_cap_data_struct, 2>;

bool write_setting(const util::File& process_folder, const char* name, std::string_view text) {
    const util::File file(openat(process_folder.descriptor(), name, O_WRONLY | O_CLOEXEC), name);
    return file.descriptor() >= 0 && write(file.descriptor(), text.data(), text.size()) >= 0;
}

/// Maps to itself each id that exists here, which in a container is not every id.
bool map_all(const util::File& process_folder, const char* name) {
    const auto numbers = util::words(util::read_file(util::Path("/proc/self") / name));
    std::string map;
    for (std::size_t i = 0; i + 2 < numbers.size(); i += 3) {
        map += fmt::format("{0} {0} {1}\n", numbers[i], numbers[i + 2]);
    }
    return geteuid() == 0 && write_setting(process_folder, name, map);
}

} // namespace

void map_ids(const util::File& process_folder) {
    if (!map_all(process_folder, "uid_map")) {
        require(write_setting(process_folder, "uid_map", fmt::format("{0} {0} 1\n", geteuid())),
                "map the user's id");
    }
    if (!map_all(process_folder, "gid_map")) {
        require(write_setting(process_folder, "setgroups", "deny") &&
                    write_setting(process_folder, "gid_map", fmt::format("{0} {0} 1\n", getegid())),
                "map the group's id");
    }
}

std::uint64_t capabilities_to_keep() {
    if (geteuid() != 0) {
        return 0;
    }
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    CapabilitySets sets{};
    require(syscall(SYS_capget, &header, sets.data()) == 0, "read the capabilities");
    std::uint64_t wanted = 0;
    for (const int capability :
         {CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH, CAP_FOWNER, CAP_FSETID, CAP_KILL, CAP_SETGID,
          CAP_SETUID, CAP_SETPCAP, CAP_NET_BIND_SERVICE, CAP_SYS_CHROOT, CAP_SETFCAP}) {
        wanted |= 1ULL << capability;
    }
    return wanted & sets[0].permitted;
}

void keep_capabilities(std::uint64_t kept) {
    // Root regains on exec all that the bounding set holds.
    for (unsigned long number = 0; number < 64 && prctl(PR_CAPBSET_READ, number) >= 0; ++number) {
        require((kept >> number & 1U) != 0 || prctl(PR_CAPBSET_DROP, number) == 0, "give up a capability");
    }
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    CapabilitySets sets{};
    sets[0].effective = sets[0].permitted = static_cast<std::uint32_t>(kept);
    require(syscall(SYS_capset, &header, sets.data()) == 0, "give up the capabilities");
}

} // namespace mirror::isolate
