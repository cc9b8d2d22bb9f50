#include "entry_points.hpp"

#include "mirror/ecosystems/table.hpp"

#include <fmt/core.h>

namespace mirror::scan {
namespace {

using ecosystems::LockScope;
using Kind = EntryPoint::Kind;

class EntryPointFinder {
public:
    EntryPointFinder(const Sources& sources, const std::string& root, bool may_descend)
        : m_sources(sources), m_root(root), m_deepest(may_descend ? 2 : 0) {}

    std::vector<EntryPoint> find() {
        const auto cmake = highest([&](const std::string& folder) {
            const auto path = join_paths(folder, "CMakeLists.txt");
            return m_sources.has(path) &&
                   (folder == m_root || mentions(m_sources.text_of(path), {"cmake_minimum_required"}));
        });
        const auto python = highest(std::bind_front(&EntryPointFinder::is_python_project, this));
        const bool has_top = util::has(cmake, m_root) || util::has(python, m_root);
        // Of several projects below the top, a user may build any.
        const auto is_sure = [&](const util::Strings& folders) {
            return folders[0] == m_root || (!has_top && folders.size() == 1);
        };
        for (const auto& folder : cmake) {
            add(Kind::cmake, folder, "CMakeLists.txt", is_sure(cmake));
        }
        for (const auto& folder : python) {
            add_python_project(folder, is_sure(python));
        }
        for (const auto* name : {"WORKSPACE", "WORKSPACE.bazel", "MODULE.bazel"}) {
            add(Kind::python, m_root, name, !util::has(cmake, m_root));
        }
        add_others(m_found.empty(), util::has(python, m_root));
        return std::move(m_found);
    }

private:
    void add(Kind kind, const std::string& folder, std::string_view name, bool is_sure) {
        if (auto path = join_paths(folder, name); m_sources.has(path)) {
            m_found.push_back({kind, std::move(path), is_sure});
        }
    }

    /// The folders that pass the test, on the highest level that has any.
    util::Strings highest(const std::function<bool(const std::string&)>& test) const {
        util::Strings level = {m_root};
        for (int depth = 0;; ++depth) {
            if (auto passed = filtered(level, test); !passed.empty() || depth == m_deepest) {
                return passed;
            }
            util::Strings next;
            for (const auto& folder : level) {
                append(next, folders_in(folder));
            }
            level = std::move(next);
        }
    }

    /// Without those that hold examples and the like, or other projects' code.
    util::Strings folders_in(const std::string& folder) const {
        util::Strings folders;
        for (const auto& path : m_sources.files_under(folder)) {
            const auto end = path.find('/', folder.empty() ? 0 : folder.size() + 1);
            if (end != std::string::npos && (folders.empty() || folders.back() != path.substr(0, end))) {
                folders.push_back(path.substr(0, end));
            }
        }
        return filtered(folders, [](const auto& one) {
            return !is_auxiliary(last_segment(one) + '/') &&
                   !mentions(last_segment(one),
                             {"third", "3rd", "vendor", "extern", "tools", "scripts", "deps", "contrib"});
        });
    }

    LockScope scope_of(const std::string& lock) const {
        const auto& tree = m_sources.tree_of(lock);
        return ecosystems::scope_of_lock({tree.paths, tree.read}, lock);
    }

    /// Many a pyproject.toml only has the settings of linters.
    bool is_python_project(const std::string& folder) const {
        const auto path = join_paths(folder, "pyproject.toml");
        return m_sources.has(join_paths(folder, "setup.py")) ||
               (m_sources.has(path) &&
                mentions(m_sources.text_of(path), {"[project]", "[build-system]", "[tool.poetry"}));
    }

    void add_python_project(const std::string& folder, bool is_sure) {
        const auto locks = filtered(locks_in(m_sources, folder), [&](const auto& path) {
            return scope_of(path) == LockScope::python_project;
        });
        for (const auto& path : locks) {
            add(Kind::lock, {}, path, is_sure);
        }
        if (locks.empty()) {
            m_found.push_back({Kind::python_project, folder, is_sure});
        }
        add(Kind::python, folder, "setup.py", is_sure);
        if (const auto cmake = cmake_of_python_project(m_sources, folder);
            cmake && m_sources.has(cmake->first)) {
            m_found.push_back({Kind::cmake, cmake->first, is_sure, cmake->second});
        }
        // Some packages finish their build when they are first imported.
        for (const auto* parent : {"", "src", "python"}) {
            const auto base = join_paths(folder, parent);
            const bool is_package = base != folder && m_sources.has(base + "/__init__.py");
            for (const auto& package : is_package ? util::Strings() : folders_in(base)) {
                add(Kind::python, package, "__init__.py", is_sure);
            }
        }
    }

    /// These are sure only if the tree has nothing else.
    void add_others(bool is_sure, bool has_python_project) {
        for (const auto* name :
             {"build", "install", "setup", "bootstrap", "configure", "build/build", "scripts/build"}) {
            add(Kind::shell, m_root, fmt::format("{}.sh", name), is_sure);
            if (std::string_view(name) != "setup") {
                add(Kind::python, m_root, fmt::format("{}.py", name), is_sure);
            }
        }
        for (const auto* name : {"requirements.txt", "requirements-build.txt", "build-requirements.txt",
                                 "requirements/build.txt"}) {
            add(Kind::requirements, m_root, name, is_sure);
        }
        for (const auto& path : locks_in(m_sources, m_root)) {
            if (const auto scope = scope_of(path); scope == LockScope::environment && !is_sure) {
                add(Kind::environment, {}, path, true);
            } else if (scope != LockScope::python_project || !has_python_project) {
                add(Kind::lock, {}, path, is_sure);
            }
        }
        if (!m_sources.tree_of(m_root).has_submodules && m_root.empty()) {
            add(Kind::submodules, m_root, ".gitmodules", false);
        }
        for (const auto* name : {"Makefile", "meson.build", "conanfile.txt", "conanfile.py", "vcpkg.json"}) {
            add(Kind::unread, m_root, name, is_sure);
        }
    }

    const Sources& m_sources;
    const std::string& m_root;
    int m_deepest;
    std::vector<EntryPoint> m_found;
};

void follow_from(Context& context, const EntryPoint& start) {
    const auto maybe = context.findings.assume_maybe_unless(start.is_sure);
    const auto& path = start.path;
    switch (start.kind) {
    case Kind::cmake:
        return run_cmake(context, path, start.definitions);
    case Kind::python_project:
        return read_python_project(context, path);
    case Kind::python:
        return run_python(context, path);
    case Kind::shell:
        return run_shell(context, {path});
    case Kind::requirements:
        return read_requirements(context, {path});
    case Kind::lock:
        return context.findings.add_lock(path);
    case Kind::environment: // It is for the project's developers, and large.
        return context.findings.add_lock(path, path);
    case Kind::submodules:
        return read_gitmodules(context, path);
    case Kind::unread:
        if (start.is_sure || (path.ends_with("Makefile") &&
                              mentions(context.text_of(path), {"wget ", "curl ", "git clone"}))) {
            context.findings.add_problem(
                {path, 1}, fmt::format("a scan does not read this kind of file; {}", k_record_instead));
        }
    }
}

/// For an archive or a clone that a script has fetched.
void follow_into(Context& context, const Download& download, const Site& site) {
    const auto* file = std::get_if<model::FileEntry>(&download);
    const auto root =
        file == nullptr || names_archive(file->urls[0].str()) ? context.open(download, site) : std::nullopt;
    if (root && context.build->started.insert(*root).second) {
        context.try_project(*root, [&] {
            for (const auto& start : entry_points(context.sources, *root, false)) {
                if (start.kind != Kind::unread) {
                    follow_from(context, start);
                }
            }
        });
    }
}

} // namespace

bool is_auxiliary(std::string_view path) {
    const auto folders = folder_of(path.substr(Sources::root_of(path).size()));
    const auto is_aside = [](const std::string& word) {
        return util::has(
            util::words(
                "example examples sample samples demo demos tutorial tutorials test tests testing testdata "
                "benchmark benchmarks doc docs ci docker github gitlab circleci devcontainer"),
            word);
    };
    auto spaced = util::to_lower(folders);
    std::ranges::replace_if(spaced, std::not_fn(util::is_alnum), ' ');
    return std::ranges::any_of(util::words(spaced), is_aside);
}

std::vector<EntryPoint> entry_points(const Sources& sources, const std::string& root, bool may_descend) {
    return EntryPointFinder(sources, root, may_descend).find();
}

void follow_build(Context& context, const EntryPoint& start) {
    context.try_project(start.path, [&] { follow_from(context, start); });
    // A script may or may not build what it fetches.
    const auto maybe = context.findings.assume_maybe();
    for (std::size_t done = 0; !context.build->is_trial;) {
        const auto fresh = tail(context.findings.downloads(), done);
        if (fresh.empty()) {
            break;
        }
        done += fresh.size();
        for (const auto& [site, download] : fresh) {
            if (site.path.ends_with(".py") || site.path.ends_with(".sh")) {
                follow_into(context, download, site);
            }
        }
    }
    context.findings.apply_pairs();
}

} // namespace mirror::scan
