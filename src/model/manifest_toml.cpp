#include "mirror/model/manifest_toml.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

#include <sstream>

// Reading and writing a manifest's TOML.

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

util::Url to_file_url(const TomlTable& table, std::string_view key, const std::string& text) {
    const auto url = util::Url::parse_servable(text);
    return url ? *url : to_http_url(table, key, text);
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
    entry.scans_build = table.has_string("scan") && table.string("scan") == "build";
    if (entry.scans_build) {
        entry.scan.emplace();
    } else if (table.has_flag("scan") ? table.flag("scan", false) : !table.strings("scan").empty()) {
        entry.scan = table.has_flag("scan") ? util::Strings() : read_paths(table, "scan");
    }
    return entry;
}

FileEntry read_file_entry(const TomlTable& table) {
    FileEntry entry;
    read_common(table, {"url", "mirrors", "sha256", "sha512", "sha1", "md5", "path"}, entry);
    entry.urls = read_urls(table, to_file_url);
    for (const auto& key : table.keys()) {
        if (const auto length = util::digest_length(key)) {
            entry.pins[key] = read_hex(table, key, length);
        }
    }
    if (table.has("path")) {
        entry.path = table.path("path");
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

std::string quoted(const std::string& text) {
    std::ostringstream stream;
    stream << toml::toml_formatter(toml::value<std::string>(text), toml::format_flags::none);
    return stream.str();
}

template <typename Urls>
std::string url_lines(const Urls& urls) {
    util::Strings mirrors;
    std::transform(urls.begin() + 1, urls.end(), std::back_inserter(mirrors),
                   [](const auto& url) { return url.str(); });
    return toml_line("url", urls.at(0).str()) + toml_line("mirrors", mirrors);
}

bool has_anonymous_entry(const Manifest& manifest) {
    const auto in = [](const auto& entries) { return std::ranges::any_of(entries, &Entry::is_anonymous); };
    return in(manifest.git) || in(manifest.files) || in(manifest.packages);
}

std::string entry_toml(std::string_view kind, const Entry& entry, const std::string& lines) {
    return fmt::format("\n{}[[{}]]\n{}{}{}", as_comment(entry.where), kind, lines,
                       toml_line("platforms", entry.platforms) + toml_line("group", entry.group),
                       entry.optional ? "optional = true\n" : "");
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
        manifest.files.push_back(read_file_entry(table));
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

std::string toml_line(std::string_view key, const std::string& text) {
    return text.empty() ? "" : fmt::format("{} = {}\n", key, quoted(text));
}

std::string toml_line(std::string_view key, util::Strings texts) {
    std::ranges::transform(texts, texts.begin(), quoted);
    if (texts.size() < 2) {
        return texts.empty() ? "" : fmt::format("{} = [{}]\n", key, texts[0]);
    }
    return fmt::format("{} = [\n    {},\n]\n", key, util::join(texts, ",\n    "));
}

// A comment must be valid UTF-8, which a file's name need not be.
std::string as_comment(std::string text) {
    std::ranges::replace_if(
        text, [](char c) { return c < ' ' || c > '~'; }, '?');
    return text.empty() ? "" : fmt::format("# {}\n", text);
}

std::string to_toml(const Manifest& manifest) {
    auto text = toml_line("name", manifest.name) + toml_line("description", manifest.description);
    text += has_anonymous_entry(manifest) ? "anonymous = true\n" : "";
    for (const auto& entry : manifest.git) {
        text += entry_toml("git", entry,
                           url_lines(entry.urls) + toml_line("refs", entry.refs) +
                               toml_line("head", entry.head) + (entry.shallow ? "shallow = true\n" : "") +
                               (entry.lfs == true ? "lfs = true\n" : "") +
                               (entry.submodules ? "" : "submodules = false\n"));
    }
    for (const auto& entry : manifest.files) {
        auto lines = url_lines(entry.urls);
        for (const auto& [algorithm, digest] : entry.pins) {
            lines += toml_line(algorithm, digest);
        }
        text += entry_toml("file", entry, lines);
    }
    for (const auto& entry : manifest.packages) {
        text += entry_toml(entry.spec->table(), entry, entry.spec->to_toml());
    }
    return text;
}

} // namespace mirror::model
