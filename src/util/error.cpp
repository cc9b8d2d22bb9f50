#include "mirror/util/error.hpp"

#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

#include <system_error>
#include <utility>

namespace mirror::util {
namespace {

std::string remedy_for(int code) {
    switch (code) {
    case ENOSPC:
    case EDQUOT:
        return "Free some space there (`mirror gc` may help), or choose another disk with --store or -o.";
    case EACCES:
    case EPERM:
    case EROFS:
        return "Check the owner and permissions of that path, or choose another.";
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
        return "Check the path.";
    case EIO:
        return "Check that disk, and then try again.";
    case EMFILE:
        return "Raise the limit on open files with `ulimit -n`.";
    default:
        return {};
    }
}

} // namespace

Error::Error(const std::string& message, std::string remedy, Kind kind, Cause cause)
    : std::runtime_error(message), m_remedy(std::move(remedy)), m_kind(kind), m_cause(cause) {}

Error Error::from_errno(std::string_view action, int code) {
    Error error(fmt::format("cannot {}: {}", action, std::generic_category().message(code)), remedy_for(code),
                Kind::local);
    error.m_system_code = code;
    return error;
}

Error Error::unshared() const {
    Error error(what(), m_remedy, m_kind, m_cause);
    error.m_system_code = m_system_code;
    return error;
}

Error Error::about(std::string_view thing, std::string_view remedy) const {
    Error error(fmt::format("{}: {}", thing, what()), m_remedy.empty() ? std::string(remedy) : m_remedy,
                m_kind, m_cause);
    error.m_system_code = m_system_code;
    return error;
}

void throw_system_error(std::string_view action, int code) {
    throw Error::from_errno(action, code);
}

bool is_shortage(const Error& error) {
    const int code = error.system_code();
    return code == EMFILE || code == ENFILE || code == ENOMEM;
}

std::string describe(const std::exception& error) {
    const auto* own = dynamic_cast<const Error*>(&error);
    const bool has_remedy = own != nullptr && !own->remedy().empty();
    return printable_lines(has_remedy ? fmt::format("{}\n  {}", error.what(), own->remedy()) : error.what());
}

} // namespace mirror::util
