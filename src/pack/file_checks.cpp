#include "file_checks.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/content.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/gzip.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

namespace mirror::pack {
namespace {

std::string start_of(const util::Path& file) {
    return util::File::open(file).read_at(0, policy::k_sniffed_size);
}

util::Error not_the_file_error(const util::Path& file, const http::Headers& headers, std::string_view also) {
    const auto start = start_of(file);
    const auto* sent = start.empty()                                             ? "an empty file"
                       : policy::is_web_page(start, headers.get("Content-Type")) ? "an HTML page"
                                                                                 : "a message";
    return util::Error(fmt::format("the server sent {} instead of the file{}", sent, also),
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

/// "Content-Encoding: gzip" may describe the file itself, or a layer that the server added though asked not
/// to. Only such a layer is removed.
void remove_added_gzip(const util::Path& file, const std::string& extension, const util::Digests& pins,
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
    const bool was_added = !named_gzip || util::looks_gzipped(start_of(decoded)) ||
                           policy::is_web_page(start_of(decoded), content_type);
    if (pins.empty() ? was_added : util::has_digests(decoded, pins)) {
        fs::rename(decoded, file);
    }
}

/// The first of the file's URLs, or of the names that the server gave it, to say that it is an archive, or
/// else that it is binary. Otherwise its own URL.
util::Url most_telling_name(std::vector<util::Url> urls, const upstream::Downloaded& downloaded) {
    util::Strings names = {downloaded.filename};
    if (const auto header = downloaded.headers.get("Content-Disposition"); !header.empty()) {
        const auto value = util::cut(util::cut(util::cut(header, "filename").after, "=").after, ";").before;
        names.push_back(util::replace_all(util::trim(value), "\"", ""));
    }
    for (const auto& name : names) {
        urls.push_back({.scheme = {}, .user_info = {}, .host = {}, .path = "/" + name, .query = {}});
    }
    return std::ranges::max(urls, {}, [](const auto& url) {
        return std::pair(!address::archive_extension(url).empty(), !address::binary_extension(url).empty());
    });
}

const char* remedy_for_mismatch(const WantedFile& wanted) {
    if (ecosystems::is_from_hub(wanted.package)) {
        return ecosystems::k_wrong_digest_remedy;
    }
    return wanted.package
               ? "The file is not the one that was locked or listed. If you trust it, lock again."
               : "Check the pin. If the file has changed upstream, add a mirror that has the old bytes.";
}

void remove_encoding(const util::Path& file, const util::Url& name, const util::Digests& pins,
                     const http::Headers& headers) {
    const auto encoding = util::to_lower(headers.get("Content-Encoding"));
    const auto content_type = util::to_lower(headers.get("Content-Type"));
    if (encoding == "gzip" || encoding == "x-gzip") {
        remove_added_gzip(file, address::archive_extension(name), pins, content_type);
    } else if (pins.empty() &&
               (encoding == "br" || encoding == "deflate" || encoding == "zstd" || encoding == "compress")) {
        throw util::Error(fmt::format("the server encoded the file as {}, though asked not to", encoding),
                          "Pin the file, or download it by hand and give it as path = \"...\".");
    }
}

} // namespace

void require_pins(const util::Digests& digests, const WantedFile& wanted) {
    for (const auto& [algorithm, expected] : wanted.pins) {
        if (digests.at(algorithm) != expected) {
            throw util::Error(
                fmt::format("{} mismatch: expected {}, got {}", algorithm, expected, digests.at(algorithm)),
                remedy_for_mismatch(wanted));
        }
    }
}

util::ChunkDigests verify_file(const util::FileSlice& file, const WantedFile& wanted,
                               std::optional<util::FileDigests> known) {
    auto [digests, chunks] =
        known && known->chunks.size == file.length ? std::move(*known) : util::digest_file(file, wanted.pins);
    require_pins(digests, wanted);
    if (wanted.check) {
        wanted.check(file);
    }
    return std::move(chunks);
}

util::ChunkDigests accept_download(const util::Path& file, const upstream::Downloaded& downloaded,
                                   const WantedFile& wanted, util::Progress& progress) {
    const auto name = most_telling_name(wanted.urls, downloaded);
    auto headers = downloaded.headers;
    remove_encoding(file, name, wanted.pins, headers);
    headers.remove("Content-Encoding");

    const auto judge = [&] {
        return policy::judge_body(name, ecosystems::classify(name), headers, start_of(file));
    };
    const auto verdict = wanted.pins.empty() && !wanted.check ? judge() : policy::Verdict::plausible;
    if (verdict == policy::Verdict::wrong) {
        throw not_the_file_error(file, headers, "");
    }
    if (verdict == policy::Verdict::doubtful) {
        progress.warn(fmt::format("{} is a web page. If it should be a download, get that in a "
                                  "browser and give it as path = \"...\"; if not, pin it",
                                  wanted.name()));
    }
    try {
        const bool may_be_decoded = downloaded.headers.has("Content-Encoding");
        return verify_file(util::FileSlice::open(file), wanted,
                           may_be_decoded ? std::nullopt : downloaded.digests);
    } catch (const util::Error& error) {
        throw judge() == policy::Verdict::plausible
            ? error
            : not_the_file_error(file, headers, fmt::format(" ({})", error.what()));
    }
}

} // namespace mirror::pack
