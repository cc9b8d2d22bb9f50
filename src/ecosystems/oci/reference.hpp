#pragma once

#include "mirror/util/url.hpp"

// How images are named, and where a registry has them.
namespace mirror::ecosystems::oci {

constexpr const char* k_name = "oci";
/// Docker Hub's name in references, which is not the host of its API.
constexpr const char* k_docker_hub = "docker.io";

/// The hex digits of "sha256:HEX"; empty for any other text.
std::string sha256_in(std::string_view digest);
bool is_tag(std::string_view text);
/// True for a tag such as sha256-HEX.sig, under which signatures and the like hang on an image.
bool is_attachment_tag(std::string_view tag);
/// The name of a registry as references have it, for any of its hosts.
std::string registry_named(const std::string& host);

struct Repository {
    /// Reads [REGISTRY/]PATH as docker does.
    static std::optional<Repository> parse(std::string_view name);

    /// REGISTRY/PATH, which also names the package of its manifests.
    std::string name() const { return registry + '/' + path; }
    /// /v2/PATH/FOLDER/REFERENCE, over https.
    util::Url url(std::string_view folder, std::string_view reference) const;

    std::string registry;
    std::string path;
};

/// An image's name.
struct Reference {
    /// Reads [docker://]NAME[:TAG][@DIGEST]. With neither, the tag is "latest".
    static std::optional<Reference> parse(std::string_view text);

    std::string str() const;

    Repository repository;
    std::string tag{};
    std::string digest{};
};

/// A request to a registry about one repository.
struct Address {
    enum class Action { manifest, blob, tags, referrers };

    static std::optional<Address> parse(const util::Url& url);

    Repository repository;
    Action action;
    /// A tag or a digest.
    std::string reference;
};

/// As HubApi::other_names.
std::vector<util::Url> other_names(const util::Url& url);

/// For a request to the daemon as a registry mirror. The registry is in ?ns= or at the start of the name.
std::optional<util::Url> original_url(const util::Url& own);

} // namespace mirror::ecosystems::oci
