#include "checks.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::doctor {

std::optional<std::string> read_regular_file(const util::Path& file) {
    std::error_code ignored;
    return fs::is_regular_file(file, ignored) ? util::try_read_file(file) : std::nullopt;
}

std::optional<util::Url> parse_proxy(std::string_view value) {
    const auto halves = util::cut(util::trim(value), "://");
    auto rest = halves.found ? halves.after : halves.before;
    rest.remove_prefix(rest.rfind('@') + 1); // People leave any character unescaped in a password.
    auto url = util::Url::parse(fmt::format("{}://{}", halves.found ? halves.before : "http", rest));
    if (url) {
        url->path = "/";
        url->query.clear();
    }
    return url;
}

std::string show_proxy(std::string_view value) {
    const auto url = parse_proxy(value);
    return util::trim(value).empty() ? "no proxy"
           : url                     ? fmt::format("{}://{}", url->scheme, url->authority())
                                     : "something that is not an address";
}

std::string without_logins(std::string_view message) {
    constexpr std::size_t k_longest = 240;
    const auto at = message.rfind('@');
    const auto kept =
        at == std::string_view::npos ? std::string(message) : fmt::format("...{}", message.substr(at));
    return util::printable(address::redact_text(kept).substr(0, k_longest));
}

std::string own_command(const util::Environment& environment) {
    std::error_code no_proc;
    const auto path = fs::read_symlink("/proc/self/exe", no_proc);
    return no_proc || environment.find_program("mirror") ? "mirror" : util::shell_quote(path.string());
}

} // namespace mirror::doctor
