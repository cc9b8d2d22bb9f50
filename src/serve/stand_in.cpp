#include "stand_in.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/gzip.hpp"

namespace mirror::serve {

std::vector<util::Url> equivalent_urls(const util::Url& url, bool takes_plain_http) {
    auto twins = address::other_archive_spellings(url);
    if (auto other = url; !url.is_https() || takes_plain_http) {
        other.scheme = url.is_https() ? "http" : "https";
        twins.push_back(std::move(other));
    }
    return twins;
}

std::optional<Cached> without_encoding(Cached cached, const util::Path& scratch) {
    auto& headers = cached.dated.response.headers;
    if (!util::has({"gzip", "x-gzip"}, util::to_lower(headers.get("Content-Encoding")))) {
        return std::nullopt;
    }
    headers.remove("Content-Encoding");
    headers.remove("ETag");
    // A .tar.gz that is labelled gzip is no more encoded than it is meant to be.
    if (address::archive_extension(util::Url::parse(cached.entry.url).value()).ends_with("gz")) {
        return cached;
    }
    const util::TempFolder folder(scratch);
    auto decoded = util::File::create(folder.path() / "decoded");
    util::GzipDecoder decoder(decoded.sink());
    cached.file.copy_to([&](std::string_view bytes) { decoder.write(bytes); });
    decoder.finish();
    decoded.seek(0);
    cached.entry.sha256 = util::digest_file(decoded).at("sha256");
    cached.entry.size = decoded.size();
    cached.file = std::move(decoded);
    return cached;
}

} // namespace mirror::serve
