#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/url.hpp"

namespace mirror::tool {

/// A daemon in cache mode, as its client sees it.
class CachingDaemon {
public:
    /// `server` may have a login. Throws unless such a daemon answers there.
    explicit CachingDaemon(util::Url server);

    /// Without the login.
    std::string name() const { return "http://" + m_server.host_and_port(); }
    /// Its --max-size.
    std::uint64_t size_limit() const { return m_size_limit; }

    /// Sends the downloads of this process and its children through it, and has them trust it. The roots go
    /// in `folder`. Call it before any thread starts, since it changes the environment.
    void use_as_proxy(const util::Path& folder) const;

private:
    util::Url m_server;
    std::string m_authority;
    util::Strings m_direct;
    std::uint64_t m_size_limit = 0;
};

} // namespace mirror::tool
