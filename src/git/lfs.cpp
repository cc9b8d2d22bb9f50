#include "mirror/git/lfs.hpp"

#include "mirror/git/history.hpp"
#include "mirror/git/tree.hpp"

namespace mirror::git {

bool uses_lfs(const Repository& repository, const std::string& commit) {
    return util::contains(
        util::run(repository.command({"cat-file", "blob", commit + ":.gitattributes"})).output, "filter=lfs");
}

std::vector<LfsPointer> lfs_pointers_at(const Repository& repository, const std::string& commit) {
    constexpr std::uint64_t k_smallest_pointer = 100;
    constexpr std::uint64_t k_largest_pointer = 1024;
    util::Strings ids;
    std::map<std::string, std::string, std::less<>> paths;
    walk_tree(repository, commit, [&](const TreeEntry& entry) {
        if (entry.size >= k_smallest_pointer && entry.size <= k_largest_pointer &&
            paths.emplace(entry.id, entry.path).second) {
            ids.push_back(entry.id);
        }
    });
    std::vector<LfsPointer> pointers;
    read_objects(repository, ids, [&](std::string_view id, std::string_view content) {
        const auto field = [&](std::string_view start) {
            return util::trim(util::cut(util::cut(content, start).after, "\n").before);
        };
        const auto oid = field("\noid sha256:");
        const auto size = util::parse_number(field("\nsize "));
        if (content.starts_with("version https://git-lfs.github.com/spec/") && util::is_lower_hex(oid, 64) &&
            size) {
            pointers.push_back({paths.find(id)->second, std::string(oid), *size});
        }
    });
    return pointers;
}

std::string configured_lfs_url(const Repository& repository, const std::string& commit) {
    const auto command =
        repository.command({"config", "--no-includes", "--blob", commit + ":.lfsconfig", "--get", "lfs.url"});
    return std::string(util::trim(util::run(command).output));
}

} // namespace mirror::git
