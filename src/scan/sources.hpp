#pragma once

#include "mirror/scan/tree.hpp"

#include <any>
#include <deque>
#include <map>
#include <typeindex>

namespace mirror::scan {

/// A line of a source file.
struct Site {
    std::string path;
    int line;

    std::string str() const;
    bool operator==(const Site&) const = default;
    bool operator<(const Site& other) const {
        return std::tie(path, line) < std::tie(other.path, other.line);
    }
};

/// The files of a project and of its opened dependencies, under one set of paths. The project's root is "",
/// and a dependency's is ".git/NUMBER", where no project has files.
class Sources {
public:
    explicit Sources(const Tree& project);

    /// Adds a dependency, and returns its root. `name` is for messages.
    std::string add(Tree tree, std::string name);
    static bool is_dependency(std::string_view path);
    static std::string root_of(std::string_view path);
    const Tree& tree_of(std::string_view path) const { return *part_of(path).tree; }

    /// These follow the links that stay in the tree.
    bool has(const std::string& path) const;
    bool is_too_large(const std::string& path) const;
    /// True for a file of any size, or a folder.
    bool exists(const std::string& path) const;
    /// At any depth, but not in another tree.
    util::Strings files_under(const std::string& folder) const;
    /// The file nearest to `from`, and in its tree, whose path ends with these whole segments.
    std::optional<std::string> nearest(const std::string& ending, std::string_view from) const;

    /// A file's text, decoded from whichever encoding it was saved in.
    std::string text_of(const std::string& path) const;
    /// What `make` gave for this file when it was first asked. Many builds are followed over the same files.
    template <typename Make>
    const auto& cached(const std::string& path, Make make) {
        using Result = decltype(make());
        const std::pair key(path, std::type_index(typeid(Result)));
        const auto found = m_cache.find(key);
        return std::any_cast<const Result&>(found != m_cache.end() ? found->second : m_cache[key] = make());
    }

    /// FILE:LINE, and the dependency that it is in.
    std::string describe(const Site& site) const;

private:
    struct Part {
        const Tree* tree;
        std::string name;
        /// Filled when it is first needed.
        mutable std::multimap<std::string_view, std::string_view> paths_by_name{};
    };

    const Part& part_of(std::string_view path) const;
    /// The path from the top of its tree, with no link in it.
    std::string resolved(const std::string& path) const;

    std::deque<Tree> m_dependencies;
    std::vector<Part> m_parts;
    std::map<std::pair<std::string, std::type_index>, std::any> m_cache;
};

} // namespace mirror::scan
