#include "mirror/model/manifest_loader.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/forge.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

namespace mirror::model {
namespace {

constexpr const char* k_command_line = "the command line";

/// Splits off "@REF", or the "/tree/REF" of a forge's page. The @ in user@host or /@scope is not a ref.
util::Halves split_ref(std::string_view target, const std::optional<util::Url>& url) {
    const auto site = util::cut(target, "://");
    const auto path = site.found ? target.find('/', site.before.size() + 3) : target.find(':');
    const auto at = target.substr(0, target.find_first_of("?#")).find('@', path);
    if (at != std::string_view::npos && target[at - 1] != '/' &&
        (!url || address::archive_extension(*url).empty())) {
        return {target.substr(0, at), target.substr(at + 1), true};
    }
    const auto page = util::cut(target, util::contains(target, "/-/tree/") ? "/-/tree/" : "/tree/");
    const bool is_page =
        url && address::is_forge(url->host) && page.found && std::ranges::count(page.before, '/') == 4;
    return is_page ? page : util::Halves{target, {}, false};
}

bool names_repository(const util::Url& url) {
    std::string_view path = url.path;
    util::consume_suffix(path, "/");
    return path.ends_with(".git") || (address::is_forge(url.host) && std::ranges::count(path, '/') == 2);
}

Manifest manifest_for_file(std::string_view target, const util::Url& url) {
    FileEntry entry;
    entry.where = k_command_line;
    entry.urls = {url};
    if (const auto pin = util::cut(util::cut(target, "#").after, "="); util::digest_length(pin.before) != 0) {
        entry.pins.emplace(pin.before, util::to_lower(pin.after));
    }
    Manifest manifest;
    manifest.name = util::as_plain_name(url.filename().empty() ? url.host : url.filename());
    manifest.files = {entry};
    return manifest;
}

Manifest manifest_for_repository(const address::RepositoryUrl& url, std::string_view ref) {
    GitEntry entry;
    entry.where = k_command_line;
    entry.urls = {url};
    entry.refs = ref.empty() ? util::Strings() : util::Strings{std::string(ref)};
    Manifest manifest;
    manifest.name = util::as_plain_name(url.name() + (ref.empty() ? "" : "-") + std::string(ref));
    manifest.git = {entry};
    return manifest;
}

std::optional<Manifest> manifest_for_package(std::string_view target, std::span<const PackageTable> tables) {
    for (const auto& table : tables) {
        if (auto found =
                table.read_target != nullptr ? table.read_target(util::trim(target)) : std::nullopt) {
            Manifest manifest;
            manifest.name = util::as_plain_name(found->name);
            auto& entry = manifest.packages.emplace_back();
            entry.where = k_command_line;
            entry.spec = std::move(found->spec);
            return manifest;
        }
    }
    return std::nullopt;
}

constexpr std::size_t k_max_include_depth = 64;

struct Source {
    util::Path file;
    std::string identity;
    std::string text;
    bool builtin;
};

std::string read_manifest_file(const util::Path& file) {
    if (file.extension() == ".mirror") {
        throw util::Error(fmt::format("{} is not a manifest", file.string()),
                          "Give a TOML file. A bundle is for `mirror run` and `mirror import`.");
    }
    return util::read_toml_file(file);
}

std::string remedy_for_unknown(const std::string& name, const util::Strings& builtins) {
    if (std::error_code unreachable; fs::is_directory(name, unreachable)) {
        return fmt::format("It is a folder. `mirror scan {} -o FILE` writes a manifest of what it downloads.",
                           util::shell_quote(name));
    }
    const auto start = util::cut(name, "/");
    const bool may_be_url =
        start.found && !start.before.starts_with('.') && util::contains(start.before, ".");
    return fmt::format("Check the path, or choose a built-in one: {}.{}", util::join(builtins, ", "),
                       may_be_url ? " A URL needs its https://." : "");
}

/// With no `folder`, only built-in manifests count.
Source find_source(const std::string& name, const std::optional<util::Path>& folder) {
    const auto is_file = [](const util::Path& path) { return fs::exists(path) && !fs::is_directory(path); };
    const auto from_file = [](const util::Path& file) {
        return Source{file, fs::absolute(file).lexically_normal(), read_manifest_file(file), false};
    };
    if (folder && is_file(*folder / name)) {
        return from_file(*folder / name);
    }
    if (const auto builtin = builtin_manifests().find(name); builtin != builtin_manifests().end()) {
        return {name + ".toml", name, std::string(builtin->second), true};
    }
    if (folder && is_file(*folder / (name + ".toml"))) {
        return from_file(*folder / (name + ".toml"));
    }
    util::Strings names;
    for (const auto& builtin : builtin_manifests()) {
        names.push_back(builtin.first);
    }
    throw util::Error(fmt::format("\"{}\" is neither a manifest file nor a built-in manifest{}",
                                  address::redact_text(name), util::did_you_mean(name, names)),
                      remedy_for_unknown(name, names));
}

/// True for a folder whose name also stands for a manifest, which wins.
bool is_hidden_folder(const std::string& name) {
    return fs::is_directory(name) &&
           (builtin_manifests().contains(name) || fs::is_regular_file(name + ".toml"));
}

class Loader {
public:
    explicit Loader(std::span<const PackageTable> tables) : m_tables(tables) {}

    /// All that an anonymous manifest includes is anonymous too.
    Manifest load(const Source& source, bool anonymous) {
        auto parsed = parse_manifest(source.text, source.file, m_tables);
        if (anonymous) {
            parsed.manifest.make_anonymous();
        }
        (anonymous && !parsed.anonymous ? m_made_anonymous : m_loaded).push_back(source.identity);
        anonymous |= parsed.anonymous;
        m_include_stack.push_back(source.identity);
        for (const auto& name : parsed.includes) {
            const auto included = find_included(name, source, parsed.includes_where);
            if (!is_loaded(included, anonymous)) {
                parsed.manifest.append(load(included, anonymous));
            }
        }
        m_include_stack.pop_back();
        return std::move(parsed.manifest);
    }

    bool is_loaded(const Source& source, bool anonymous) const {
        return util::has(m_loaded, source.identity) ||
               (anonymous && util::has(m_made_anonymous, source.identity));
    }

private:
    Source find_included(const std::string& name, const Source& parent, const std::string& where) const {
        try {
            auto source =
                find_source(name, parent.builtin ? std::nullopt : std::optional(parent.file.parent_path()));
            if (util::has(m_include_stack, source.identity)) {
                throw util::Error(fmt::format("\"{}\" includes itself", name),
                                  "Remove one include of the circle.");
            }
            if (m_include_stack.size() > k_max_include_depth) {
                throw util::Error(
                    fmt::format("includes are nested deeper than the limit of {}", k_max_include_depth),
                    "Include the deeper manifests from the top one.");
            }
            return source;
        } catch (const util::Error& error) {
            throw error.about(where);
        }
    }

    std::span<const PackageTable> m_tables;
    util::Strings m_loaded;
    util::Strings m_made_anonymous;
    util::Strings m_include_stack;
};

} // namespace

const std::map<std::string, std::string_view>& builtin_manifests() {
    static const std::map<std::string, std::string_view> k_manifests = {
#include "builtin_manifests.inc" // Written by cmake/Embed.cmake.
    };
    return k_manifests;
}

std::optional<Manifest> manifest_from_url(std::string_view target) {
    target = util::trim(target);
    if (!util::contains(target, "://") && !target.starts_with("git@")) {
        return std::nullopt;
    }
    const bool says_git = util::consume_prefix(target, "git+");
    const auto url = util::Url::parse_servable(target);
    auto halves = split_ref(target, url);
    if (url && !says_git && !halves.found && !names_repository(*url)) {
        return manifest_for_file(target, *url);
    }
    // Drop the query and the final slash that an address copied from a browser may have.
    halves.before = util::cut(halves.before, "?").before;
    halves.after = util::cut(halves.after, "?").before;
    util::consume_suffix(halves.after, "/");
    if (const auto repository = address::RepositoryUrl::parse(halves.before)) {
        return manifest_for_repository(*repository, halves.after);
    }
    throw util::Error(
        fmt::format("\"{}\" is not the URL of a file or a repository", address::redact_text(target)),
        "Write it as https://HOST/PATH, or as https://HOST/OWNER/REPO@TAG.");
}

Manifest load_manifest(const util::Strings& targets, std::span<const PackageTable> tables,
                       const ReadProject& read_project) {
    Loader loader(tables);
    std::optional<Manifest> whole;
    for (const auto& target : targets) {
        auto manifest = manifest_for_package(target, tables);
        if (!manifest) {
            manifest = manifest_from_url(target);
        }
        if (!manifest && read_project != nullptr && !is_hidden_folder(target)) {
            manifest = read_project(target);
        }
        if (!manifest) {
            const auto source = find_source(target, util::Path());
            if (loader.is_loaded(source, false)) {
                continue;
            }
            manifest = loader.load(source, false);
        }
        if (whole) {
            whole->name += "+" + manifest->name;
            whole->description.clear();
            whole->append(*manifest);
        } else {
            whole = std::move(manifest);
        }
    }
    if (!util::is_plain_name(whole.value().name)) {
        throw util::Error("these targets' names are too long to join into one",
                          "Write a manifest with a name of its own that includes them.");
    }
    return std::move(*whole);
}

} // namespace mirror::model
