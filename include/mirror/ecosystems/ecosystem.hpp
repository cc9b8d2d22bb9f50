#pragma once

#include "mirror/ecosystems/pack_context.hpp"
#include "mirror/model/manifest_parser.hpp"
#include "mirror/model/miss.hpp"
#include "mirror/model/purl.hpp"
#include "mirror/model/snapshot.hpp"

namespace mirror::ecosystems {

/// What a path on a package index asks for.
struct IndexPath {
    /// The package's name, normalised.
    std::string name;
    /// One of its files; empty for the page that lists them.
    std::string filename;
    /// The path of that page. A file's name follows it directly.
    std::string page;
};

/// A held file, and the link that an index page should give for it.
struct ListedFile {
    model::Package package;
    std::string sha256;
    std::string url;
};

struct IndexPage {
    std::string content_type;
    std::string body;
};

/// The machine that a client says it is. Either may be empty.
struct ClientTarget {
    std::string platform;
    /// The version of the ecosystem's language.
    std::string runtime;
};

/// One row of the table of ecosystems. It supplies the parts that it has, and leaves the others null.
struct Ecosystem {
    /// It is written to bundles and stores, so it never changes.
    std::string_view name;
    /// For people, as in "3 TITLE packages".
    std::string_view title;

    // Packing. These two come together.
    model::PackageTable entry{};
    /// Is given all the entries of its table at once. What cannot be had goes to `PackContext::fail`.
    std::vector<PinnedFile> (*resolve)(const std::vector<model::PackageEntry>&, PackContext&) = nullptr;

    // Classifying a request. More than one may be true.
    /// Its registries never let this file change.
    bool (*is_immutable)(const util::Url&) = nullptr;
    /// It lists other files, so a stale copy would spoil them.
    bool (*is_index)(const util::Url&) = nullptr;
    /// Clients ask for it as a matter of routine, and do without.
    bool (*is_probe)(const util::Url&) = nullptr;

    // Identifying a file.
    /// Nothing unless the content is one of its packages.
    std::optional<model::Package> (*identify)(const std::string& filename,
                                              const util::FileSlice& content) = nullptr;
    /// For a bill of materials. Nothing unless the file is one of its own.
    std::optional<model::Purl> (*purl)(const model::File& file, const util::Url& url) = nullptr;

    // Answering as an index, on any host, from the packages that are held. These come together.
    /// For people: the path of an index page.
    std::string_view index_path{};
    std::optional<IndexPath> (*match_index)(const util::Url&) = nullptr;
    IndexPage (*render_index)(const std::string& name, const std::vector<ListedFile>&,
                              const http::Headers& request) = nullptr;

    // Following up a package that was missed.
    ClientTarget (*client_target)(const http::Headers& request) = nullptr;
    /// The entry that packs it. Null if the miss, which is any client's text, names no package.
    std::shared_ptr<const model::PackageSpec> (*follow_up)(const model::Miss&) = nullptr;
};

} // namespace mirror::ecosystems
