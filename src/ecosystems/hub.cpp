#include "mirror/ecosystems/hub.hpp"

namespace mirror::ecosystems {

std::string HubResource::expected_sha256(const http::Headers& response) const {
    return api->promised_sha256 != nullptr ? api->promised_sha256(response) : sha256;
}

std::uint64_t Artifact::size() const {
    std::map<std::string_view, std::uint64_t> sizes; // Two names may have one content.
    for (const auto* file : files) {
        sizes[file->sha256] = file->size;
    }
    std::uint64_t total = 0;
    for (const auto& content : sizes) {
        total += content.second;
    }
    return total;
}

std::optional<util::Url> next_page(const util::Url& url, const http::Headers& response) {
    for (const auto& link : response.elements("Link")) {
        if (const auto parts = util::cut(link, ">");
            link.starts_with('<') && util::contains(parts.after, "next")) {
            return url.resolve(parts.before.substr(1));
        }
    }
    return std::nullopt;
}

std::string text_of(const util::FileSlice& content, std::uint64_t limit) {
    return content.part(0, limit).read();
}

} // namespace mirror::ecosystems
