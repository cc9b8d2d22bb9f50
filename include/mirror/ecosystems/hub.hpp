#pragma once

#include "mirror/ecosystems/held_files.hpp"
#include "mirror/model/manifest.hpp"
#include "mirror/model/purl.hpp"
#include "mirror/model/snapshot.hpp"

// A hub keeps models or images under names, such as a branch or a tag, that lead to a commit or a digest.
// Hugging Face is one, and so is every OCI registry.
namespace mirror::ecosystems {

struct HubApi;

/// What a URL on a hub asks for.
struct HubResource {
    enum class Kind {
        /// Whether there is a hub, and whether it wants a login.
        greeting,
        /// A token, which is never kept.
        token,
        /// Facts about content.
        listing,
        /// A file, a manifest or a layer. A login decides whether it is given, but never its bytes.
        content,
        /// A step of a download protocol that mirror itself speaks, whatever upstream does.
        transfer,
    };

    Kind kind;
    /// The URL has a commit or a digest, so its answer never changes.
    bool is_fixed = false;
    /// It is read by a POST.
    bool is_posted = false;
    /// Upstream's body has to go through HubApi::edit.
    bool needs_editing = false;
    /// Set if the URL names the SHA-256 of its content.
    std::string sha256{};
    /// Otherwise, the key of the package whose other versions may have the same bytes.
    std::string package_key{};
    /// Set if it takes a bearer token that anyone can get. It is equal for the URLs that one token opens.
    std::string token_scope{};
    const HubApi* api = nullptr;

    bool is_fixed_content() const { return kind == Kind::content && is_fixed; }
    /// The SHA-256 that the body must have, by the URL or by upstream's headers; empty if neither says.
    std::string expected_sha256(const http::Headers& response) const;
};

/// What else must be kept, so that any client can be answered without upstream.
struct Companions {
    std::vector<util::Url> urls{};
    /// Changes when they have to be fetched again.
    std::string version{};
    std::string accept = "*/*";
    /// The only one is the URL itself, whose reply is not kept if it is for a HEAD or a login.
    bool is_itself = false;
};

/// How a client reaches a hub through the daemon.
struct HubClient {
    /// What stands for the hub's scheme and host in a link for this client.
    std::string site;
    /// Stands for the client's login, in a link that it will follow without one. Only for a transfer.
    std::string ticket{};
};

/// A range of a hub's file, to be sent in frames.
struct Excerpt {
    util::Url url;
    std::uint64_t offset;
    std::uint64_t length;
    /// How many of the file's bytes each frame has, but for the last.
    std::uint64_t frame_size;
    /// What goes before a frame of that many bytes. Its own size is always the same.
    std::string (*frame_header)(std::uint64_t size);
};

using Transfer = std::variant<IndexPage, Excerpt>;

/// One model, data set or image, whatever its number of files.
struct Artifact {
    enum class Kind { model, data_set, image };

    Kind kind;
    /// As `mirror pack` takes it.
    std::string name;
    /// Its version is the commit or the digest.
    model::Purl purl;
    std::vector<const model::File*> files{};
    /// The entry that packs it again.
    model::PackageEntry entry{};
    /// How many of its repository's own files are among those; 0 for an image.
    std::size_t paths = 0;
    std::string license{};
    bool is_gated = false;
    /// An image that cannot be pulled for any platform.
    bool lacks_layers = false;
    /// The paths of the files that may run code when they are loaded.
    util::Strings pickles{};
    /// As OS/ARCHITECTURE.
    util::Strings platforms{};

    std::uint64_t size() const;
    std::string_view noun() const {
        return kind == Kind::model ? "model" : kind == Kind::data_set ? "data set" : "image";
    }
};

struct HubApi {
    std::optional<HubResource> (*match)(const util::Url&);
    /// As Ecosystem::identify, with upstream's headers and the content's digest.
    std::optional<model::Package> (*identify)(const util::Url&, const model::Response&,
                                              const util::FileSlice&);
    std::optional<Answer> (*answer)(const IndexRequest&);
    std::vector<Artifact> (*artifacts)(const std::vector<model::File>&);
    /// The URL's other spellings, and the name of its model or image as a folder.
    std::vector<util::Url> (*other_names)(const util::Url&);

    // These read the headers of upstream's response for a URL.
    /// The URL of the same content by its commit or digest; nothing unless the headers give that.
    std::optional<util::Url> (*fixed_url)(const util::Url&, const http::Headers&);
    /// `body` is empty unless the URL is itself a companion.
    Companions (*companions)(const util::Url&, const http::Response&, std::string_view body);
    /// The SHA-256 that the body must have; empty if they do not say.
    std::string (*promised_sha256)(const http::Headers&) = nullptr;

    // These keep a client from going round the mirror.
    /// `size` is the body's, if it is known.
    void (*present)(const util::Url&, const HubClient&, http::Response&,
                    std::optional<std::uint64_t> size) = nullptr;
    std::string (*edit)(std::string body) = nullptr;
    Transfer (*transfer)(const util::Url&, const http::Request&, const HubClient&) = nullptr;

    /// The name of a variable that is set here, and would lead a client away from what is held; or empty.
    std::string (*misleading_variable)(HeldFiles&) = nullptr;

    /// For a hub whose clients can take the daemon for a mirror. Turns such a URL into the original.
    std::optional<util::Url> (*original_url)(const util::Url& own) = nullptr;
};

/// Where the listing at `url` goes on, by its Link header.
std::optional<util::Url> next_page(const util::Url& url, const http::Headers& response);

/// The start of a file that is expected to be small.
std::string text_of(const util::FileSlice& content, std::uint64_t limit);

/// What mirror gives a client that asks for a token when no hub can be reached.
constexpr const char* k_unchecked_token = "unchecked";

/// Hugging Face's client takes a larger file only by a transfer.
constexpr std::uint64_t k_largest_plain_download = 50'000'000'000;

constexpr const char* k_wrong_digest_remedy = "The server sent other bytes than the digest names. Try again, "
                                              "and check any proxy or rewrite on the way.";

} // namespace mirror::ecosystems
