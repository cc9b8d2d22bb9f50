#pragma once

#include "daemon.hpp"

namespace mirror::doctor {

/// A shell, and the daemon that its programs should use.
struct Client {
    util::Environment environment;
    Daemon daemon;
    /// Setting the shell up again, which outranks most tools' own files.
    Cure set_up;
};

/// One value, from a variable or a file.
struct Setting {
    /// Such as "PIP_CERT" or "cacert in /home/u/.curlrc".
    std::string source;
    std::string value;
    /// How to be rid of it.
    Cure cure;
};

} // namespace mirror::doctor
