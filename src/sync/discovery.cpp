#include "discovery.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/discover/scan.hpp"
#include "mirror/git/history.hpp"
#include "mirror/git/tree.hpp"

#include <fmt/core.h>

namespace mirror::sync {
namespace {

/// A commit with its submodules, as one tree.
discover::Tree tree_of(const std::vector<const Checkout*>& parts) {
    struct Blob {
        const git::Repository* repository;
        std::string id;
    };
    discover::Tree tree;
    std::map<std::string, Blob> blobs;
    std::map<std::string, std::string> contents;
    for (const auto* part : parts) {
        util::Strings likely;
        git::walk_tree(*part->repository, part->commit, [&](const git::TreeEntry& entry) {
            if (entry.mode.starts_with("100") && entry.size <= discover::k_largest_source) {
                const auto& path = *tree.paths.insert(util::Path(part->path) / entry.path).first;
                blobs[path] = {part->repository, entry.id};
                if (discover::is_source(path)) {
                    likely.push_back(entry.id);
                }
            }
        });
        // One git for all of them, rather than one each.
        git::read_objects(*part->repository, likely, [&](std::string_view id, std::string_view content) {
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

/// Gathers entries, each URL, ref and list of requirements once. What comes first wins.
class Gathering {
public:
    explicit Gathering(const manifest::Manifest& named) {
        add(named, {});
        found = {};
    }

    void add(const manifest::Manifest& more, const std::string& source) {
        for (const auto& entry : more.git) {
            if (m_seen.insert(entry.urls[0].key() + ' ' + util::join(entry.refs, " ")).second) {
                keep(found.git, entry, source);
            }
        }
        for (const auto& entry : more.files) {
            const auto is_seen = [&](const auto& url) { return m_seen.contains(address::file_key(url)); };
            if (source.empty() || std::none_of(entry.urls.begin(), entry.urls.end(), is_seen)) {
                std::for_each(entry.urls.begin(), entry.urls.end(),
                              [&](const auto& url) { m_seen.insert(address::file_key(url)); });
                keep(found.files, entry, source);
            }
        }
        for (const auto& entry : more.pip) {
            if (m_seen.insert(util::join(entry.requirements, "\n")).second) {
                keep(found.pip, entry, source);
            }
        }
    }

    manifest::Manifest found;

private:
    template <typename Entry>
    static void keep(std::vector<Entry>& entries, const Entry& entry, const std::string& source) {
        entries.emplace_back(entry).where = fmt::format("{} of {}", entry.where, source);
    }

    std::set<std::string> m_seen;
};

} // namespace

manifest::Manifest discover_downloads(Context& context, const std::vector<Checkout>& checkouts,
                                      const manifest::Manifest& named) {
    Gathering gathering(named);
    std::set<std::string> warnings;
    for (const auto& top : checkouts) {
        if (!top.path.empty() || (!top.entry->scan && !context.options.scan)) {
            continue;
        }
        std::vector<const Checkout*> parts;
        for (const auto& checkout : checkouts) {
            if (checkout.entry == top.entry && checkout.root == top.root) {
                parts.push_back(&checkout);
            }
        }
        const auto name = top.urls[0].str();
        const util::Activity activity(context.progress, "scan of " + name);
        const auto report = discover::scan(tree_of(parts), top.entry->scan.value_or(util::Strings()));
        for (const auto& item : report.unresolved) {
            if (warnings.insert(name + item.what).second) {
                context.progress.warn(fmt::format("{} of {}: {}", item.where, name, item.what));
            }
        }
        gathering.add(report.found, name);
    }
    return std::move(gathering.found);
}

} // namespace mirror::sync
