#include "reference.hpp"

#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/digest.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::oci {
namespace {

constexpr const char* k_docker_hub_api = "registry-1.docker.io";

util::Strings docker_hub_hosts() {
    return {k_docker_hub, k_docker_hub_api, "index.docker.io", "registry.hub.docker.com"};
}

bool is_repository_path(std::string_view path) {
    return util::to_lower(path) == path &&
           std::ranges::all_of(util::split(path, '/'), [](std::string_view part) {
               return util::is_word(part, "._-") && util::is_alnum(part[0]);
           });
}

} // namespace

std::string sha256_in(std::string_view digest) {
    return util::consume_prefix(digest, "sha256:") &&
                   util::is_lower_hex(digest, util::digest_length("sha256"))
               ? std::string(digest)
               : "";
}

bool is_tag(std::string_view text) {
    constexpr std::size_t k_longest = 128;
    return util::is_word(text, "._-") && text[0] != '.' && text[0] != '-' && text.size() <= k_longest;
}

bool is_attachment_tag(std::string_view tag) {
    return util::consume_prefix(tag, "sha256-") &&
           util::is_lower_hex(util::cut(tag, ".").before, util::digest_length("sha256"));
}

std::string registry_named(const std::string& host) {
    return util::has(docker_hub_hosts(), host) ? k_docker_hub : host;
}

std::optional<Repository> Repository::parse(std::string_view name) {
    Repository repository = {k_docker_hub, std::string(name)};
    const auto first = util::cut(name, "/");
    if (first.found &&
        (first.before.find_first_of(".:") != std::string_view::npos || first.before == "localhost")) {
        const auto site = util::is_word(first.before, "-._:[]")
                              ? util::Url::parse(fmt::format("https://{}", first.before))
                              : std::nullopt;
        if (!site) {
            return std::nullopt;
        }
        repository = {registry_named(site->authority()), std::string(first.after)};
    }
    if (repository.registry == k_docker_hub && !util::contains(repository.path, "/")) {
        repository.path.insert(0, "library/");
    }
    return is_repository_path(repository.path) ? std::optional(repository) : std::nullopt;
}

util::Url Repository::url(std::string_view folder, std::string_view reference) const {
    return util::Url::parse(fmt::format("https://{}/v2/{}/{}/{}",
                                        registry == k_docker_hub ? k_docker_hub_api : registry, path, folder,
                                        reference))
        .value();
}

std::optional<Reference> Reference::parse(std::string_view text) {
    util::consume_prefix(text, "docker://");
    const auto digest = util::cut(text, "@");
    auto tag = cut_at_last(digest.before, ':');
    if (util::contains(tag.after, "/")) { // That colon is a port's.
        tag = {digest.before, {}, false};
    }
    const auto repository = Repository::parse(tag.before);
    if (!repository || (tag.found && !is_tag(tag.after)) ||
        (digest.found && sha256_in(digest.after).empty())) {
        return std::nullopt;
    }
    return Reference{*repository, std::string(tag.found || digest.found ? tag.after : "latest"),
                     std::string(digest.after)};
}

std::string Reference::str() const {
    return fmt::format("{}{}{}{}{}", repository.name(), tag.empty() ? "" : ":", tag,
                       digest.empty() ? "" : "@", digest);
}

std::optional<Address> Address::parse(const util::Url& url) {
    std::string_view path = url.path;
    if (!util::consume_prefix(path, "/v2/")) {
        return std::nullopt;
    }
    const auto last = cut_at_last(path, '/');
    const auto folder = cut_at_last(last.before, '/');
    const auto reference = util::percent_decode(last.after);
    const bool is_digest = !sha256_in(reference).empty();
    for (const auto& [word, action, is_valid] :
         {std::tuple("manifests", Action::manifest, is_digest || is_tag(reference)),
          {"blobs", Action::blob, is_digest},
          {"tags", Action::tags, reference == "list"},
          {"referrers", Action::referrers, is_digest}}) {
        if (folder.after == word && is_valid && is_repository_path(folder.before)) {
            return Address{{registry_named(url.authority()), std::string(folder.before)}, action, reference};
        }
    }
    return std::nullopt;
}

std::vector<util::Url> other_names(const util::Url& url) {
    util::Strings paths = {url.path};
    if (const auto address = Address::parse(url)) {
        const auto& name = address->repository.path;
        paths.push_back(fmt::format("/{}/", name));
        if (address->action == Address::Action::manifest) {
            paths.push_back(
                fmt::format("/{}{}{}", name, is_tag(address->reference) ? ':' : '@', address->reference));
        }
    }
    const bool is_docker_hub = registry_named(url.host) == k_docker_hub || url.host == "auth.docker.io";
    std::vector<util::Url> names;
    for (const auto& host : is_docker_hub ? docker_hub_hosts() : util::Strings{url.host}) {
        for (const auto& path : paths) {
            names.push_back({url.scheme, {}, host, url.port, path, {}});
        }
    }
    return names;
}

std::optional<util::Url> original_url(const util::Url& own) {
    const auto address = Address::parse(own);
    if (!address) {
        return std::nullopt;
    }
    const auto& path = address->repository.path;
    const auto registry = own.parameter("ns");
    const auto repository = Repository::parse(registry.empty() ? path : fmt::format("{}/{}", registry, path));
    if (!repository) {
        return std::nullopt;
    }
    auto url = repository->url(UrlPath(own).from_end(1), address->reference);
    for (const auto parameter : util::split(util::cut(own.query, "?").after, '&')) {
        if (!parameter.empty() && !parameter.starts_with("ns=")) {
            url.query += fmt::format("{}{}", url.query.empty() ? '?' : '&', parameter);
        }
    }
    return url;
}

} // namespace mirror::ecosystems::oci
