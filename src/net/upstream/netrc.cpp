#include "mirror/net/upstream/netrc.hpp"

#include "mirror/util/text.hpp"

namespace mirror::upstream {
namespace {

/// Takes the next word, which may be in double quotes with backslash escapes.
std::string take_word(std::string_view& text) {
    text = util::trim(text);
    const bool quoted = util::consume_prefix(text, "\"");
    std::string word;
    while (!text.empty() &&
           (quoted ? !util::consume_prefix(text, "\"") : !util::trim(text.substr(0, 1)).empty())) {
        if (quoted && text.size() > 1) {
            util::consume_prefix(text, "\\");
        }
        word += text[0];
        text.remove_prefix(1);
    }
    return word;
}

} // namespace

std::string read_netrc(const util::Environment& environment) {
    const auto chosen = environment.get("NETRC");
    return util::try_read_file(chosen.empty() ? environment.get("HOME") + "/.netrc" : chosen).value_or("");
}

std::optional<std::string> netrc_credentials(std::string_view netrc, std::string_view host) {
    bool matched = false;
    std::string login;
    std::string password;
    while (!util::trim(netrc).empty()) {
        const auto keyword = take_word(netrc);
        if ((keyword == "machine" || keyword == "default") && matched) {
            break;
        }
        if (keyword.starts_with('#') || keyword == "macdef") {
            netrc = util::cut(netrc, keyword == "macdef" ? "\n\n" : "\n").after;
        } else if (keyword == "machine") {
            matched = util::equal_ignoring_case(take_word(netrc), host);
        } else if (keyword == "login" || keyword == "password") {
            const auto value = take_word(netrc);
            (keyword == "login" ? login : password) = matched ? value : "";
        }
    }
    return matched ? std::optional(login + ':' + password) : std::nullopt;
}

} // namespace mirror::upstream
