#include "oci.hpp"

#include "entry.hpp"
#include "mirror/ecosystems/ecosystem.hpp"
#include "mirror/ecosystems/url_path.hpp"

namespace mirror::ecosystems {
namespace oci {
namespace {

/// A token service may be on any host and at any path, so it takes two of the three usual signs.
bool asks_for_token(const util::Url& url) {
    if (url.query.empty()) {
        return false;
    }
    const auto is_scope = [](const std::string& scope) {
        return scope.starts_with("repository:") || scope.starts_with("registry:");
    };
    const std::string name(UrlPath(url).from_end(0));
    const std::array signs = {std::ranges::any_of(util::form_values(url.query, "scope"), is_scope),
                              !url.parameter("service").empty(),
                              name.ends_with("token") || name.ends_with("auth")};
    return std::ranges::count(signs, true) >= 2;
}

std::optional<HubResource> match(const util::Url& url) {
    using Kind = HubResource::Kind;
    if (url.path == k_greeting && url.query.empty()) {
        return HubResource{Kind::greeting};
    }
    const auto address = Address::parse(url);
    if (!address) {
        return asks_for_token(url) ? std::optional(HubResource{Kind::token}) : std::nullopt;
    }
    const bool is_content =
        address->action == Address::Action::manifest || address->action == Address::Action::blob;
    if (is_content && !url.query.empty()) { // It is another server's signed link.
        return std::nullopt;
    }
    const auto sha256 = is_content ? sha256_in(address->reference) : "";
    return HubResource{.kind = is_content ? Kind::content : Kind::listing,
                       .is_fixed = !sha256.empty(),
                       .sha256 = sha256,
                       .token_scope = url.scheme + "://" + address->repository.name()};
}

std::optional<model::Package> identify(const util::Url& url, const model::Response& response,
                                       const util::FileSlice& content) {
    const auto address = Address::parse(url);
    if (!address || (!is_tag(address->reference) && sha256_in(address->reference) != response.sha256)) {
        return std::nullopt;
    }
    if (address->action != Address::Action::manifest) {
        return address->action == Address::Action::blob ? std::optional(blob_package(address->reference))
                                                        : std::nullopt;
    }
    const auto text = text_of(content, k_largest_manifest + 1);
    return Manifest::parse(text, response.headers.get("Content-Type"))
        .package(address->repository, address->reference);
}

std::optional<util::Url> fixed_url(const util::Url& url, const http::Headers& response) {
    const auto address = Address::parse(url);
    const auto digest = response.get("Docker-Content-Digest");
    if (!address || address->action != Address::Action::manifest || sha256_in(digest).empty()) {
        return std::nullopt;
    }
    return url.resolve("./" + digest);
}

/// A client may learn a tag's digest from a HEAD, or with a login, and neither reply is kept.
Companions companions(const util::Url& url, const http::Response& response, std::string_view body) {
    const auto address = Address::parse(url);
    if (!address || address->action != Address::Action::manifest || !is_tag(address->reference) ||
        response.status >= 400 || !body.empty()) {
        return {};
    }
    return {{url}, response.headers.get("Docker-Content-Digest"), k_manifest_types, true};
}

/// Clients look for signatures that most images lack.
bool is_attachment(const util::Url& url) {
    const auto address = Address::parse(url);
    return address && is_attachment_tag(address->reference);
}

/// As in "docker/27.3.1 go/go1.22.7 kernel/6.1.0 os/linux arch/amd64".
ClientTarget client_target(const http::Headers& request) {
    for (const auto& platform : model::known_platforms()) {
        if (util::contains(request.get("User-Agent"),
                           "os/" + util::replace_all(platform_for(platform), "/", " arch/"))) {
            return {platform, {}};
        }
    }
    return {};
}

constexpr HubApi k_api = {
    .match = match,
    .identify = identify,
    .answer = answer,
    .artifacts = artifacts,
    .other_names = other_names,
    .fixed_url = fixed_url,
    .companions = companions,
    .original_url = original_url,
};

} // namespace
} // namespace oci

extern constinit const Ecosystem k_oci = {
    .name = oci::k_name,
    .title = "OCI",
    .entry = {oci::ImageSpec::k_table, oci::ImageSpec::k_keys, oci::ImageSpec::read,
              oci::ImageSpec::read_target},
    .resolve = oci::resolve,
    .immutable_globs = {"/v2/*/blobs/sha256[:%-]*", "/v2/*/manifests/sha256[:%]*"},
    .index_globs = {"/v2/*/manifests/*", "/v2/*/tags/list", "/v2/*/referrers/*"},
    .probe_globs = {"/v1/_ping"},
    .is_probe = oci::is_attachment,
    // Ollama fetches a blob from its Location, whatever the status.
    .located_globs = {"/v2/*/blobs/sha256[:%-]*"},
    .hub = &oci::k_api,
    .client_target = oci::client_target,
    .follow_up = oci::ImageSpec::for_miss,
};

} // namespace mirror::ecosystems
