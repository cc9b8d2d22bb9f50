#pragma once

#include "mirror/client/isolate/system_files.hpp"
#include "mirror/util/process.hpp"

namespace mirror::isolate {

/// A port of some other host that the program tried without the proxy, and on which the mirror is not.
struct RefusedPort {
    std::uint16_t port;
    /// The last that was looked up before, which is most likely the host's. It may be empty.
    std::string name;
};

/// The sockets that listen inside, for the caller to serve.
struct Doors {
    std::vector<util::File> proxy;
    /// Ports 80 and 443 of the address that every name has.
    std::vector<util::File> transparent;
};

/// A program in user, network and mount namespaces of its own. What it leaves running there ends when this
/// goes, or when this process dies.
class Enclosure : util::Immovable {
public:
    /// Throws util::StartError if the program cannot start, and Error if it cannot be isolated. The calling
    /// thread must outlive the program.
    Enclosure(const util::Command& command, std::uint16_t proxy_port, const std::vector<Cover>& covers);
    ~Enclosure();

    /// The program itself, which is a child of this process.
    util::Process& process();
    Doors take_doors();
    /// Stops answering for names, so call it once the program has ended.
    std::vector<RefusedPort> finish();

private:
    struct Parts;
    std::unique_ptr<Parts> m_parts;
};

/// An Enclosure starts this executable again for its helpers. If `arguments` are a helper's, this does that
/// helper's work and never returns. Call it before any thread starts.
void act_if_helper(const util::Strings& arguments);

} // namespace mirror::isolate
