#include "huggingface.hpp"

#include "mirror/ecosystems/url_path.hpp"

namespace mirror::ecosystems::huggingface {

namespace {

/// OWNER/MODEL/resolve/REVISION/FILE. The type is not for data sets, and takes no version but a commit.
std::optional<model::Purl> purl(const model::File& file, const util::Url& url) {
    const UrlPath path(url);
    auto parts = path.segments;
    if (parts.size() > 5 && parts[0] == "api" && parts[1] == "resolve-cache" && parts[2] == "models") {
        parts = {parts[3], parts[4], "resolve", parts[5],
                 parts.back()}; // Where the hub redirects small files.
    }
    if (parts.size() < 5 || parts[2] != "resolve" || parts[0] == "datasets" || parts[0] == "spaces") {
        return std::nullopt;
    }
    const auto commit =
        util::to_lower(file.headers.has("X-Repo-Commit") ? file.headers.get("X-Repo-Commit") : parts[3]);
    return model::Purl{"huggingface", parts[0], parts[1], git::is_object_id(commit) ? commit : ""};
}

} // namespace

constinit const Ecosystem k_ecosystem = {
    .name = "huggingface",
    .title = "Hugging Face",
    .purl = purl,
};

} // namespace mirror::ecosystems::huggingface
