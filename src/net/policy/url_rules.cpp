#include "mirror/net/policy/url_rules.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/internal.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>

namespace mirror::policy {
namespace {

constexpr const char* k_not_allowed = "it matches no --allow-url of this mirror";

std::string folded(std::string_view text) {
    return util::to_lower(util::percent_decode(text));
}

std::string plain_host(std::string_view host) {
    return address::in_plain_notation(std::string(host.substr(0, host.find_last_not_of('.') + 1)));
}

std::string site_of(util::Url url) {
    url.host = plain_host(url.host);
    return url.authority();
}

/// The site, and the same without its port.
util::Strings sites_of(util::Url url) {
    util::Strings sites = {site_of(url)};
    url.port = 0;
    util::add_once(sites, site_of(url));
    return sites;
}

/// The path as written, and as the most lenient of servers would take it.
util::Strings readings_of(const util::Url& url) {
    const auto written = folded(url.path);
    const auto slashed = util::replace_all(written, "\\", "/");
    std::string lenient;
    for (const auto segment : util::split(slashed, '/')) {
        if (const auto name = util::cut(segment, ";").before; !name.empty()) {
            lenient.append(1, '/').append(name);
        }
    }
    lenient += lenient.empty() || slashed.ends_with('/') ? "/" : "";
    util::Strings readings = {written};
    util::add_once(readings, util::remove_dot_segments(lenient));
    return readings;
}

/// The paths that name the same thing. For a request of git's, those of its repository are among them.
util::Strings aliases_of(const std::string& path) {
    std::string_view bare = path;
    util::Strings aliases = {path};
    if (util::consume_suffix(bare, "/") && !bare.empty()) {
        aliases.emplace_back(bare);
    }
    for (const auto* marker :
         {"/info/refs", "/git-upload-pack", "/git-receive-pack", "/info/lfs/", ".git/"}) {
        if (const auto halves = util::cut(path, marker); halves.found) {
            auto repository = halves.before;
            auto rest = std::string_view(path).substr(repository.size());
            util::consume_prefix(rest, ".git");
            util::consume_suffix(repository, ".git");
            util::consume_suffix(repository, "/");
            for (const auto* ending : {"", ".git"}) {
                aliases.push_back(fmt::format("{}{}", repository, ending));
                aliases.push_back(fmt::format("{}{}{}", repository, ending, rest));
            }
            break;
        }
    }
    return aliases;
}

/// Every HOST/PATH that the URLs may mean, with its query and without.
util::Strings meanings_of(const std::vector<util::Url>& urls) {
    util::Strings meanings;
    for (const auto& spelling : urls) {
        for (const auto& reading : readings_of(spelling)) {
            for (const auto& path : aliases_of(reading)) {
                for (const auto& site : sites_of(spelling)) {
                    meanings.push_back(site + path);
                    if (!spelling.query.empty()) {
                        meanings.push_back(meanings.back() + folded(spelling.query));
                    }
                }
            }
        }
    }
    return meanings;
}

std::string denied_by(const std::string& glob) {
    return fmt::format("this mirror has --deny-url {}", util::shell_quote(address::redact_text(glob)));
}

} // namespace

UrlRules::Glob UrlRules::parse(const std::string& text) {
    const auto lower = util::to_lower(util::trim(text));
    const auto scheme = util::cut(lower, "://");
    const auto halves = util::cut(scheme.found ? scheme.after : scheme.before, "/");
    auto site = halves.before;
    const auto port = util::cut(site.substr(site.rfind(']') + 1), ":");
    const bool has_open_bracket = lower.rfind('[') + 1 > lower.rfind(']') + 1;
    if (!util::is_word(site, "-._*?:[]!^") || (port.found && !util::is_word(port.after, "*?[]-")) ||
        (scheme.found && !util::has({"http", "https", "ftp", "*"}, scheme.before)) || has_open_bracket ||
        util::words(lower).size() != 1) {
        throw util::Error(fmt::format("\"{}\" is not a glob for URLs", address::redact_text(text)),
                          "Write it as files.example/* or */*.exe, with no login, and with %20 for a space. "
                          "Write a repository as git.example/acme/tool, whatever its clients use.");
    }
    Glob glob = {text, scheme.found && scheme.before != "*" ? std::string(scheme.before) : "", {}, {}};
    if (!util::consume_suffix(site, glob.scheme == "http" ? ":80" : ":443")) {
        util::consume_suffix(site, ".");
    }
    glob.site = util::replace_all(util::replace_all(site, "[", "\\["), "]", "\\]");
    if (!util::contains(util::cut(site, "]").before, ":")) { // Only an IPv6 address keeps its brackets.
        glob.site = site;
    }
    const auto path = folded(halves.after);
    glob.pattern = fmt::format("{}/{}{}", glob.site, path, path.empty() || path.ends_with('/') ? "*" : "");
    return glob;
}

void UrlRules::deny(const std::string& text) {
    auto glob = parse(text);
    if (glob.site != "*") { // Both schemes lead to the same files.
        glob.scheme.clear();
    }
    if (glob.site.starts_with('*') && !util::contains(text, "/")) { // As in "*.exe".
        m_denied.push_back({text, {}, "*", glob.site});
    }
    m_denied.push_back(std::move(glob));
}

void UrlRules::allow(const std::string& text) {
    auto glob = parse(text);
    util::Url as_file;
    as_file.path = text;
    // "*.whl" means files. But "*.lab.example" must not admit another host's path that ends so.
    if (text.starts_with('*') && !util::contains(text, "/") && !address::binary_extension(as_file).empty()) {
        m_allowed.push_back({text, {}, "*", glob.site});
    }
    m_allowed.push_back(std::move(glob));
}

OtherNames UrlRules::all_names(util::Url url) const {
    url.host = plain_host(url.host);
    auto names = m_names_of != nullptr ? m_names_of(url) : OtherNames();
    util::append(names.urls, address::other_archive_spellings(url));
    names.urls.push_back(std::move(url));
    return names;
}

std::optional<std::string> UrlRules::denial(const util::Url& url) const {
    const auto meanings = m_denied.empty() ? util::Strings() : meanings_of(all_names(url).urls);
    for (const auto& glob : m_denied) {
        const auto matches = [&](const std::string& meaning) {
            return util::matches_glob(glob.pattern, meaning);
        };
        if ((glob.scheme.empty() || glob.scheme == url.scheme) && std::ranges::any_of(meanings, matches)) {
            return denied_by(glob.written);
        }
    }
    return std::nullopt;
}

bool UrlRules::is_allowed(const util::Url& url, bool by_site) const {
    const auto site = site_of(url);
    const auto query = folded(url.query);
    const auto is_listed = [&](const std::string& path) {
        // A star crosses slashes, so the host is matched alone too, and the query only if the glob has one.
        return std::ranges::any_of(m_allowed, [&](const Glob& glob) {
            return (glob.scheme.empty() || glob.scheme == url.scheme) &&
                   util::matches_glob(glob.site, site) &&
                   (by_site ||
                    util::matches_glob(glob.pattern,
                                       site + path + (util::contains(glob.pattern, "?") ? query : "")));
        });
    };
    return std::ranges::all_of(readings_of(url), [&](const std::string& reading) {
        return std::ranges::any_of(aliases_of(reading), is_listed);
    });
}

std::optional<std::string> UrlRules::refusal(const util::Url& url) const {
    if (auto reason = denial(url); reason || m_allowed.empty()) {
        return reason;
    }
    const auto names = all_names(url);
    const auto is_open = [&](const util::Url& name) { return is_allowed(name, names.serves_whole_site); };
    return std::ranges::any_of(names.urls, is_open) ? std::nullopt
                                                    : std::optional<std::string>(k_not_allowed);
}

std::optional<std::string> UrlRules::tunnel_refusal(const util::Url& site) const {
    for (const auto& glob : m_denied) {
        const auto names = [&](const std::string& name) { return util::matches_glob(glob.site, name); };
        if (glob.site != "*" && std::ranges::any_of(sites_of(site), names)) {
            return denied_by(glob.written);
        }
    }
    const auto covers = [&](const Glob& glob) {
        return glob.pattern == glob.site + "/*" && util::matches_glob(glob.site, site_of(site));
    };
    return m_allowed.empty() || std::ranges::any_of(m_allowed, covers)
               ? denial(site)
               : "no --allow-url of this mirror covers all of it";
}

} // namespace mirror::policy
