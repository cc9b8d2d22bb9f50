#include "mirror/model/url_target.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/forge.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>

namespace mirror::model {
namespace {

constexpr const char* k_where = "the command line";

/// Splits off "@REF", or the "/tree/REF" of a forge's page. The @ of a user, or of a scope, is neither.
util::Halves split_ref(std::string_view target, const std::optional<util::Url>& url) {
    const auto site = util::cut(target, "://");
    const auto path = site.found ? target.find('/', site.before.size() + 3) : target.find(':');
    const auto at = target.substr(0, target.find_first_of("?#")).find('@', path);
    if (at != std::string_view::npos && target[at - 1] != '/' &&
        (!url || address::archive_extension(*url).empty())) {
        return {target.substr(0, at), target.substr(at + 1), true};
    }
    const auto page = util::cut(target, util::contains(target, "/-/tree/") ? "/-/tree/" : "/tree/");
    const bool is_page = url && address::is_forge(url->host) && page.found &&
                         std::count(page.before.begin(), page.before.end(), '/') == 4;
    return is_page ? page : util::Halves{target, {}, false};
}

bool names_repository(const util::Url& url) {
    std::string_view path = url.path;
    util::consume_suffix(path, "/");
    return path.ends_with(".git") ||
           (address::is_forge(url.host) && std::count(path.begin(), path.end(), '/') == 2);
}

Manifest for_file(std::string_view target, const util::Url& url) {
    FileEntry entry;
    entry.where = k_where;
    entry.urls = {url};
    if (const auto pin = util::cut(util::cut(target, "#").after, "="); util::digest_length(pin.before) != 0) {
        entry.pins.emplace(pin.before, util::to_lower(pin.after));
    }
    Manifest manifest;
    manifest.name = util::as_plain_name(url.filename().empty() ? url.host : url.filename());
    manifest.files = {entry};
    return manifest;
}

Manifest for_repository(const address::RepositoryUrl& url, std::string_view ref) {
    GitEntry entry;
    entry.where = k_where;
    entry.urls = {url};
    entry.refs = ref.empty() ? util::Strings() : util::Strings{std::string(ref)};
    Manifest manifest;
    manifest.name = util::as_plain_name(url.name() + (ref.empty() ? "" : "-") + std::string(ref));
    manifest.git = {entry};
    return manifest;
}

} // namespace

std::optional<Manifest> manifest_from_url(std::string_view target) {
    target = util::trim(target);
    if (!util::contains(target, "://") && !target.starts_with("git@")) {
        return std::nullopt;
    }
    const bool says_git = util::consume_prefix(target, "git+");
    const auto url = util::Url::parse_http(target);
    auto halves = split_ref(target, url);
    if (url && !says_git && !halves.found && !names_repository(*url)) {
        return for_file(target, *url);
    }
    // What a browser leaves on the address of a repository's page.
    halves.before = util::cut(halves.before, "?").before;
    halves.after = util::cut(halves.after, "?").before;
    util::consume_suffix(halves.after, "/");
    if (const auto repository = address::RepositoryUrl::parse(halves.before)) {
        return for_repository(*repository, halves.after);
    }
    throw util::Error(
        fmt::format("\"{}\" is not the URL of a file or a repository", address::redact_text(target)),
        "Write it as https://HOST/PATH, or as https://HOST/OWNER/REPO@TAG.");
}

} // namespace mirror::model
