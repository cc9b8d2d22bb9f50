#pragma once

#include "mirror/util/environment.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/handle.hpp"

#include <functional>
#include <memory>

namespace mirror::fetch {

/// A proxy on loopback that holds other programs to the rules of an anonymous request. Git and pip look up
/// names and follow redirects by themselves, so only here can each address be judged as it is connected to.
class Gate : util::Immovable {
public:
    /// Hears why a site was not reached, which those programs do not show. It runs on the gate's thread.
    using OnFailure = std::function<void(const util::Error&)>;

    /// It goes on through the proxies that `user` names. `home` is an empty folder.
    Gate(util::Environment user, util::Path home, OnFailure on_failure);
    ~Gate();

    /// Leads through the gate, and has the user's trusted roots but none of their logins or settings.
    util::Environment environment() const;

private:
    class State;
    std::unique_ptr<State> m_state;
};

} // namespace mirror::fetch
