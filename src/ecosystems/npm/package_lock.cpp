#include "mirror/util/json.hpp"
#include "mirror/util/process.hpp"
#include "npm.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::npm {
namespace {

constexpr std::string_view k_default_host = "registry.npmjs.org";
constexpr std::string_view k_modules = "node_modules/";

/// A list such as ["linux"] or ["!win32"], which allows all if it is empty.
bool allows(const util::JsonFields& package, const char* key, std::string_view value) {
    const auto list = package.has_string(key) ? util::Strings{package.string(key)} : package.strings(key);
    return !util::has(list, fmt::format("!{}", value)) &&
           (util::has(list, value) || util::has(list, "any") ||
            std::ranges::all_of(list, [](const std::string& item) { return item.starts_with('!'); }));
}

bool runs_on(const util::JsonFields& package, const std::string& platform) {
    const bool is_linux = platform.starts_with("linux");
    return allows(package, "os", is_linux ? "linux" : "win32") &&
           allows(package, "cpu", platform.ends_with("aarch64") ? "arm64" : "x64") &&
           allows(package, "libc", "glibc");
}

/// Subresource Integrity: "ALGORITHM-BASE64", any number of times.
util::Digests parse_integrity(const std::string& integrity, const std::string& where) {
    util::Digests pins;
    for (const auto& word : util::words(integrity)) {
        const auto halves = util::cut(util::cut(word, "?").before, "-");
        pins.merge(parse_pin(
            fmt::format("{}:{}", halves.before, util::to_hex(util::from_base64(halves.after))), where));
    }
    return pins;
}

class PackageLock {
public:
    PackageLock(const LockFile& lock, PackContext& context, Client client)
        : m_lock(lock), m_context(context), m_client(client) {}

    /// Versions 2 and 3 list each package by its folder.
    void read_packages(const util::JsonFields& packages) {
        for (const auto& path : packages.names()) {
            const auto package = packages.object(path);
            const auto at = path.rfind(k_modules);
            const auto is_wanted = [&](const std::string& platform) { return runs_on(package, platform); };
            if (at == std::string::npos || package.flag("link") || package.flag("inBundle")) {
                continue;
            }
            const auto name =
                package.has("name") ? package.string("name") : path.substr(at + k_modules.size());
            if (std::ranges::any_of(platforms_of(m_lock), is_wanted)) {
                add(name, package.string("version"), package);
            } else if (m_client == Client::has_no_lock) {
                add_packument(package.string("resolved"));
            }
        }
    }

    /// Version 1 nests them, and may have a URL or an alias in the place of a version.
    void read_dependencies(const util::JsonFields& parent) {
        for (const auto& name :
             parent.has("dependencies") ? parent.object("dependencies").names() : util::Strings()) {
            const auto package = parent.object("dependencies").object(name);
            const auto version = package.string("version");
            const auto at = version.rfind('@');
            if (version.starts_with("npm:") && at != std::string::npos) {
                add(version.substr(4, at - 4), version.substr(at + 1), package);
            } else if (!package.flag("bundled")) {
                add(name, version, package);
            }
            read_dependencies(package);
        }
    }

    std::vector<PinnedFile> finish() {
        if (!m_scripted.empty()) {
            m_context.progress.warn(
                fmt::format("{}: what install scripts download is not in the lock, so try the bundle with "
                            "`mirror run --strict`. These have one: {}",
                            m_lock.name(), util::join(m_scripted, ", ")));
        }
        return std::move(m_files);
    }

private:
    void add(const std::string& name, const std::string& version, const util::JsonFields& package) {
        const auto entry = m_lock.entry_at(fmt::format("{}: {}", m_lock.name(), name));
        auto resolved = package.has_string("resolved") ? package.string("resolved")
                        : util::contains(version, ":") ? version
                                                       : "";
        if (resolved.starts_with("github:")) {
            resolved = "git+https://github.com/" + std::string(util::cut(resolved, ":").after);
        }
        if (package.flag("hasInstallScript")) {
            util::add_once(m_scripted, name);
        }
        if (resolved.starts_with("git")) {
            add_commit(entry, resolved);
        } else if (!resolved.starts_with("file:") && !version.empty()) {
            if (resolved.empty()) {
                resolved = fmt::format("{}{}/-/{}-{}.tgz", registry_for(name), name,
                                       name.substr(name.rfind('/') + 1), version);
            }
            m_files.push_back({{entry,
                                {parse_download_url(resolved, entry.where)},
                                parse_integrity(package.string("integrity"), entry.where),
                                {}}});
            auto& file = m_files.back();
            file.package = package_at(file.urls[0]);
            // Npm takes its default host for "whichever registry is set".
            if (file.urls[0].host == k_default_host) {
                const auto configured =
                    parse_download_url(registry_for(name) + file.urls[0].target().substr(1), entry.where);
                file.urls.insert(file.urls.begin(), configured.host != k_default_host ? 1 : 0, configured);
            }
        }
    }

    /// Npm reads it to learn that the package is for another platform.
    void add_packument(const std::string& tarball) {
        const auto url = util::Url::parse_http(tarball);
        if (const auto package = url ? package_at(*url) : std::nullopt) {
            const auto page = package->source + util::replace_all(package->name, "/", "%2F");
            m_files.push_back({{m_lock, {parse_download_url(page, m_lock.where)}, {}, {}}});
        }
    }

    /// From GitHub, npm takes a commit's archive, and needs no git.
    void add_commit(const model::Entry& entry, const std::string& resolved) {
        const auto halves = util::cut(resolved, "#");
        const auto repository = locked_repository(entry, halves.before, std::string(halves.after));
        if (const auto key = repository.urls.at(0).key(); key.starts_with("github.com/")) {
            auto path = halves.before.substr(halves.before.find("github.com") +
                                             std::string_view("github.com/").size());
            util::consume_suffix(path, ".git");
            m_files.push_back({{entry,
                                {parse_download_url(fmt::format("https://codeload.github.com/{}/tar.gz/{}",
                                                                path, halves.after),
                                                    entry.where)},
                                {},
                                {}}});
            m_files.back().optional = true; // A private repository has none for us.
        }
        m_context.add_repository(repository, {});
    }

    /// The registry in npm's settings, with a final slash.
    const std::string& registry_for(const std::string& name) {
        const auto scope = name.starts_with('@') ? name.substr(0, name.find('/')) + ':' : "";
        auto& registry = m_registries[scope];
        if (!registry.empty()) {
            return registry;
        }
        const auto environment = m_context.environment(m_lock.access);
        if (environment.find_program("npm") && (scope.empty() || util::is_word(scope, "@:-_."))) {
            registry = util::trim(util::run({{"npm", "config", "get", scope + "registry", "--prefix",
                                              fs::absolute(m_lock.path).parent_path()},
                                             environment})
                                      .output);
        }
        // A scanned lock's copy has no .npmrc, which could name the user's variables.
        if (const auto url = util::Url::parse_http(registry)) {
            m_context.allow_site(*url);
        } else {
            registry = scope.empty() ? fmt::format("https://{}", k_default_host)
                                     : registry_for(name.substr(scope.size()));
        }
        return registry += registry.ends_with('/') ? "" : "/";
    }

    const LockFile& m_lock;
    PackContext& m_context;
    Client m_client;
    std::vector<PinnedFile> m_files;
    util::Strings m_scripted;
    /// By scope.
    std::map<std::string, std::string> m_registries;
};

} // namespace

std::vector<PinnedFile> read_package_lock(const LockFile& lock, PackContext& context, Client client) {
    util::json::object whole;
    try {
        whole = util::parse_json_object(lock.text);
    } catch (const util::Error& error) {
        throw error.about(lock.name(),
                          "Check it for the marks of a merge, or write it again with `npm install`.");
    }
    const util::JsonFields top(whole);
    const auto version = top.number("lockfileVersion");
    if (version < 1 || version > 3) {
        throw LockFile::unknown_version(
            lock.name(), top.has("lockfileVersion") ? std::to_string(version) : "", "versions 1 to 3", "npm");
    }
    PackageLock reader(lock, context, client);
    version == 1 ? reader.read_dependencies(top) : reader.read_packages(top.object("packages"));
    return reader.finish();
}

} // namespace mirror::ecosystems::npm
