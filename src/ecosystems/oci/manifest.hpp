#pragma once

#include "mirror/model/package.hpp"
#include "mirror/util/json.hpp"
#include "reference.hpp"

namespace mirror::ecosystems::oci {

constexpr const char* k_index_type = "application/vnd.oci.image.index.v1+json";
constexpr const char* k_manifest_types =
    "application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
/// As the registries and their clients have it.
constexpr std::uint64_t k_largest_manifest = 4ULL << 20U;

// A manifest's package is named after its repository, and its version is the tag or the digest that it was
// asked for by. A blob's is named by its digest alone. Either's file name is its SHA-256. A manifest has
// these attributes:
constexpr const char* k_media_type = "media_type";
/// The digests that it lists, between spaces.
constexpr const char* k_parts = "parts";
/// For an index, the platform of each part, or "-".
constexpr const char* k_platforms = "platforms";
/// The digest that a signature or the like is about.
constexpr const char* k_subject = "subject";
constexpr const char* k_license = "license";
/// Set if it is one of Ollama's models.
constexpr const char* k_model = "model";

struct Descriptor {
    std::string media_type;
    std::string digest;
    /// OS/ARCHITECTURE; empty if it names none.
    std::string platform{};
    /// For an attestation in an index, the digest of the image that it is about.
    std::string attested{};
    /// Where else a layer is, which its registry may not have.
    util::Strings urls{};
    std::uint64_t size = 0;
};

/// An index, or the manifest of an image or another artifact.
struct Manifest {
    /// Throws unless the text is one. `content_type` counts only if the text names no type.
    static Manifest parse(std::string_view text, std::string_view content_type);

    model::Package package(const Repository& repository, const std::string& reference) const;
    /// True if it has the layers of a file system, and so is for one platform.
    bool is_container() const;

    std::string digest;
    std::string media_type;
    std::vector<Descriptor> manifests;
    /// The configuration, and then the layers.
    std::vector<Descriptor> blobs;
    std::string subject;
    std::string artifact_type;
    std::map<std::string, std::string> annotations;
};

model::Package blob_package(const std::string& digest);

/// OS/ARCHITECTURE, from an image's configuration or an index's entry; empty if it names none.
std::string platform_in(const util::JsonFields& fields);
/// The same for one of the platforms that a pack can be for.
std::string platform_for(const std::string& name);

} // namespace mirror::ecosystems::oci
