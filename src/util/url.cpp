#include "mirror/util/url.hpp"

#include "mirror/util/text.hpp"

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>
#include <fmt/core.h>

// Boost.URL only splits here. In 1.81 its `normalize` and `resolve` unescape reserved characters, which
// would turn %2B into + inside a signed redirect.

namespace mirror::util {
namespace {

constexpr std::string_view k_unreserved = "-._~";

std::uint16_t default_port(std::string_view scheme) {
    if (scheme == "https") {
        return 443;
    }
    if (scheme == "ssh") {
        return 22;
    }
    if (scheme == "ftp") {
        return 21;
    }
    return scheme == "git" ? 9418 : 80;
}

std::string escaped(char c) {
    return fmt::format("%{:02X}", static_cast<unsigned char>(c));
}

/// The character that the escape at the start of `text` stands for.
std::optional<char> leading_escape(std::string_view text) {
    if (text.size() < 3 || text[0] != '%' || !is_hex(text.substr(1, 2))) {
        return std::nullopt;
    }
    return static_cast<char>(*parse_number(text.substr(1, 2), 16));
}

/// Copies `text`, replacing each escape with what `rewrite` returns for its character.
template <typename Rewrite>
std::string rewrite_escapes(std::string_view text, Rewrite rewrite) {
    std::string result(text.substr(0, text.find('%')));
    for (text.remove_prefix(result.size()); !text.empty();) {
        const auto c = leading_escape(text);
        result += c ? rewrite(*c) : std::string(1, text[0]);
        text.remove_prefix(c ? 3 : 1);
    }
    return result;
}

std::string escape_illegal(std::string_view text) {
    constexpr std::string_view k_legal = "-._~!$&'()*+,;=:@/?";
    if (is_word(text, k_legal)) {
        return std::string(text);
    }
    std::string result;
    for (; !text.empty(); text.remove_prefix(1)) {
        const bool legal = is_word(text.substr(0, 1), k_legal) || leading_escape(text);
        result += legal ? std::string(1, text[0]) : escaped(text[0]);
    }
    return result;
}

std::string bracketed(const std::string& host) {
    return contains(host, ":") ? fmt::format("[{}]", host) : host;
}

} // namespace

std::optional<Url> Url::parse(std::string_view text) {
    const auto scheme = cut(cut(trim(text), "#").before, "://");
    auto site = scheme.after.substr(0, scheme.after.find_first_of("/?"));
    const auto target = escape_illegal(scheme.after.substr(site.size()));

    Url url;
    // People leave an @ in a password unescaped, so the last one ends the user info.
    if (const auto at = site.rfind('@'); at != std::string_view::npos) {
        url.user_info = replace_all(escape_illegal(site.substr(0, at)), "@", "%40");
        site.remove_prefix(at + 1);
    }
    const auto whole = fmt::format("{}://{}{}", scheme.before, site, target);
    const auto parts = boost::urls::parse_uri(whole);
    if (!scheme.found || !is_word(scheme.before, "+-.") || !parts) {
        return std::nullopt;
    }
    // Boost 1.81 lets a port overflow, stops quietly at one that is not a number, and takes any other text
    // after an IPv6 address for the path.
    const auto digits = cut(site.substr(site.rfind(']') + 1), ":").after;
    const auto port =
        digits.empty() ? default_port(to_lower(scheme.before)) : parse_number(digits).value_or(0);
    if (port == 0 || port > UINT16_MAX || parts->size() != whole.size() ||
        parts->encoded_authority().size() != site.size()) {
        return std::nullopt;
    }
    url.scheme = to_lower(scheme.before);
    url.host = to_lower(parts->host_address());
    const bool is_ipv6 = parts->host_type() == boost::urls::host_type::ipv6;
    if (!is_ipv6 && (!is_word(url.host, "-._") || url.host[0] == '-' || url.host[0] == '.')) {
        return std::nullopt;
    }
    url.port = port == default_port(url.scheme) ? 0 : static_cast<std::uint16_t>(port);
    url.path = parts->encoded_path().empty() ? "/" : std::string(parts->encoded_path());
    url.query = target.substr(std::min(target.find('?'), target.size()));
    return url;
}

std::optional<Url> Url::parse_http(std::string_view text) {
    auto url = parse(text);
    return url && url->is_http() ? url : std::nullopt;
}

std::optional<Url> Url::parse_servable(std::string_view text) {
    auto url = parse(text);
    return url && (url->is_http() || url->is_ftp()) ? url : std::nullopt;
}

std::optional<Url> Url::resolve(std::string_view reference) const {
    reference = cut(trim(reference), "#").before;
    const auto delimiter = reference.find_first_of(":/?");
    std::string base = fmt::format("{}://{}", scheme, authority());
    if (delimiter != std::string_view::npos && reference[delimiter] == ':') {
        base.clear();
    } else if (reference.starts_with("//")) {
        base = scheme + ":";
    } else if (reference.empty()) {
        base += target();
    } else if (reference.starts_with('?')) {
        base += path;
    } else if (!reference.starts_with('/')) {
        base += path.substr(0, path.rfind('/') + 1);
    }
    auto url = parse(base.append(reference));
    if (url) {
        url->path = remove_dot_segments(url->path);
        if (url->user_info.empty() && url->scheme == scheme && url->authority() == authority()) {
            url->user_info = user_info;
        }
    }
    return url;
}

std::uint16_t Url::effective_port() const {
    return port != 0 ? port : default_port(scheme);
}

std::string Url::authority() const {
    return port == 0 ? bracketed(host) : host_and_port();
}

std::string Url::host_and_port() const {
    return fmt::format("{}:{}", bracketed(host), effective_port());
}

std::string Url::filename() const {
    return percent_decode(path.substr(path.rfind('/') + 1));
}

std::string Url::str() const {
    return fmt::format("{}://{}{}{}", scheme, authority(), path, query);
}

std::string Url::str_with_user_info() const {
    return user_info.empty() ? str() : fmt::format("{}://{}@{}{}", scheme, user_info, authority(), target());
}

Strings form_values(std::string_view form, std::string_view name) {
    consume_prefix(form, "?");
    Strings values;
    for (const auto pair : split(form, '&')) {
        if (const auto halves = cut(pair, "="); halves.before == name) {
            values.push_back(percent_decode(replace_all(halves.after, "+", " ")));
        }
    }
    return values;
}

std::string Url::parameter(std::string_view name) const {
    const auto values = form_values(query, name);
    return values.empty() ? std::string() : values.front();
}

std::string percent_decode(std::string_view text) {
    return rewrite_escapes(text, [](char c) { return std::string(1, c); });
}

std::string percent_encode(std::string_view text) {
    std::string result;
    for (const char c : text) {
        result += is_word({&c, 1}, k_unreserved) ? std::string(1, c) : escaped(c);
    }
    return result;
}

std::string normalize_escapes(std::string_view text) {
    return rewrite_escapes(text, [](char c) { return percent_encode({&c, 1}); });
}

std::string remove_dot_segments(std::string_view path) {
    if (!contains(path, "/.")) {
        return std::string(path);
    }
    Strings kept;
    const auto segments = split(path.substr(1), '/');
    for (const auto segment : segments) {
        if (segment == ".." && !kept.empty()) {
            kept.pop_back();
        } else if (segment != "." && segment != "..") {
            kept.emplace_back(segment);
        }
    }
    if (segments.back() == "." || segments.back() == "..") {
        kept.emplace_back();
    }
    return join(kept, "/").insert(0, 1, '/');
}

} // namespace mirror::util
