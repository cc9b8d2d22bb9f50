#include "mirror/address/file_key.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::address {
namespace {

/// GitHub's spellings of an archive as one path, /owner/repo/archive/REF.EXT.
std::optional<std::string> github_archive_path(const util::Url& url) {
    if (!url.host.ends_with("github.com")) {
        return std::nullopt;
    }
    const auto owner = util::cut(std::string_view(url.path).substr(1), "/");
    const auto name = util::cut(owner.after, "/");
    const auto kind = util::cut(name.after, "/");
    for (const auto* format : {"tar.gz", "zip"}) {
        auto ref = kind.after;
        const bool on_codeload = url.host == "codeload.github.com" && kind.before == format;
        if (on_codeload || (url.host == "github.com" && kind.before == "archive" &&
                            util::consume_suffix(ref, fmt::format(".{}", format)))) {
            util::consume_prefix(ref, "refs/tags/");
            return fmt::format("/{}/{}/archive/{}.{}", util::to_lower(owner.before),
                               util::to_lower(name.before), ref, format);
        }
    }
    return std::nullopt;
}

} // namespace

std::string file_key(const util::Url& url) {
    auto canonical = partly_masked(url);
    canonical.path = util::replace_all(canonical.path, "%2B", "+");
    if (const auto path = github_archive_path(canonical)) {
        canonical.host = "github.com";
        canonical.path = *path;
    }
    return canonical.authority() + canonical.target();
}

util::Strings lookup_keys(const util::Url& url) {
    util::Strings keys = {file_key(url)};
    util::add_once(keys, file_key(masked(url)));
    return keys;
}

std::vector<util::Url> other_archive_spellings(const util::Url& url) {
    const auto canonical = github_archive_path(url);
    if (!canonical) {
        return {};
    }
    // By position, since the owner or the repository may be named "archive" too.
    const auto repository = url.path.substr(0, url.path.find('/', url.path.find('/', 1) + 1));
    auto ref = util::cut(std::string_view(*canonical).substr(repository.size()), "/archive/").after;
    const std::string_view format = ref.ends_with(".zip") ? "zip" : "tar.gz";
    ref.remove_suffix(format.size() + 1);
    std::vector<util::Url> spellings;
    // A bare ref may be a branch, for which GitHub redirects to refs/heads/.
    for (const auto* kind : {"", "refs/tags/", "refs/heads/"}) {
        if (std::string_view(kind) == "refs/heads/" && util::contains(url.path, "/refs/")) {
            continue;
        }
        for (const auto& text :
             {fmt::format("https://codeload.github.com{}/{}/{}{}", repository, format, kind, ref),
              fmt::format("https://github.com{}/archive/{}{}.{}", repository, kind, ref, format)}) {
            if (text != url.str()) {
                spellings.push_back(util::Url::parse(text).value());
            }
        }
    }
    return spellings;
}

std::string archive_extension(const util::Url& url) {
    static constexpr auto k_extensions = std::to_array<std::string_view>(
        {".tar.gz", ".tgz", ".gz",  ".tar", ".bz2", ".tbz2", ".tbz", ".xz",  ".txz",   ".zst",   ".lz",
         ".zip",    ".7z",  ".rar", ".whl", ".egg", ".jar",  ".deb", ".rpm", ".conda", ".crate", ".nupkg"});
    const auto path = util::to_lower(github_archive_path(url).value_or(url.path));
    for (const auto extension : k_extensions) {
        if (path.ends_with(extension)) {
            return std::string(extension);
        }
    }
    return {};
}

std::string binary_extension(const util::Url& url) {
    static constexpr auto k_extensions = std::to_array<std::string_view>(
        {".pth", ".pt",    ".ckpt",   ".safetensors", ".bin",      ".onnx",     ".gguf",     ".ggml",
         ".h5",  ".hdf5",  ".keras",  ".pb",          ".tflite",   ".pkl",      ".pickle",   ".joblib",
         ".npy", ".npz",   ".mat",    ".params",      ".pdparams", ".weights",  ".msgpack",  ".caffemodel",
         ".t7",  ".nemo",  ".mindir", ".parquet",     ".arrow",    ".feather",  ".tfrecord", ".exe",
         ".dll", ".dylib", ".msi",    ".dmg",         ".iso",      ".appimage", ".sif",      ".aar",
         ".war", ".apk",   ".gem",    ".udeb",        ".ddeb",     ".lz4",      ".lzma",     ".wasm"});
    const auto path = util::to_lower(url.path);
    const auto* found =
        std::ranges::find_if(k_extensions, [&](std::string_view one) { return path.ends_with(one); });
    return found != k_extensions.end() ? std::string(*found) : archive_extension(url);
}

} // namespace mirror::address
