#pragma once

#include <cerrno>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace mirror::util {

/// The one failure type. `what()` names the thing and the cause; `remedy()` says what to do about it.
class Error : public std::runtime_error {
public:
    enum class Kind {
        permanent, ///< The same attempt would fail again.
        transient, ///< Worth retrying.
        local,     ///< This machine's fault, such as a full disk, so no other source would do better.
        usage,     ///< The command line is wrong.
    };

    /// Lets callers treat some failures specially without matching the message.
    enum class Cause {
        other,
        damaged, ///< Stored content is missing, or is not what it should be.
        newer_format,
        unavailable, ///< The bucket was needed, and failed.
        not_found,
        login_required,
        proxy_login_required,
        rate_limited,   ///< The server asks for a wait that is too long to sit out.
        turned_away,    ///< Git got a 403, 429 or 503, and does not say whether to wait.
        tunnel_refused, ///< Git got a 403 from its proxy.
        local_address,  ///< A scanned entry leads to an address that it may not reach.
        timeout,
        connection_refused,
        untrusted_certificate,
        invalid_certificate, ///< Out of date or for another host, so trusting its issuer would not help.
        tls_alert,           ///< The peer ended the handshake, as it does when it does not trust us.
    };

    explicit Error(const std::string& message, std::string remedy = {}, Kind kind = Kind::permanent,
                   Cause cause = Cause::other);
    /// "cannot ACTION: reason", for an errno value.
    static Error from_errno(std::string_view action, int code);

    const std::string& remedy() const { return m_remedy; }
    Kind kind() const { return m_kind; }
    Cause cause() const { return m_cause; }
    /// The errno value that caused it; 0 if none did.
    int system_code() const { return m_system_code; }

    /// "THING: message", of the same kind and cause. `remedy` applies only if the error has none of its own.
    Error about(std::string_view thing, std::string_view remedy = {}) const;
    /// A copy for another thread. A plain one shares its message, in a way that ThreadSanitizer cannot
    /// follow.
    Error unshared() const;

private:
    std::string m_remedy;
    Kind m_kind;
    Cause m_cause;
    int m_system_code = 0;
};

/// Receives a failure that does not stop the work.
using OnWarning = std::function<void(const Error&)>;

/// Throws Error::from_errno.
[[noreturn]] void throw_system_error(std::string_view action, int code = errno);

/// True if the process ran out of descriptors or memory, so the file or host is not to blame.
bool is_shortage(const Error& error);

/// The message, then the remedy on a line of its own, safe to print on a terminal.
std::string describe(const std::exception& error);

} // namespace mirror::util
