#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/process.hpp"

namespace mirror::isolate {

/// A file or folder that is mounted over one of the system's.
struct BindMount {
    util::Path source;
    util::Path target;
};

/// Writes into `folder` replacements for system files, which resolve every name to the mirror and add
/// `authority` (DER) to the trust stores. Only files that exist under `root` are replaced.
std::vector<BindMount> write_bind_mounts(const util::Path& folder, const std::string& authority,
                                         const util::Path& root = "/");

/// A port of another host that the program tried without the proxy, and that the mirror does not serve.
struct RefusedPort {
    std::uint16_t port;
    /// The name looked up just before, which is most likely the host's. It may be empty.
    std::string name;
};

/// The sockets that listen inside the namespace, for the caller to serve.
struct Listeners {
    std::vector<util::File> proxy;
    /// Ports 80 and 443 of the address to which every name resolves.
    std::vector<util::File> transparent;
};

/// Runs a program in its own user, network and mount namespaces. Any process left in them is killed when this
/// object is destroyed, or when this process dies.
class Sandbox : util::Immovable {
public:
    /// Throws util::StartError if the program cannot start, and Error if it cannot be isolated. The calling
    /// thread must outlive the program.
    Sandbox(const util::Command& command, std::uint16_t proxy_port, const std::vector<BindMount>& mounts);
    ~Sandbox();

    /// The program itself, which is a child of this process.
    util::Process& process();
    Listeners take_listeners();
    /// Stops answering DNS queries, so call it once the program has ended.
    std::vector<RefusedPort> finish();

private:
    struct Parts;
    std::unique_ptr<Parts> m_parts;
};

/// A Sandbox starts this executable again for its helpers. If `arguments` are a helper's, this does that
/// helper's work and never returns. Call it before any thread starts.
void act_if_helper(const util::Strings& arguments);

} // namespace mirror::isolate
