#include "mirror/serve/decoding.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/gzip.hpp"

namespace mirror::serve {

bool is_labelled_gzip(const store::CacheEntry& entry) {
    return util::has({"gzip", "x-gzip"}, util::to_lower(entry.headers.get("Content-Encoding")));
}

bool needs_decoding(const store::CacheEntry& entry) {
    return is_labelled_gzip(entry) &&
           !address::archive_extension(util::Url::parse(entry.url).value()).ends_with("gz");
}

util::FileSlice decode_body(const util::FileSlice& body, const util::Path& file, model::Response& response) {
    auto output = util::File::create(file);
    util::GzipDecoder decoder(output.sink());
    body.copy_to([&](std::string_view bytes) { decoder.write(bytes); });
    decoder.finish();
    auto decoded = util::FileSlice::whole(std::move(output));
    response.sha256 = util::digest_file(decoded).at("sha256");
    response.size = decoded.length;
    return decoded;
}

} // namespace mirror::serve
