#include "shell.hpp"

#include "mirror/address/secrets.hpp"

#include <fmt/core.h>

namespace mirror::doctor {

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

std::string own_name(const util::Environment& environment) {
    std::error_code no_proc;
    const auto path = fs::read_symlink("/proc/self/exe", no_proc);
    return no_proc || environment.find_program("mirror") ? "mirror" : util::shell_quote(path.string());
}

Cure set_up_again(const util::Environment& environment, const util::Url& server) {
    const auto command = fmt::format("{} env --server {}", own_name(environment),
                                     util::shell_quote("http://" + server.host_and_port()));
    return {"Set this shell up for the daemon:",
            {environment.get("SHELL").ends_with("fish") ? command + " --shell fish | source"
                                                        : fmt::format("eval \"$({})\"", command)}};
}

} // namespace mirror::doctor
