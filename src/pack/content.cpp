#include "content.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/gzip.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

namespace mirror::pack {
namespace {

std::string start_of(const util::Path& file) {
    return util::File::open(file).read_at(0, 1024);
}

/// By the bytes, since servers label archives text/html too.
bool is_web_page(const util::Path& file, std::string_view content_type) {
    const auto start = util::to_lower(start_of(file));
    std::string_view text = start;
    util::consume_prefix(text, "\xef\xbb\xbf");
    const bool labelled = util::contains(content_type, "html");
    const bool marked = util::contains(text, "<html") || util::contains(text, "<!doctype html");
    const bool is_text = text.find('\0') == std::string_view::npos;
    return is_text && (util::trim(text).starts_with('<') ? labelled || marked : labelled && marked);
}

util::Error web_page_error(std::string_view also) {
    return util::Error(fmt::format("the server sent an HTML page instead of the archive{}", also),
                       "It may want a login. Download the file in a browser, and give it as path = \"...\".");
}

bool try_gunzip(const util::Path& from, const util::Path& to) {
    auto output = util::File::create(to);
    util::GzipDecoder decoder(output.sink());
    try {
        util::File::open(from).copy_to([&](std::string_view bytes) { decoder.write(bytes); });
        decoder.finish();
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        return false;
    }
    return true;
}

/// The label either describes the file itself, or a layer that the server added though asked not to.
void settle_gzip_label(const util::Path& file, const std::string& extension, const util::Digests& pins,
                       const std::string& content_type) {
    if (!util::looks_gzipped(start_of(file)) || (!pins.empty() && util::has_digests(file, pins))) {
        return;
    }
    const util::TempFolder folder(file.parent_path());
    const auto decoded = folder.path() / "decoded";
    if (!try_gunzip(file, decoded)) {
        if (pins.empty()) {
            throw util::Error("the server labelled the file gzip, but it does not decode");
        }
        return;
    }
    const bool named_gzip = extension.ends_with("gz") || util::contains(content_type, "gzip");
    const bool was_added =
        !named_gzip || util::looks_gzipped(start_of(decoded)) || is_web_page(decoded, content_type);
    if (pins.empty() ? was_added : util::has_digests(decoded, pins)) {
        fs::rename(decoded, file);
    }
}

} // namespace

std::string claimed_extension(std::vector<util::Url> urls, const upstream::Downloaded& downloaded) {
    util::Strings names = {downloaded.filename};
    if (const auto header = downloaded.headers.get("Content-Disposition"); !header.empty()) {
        const auto value = util::cut(util::cut(util::cut(header, "filename").after, "=").after, ";").before;
        names.push_back(util::replace_all(util::trim(value), "\"", ""));
    }
    for (const auto& name : names) {
        urls.push_back({.scheme = {}, .user_info = {}, .host = {}, .path = "/" + name, .query = {}});
    }
    for (const auto& url : urls) {
        if (auto extension = address::archive_extension(url); !extension.empty()) {
            return extension;
        }
    }
    return {};
}

std::string check_pins(const util::Path& file, const util::Digests& pins) {
    const auto digests = util::digest_file(util::FileSlice::open(file), pins);
    for (const auto& [algorithm, expected] : pins) {
        if (digests.at(algorithm) != expected) {
            throw util::Error(
                fmt::format("{} mismatch: expected {}, got {}", algorithm, expected, digests.at(algorithm)),
                "Check the pin. If the file has changed upstream, add a mirror that has the old bytes.");
        }
    }
    return digests.at("sha256");
}

std::string accept_download(const util::Path& file, const std::string& extension, const util::Digests& pins,
                            const http::Headers& headers) {
    const auto encoding = util::to_lower(headers.get("Content-Encoding"));
    const auto content_type = util::to_lower(headers.get("Content-Type"));
    if (encoding == "gzip" || encoding == "x-gzip") {
        settle_gzip_label(file, extension, pins, content_type);
    } else if (pins.empty() &&
               (encoding == "br" || encoding == "deflate" || encoding == "zstd" || encoding == "compress")) {
        throw util::Error(fmt::format("the server encoded the file as {}, though asked not to", encoding),
                          "Pin the file, or download it by hand and give it as path = \"...\".");
    }

    const bool is_page = !extension.empty() && is_web_page(file, content_type);
    if (is_page && pins.empty()) {
        throw web_page_error("");
    }
    if (pins.empty() && !extension.empty() && fs::is_empty(file)) {
        throw util::Error("the server sent an empty file instead of the archive");
    }
    try {
        return check_pins(file, pins);
    } catch (const util::Error& error) {
        throw is_page ? web_page_error(fmt::format(" ({})", error.what())) : error;
    }
}

} // namespace mirror::pack
