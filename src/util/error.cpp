#include "mirror/util/error.hpp"

#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

#include <filesystem>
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

std::string with_remedy(const Error& error) {
    return error.remedy().empty() ? error.what() : fmt::format("{}\n  {}", error.what(), error.remedy());
}

} // namespace

Error::Error(const std::string& message, std::string remedy, Kind kind)
    : std::runtime_error(message), m_remedy(std::move(remedy)), m_kind(kind) {}

Error Error::from_errno(std::string_view action, int code) {
    Error error(fmt::format("cannot {}: {}", action, std::generic_category().message(code)), remedy_for(code),
                Kind::local);
    error.m_system_code = code;
    return error;
}

Error Error::about(std::string_view thing, std::string_view remedy) const {
    Error error(fmt::format("{}: {}", thing, what()), m_remedy.empty() ? std::string(remedy) : m_remedy,
                m_kind);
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
    if (const auto* own = dynamic_cast<const Error*>(&error)) {
        return printable_lines(with_remedy(*own));
    }
    if (const auto* path = dynamic_cast<const std::filesystem::filesystem_error*>(&error)) {
        if (std::string_view(path->what()).find("temp_directory_path") != std::string_view::npos) {
            return with_remedy(Error("cannot use the temporary folder: " + path->code().message(),
                                     "Make /tmp, or set TMPDIR to a folder that you can write."));
        }
        return printable_lines(
            with_remedy(Error::from_errno("use " + path->path1().string(), path->code().value())));
    }
    return printable_lines(error.what());
}

} // namespace mirror::util
