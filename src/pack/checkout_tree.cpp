#include "discovery.hpp"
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
constexpr std::string_view k_link_mode = "120000";
constexpr std::uint64_t k_longest_link = 1024;

} // namespace

scan::Tree tree_of(const Checkout& top, const std::vector<Checkout>& checkouts) {
    struct Blob {
        const git::Repository* repository;
        std::string id;
    };
    scan::Tree tree;
    tree.has_submodules = true;
    std::map<std::string, Blob> blobs;
    std::map<std::string, std::string> contents;
    std::uint64_t room = k_most_read_ahead;
    for (const auto& part : checkouts) {
        if (part.entry != top.entry || part.root != top.root) {
            continue;
        }
        util::Strings likely;
        git::walk_tree(*part.repository, part.commit, [&](const git::TreeEntry& entry) {
            const std::string path = util::Path(part.path) / entry.path;
            if (entry.mode == k_link_mode && entry.size <= std::min(room, k_longest_link)) {
                room -= entry.size;
                likely.push_back(tree.links[path] = entry.id);
            }
            if (!entry.mode.starts_with(k_regular_file_mode)) {
                return;
            }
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
    for (auto& link : tree.links) { // So far, each has its blob's id.
        link.second = contents[link.second];
    }
    tree.read = [blobs = std::move(blobs), contents = std::move(contents)](const std::string& path) {
        const auto& blob = blobs.at(path);
        return contents.contains(blob.id) ? contents.at(blob.id)
                                          : blob.repository->run({"cat-file", "blob", blob.id});
    };
    return tree;
}

} // namespace mirror::pack
