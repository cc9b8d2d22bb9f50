#include "discovery.hpp"

#include "dependency_opener.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/ecosystems/table.hpp"

#include <fmt/core.h>

namespace mirror::pack {
namespace {

/// Collects what scans find, without duplicates and without what the manifest already names.
class ScanResults {
public:
    explicit ScanResults(const model::Manifest& named) {
        for (const auto& entry : named.git) {
            m_seen[entry.identity()];
            m_seen[entry.urls[0].key() + ' ']; // The manifest's entry also covers a plain clone.
        }
        for (const auto& entry : named.files) {
            claim(entry, std::nullopt);
        }
    }

    void add(const model::Manifest& more, const ScannedSource& source) {
        const auto access = source.access;
        const auto keep = [&](auto& entries, const auto& entry) -> auto& {
            source.adopt(entries.emplace_back(entry));
            return entries.back();
        };
        for (const auto& entry : more.git) {
            if (const auto [seen, is_new] = m_seen.try_emplace(entry.identity(), found.git.size()); is_new) {
                keep(found.git, entry).shallow = source.is_shallow;
            } else if (seen->second) {
                auto& first = found.git[*seen->second];
                first.optional &= entry.optional || source.is_optional;
                first.submodules |= entry.submodules;
            }
        }
        for (auto entry : more.files) {
            const auto earlier = remove_claimed_urls(entry);
            if (earlier && found.files[*earlier].access == access) {
                auto& first = found.files[*earlier];
                first.urls.insert(first.urls.end(), entry.urls.begin(), entry.urls.end());
                first.pins.merge(entry.pins);
                first.optional &= entry.optional || source.is_optional;
                claim(first, earlier);
            } else if (!entry.urls.empty()) {
                const auto position = found.files.size();
                claim(keep(found.files, entry), position);
            }
        }
        for (const auto& entry : more.packages) {
            if (const auto [seen, is_new] = m_seen.try_emplace(entry.spec->to_toml(), found.packages.size());
                is_new) {
                keep(found.packages, entry);
            } else {
                auto& first = found.packages[seen->second.value()];
                first.optional &= entry.optional || source.is_optional;
            }
        }
    }

    model::Manifest found;

private:
    void claim(const model::FileEntry& entry, std::optional<std::size_t> position) {
        if (position && !entry.pins.empty()) {
            m_by_pins.emplace(entry.pins, *position);
        }
        for (const auto& url : entry.urls) {
            m_claims.emplace((url.is_ftp() ? "ftp " : "http ") + address::file_key(url), position);
            if (url.is_https() || (url.is_http() && !entry.pins.empty())) {
                m_claims.emplace("https " + address::file_key(url), position);
            }
        }
    }

    /// Removes the URLs that another entry has. Returns the position in `found` of that entry, or of one with
    /// the same pins.
    std::optional<std::size_t> remove_claimed_urls(model::FileEntry& entry) const {
        std::optional<std::size_t> earlier;
        std::erase_if(entry.urls, [&](const util::Url& url) {
            const auto claim = m_claims.find(url.scheme + ' ' + address::file_key(url));
            const bool is_claimed = claim != m_claims.end();
            if (is_claimed && !earlier) {
                earlier = claim->second;
            }
            return is_claimed;
        });
        const auto same = m_by_pins.find(entry.pins);
        return !earlier && same != m_by_pins.end() && !entry.urls.empty() ? same->second : earlier;
    }

    /// The position in `found` of each repository and each list of packages; nothing for the manifest's own.
    std::map<std::string, std::optional<std::size_t>> m_seen;
    /// The entry that answers each URL: one of `found`, or nothing for the manifest's own.
    std::map<std::string, std::optional<std::size_t>> m_claims;
    std::map<util::Digests, std::size_t> m_by_pins;
};

class Discovery {
public:
    Discovery(Context& context, const model::Manifest& named, const model::Manifest& selected)
        : m_context(context), m_results(named), m_opener(context, named, selected), m_groups(named.groups()) {
    }

    void scan_checkout(const Checkout& top, const std::vector<Checkout>& checkouts) {
        const auto& entry = *top.entry;
        const ScannedSource source = {top.urls[0].str(), std::max(entry.access, model::Access::scanned),
                                      entry.shallow, entry.optional};
        util::Activity activity(m_context.progress, "scan of " + source.name);
        const auto tree = tree_of(top, checkouts);
        const auto globs = entry.scan.value_or(util::Strings());
        for (const auto& glob : globs) {
            const auto matches = [&](const std::string& path) { return util::matches_path({glob}, path); };
            if (std::ranges::none_of(tree.paths, matches) && m_warnings.insert(source.name + glob).second) {
                m_context.progress.warn(
                    fmt::format("{}: nothing in {} matches \"{}\", so nothing is scanned there", entry.where,
                                source.name, glob));
            }
        }
        if (entry.scans_build || (m_context.options.scan_build && !entry.scan)) {
            activity.set_result(scan_build(tree, source, entry.platforms));
        } else {
            add(scan::scan_tree(tree, globs), tree, source);
        }
    }

    void scan_folder(const util::Path& folder) {
        util::Activity activity(m_context.progress, "scan of " + folder.string());
        activity.set_result(scan_build(scan::Tree::of_folder(folder),
                                       {folder.string(), model::Access::scanned},
                                       m_context.options.selection.platforms));
    }

    void scan_archive(const model::FileEntry& entry) {
        const ScannedSource source = {WantedFile(entry).name(),
                                      std::max(entry.access, model::Access::scanned), false, entry.optional};
        util::Activity activity(m_context.progress, "scan of " + source.name);
        std::optional<scan::Tree> tree;
        m_context.attempt(entry, source.name, [&] { tree = m_opener.open(entry, source); });
        m_opener.throw_if_failed();
        if (tree) { // Otherwise the pack tries it again, and reports the failure.
            activity.set_result(scan_build(*tree, source, entry.platforms));
        }
    }

    model::Manifest finish() {
        for (const auto& name : m_context.options.selection.groups) {
            if (!util::has(m_groups, name) && !is_option(name)) {
                auto names = m_groups;
                std::ranges::copy_if(m_options, std::back_inserter(names),
                                     [&](const auto& one) { return !util::has(m_groups, one); });
                throw util::Error(fmt::format("there is no group or option named \"{}\"{}", name,
                                              util::did_you_mean(name, names)),
                                  m_groups.empty()
                                      ? "No option adds a download, so leave out --with."
                                      : fmt::format("These add downloads: {}.", util::join(m_groups, ", ")),
                                  util::Error::Kind::usage);
            }
        }
        m_opener.settle(m_results.found);
        return std::move(m_results.found);
    }

private:
    /// Returns the summary.
    std::string scan_build(const scan::Tree& tree, const ScannedSource& source,
                           const util::Strings& platforms) {
        const auto& chosen = m_context.options.selection.groups;
        auto report = scan::scan_build(tree, {platforms, chosen}, [&](const scan::Download& download) {
            return m_opener.open(download, source);
        });
        m_opener.throw_if_failed();
        m_options.insert(report.options.begin(), report.options.end());
        auto summary = report.summary();

        for (const auto& group : report.groups()) {
            util::add_once(m_groups, group);
        }
        const auto groups = report.found.groups();
        model::Selection selection = {platforms, chosen};
        std::erase_if(selection.groups, [&](const auto& name) { return !util::has(groups, name); });
        report.found = model::select_entries(std::move(report.found), selection);
        std::erase_if(report.locks, [&](const auto& lock) {
            return !lock.group.empty() && !util::has(chosen, lock.group);
        });
        add(std::move(report), tree, source);
        return summary;
    }

    void add(scan::Report report, const scan::Tree& tree, const ScannedSource& source) {
        for (const auto& item : report.unresolved) {
            if (m_warnings.insert(source.name + item.what).second) {
                m_context.progress.warn(fmt::format("{} of {}: {}", item.where, source.name, item.what));
            }
        }
        for (const auto& lock : report.locks) {
            m_context.attempt(lock, fmt::format("{} of {}", lock.path, source.name), [&] {
                report.found.packages.push_back(
                    {lock,
                     ecosystems::scanned_lock_spec({tree.paths, tree.read}, lock.path, m_context.scratch())});
            });
        }
        for (auto& entry : report.found.packages) {
            entry.platforms =
                entry.platforms.empty() ? m_context.options.selection.platforms : entry.platforms;
        }
        m_results.add(report.found, source);
    }

    /// True for "NAME", "NAME=VALUE" and such joined by "+", if a build has those options.
    bool is_option(const std::string& text) const {
        return std::ranges::all_of(util::split(text, '+'), [&](std::string_view one) {
            return m_options.contains(std::string(util::cut(one, "=").before));
        });
    }

    Context& m_context;
    ScanResults m_results;
    DependencyOpener m_opener;
    std::set<std::string> m_warnings;
    util::Strings m_groups;
    std::set<std::string> m_options;
};

} // namespace

model::Manifest discover_downloads(Context& context, const std::vector<Checkout>& checkouts,
                                   const model::Manifest& named, const model::Manifest& selected) {
    const auto& options = context.options;
    auto tops = checkouts;
    std::erase_if(tops, [&](const auto& one) {
        return !one.path.empty() || (!one.entry->scan && !options.scan && !options.scan_build);
    });
    // Scan trusted entries first, so that a download that both kinds find is not fetched anonymously.
    std::stable_partition(tops.begin(), tops.end(),
                          [](const auto& one) { return !one.entry->is_anonymous(); });

    Discovery discovery(context, named, selected);
    for (const auto& folder : options.folders) {
        discovery.scan_folder(folder);
    }
    for (const auto& top : tops) {
        discovery.scan_checkout(top, checkouts);
    }
    // With no other source, the archives are what the user means.
    if (options.scan_build && selected.git.empty() && options.folders.empty()) {
        auto archives = selected.files;
        std::erase_if(archives,
                      [](const auto& entry) { return address::archive_extension(entry.urls[0]).empty(); });
        if (archives.empty()) {
            context.progress.warn("--scan=build has no repository, folder or archive to scan");
        }
        for (const auto& entry : archives) {
            discovery.scan_archive(entry);
        }
    }
    return discovery.finish();
}

} // namespace mirror::pack
