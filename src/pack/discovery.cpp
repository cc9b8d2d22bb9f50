#include "discovery.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/git/history.hpp"
#include "mirror/git/tree.hpp"
#include "mirror/scan/scan.hpp"

#include <fmt/core.h>

namespace mirror::pack {
namespace {

/// Once this many bytes of sources are in memory, the rest are read one at a time.
constexpr std::uint64_t k_most_read_ahead = 256ULL << 20U;

/// The start of 100644 and 100755.
constexpr std::string_view k_regular_file_mode = "100";

/// Presents `top` and its submodules as one tree. Their repositories must outlive it.
scan::Tree tree_of(const Checkout& top, const std::vector<Checkout>& checkouts) {
    struct Blob {
        const git::Repository* repository;
        std::string id;
    };
    scan::Tree tree;
    std::map<std::string, Blob> blobs;
    std::map<std::string, std::string> contents;
    std::uint64_t room = k_most_read_ahead;
    for (const auto& part : checkouts) {
        if (part.entry != top.entry || part.root != top.root) {
            continue;
        }
        util::Strings likely;
        git::walk_tree(*part.repository, part.commit, [&](const git::TreeEntry& entry) {
            if (!entry.mode.starts_with(k_regular_file_mode)) {
                return;
            }
            const std::string path = util::Path(part.path) / entry.path;
            if (entry.size > scan::k_largest_source) {
                tree.too_large.insert(path);
                return;
            }
            tree.paths.insert(path);
            blobs[path] = {part.repository, entry.id};
            if (scan::is_source(path) && entry.size <= room) {
                room -= entry.size;
                likely.push_back(entry.id);
            }
        });
        if (tree.paths.size() + tree.too_large.size() > git::k_most_tree_entries) {
            throw util::Error(
                fmt::format("cannot scan {}: with its submodules, it has more than the limit of {} files",
                            top.urls[0].str(), git::k_most_tree_entries),
                "Put some submodules under \"skip\".");
        }
        // Read them all with one git process.
        git::read_objects(*part.repository, likely, [&](std::string_view id, std::string_view content) {
            contents.emplace(id, content);
        });
    }
    tree.read = [blobs = std::move(blobs), contents = std::move(contents)](const std::string& path) {
        const auto& blob = blobs.at(path);
        return contents.contains(blob.id) ? contents.at(blob.id)
                                          : blob.repository->run({"cat-file", "blob", blob.id});
    };
    return tree;
}

/// Collects what scans find, without duplicates and without what the manifest already names.
class ScanResults {
public:
    explicit ScanResults(const model::Manifest& named) {
        for (const auto& entry : named.git) {
            m_seen.insert(identity_of(entry));
            m_seen.insert(entry.urls[0].key() + ' '); // The manifest's entry also covers a plain clone.
        }
        for (const auto& entry : named.files) {
            claim(entry, std::nullopt);
        }
    }

    void add(const model::Manifest& more, const Checkout& source) {
        const auto access = std::max(source.entry->access, model::Access::scanned);
        const auto keep = [&](auto& entries, const auto& entry) -> auto& {
            entries.emplace_back(entry).where = fmt::format("{} of {}", entry.where, source.urls[0].str());
            entries.back().access = access;
            return entries.back();
        };
        for (const auto& entry : more.git) {
            if (m_seen.insert(identity_of(entry)).second) {
                keep(found.git, entry).shallow = source.entry->shallow;
            }
        }
        for (auto entry : more.files) {
            const auto earlier = remove_claimed_urls(entry);
            if (earlier && found.files[*earlier].access == access) {
                auto& first = found.files[*earlier];
                first.urls.insert(first.urls.end(), entry.urls.begin(), entry.urls.end());
                first.pins.merge(entry.pins);
                claim(first, earlier);
            } else if (!entry.urls.empty()) {
                const auto position = found.files.size();
                claim(keep(found.files, entry), position);
            }
        }
        for (const auto& entry : more.packages) {
            if (m_seen.insert(entry.spec->to_toml()).second) {
                keep(found.packages, entry);
            }
        }
    }

    model::Manifest found;

private:
    static std::string identity_of(const model::GitEntry& entry) {
        return entry.urls[0].key() + ' ' + util::join(entry.refs, " ");
    }

    void claim(const model::FileEntry& entry, std::optional<std::size_t> position) {
        for (const auto& url : entry.urls) {
            m_claims.emplace((url.is_ftp() ? "ftp " : "http ") + address::file_key(url), position);
            if (url.is_https() || (url.is_http() && !entry.pins.empty())) {
                m_claims.emplace("https " + address::file_key(url), position);
            }
        }
    }

    /// Removes the URLs that another entry has. Returns that entry's position, if it is in `found`.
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
        return earlier;
    }

    std::set<std::string> m_seen;
    /// The entry that answers each URL: one of `found`, or nothing for the manifest's own.
    std::map<std::string, std::optional<std::size_t>> m_claims;
};

} // namespace

model::Manifest discover_downloads(Context& context, const std::vector<Checkout>& checkouts,
                                   const model::Manifest& named) {
    ScanResults results(named);
    std::set<std::string> warnings;
    // Scan trusted entries first, so that a download that both kinds find is not fetched anonymously.
    auto ordered = checkouts;
    std::stable_partition(ordered.begin(), ordered.end(),
                          [](const auto& one) { return !one.entry->is_anonymous(); });
    for (const auto& top : ordered) {
        if (!top.path.empty() || (!top.entry->scan && !context.options.scan)) {
            continue;
        }
        const auto name = top.urls[0].str();
        const util::Activity activity(context.progress, "scan of " + name);
        const auto tree = tree_of(top, checkouts);
        const auto globs = top.entry->scan.value_or(util::Strings());
        for (const auto& glob : globs) {
            const auto matches = [&](const std::string& path) { return util::matches_path({glob}, path); };
            if (std::ranges::none_of(tree.paths, matches) && warnings.insert(name + glob).second) {
                context.progress.warn(
                    fmt::format("{}: nothing in {} matches \"{}\", so nothing is scanned there",
                                top.entry->where, name, glob));
            }
        }
        const auto report = scan::scan_tree(tree, globs);
        for (const auto& item : report.unresolved) {
            if (warnings.insert(name + item.what).second) {
                context.progress.warn(fmt::format("{} of {}: {}", item.where, name, item.what));
            }
        }
        results.add(report.found, top);
    }
    return std::move(results.found);
}

} // namespace mirror::pack
