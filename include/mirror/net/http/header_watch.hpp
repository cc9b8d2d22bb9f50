#pragma once

#include "mirror/net/http/message.hpp"

#include <mutex>

namespace mirror::http {

/// The parts of a request's headers that an answer depends on. It is to a server's code what Vary is to a
/// cache.
struct HeaderSelector {
    util::Strings names;
    std::vector<Headers::Test> tests;
    bool takes_all = false;

    /// Sets `selection` to a text that is the same for two requests only if they agree in all those parts.
    void select(const Headers& headers, std::string& selection) const;

    bool operator==(const HeaderSelector&) const = default;
};

/// Learns what an answer depends on, from what the code that makes it reads. Safe to use from several
/// threads.
class HeaderWatch {
public:
    void note(std::string_view name);
    void note(Headers::Test test);
    void note_all();

    HeaderSelector take();

private:
    std::mutex m_mutex;
    HeaderSelector m_read;
};

} // namespace mirror::http
