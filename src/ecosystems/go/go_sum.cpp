#include "go.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/util/archive.hpp"
#include "mirror/util/process.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::go {
namespace {

/// Go's own default, for a packer that has no Go.
constexpr const char* k_default_proxy = "https://proxy.golang.org";

std::string go_setting(const char* name) {
    auto environment = util::Environment::current();
    if (!environment.get(name).empty() || !environment.find_program("go")) {
        return environment.get(name);
    }
    environment.set("GOTOOLCHAIN", "local"); // Or a go.mod in this folder could make it fetch another Go.
    return std::string(util::trim(util::run({{"go", "env", name}, environment}).output));
}

/// The globs for the modules whose names no proxy may see.
util::Strings private_modules() {
    auto setting = go_setting("GONOPROXY");
    setting = setting.empty() ? util::Environment::current().get("GOPRIVATE") : setting;
    return util::words(util::replace_all(setting, ",", " "));
}

/// The proxies in Go's settings, in order.
std::vector<util::Url> configured_proxies() {
    const auto setting = go_setting("GOPROXY");
    std::vector<util::Url> proxies;
    for (const auto& word : util::words(util::replace_all(
             util::replace_all(setting.empty() ? k_default_proxy : setting, ",", " "), "|", " "))) {
        if (auto url = util::Url::parse_http(
                util::contains(word, "://") || !util::contains(word, ".") ? word : "https://" + word)) {
            url->path += url->path.ends_with('/') ? "" : "/";
            proxies.push_back(std::move(*url));
        }
    }
    if (proxies.empty()) {
        throw util::Error(
            fmt::format("GOPROXY is \"{}\", which names no proxy", address::redact_text(setting)),
            "Modules are packed from a proxy. Set GOPROXY to one, or use `mirror record`.");
    }
    return proxies;
}

/// Go's "h1:" hash, of each file's SHA-256 by its name.
std::string h1_of(const std::map<std::string, std::string>& digests) {
    util::Hasher hasher;
    for (const auto& [name, digest] : digests) {
        hasher.update(fmt::format("{}  {}\n", digest, name));
    }
    return "h1:" + util::to_base64(hasher.finish());
}

std::string h1_of_zip(const util::FileSlice& zip) {
    constexpr std::uint64_t k_largest_module = 500ULL << 20U; // Go's own limit.
    std::map<std::string, std::string> digests;
    std::uint64_t size = 0;
    const bool is_sound =
        util::for_each_member(zip, [&](std::string_view name, const util::CopyMember& copy) {
            util::Hasher hasher;
            copy([&](std::string_view bytes) {
                if ((size += bytes.size()) > k_largest_module) {
                    throw util::too_large("the module", k_largest_module);
                }
                hasher.update(bytes);
            });
            digests[std::string(name)] = hasher.finish_hex();
            return true;
        });
    return is_sound ? h1_of(digests) : "something that is not a zip";
}

} // namespace

std::vector<PinnedFile> resolve_go_sum(const LockFile& lock, PackContext& context) {
    const auto private_globs = private_modules();
    const auto proxies = configured_proxies();
    for (const auto& proxy : proxies) {
        context.allow_site(proxy);
    }
    std::vector<PinnedFile> files;
    for (int number = 0;
         const auto line : util::split(lock.text, '\n')) { // MODULE VERSION[/go.mod] h1:BASE64
        const auto entry = lock.entry_at(fmt::format("{}:{}", lock.name(), ++number));
        const auto words = util::words(line);
        if (words.empty()) {
            continue;
        }
        std::string_view version = words.size() == 3 ? std::string_view(words[1]) : "";
        const bool is_mod = util::consume_suffix(version, "/go.mod");
        if (!util::is_word(version, "-.+") || !util::is_word(words[0], "-._~/") ||
            util::contains(words[0], "..")) {
            throw util::Error(fmt::format("{}: the line is not a module, a version and a hash", entry.where),
                              "Check it for the marks of a merge, or write it again with `go mod tidy`.");
        }
        if (!words[2].starts_with("h1:")) {
            throw LockFile::unknown_version(entry.where, util::cut(words[2], ":").before,
                                            "hashes of version h1", "Go");
        }
        if (util::matches_path(private_globs, words[0])) {
            context.fail(
                entry, words[0],
                util::Error(
                    "it is a private module, which no proxy has",
                    "Pack the rest with --keep-going, and `mirror record` a `go mod download` for this."));
            continue;
        }
        auto& file = files.emplace_back(PinnedFile{{entry, proxies, {}, {}}});
        file.package = make_package(words[0], version, is_mod ? ".mod" : ".zip");
        file.package->source = address::masked(proxies[0]).str();
        for (auto& url : file.urls) {
            url.path += fmt::format("{}/@v/{}", escaped(words[0]), file.package->filename);
            if (context.is_for_cache) { // As Go spells it.
                url.path = util::replace_all(url.path, "!", "%21");
            }
        }
        file.check = [is_mod, expected = words[2]](const util::FileSlice& content) {
            const auto found =
                is_mod ? h1_of({{"go.mod", util::digest_file(content).chunks.sha256}}) : h1_of_zip(content);
            if (found != expected) {
                throw util::Error(fmt::format("hash mismatch: expected {}, got {}", expected, found),
                                  "The module is not the one that was locked. If you trust it, lock again.");
            }
        };
    }
    return files;
}

} // namespace mirror::ecosystems::go
