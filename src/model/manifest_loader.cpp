#include "mirror/model/manifest_loader.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/model/builtin_manifests.hpp"
#include "mirror/model/manifest_parser.hpp"
#include "mirror/model/url_target.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/spelling.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

namespace mirror::model {
namespace {

constexpr std::size_t k_deepest_include = 64;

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
Source find(const std::string& name, const std::optional<util::Path>& folder) {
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
        m_open.push_back(source.identity);
        for (const auto& name : parsed.includes) {
            const auto included = find_included(name, source, parsed.includes_where);
            if (!is_loaded(included, anonymous)) {
                parsed.manifest.absorb(load(included, anonymous));
            }
        }
        m_open.pop_back();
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
                find(name, parent.builtin ? std::nullopt : std::optional(parent.file.parent_path()));
            if (util::has(m_open, source.identity)) {
                throw util::Error(fmt::format("\"{}\" includes itself", name),
                                  "Remove one include of the circle.");
            }
            if (m_open.size() > k_deepest_include) {
                throw util::Error(
                    fmt::format("includes are nested deeper than the limit of {}", k_deepest_include),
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
    util::Strings m_open;
};

} // namespace

Manifest load_manifest(const util::Strings& targets, std::span<const PackageTable> tables) {
    Loader loader(tables);
    std::optional<Manifest> whole;
    for (const auto& target : targets) {
        auto manifest = manifest_from_url(target);
        if (!manifest) {
            const auto source = find(target, util::Path());
            if (loader.is_loaded(source, false)) {
                continue;
            }
            manifest = loader.load(source, false);
        }
        if (whole) {
            whole->name += "+" + manifest->name;
            whole->description.clear();
            whole->absorb(*manifest);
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
