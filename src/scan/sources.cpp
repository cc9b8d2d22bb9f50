#include "sources.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::scan {
namespace {

constexpr std::string_view k_dependencies = ".git/";

std::string within_tree(std::string_view path) {
    const auto root = Sources::root_of(path);
    return std::string(root.empty() ? path : path.substr(std::min(root.size() + 1, path.size())));
}

std::string as_prefix(const std::string& folder) {
    return folder.empty() ? folder : folder + '/';
}

} // namespace

std::string Site::str() const {
    return fmt::format("{}:{}", path, line);
}

Sources::Sources(const Tree& project) : m_parts{{&project, {}}} {}

std::string Sources::add(Tree tree, std::string name) {
    m_parts.push_back({&m_dependencies.emplace_back(std::move(tree)), std::move(name)});
    return fmt::format("{}{}", k_dependencies, m_dependencies.size());
}

bool Sources::is_dependency(std::string_view path) {
    return path.starts_with(k_dependencies);
}

std::string Sources::root_of(std::string_view path) {
    return std::string(is_dependency(path) ? path.substr(0, path.find('/', k_dependencies.size())) : "");
}

const Sources::Part& Sources::part_of(std::string_view path) const {
    static const Tree k_no_files;
    static const Part k_no_part = {&k_no_files, {}};
    const auto root = root_of(path);
    const auto number =
        root.empty() ? 0 : util::parse_number(util::cut(root, "/").after).value_or(m_parts.size());
    return number < m_parts.size() && (number > 0 || root.empty()) ? m_parts[number] : k_no_part;
}

std::string Sources::resolved(const std::string& path) const {
    constexpr int k_max_links = 8;
    const auto& links = tree_of(path).links;
    auto inner = within_tree(path);
    int followed = 0;
    for (std::size_t end = 0; !links.empty() && end < inner.size() && followed < k_max_links;) {
        end = std::min(inner.find('/', end + 1), inner.size());
        if (const auto link = links.find(inner.substr(0, end)); link != links.end()) {
            inner = join_paths(folder_of(link->first), link->second + inner.substr(end));
            end = 0;
            ++followed;
        }
    }
    return inner;
}

bool Sources::has(const std::string& path) const {
    return tree_of(path).paths.contains(resolved(path));
}

bool Sources::is_too_large(const std::string& path) const {
    return tree_of(path).too_large.contains(resolved(path));
}

bool Sources::exists(const std::string& path) const {
    const auto& tree = tree_of(path);
    const auto prefix = as_prefix(resolved(path));
    const auto first = tree.paths.lower_bound(prefix);
    return has(path) || is_too_large(path) || (first != tree.paths.end() && first->starts_with(prefix));
}

util::Strings Sources::files_under(const std::string& folder) const {
    const auto& paths = tree_of(folder).paths;
    const auto root = as_prefix(root_of(folder));
    const auto prefix = as_prefix(within_tree(folder));
    util::Strings files;
    for (auto path = paths.lower_bound(prefix); path != paths.end() && path->starts_with(prefix); ++path) {
        files.push_back(root + *path);
    }
    return files;
}

std::optional<std::string> Sources::nearest(const std::string& ending, std::string_view from) const {
    const auto& part = part_of(from);
    if (part.paths_by_name.empty()) {
        for (const std::string_view path : part.tree->paths) {
            part.paths_by_name.emplace(path.substr(path.rfind('/') + 1), path);
        }
    }
    const auto start = within_tree(from);
    std::optional<std::string> best;
    std::ptrdiff_t most_shared = -1;
    const auto name = ending.substr(ending.rfind('/') + 1);
    for (auto [named, end] = part.paths_by_name.equal_range(name); named != end; ++named) {
        const auto path = named->second;
        const auto shared =
            std::mismatch(path.begin(), path.end(), start.begin(), start.end()).first - path.begin();
        const bool is_nearer = shared > most_shared || (shared == most_shared && path.size() < best->size());
        if (is_nearer && (path == ending || path.ends_with('/' + ending))) {
            best = path;
            most_shared = shared;
        }
    }
    return best ? std::optional(as_prefix(root_of(from)) + *best) : std::nullopt;
}

std::string Sources::text_of(const std::string& path) const {
    return util::decode_text(tree_of(path).read(resolved(path)));
}

std::string Sources::describe(const Site& site) const {
    const auto& name = part_of(site.path).name;
    return Site{within_tree(site.path), site.line}.str() + (name.empty() ? "" : " in " + name);
}

} // namespace mirror::scan
