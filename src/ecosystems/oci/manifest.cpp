#include "manifest.hpp"

#include "mirror/util/digest.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::oci {
namespace {

Descriptor read_descriptor(const util::JsonFields& fields) {
    Descriptor descriptor = {fields.string("mediaType"), fields.string("digest")};
    if (sha256_in(descriptor.digest).empty()) {
        throw util::Error(fmt::format("it lists \"{}\", which is not a SHA-256 digest", descriptor.digest));
    }
    descriptor.platform = fields.has("platform") ? platform_in(fields.object("platform")) : "";
    descriptor.attested = fields.string_map("annotations")["vnd.docker.reference.digest"];
    descriptor.urls = fields.strings("urls");
    descriptor.size = fields.number("size");
    return descriptor;
}

} // namespace

Manifest Manifest::parse(std::string_view text, std::string_view content_type) {
    if (text.size() > k_largest_manifest) {
        throw util::too_large("the manifest", k_largest_manifest);
    }
    const auto object = util::parse_json_object(text);
    const util::JsonFields fields(object);
    if (fields.has("fsLayers")) {
        throw util::Error("it is in Docker's schema 1, which clients no longer pull",
                          "Push it again with a current client.");
    }
    if (!object.contains("manifests") && !fields.has("config")) {
        throw util::Error("it is not an image's manifest");
    }
    Manifest manifest;
    manifest.digest = "sha256:" + util::sha256_hex(text);
    manifest.media_type = fields.has("mediaType") ? fields.string("mediaType")
                                                  : std::string(util::cut(content_type, ";").before);
    if (!manifest.media_type.starts_with("application/vnd.") || !util::is_word(manifest.media_type, "/.+-")) {
        manifest.media_type =
            fields.has("manifests") ? k_index_type : "application/vnd.oci.image.manifest.v1+json";
    }
    std::ranges::transform(fields.objects("manifests"), std::back_inserter(manifest.manifests),
                           read_descriptor);
    if (fields.has("config")) {
        manifest.blobs = {read_descriptor(fields.object("config"))};
        std::ranges::transform(fields.objects("layers"), std::back_inserter(manifest.blobs), read_descriptor);
    }
    manifest.subject = fields.has("subject") ? read_descriptor(fields.object("subject")).digest : "";
    manifest.artifact_type = fields.has("artifactType") || manifest.blobs.empty()
                                 ? fields.string("artifactType")
                                 : manifest.blobs[0].media_type;
    manifest.annotations = fields.string_map("annotations");
    return manifest;
}

model::Package Manifest::package(const Repository& repository, const std::string& reference) const {
    util::Strings parts;
    util::Strings platforms;
    for (const auto& part : manifests) {
        parts.push_back(part.digest);
        platforms.push_back(part.platform.empty() ? "-" : part.platform);
    }
    std::ranges::transform(blobs, std::back_inserter(parts), &Descriptor::digest);
    const auto license = annotations.find("org.opencontainers.image.licenses");
    const bool is_model = std::ranges::any_of(
        blobs, [](const auto& blob) { return blob.media_type == "application/vnd.ollama.image.model"; });
    model::Package package = {
        k_name,
        repository.name(),
        reference,
        sha256_in(digest),
        {{k_media_type, media_type},
         {k_parts, util::join(parts, " ")},
         {k_platforms, util::join(platforms, " ")},
         {k_subject, subject},
         {k_license, license != annotations.end() ? util::printable(license->second) : ""},
         {k_model, is_model ? "true" : ""}}};
    std::erase_if(package.attributes, [](const auto& attribute) { return attribute.second.empty(); });
    return package;
}

bool Manifest::is_container() const {
    return !blobs.empty() &&
           util::has(
               {"application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"},
               blobs[0].media_type) &&
           std::ranges::any_of(blobs,
                               [](const auto& blob) { return util::contains(blob.media_type, ".tar"); });
}

model::Package blob_package(const std::string& digest) {
    return {k_name, digest, {}, sha256_in(digest)};
}

std::string platform_in(const util::JsonFields& fields) {
    const auto os = fields.string("os");
    const auto architecture = fields.string("architecture");
    return util::is_word(os, "_") && util::is_word(architecture, "_") && os != "unknown"
               ? fmt::format("{}/{}", os, architecture)
               : "";
}

std::string platform_for(const std::string& name) {
    const auto parts = util::cut(name, "-");
    return fmt::format("{}/{}", parts.before, parts.after == "aarch64" ? "arm64" : "amd64");
}

} // namespace mirror::ecosystems::oci
