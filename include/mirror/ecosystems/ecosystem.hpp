#pragma once

#include "mirror/ecosystems/fetch_route.hpp"
#include "mirror/ecosystems/held_files.hpp"
#include "mirror/ecosystems/hub.hpp"
#include "mirror/ecosystems/lock_file.hpp"
#include "mirror/model/manifest_toml.hpp"
#include "mirror/model/miss.hpp"
#include "mirror/model/purl.hpp"
#include "mirror/model/snapshot.hpp"

#include <initializer_list>

namespace mirror::ecosystems {

/// What a path on a package index asks for.
struct IndexPath {
    /// The package's name, normalised.
    std::string name;
    /// The file that is asked for; empty if the request is for the package's page.
    std::string filename;
    /// The path of the package's page. Appending a file's name gives that file's path.
    std::string page;
    /// The path of the index itself.
    std::string index;
};

/// A file on an index page, and its link. A page that was read may give no digest.
struct ListedFile {
    model::Package package;
    std::string sha256;
    std::string url;
};

/// The machine that a client says it runs on. Either field may be empty.
struct ClientTarget {
    std::string platform;
    /// The version of the ecosystem's language.
    std::string runtime;
};

/// One row of the table of ecosystems. Parts that an ecosystem lacks stay empty or null.
struct Ecosystem {
    using Globs = std::initializer_list<const char*>;

    /// The name is written to bundles and stores, so it must never change.
    std::string_view name;
    /// For people, as in "3 TITLE packages".
    std::string_view title;

    // Packing. Supply `entry` and `resolve` together.
    model::PackageTable entry{};
    /// Gets all of this ecosystem's entries at once, and reports each failure to `PackContext::fail`.
    std::vector<PinnedFile> (*resolve)(const std::vector<model::PackageEntry>&, PackContext&) = nullptr;
    std::span<const LockFormat> locks{};

    // Classifying a request, by globs for the URL's path. A path may match more than one list.
    /// Files that the registries never let change.
    Globs immutable_globs{};
    /// Files that list other files, where a stale copy would hide or misdescribe those.
    Globs index_globs{};
    /// For those that no glob describes.
    bool (*is_immutable)(const util::Url&) = nullptr;
    bool (*is_index)(const util::Url&, const http::Headers& request) = nullptr;
    /// The start of the paths of the packages that an index describes, if they are not in its own folder.
    std::string (*covered_path)(const std::string& index_path) = nullptr;
    /// Probes: files that clients routinely ask for, and work without.
    Globs probe_globs{};
    /// For probes that the path alone does not identify.
    bool (*is_probe)(const util::Url&) = nullptr;
    /// Files whose clients need a Location header even on a 200, since upstream always redirects.
    Globs located_globs{};

    // Identifying a file.
    /// Returns nothing unless the content is a package of this ecosystem.
    std::optional<model::Package> (*identify)(const util::Url&, const util::FileSlice& content) = nullptr;
    /// The package URL for an SBOM. Returns nothing unless the file belongs to this ecosystem.
    std::optional<model::Purl> (*purl)(const model::File& file, const util::Url& url) = nullptr;

    // Serving held packages as an index, on any host.
    /// The path of an index page, as messages show it.
    std::string_view index_path{};
    /// Returns nothing if the request is not for one of this ecosystem's indexes, or for a file on one.
    std::optional<Answer> (*answer)(const IndexRequest&) = nullptr;
    /// Upstream's page with its links leading through the daemon, or nothing if it has none to change.
    std::optional<std::string> (*relink)(std::string_view text, const FetchedPage&) = nullptr;
    /// For an index that is served whole. Of a snapshot's packages, those that the index no longer lists, now
    /// that the file at `replaced` is another snapshot's.
    util::Strings (*unlisted)(const util::Url& replaced, const model::Snapshot&, HeldFiles&) = nullptr;

    // For pages that each list one package's files, with their digests. Supply both or neither.
    /// Matches the paths that are an index's whoever asks.
    std::optional<IndexPath> (*match_index)(const util::Url&) = nullptr;
    /// Reads upstream's page. The links that it returns are absolute.
    std::vector<ListedFile> (*read_index)(std::string_view page, const util::Url& url) = nullptr;

    /// For models and images, which are served through their hub's API and not as an index.
    const HubApi* hub = nullptr;

    // Turning a missed package into a manifest entry.
    ClientTarget (*client_target)(const http::Headers& request) = nullptr;
    /// Returns null if the miss names no valid package. Its text comes from a client, and is not trusted.
    std::shared_ptr<const model::PackageSpec> (*follow_up)(const model::Miss&) = nullptr;
    /// The paths that a client would miss next, once it has the file at this one.
    util::Strings (*companions)(const std::string& path) = nullptr;
};

} // namespace mirror::ecosystems
