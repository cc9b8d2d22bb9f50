#include "mirror/git/lfs.hpp"

#include "mirror/git/history.hpp"
#include "mirror/git/tree.hpp"

namespace mirror::git {
namespace {

/// A file may look like a pointer and be only an example of one.
void keep_tracked(std::vector<LfsPointer>& pointers, const Repository& repository,
                  const std::string& commit) {
    if (pointers.empty()) {
        return;
    }
    std::string paths;
    for (const auto& pointer : pointers) {
        paths += pointer.path + '\0';
    }
    repository.run({"read-tree", commit}); // Attributes are read from an index.
    const auto answers = repository.run({"check-attr", "--cached", "-z", "--stdin", "filter"}, paths);
    const auto fields = util::split(answers, '\0'); // A path, an attribute and its value for each.
    std::size_t next = 0;
    std::erase_if(pointers, [&](const LfsPointer&) { return fields.at(3 * next++ + 2) != "lfs"; });
}

} // namespace

bool uses_lfs(const Repository& repository, const std::string& commit) {
    constexpr std::size_t k_most_read = 4UL << 20U;
    std::string start;
    util::run(
        repository.command({"cat-file", "blob", commit + ":.gitattributes"}),
        {.on_output = [&](std::string_view bytes) { start += bytes.substr(0, k_most_read - start.size()); }});
    return util::contains(start, "filter=lfs");
}

std::vector<LfsPointer> lfs_pointers_at(const Repository& repository, const std::string& commit) {
    constexpr std::uint64_t k_smallest_pointer = 100;
    constexpr std::uint64_t k_largest_pointer = 1024;
    util::Strings ids;
    util::Strings paths;
    walk_tree(repository, commit, [&](const TreeEntry& entry) {
        if (entry.size >= k_smallest_pointer && entry.size <= k_largest_pointer) {
            ids.push_back(entry.id);
            paths.push_back(entry.path);
        }
    });
    std::vector<LfsPointer> pointers;
    read_objects(repository, ids,
                 [&, next = paths.begin()](std::string_view, std::string_view content) mutable {
                     const auto& path = *next++;
                     const auto field = [&](std::string_view start) {
                         return util::trim(util::cut(util::cut(content, start).after, "\n").before);
                     };
                     const auto oid = field("\noid sha256:");
                     const auto size = util::parse_number(field("\nsize "));
                     if (content.starts_with("version https://git-lfs.github.com/spec/") &&
                         util::is_lower_hex(oid, 64) && size) {
                         pointers.push_back({path, std::string(oid), *size});
                     }
                 });
    keep_tracked(pointers, repository, commit);
    return pointers;
}

std::string configured_lfs_url(const Repository& repository, const std::string& commit) {
    const auto command =
        repository.command({"config", "--no-includes", "--blob", commit + ":.lfsconfig", "--get", "lfs.url"});
    return std::string(util::trim(util::run(command).output));
}

} // namespace mirror::git
