#pragma once

#include "mirror/ecosystems/ecosystem.hpp"
#include "mirror/net/policy/rules.hpp"
#include "mirror/net/policy/url_rules.hpp"

#include <functional>
#include <set>

namespace mirror::ecosystems {

// The table of ecosystems. Other areas reach the ecosystems only through these functions.

std::span<const Ecosystem* const> all();
/// Returns null for an unknown name, such as one in a bundle from a newer version.
const Ecosystem* find(std::string_view name);
/// The ecosystem's title, or `name` itself if it is unknown.
std::string title_of(std::string_view name);

/// For `model::load_manifest`.
std::span<const model::PackageTable> package_tables();
/// The manifest for a lock file or a project's folder; nothing for any other file.
std::optional<model::Manifest> manifest_for_project(const util::Path& target);
std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context);

/// A scanned tree, with paths from its top.
struct SourceFiles {
    const std::set<std::string>& paths;
    std::function<std::string(const std::string&)> read;
};
/// The lock files directly in `folder` ("" is the top) that `mirror pack FOLDER` would take. Files that only
/// declare requirements are left out.
util::Strings locks_among(const SourceFiles& files, const std::string& folder);
/// What a lock pins: a Python project's requirements, a whole environment with its tools, or something else.
enum class LockScope { python_project, environment, other };
LockScope scope_of_lock(const SourceFiles& files, const std::string& path);
/// A [[lock]] for a file on disk.
std::shared_ptr<const model::PackageSpec> lock_spec(const util::Path& path);
/// A [[lock]] for one of `locks_among`, which is copied with what its reader needs into a new folder under
/// `scratch`. It may use no variable, and no file outside that copy.
std::shared_ptr<const model::PackageSpec> scanned_lock_spec(const SourceFiles& files, const std::string& path,
                                                            const util::Path& scratch);

/// Some indexes have paths of any shape, and are known only by the headers that their clients send.
policy::UrlClass classify(const util::Url& url, const http::Headers& request = {});
/// The ecosystem whose index this asks for; null if there is none.
const Ecosystem* index_owner(const util::Url& url, const http::Headers& request);
/// What the URLs of an index's packages start with, where they are on its own site.
std::string covered_prefix(const util::Url& index, const http::Headers& request);
/// True for a URL that clients routinely ask for and work without. Its 404 is not listed as a miss.
bool is_routine_probe(const util::Url& url);
bool needs_location(const util::Url& url);

std::optional<model::Package> identify(const util::Url& url, const model::Response& response,
                                       const util::FileSlice& content);
/// As a part of a model or an image, whatever else the file is.
std::optional<model::Package> identify_on_hub(const util::Url& url, const model::Response& response,
                                              const util::FileSlice& content);
std::optional<model::Purl> purl_of(const model::File& file);

std::optional<HubResource> find_on_hub(const util::Url& url);
/// The URL on a hub that a URL on the daemon's own host stands for, if it does.
std::optional<util::Url> original_url(const util::Url& own);
policy::OtherNames other_names(const util::Url& url);
bool is_from_hub(const std::optional<model::Package>& package);

/// The models, data sets and images among a snapshot's files.
struct Artifacts {
    explicit Artifacts(const std::vector<model::File>& files);
    bool has(const model::File& file) const { return members.contains(&file); }

    std::vector<Artifact> list;
    std::set<const model::File*> members;
};

struct IndexAnswer {
    const Ecosystem& ecosystem;
    Answer answer;
};
std::optional<IndexAnswer> answer(const IndexRequest& request);
/// As Ecosystem::unlisted, for any ecosystem.
util::Strings unlisted(const util::Url& replaced, const model::Snapshot& snapshot, HeldFiles& held);
/// The files that a client would miss next, once it has this one.
std::vector<util::Url> companions(const util::Url& url);

std::optional<IndexPath> match_index(const util::Url& url);
/// True for an index page that mirror generates from held packages, and so need not store.
bool is_generated_page(const util::Url& url);

} // namespace mirror::ecosystems
