#include "catalog.hpp"
#include "locks.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::ecosystems::pypi {
namespace {

using util::TomlTable;

std::string source_key(const TomlTable& package) {
    const auto source = package.nested({"source"});
    std::string key;
    for (const auto& name : source.keys()) {
        key += fmt::format("{}={} ", name, source.string(name));
    }
    return key;
}

/// The packages of a uv.lock, which has those of every platform, and the conditions on the way to each.
class LockGraph {
public:
    explicit LockGraph(const TomlTable& top) : packages(top.tables("package")), m_top(top) {
        for (std::size_t i = 0; i < packages.size(); ++i) {
            m_by_name[packages[i].string("name")].push_back(i);
        }
        const auto members = top.nested({"manifest"}).strings("members");
        for (std::size_t i = 0; i < packages.size(); ++i) {
            const auto source = packages[i].nested({"source"});
            if (util::has(members, packages[i].string("name")) || source.string("editable") == "." ||
                source.string("virtual") == ".") {
                m_roots.push_back(i);
            }
        }
    }

    enum class Groups { none, all };

    /// The positions of the packages that the workspace needs on a target, with or without its extras and
    /// groups.
    std::set<std::size_t> reach(const Target& target, Groups groups) const {
        std::set<std::pair<std::size_t, std::string>> seen;
        std::vector<std::pair<std::size_t, std::string>> queue;
        const auto follow = [&](const std::vector<TomlTable>& dependencies) {
            for (const auto& dependency : dependencies) {
                if (!dependency.has("marker") ||
                    !targets_with({target}, dependency.string("marker"), dependency.where()).empty()) {
                    add_matches(dependency, queue);
                }
            }
        };
        const auto follow_all = [&](const TomlTable& lists) {
            for (const auto& name : groups == Groups::all ? lists.keys() : util::Strings()) {
                follow(lists.tables(name));
            }
        };
        // A script, and a workspace with no project at its top, have their requirements here.
        follow(m_top.nested({"manifest"}).tables("requirements"));
        follow_all(m_top.nested({"manifest", "dependency-groups"}));
        for (const auto root : m_roots) {
            queue.emplace_back(root, "");
            follow_all(packages[root].nested({"optional-dependencies"}));
            follow_all(packages[root].nested({"dev-dependencies"}));
            follow_all(packages[root].nested({"dependency-groups"}));
        }
        std::set<std::size_t> reached;
        while (!queue.empty()) {
            const auto [position, extra] = std::move(queue.back());
            queue.pop_back();
            if (seen.emplace(position, extra).second) {
                reached.insert(position);
                const auto& package = packages[position];
                follow(extra.empty() ? package.tables("dependencies")
                                     : package.nested({"optional-dependencies"}).tables(extra));
            }
        }
        return reached;
    }

    std::vector<TomlTable> packages;

private:
    /// A dependency names a version and a source only where several packages have its name.
    void add_matches(const TomlTable& dependency,
                     std::vector<std::pair<std::size_t, std::string>>& queue) const {
        const auto found = m_by_name.find(dependency.string("name"));
        if (found == m_by_name.end()) {
            throw dependency.error("name",
                                   fmt::format("the lock lacks the package {}", dependency.string("name")),
                                   "Write it again with `uv lock`.");
        }
        for (const auto position : found->second) {
            const auto& package = packages[position];
            if ((!dependency.has("version") || dependency.string("version") == package.string("version")) &&
                (!dependency.has("source") || source_key(dependency) == source_key(package))) {
                queue.emplace_back(position, "");
                for (const auto& extra : dependency.strings(dependency.has("extras") ? "extras" : "extra")) {
                    queue.emplace_back(position, extra);
                }
            }
        }
    }

    TomlTable m_top;
    std::map<std::string, std::vector<std::size_t>> m_by_name;
    std::vector<std::size_t> m_roots;
};

/// Where uv gets build requirements: the indexes in pyproject.toml, and else the one that the lock was made
/// with.
Places build_places(const TomlTable& settings, const std::vector<TomlTable>& packages) {
    Places places = {util::Url::parse_http(settings.string("index-url"))};
    util::Strings declared;
    for (const auto& text : settings.strings("extra-index-url")) {
        if (const auto url = util::Url::parse_http(text)) {
            places.extra_indexes.push_back(*url);
            declared.push_back(source_of(*url));
        }
    }
    for (const auto& index : settings.tables("index")) {
        const auto url = util::Url::parse_http(index.string("url"));
        if (!url) {
            continue;
        }
        declared.push_back(source_of(*url));
        if (index.flag("default", false)) {
            places.index = url;
        } else if (!index.flag("explicit", false)) {
            (index.string("format") == "flat" ? places.find_links : places.extra_indexes).push_back(*url);
        }
    }
    for (const auto& package : packages) {
        const auto url = util::Url::parse_http(package.nested({"source"}).string("registry"));
        if (!places.index && url && !util::has(declared, source_of(*url))) {
            places.index = url;
        }
    }
    return places;
}

std::vector<Need> build_constraints(const TomlTable& top) {
    std::vector<Need> needs;
    for (const auto& item : top.nested({"manifest"}).tables("build-constraints")) {
        needs.push_back(Need::parse(
            fmt::format("{}{};{}", item.string("name"), item.string("specifier"), item.string("marker")),
            item.where(), {}));
    }
    return needs;
}

/// What the project adds to the build requirements of some packages.
std::vector<Need> extra_build_needs(const toml::table& project, const std::string& where) {
    std::vector<Need> needs;
    if (const auto* lists = project["tool"]["uv"]["extra-build-dependencies"].as_table()) {
        for (const auto& list : *lists) {
            for (const auto& item : list.second.is_array() ? *list.second.as_array() : toml::array()) {
                if (item.is_string()) { // A table asks for the version in the lock.
                    needs.push_back(Need::parse(item.as_string()->get(), where, {}));
                }
            }
        }
    }
    return needs;
}

std::vector<PinnedFile> registry_files(const TomlTable& package, const model::Entry& entry,
                                       const util::Url& registry) {
    auto listed = package.tables("wheels");
    if (const auto source = package.table("sdist")) {
        listed.push_back(*source);
    }
    std::vector<PinnedFile> files;
    for (const auto& item : listed) {
        const auto where = item.where();
        auto file = file_at(entry, parse_download_url(item.string("url"), where),
                            parse_pin(item.string("hash"), where));
        if (file.package) {
            file.where = where;
            file.size = util::parse_number(item.scalar("size")).value_or(0);
            file.package = make_package(
                file.package->filename,
                {{k_upload_time, item.scalar(item.has("upload_time") ? "upload_time" : "upload-time")}});
            file.package->source = source_of(registry);
            files.push_back(std::move(file));
        }
    }
    return files;
}

void add_locked_package(Resolver& resolver, const Scope& scope, const TomlTable& package,
                        const LockFile& lock) {
    const auto source = package.nested({"source"});
    if (source.has("registry")) {
        // Otherwise it is a folder of files, which travels with the project.
        if (const auto registry = util::Url::parse_http(source.string("registry"))) {
            resolver.add(scope, registry_files(package, scope.entry, *registry));
        }
    } else if (const auto git = source.string("git"); !git.empty()) {
        resolver.add_locked(scope, "git+" + git, {}, {});
    } else if (source.has("url")) {
        const auto wheels = package.tables("wheels");
        const auto file = wheels.empty() ? package.nested({"sdist"}) : wheels.front();
        resolver.add_location(scope,
                              archive_location(source.string("url"),
                                               parse_pin(file.string("hash"), file.where()),
                                               source.string("subdirectory")),
                              {});
    }
    for (const auto* kind : {"editable", "directory", "path"}) {
        if (source.has(kind)) {
            resolver.add_location(scope, source.string(kind), lock.folder());
        }
    }
}

} // namespace

std::vector<PinnedFile> resolve_uv_lock(const LockFile& lock, PackContext& context) {
    const auto whole = util::parse_toml(lock.text, lock.name());
    const TomlTable top(whole, lock.name());
    if (top.scalar("version") != "1") {
        throw LockFile::unknown_version(top.where("version"), top.scalar("version"), "version 1", "uv");
    }
    if (top.has("distribution")) {
        throw top.error("distribution", "the lock file is from a preview of uv",
                        "Write it again with `uv lock`.");
    }
    const LockGraph graph(top);
    const auto file = lock.folder() / "pyproject.toml";
    const auto label = lock.copy.shown(file);
    const auto project = util::parse_toml(fs::is_regular_file(file) ? read_project_file(file) : "", label);
    const auto places = build_places(TomlTable(project, label).nested({"tool", "uv"}), graph.packages);
    Resolver resolver(context, lock.copy);
    resolver.constrain_builds(build_constraints(top));
    for (const auto& targets : targets_of(lock, pythons_of(lock, context), Unnamed::each_allowed, context,
                                          top.string("requires-python"))) {
        resolver.add(Install{{lock.entry_at(label), places, targets}, extra_build_needs(project, label)});
        std::map<std::size_t, Targets> wanted;
        for (const auto& target : targets) {
            for (const auto position : graph.reach(target, LockGraph::Groups::all)) {
                wanted[position].push_back(target);
            }
        }
        const auto required = graph.reach(targets.front(), LockGraph::Groups::none);
        for (const auto& [position, its_targets] : wanted) {
            const auto& package = graph.packages[position];
            const Scope scope = {lock.entry_at(package.where()), places, its_targets};
            // An extra or a group may be meant for other machines.
            auto lenient = scope.entry;
            lenient.optional |= !required.contains(position);
            try {
                add_locked_package(resolver, scope, package, lock);
            } catch (const util::Error& error) {
                context.fail(error.cause() == util::Error::Cause::not_found ? lenient : scope.entry,
                             package.string("name"), error);
            }
        }
    }
    return resolver.finish();
}

} // namespace mirror::ecosystems::pypi
