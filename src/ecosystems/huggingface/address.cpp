#include "address.hpp"

#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::huggingface {
namespace {

std::string take_segments(util::Strings& segments, std::size_t count) {
    const auto end = segments.begin() + static_cast<std::ptrdiff_t>(std::min(count, segments.size()));
    auto taken = util::join({segments.begin(), end}, "/");
    segments.erase(segments.begin(), end);
    return taken;
}

std::optional<Address> with_revision_and_path(Address address, util::Strings segments) {
    using Action = Address::Action;
    address.revision = take_revision(segments);
    address.path = util::join(segments, "/");
    const bool may_have_path = address.action == Action::file || address.action == Action::tree;
    const bool is_valid =
        address.path.empty() ? address.action != Action::file : may_have_path && is_plain_path(address.path);
    return is_valid && is_plain_path(address.revision) ? std::optional(address) : std::nullopt;
}

/// The hub redirects small files to /api/resolve-cache/TYPE/OWNER/NAME/COMMIT/PATH.
std::optional<Address> parse_redirected_file(const util::Url& url, util::Strings segments) {
    if (segments[0] == "models") {
        take_segments(segments, 1);
    }
    const auto repository = Repository::take(url, segments, {});
    return repository ? with_revision_and_path({*repository, Address::Action::file}, segments) : std::nullopt;
}

/// `segments` follow /api/.
std::optional<Address> parse_api(const util::Url& url, util::Strings segments) {
    using Action = Address::Action;
    if (segments[0] == "models") {
        take_segments(segments, 1);
    } else if (segments[0] != "datasets" && segments[0] != "spaces") {
        return std::nullopt;
    }
    const auto repository =
        Repository::take(url, segments, {"revision", "tree", "paths-info", "refs", "auth-check"});
    if (!repository) {
        return std::nullopt;
    }
    const auto action = take_segments(segments, 1);
    for (const auto& [word, bare] :
         {std::pair("", Action::info), {"refs", Action::refs}, {"auth-check", Action::auth_check}}) {
        if (action == word && segments.empty()) {
            return Address{*repository, bare};
        }
    }
    for (const auto& [word, at_revision] :
         {std::pair("revision", Action::info), {"tree", Action::tree}, {"paths-info", Action::paths_info}}) {
        if (action == word) {
            return with_revision_and_path({*repository, at_revision}, segments);
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<Repository> Repository::take(const util::Url& url, util::Strings& segments,
                                           const util::Strings& actions) {
    const bool has_type = !segments.empty() && util::has({"datasets", "spaces"}, segments[0]);
    Repository repository = {
        {url.scheme, {}, url.host, url.port, "/", {}}, has_type ? take_segments(segments, 1) : "models", {}};
    const bool has_owner = segments.size() > 1 && (!util::has(actions, segments[1]) ||
                                                   (segments.size() > 2 && util::has(actions, segments[2])));
    repository.id = take_segments(segments, has_owner ? 2 : 1);
    const auto& id = repository.id;
    const bool is_valid = util::is_word(id, "-_./") && is_plain_path(id) && std::ranges::count(id, '/') < 2;
    return is_valid ? std::optional(repository) : std::nullopt;
}

util::Url Repository::page() const {
    auto url = site;
    url.path = is_model() ? '/' + id : fmt::format("/{}/{}", type, id);
    return url;
}

util::Url Repository::api(std::string_view rest) const {
    return site.resolve(fmt::format("/api/{}/{}/{}", type, id, rest)).value();
}

util::Url Repository::info_url(const std::string& revision) const {
    return api("revision/" + util::percent_encode(revision));
}

util::Url Repository::tree_url(const std::string& commit) const {
    return api(fmt::format("tree/{}?recursive=true", commit));
}

util::Url Repository::file_url(const std::string& commit, const std::string& path) const {
    auto url = page();
    url.path +=
        fmt::format("/resolve/{}/{}", commit, util::replace_all(util::percent_encode(path), "%2F", "/"));
    return url;
}

std::string Repository::info_package() const {
    return site.authority() + util::to_lower(page().path); // The hub ignores the case of an id.
}

std::optional<Address> Address::parse(const util::Url& url) {
    if (!url.path.starts_with("/api/") && !util::contains(url.path, "/resolve/")) {
        return std::nullopt;
    }
    auto segments = UrlPath(url).segments;
    if (segments.size() < 3) {
        return std::nullopt;
    }
    if (segments[0] == "api") {
        const bool is_redirected = segments[1] == "resolve-cache";
        take_segments(segments, is_redirected ? 2 : 1);
        return is_redirected ? parse_redirected_file(url, segments) : parse_api(url, segments);
    }
    const auto repository = Repository::take(url, segments, {"resolve"});
    if (!repository || take_segments(segments, 1) != "resolve" ||
        !util::has({"", "?download=true", "?download=1"}, url.query)) {
        return std::nullopt;
    }
    return with_revision_and_path({*repository, Action::file}, segments);
}

std::vector<util::Url> names_of_url(const util::Url& url) {
    auto bare = url;
    bare.query.clear();
    const auto address = Address::parse(bare);
    if (!address) {
        return {};
    }
    std::vector names = {address->repository.page()};
    names[0].path += '/';
    if (address->action == Address::Action::file) {
        names.push_back(address->repository.file_url(address->revision, address->path));
    }
    return names;
}

bool is_plain_path(std::string_view text) {
    return util::as_valid_utf8(text) == text && !util::has_control_character(text) &&
           std::ranges::none_of(util::split(text, '/'), [](auto part) {
               return util::has({"", ".", ".."}, part);
           });
}

std::string take_revision(util::Strings& segments) {
    return take_segments(segments, segments.size() > 2 && segments[0] == "refs" ? 3 : 1);
}

bool is_first_page(std::string_view query) {
    util::consume_prefix(query, "?");
    return std::ranges::all_of(util::split(query, '&'), [](std::string_view parameter) {
        return util::has({"", "recursive", "expand", "limit"}, util::cut(parameter, "=").before);
    });
}

bool is_set(const util::Url& url, std::string_view parameter) {
    return util::has({"true", "1"}, util::to_lower(url.parameter(parameter)));
}

} // namespace mirror::ecosystems::huggingface
