#include "huggingface.hpp"

#include "entry.hpp"
#include "mirror/ecosystems/ecosystem.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "mirror/git/contents.hpp"
#include "xet.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems {
namespace huggingface {
namespace {

/// For a file that no commit is known of, or that an older version packed. This type is only for models.
std::optional<model::Purl> purl(const model::File& file, const util::Url& url) {
    const auto address = Address::parse(url);
    if (!address || address->action != Address::Action::file || !address->repository.is_model()) {
        return std::nullopt;
    }
    const auto id = util::cut(address->repository.id, "/");
    const auto commit = util::to_lower(file.headers.has("X-Repo-Commit") ? file.headers.get("X-Repo-Commit")
                                                                         : address->revision);
    return model::Purl{k_name, std::string(id.before), std::string(id.after),
                       git::is_object_id(commit) ? commit : ""};
}

/// On a hub under any path, as a repository manager has it.
bool is_file_at_commit(const util::Url& url) {
    const auto revision = util::cut(util::cut(url.path, "/resolve/").after, "/");
    return revision.found && git::is_object_id(revision.before);
}

std::optional<HubResource> match(const util::Url& url) {
    using Action = Address::Action;
    if (is_xet_url(url)) {
        return HubResource{HubResource::Kind::transfer};
    }
    const auto address = Address::parse(url);
    if (!address) {
        const bool is_token =
            util::contains(url.path, "/xet-read-token/") || util::contains(url.path, "/xet-write-token/");
        return is_token ? std::optional(HubResource{HubResource::Kind::token}) : std::nullopt;
    }
    const bool is_file = address->action == Action::file;
    return HubResource{
        .kind = is_file ? HubResource::Kind::content : HubResource::Kind::listing,
        .is_fixed = git::is_object_id(address->revision),
        .is_posted = address->action == Action::paths_info,
        .needs_editing = address->action == Action::tree || address->action == Action::paths_info,
        .package_key =
            is_file ? model::Package::key_of(k_name, address->repository.file_package(address->path)) : ""};
}

bool is_listing(const util::Url& url, const http::Headers& /*request*/) {
    const auto address = Address::parse(url);
    return address && address->action != Address::Action::file;
}

/// The viewer that `datasets` asks for a data set's sizes.
bool is_viewer(const util::Url& url) {
    return url.host.starts_with("datasets-server.") && !url.parameter("dataset").empty();
}

std::optional<util::Url> fixed_url(const util::Url& url, const http::Headers& response) {
    const auto address = Address::parse(url);
    const auto commit = response.get("X-Repo-Commit");
    return address && address->action == Address::Action::file && git::is_object_id(commit)
               ? std::optional(address->repository.file_url(commit, address->path))
               : std::nullopt;
}

/// Whatever a client asks about a revision, its info and its whole tree answer all other clients.
Companions companions(const util::Url& url, const http::Response& response, std::string_view body) {
    const auto address = Address::parse(url);
    // Many other sites have an /api/datasets/NUMBER.
    if (!address || (url.path.starts_with("/api/") && UrlPath(url).segments.size() == 3)) {
        return {};
    }
    const auto& [repository, action, revision, path] = *address;
    const auto& headers = response.headers;
    if (action == Address::Action::file) {
        const auto commit = headers.get("X-Repo-Commit");
        return git::is_object_id(commit)
                   ? Companions{{repository.info_url(revision), repository.tree_url(commit)}}
                   : Companions();
    }
    if (response.status >= 400 || action == Address::Action::auth_check) {
        return {};
    }
    if (body.empty()) {
        return {{repository.info_url(revision)}, action == Address::Action::info ? headers.get("ETag") : ""};
    }
    if (action == Address::Action::info) {
        return {{repository.tree_url(info_package(repository, revision, body).attribute(k_commit))}};
    }
    auto same_path = url;
    const auto next = next_page(url, headers);
    same_path.query = next ? next->query : "";
    return next ? Companions{{same_path}} : Companions();
}

std::string promised_sha256(const http::Headers& response) {
    const auto etag = response.has("X-Linked-ETag") ? etag_in(response) : "";
    return git::is_object_id(etag) ? "" : etag;
}

/// A model that was packed by way of HF_ENDPOINT is held under its original name.
std::string misleading_variable(HeldFiles& held) {
    const auto endpoint = chosen_endpoint();
    // A repository manager's host has other packages too.
    const auto is_hubs = [&](const HeldFile& file) { return util::contains(file.url, "/resolve/"); };
    const bool misleads =
        endpoint && std::ranges::none_of(held.under(*endpoint), is_hubs) &&
        !held.packages_under(model::Package::key_of(k_name, fmt::format("{}/", k_public_host))).empty();
    return misleads ? "HF_ENDPOINT" : "";
}

constexpr HubApi k_api = {
    .match = match,
    .identify = identify,
    .answer = answer,
    .artifacts = artifacts,
    .other_names = names_of_url,
    .fixed_url = fixed_url,
    .companions = companions,
    .promised_sha256 = promised_sha256,
    .present = present,
    .edit = without_xet_hashes,
    .transfer = answer_xet,
    .misleading_variable = misleading_variable,
};

} // namespace
} // namespace huggingface

extern constinit const Ecosystem k_huggingface = {
    .name = huggingface::k_name,
    .title = "Hugging Face",
    .entry = {huggingface::k_name, huggingface::HubSpec::k_keys, huggingface::HubSpec::read,
              huggingface::HubSpec::read_target},
    .resolve = huggingface::resolve,
    .is_immutable = huggingface::is_file_at_commit,
    .is_index = huggingface::is_listing,
    // Telemetry, checks for a newer client, a count of downloads, and the search for converted weights.
    .probe_globs = {"/api/agent-harnesses", "/api/telemetry/*", "/v1/telemetry",
                    "*/pypi/huggingface[-_]hub/json", "*/pypi/hf/json",
                    "*/datasets.huggingface.co/datasets/*", "/api/models/*/discussions",
                    "/api/models/*/commits/*"},
    .is_probe = huggingface::is_viewer,
    .purl = huggingface::purl,
    .hub = &huggingface::k_api,
    .follow_up = huggingface::HubSpec::for_miss,
};

} // namespace mirror::ecosystems
