#include "mirror/model/manifest_parser.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

namespace mirror::model {
namespace {

using util::TomlTable;

void read_common(const TomlTable& table, util::Strings own_keys, Entry& entry) {
    own_keys.insert(own_keys.end(), {"platforms", "group", "optional"});
    table.allow_only(own_keys);
    entry.where = table.where();
    entry.platforms = table.strings("platforms");
    entry.group = table.string("group");
    entry.optional = table.flag("optional", false);
    for (const auto& platform : entry.platforms) {
        if (!util::has(known_platforms(), platform)) {
            throw table.error("platforms", fmt::format("unknown platform \"{}\"", platform),
                              fmt::format("Choose from: {}.", util::join(known_platforms(), ", ")));
        }
    }
}

address::RepositoryUrl to_repository_url(const TomlTable& table, std::string_view key,
                                         const std::string& text) {
    const auto url = address::RepositoryUrl::parse(text);
    if (!url) {
        throw table.error(key,
                          fmt::format("\"{}\" is not a repository's network URL", address::redact_text(text)),
                          "Use https://, http://, git://, ssh:// or git@HOST:PATH.");
    }
    return *url;
}

template <typename Convert>
auto read_urls(const TomlTable& table, Convert convert) {
    if (!table.has("url")) {
        throw table.error("url", "this entry has no \"url\"", "Add a line url = \"https://...\".");
    }
    std::vector urls{convert(table, "url", table.string("url"))};
    for (const auto& mirror : table.strings("mirrors")) {
        urls.push_back(convert(table, "mirrors", mirror));
    }
    return urls;
}

std::string read_hex(const TomlTable& table, const std::string& key, std::size_t length) {
    auto hex = util::to_lower(table.string(key));
    if (table.has(key) && !util::is_lower_hex(hex, length)) {
        throw table.error(key, fmt::format(R"("{}" must be {} hex digits, not "{}")", key, length, hex),
                          "Copy the whole value, and check that it stands under the right key.");
    }
    return hex;
}

util::Strings read_paths(const TomlTable& table, std::string_view key) {
    table.require_no_escapes(key);
    auto paths = table.strings(key);
    for (auto& path : paths) {
        if (key == "scan" && (path == "true" || path == "false")) {
            throw table.error(key, fmt::format("\"{}\" takes paths, and {} is in quotes", key, path),
                              "Write it without quotes.");
        }
        path = (util::Path(util::replace_all(path, "\\", "/")) / "").lexically_normal().parent_path();
    }
    return paths;
}

GitEntry read_git(const TomlTable& table) {
    GitEntry entry;
    read_common(table,
                {"url", "refs", "head", "commit", "mirrors", "submodules", "skip", "shallow", "lfs", "scan"},
                entry);
    entry.urls = read_urls(table, to_repository_url);
    entry.refs = table.strings("refs");
    entry.head = table.string("head");
    entry.commit = read_hex(table, "commit", 40);
    entry.submodules = table.flag("submodules", true);
    entry.shallow = table.flag("shallow", false);
    entry.skip = read_paths(table, "skip");
    entry.lfs = table.has("lfs") ? std::optional(table.flag("lfs", false)) : std::nullopt;
    if (table.has_flag("scan") ? table.flag("scan", false) : !table.strings("scan").empty()) {
        entry.scan = table.has_flag("scan") ? util::Strings() : read_paths(table, "scan");
    }
    return entry;
}

FileEntry read_file_entry(const TomlTable& table, const util::Path& folder) {
    FileEntry entry;
    read_common(table, {"url", "mirrors", "sha256", "sha512", "sha1", "md5", "path"}, entry);
    entry.urls = read_urls(table, to_http_url);
    for (const auto& key : table.keys()) {
        if (const auto length = util::digest_length(key)) {
            entry.pins[key] = read_hex(table, key, length);
        }
    }
    if (table.has("path")) {
        table.require_no_escapes("path");
        entry.path = folder / util::replace_all(table.string("path"), "\\", "/");
    }
    return entry;
}

address::Rewrites read_rewrites(const TomlTable& table) {
    address::Rewrites rewrites;
    for (const auto& from : table.keys()) {
        const auto to = table.string(from);
        if (!address::Rewrites::is_prefix(from) || !address::Rewrites::is_prefix(to)) {
            throw table.error(from, "both sides of a rewrite must be the start of a URL",
                              R"(Write "https://old.example/" = "https://new.example/".)");
        }
        rewrites.add(from, to);
    }
    return rewrites;
}

} // namespace

util::Url to_http_url(const TomlTable& table, std::string_view key, const std::string& text) {
    const auto url = util::Url::parse_http(text);
    if (!url) {
        throw table.error(key, fmt::format("\"{}\" is not an http or https URL", address::redact_text(text)),
                          "Write the whole URL, as in https://example.com/name.");
    }
    return *url;
}

ParsedManifest parse_manifest(std::string_view bytes, const util::Path& file,
                              std::span<const PackageTable> tables) {
    const auto whole = util::parse_toml(bytes, file);
    const TomlTable top(whole, file);
    util::Strings keys = {"name", "description", "notes", "include", "anonymous", "rewrite", "git", "file"};
    for (const auto& kind : tables) {
        keys.emplace_back(kind.name);
    }
    top.allow_only(keys);

    Manifest manifest;
    manifest.name = top.has("name") ? top.string("name") : file.stem().string();
    if (!util::is_plain_name(manifest.name)) {
        throw top.error(
            "name", fmt::format("\"{}\" cannot name a snapshot", manifest.name),
            "Give a name such as \"frame-1.0\", with no slash or colon and no leading dot or hyphen.");
    }
    manifest.description = top.string("description");
    manifest.notes = top.string("notes");
    if (const auto rewrites = top.table("rewrite")) {
        manifest.rewrites = read_rewrites(*rewrites);
    }
    for (const auto& table : top.tables("git")) {
        manifest.git.push_back(read_git(table));
    }
    for (const auto& table : top.tables("file")) {
        manifest.files.push_back(read_file_entry(table, file.parent_path()));
    }
    for (const auto& kind : tables) {
        for (const auto& table : top.tables(kind.name)) {
            auto& entry = manifest.packages.emplace_back();
            read_common(table, {kind.keys.begin(), kind.keys.end()}, entry);
            entry.spec = kind.read(table);
        }
    }
    const bool anonymous = top.flag("anonymous", false);
    if (anonymous) {
        manifest.make_anonymous();
    }
    return {std::move(manifest), top.strings("include"), top.where("include"), anonymous};
}

} // namespace mirror::model
