// The input is a source tree: each file follows a line "==> PATH".

#include "mirror/ecosystems/table.hpp"
#include "mirror/model/manifest_toml.hpp"
#include "mirror/scan/build.hpp"
#include "mirror/util/error.hpp"
#include "targets.hpp"

namespace mirror::fuzz {
namespace {

using Sources = std::map<std::string, std::string>;

/// Only paths that a folder could hold.
Sources sources_in(std::string_view input) {
    Sources sources;
    for (auto rest = util::cut(input, "==> "); rest.found;) {
        const auto line = util::cut(rest.after, "\n");
        rest = util::cut(line.after, "==> ");
        const auto names = util::split(line.before, '/');
        if (std::all_of(names.begin(), names.end(), util::is_plain_name)) {
            sources.emplace(line.before, rest.before);
        }
    }
    return sources;
}

scan::Tree tree_of(const Sources& sources) {
    scan::Tree tree;
    tree.read = [&](const std::string& path) {
        require(sources.contains(path), "only the tree's own files are read");
        return sources.at(path);
    };
    for (const auto& source : sources) {
        tree.paths.insert(source.first);
    }
    return tree;
}

scan::Report scan_sources(const Sources& sources) {
    auto report = scan::scan_tree(tree_of(sources));
    report.found.name = "found";
    return report;
}

void check_place(const Sources& sources, const std::string& where) {
    const auto place = util::cut(where, ":");
    require(sources.contains(std::string(place.before)) &&
                util::parse_number(util::cut(place.after, " in ").before) > 0U,
            "a finding names a file and a line");
}

void check_host(std::string_view host) {
    require(host != "localhost" && host != "127.0.0.1" && host != "127.1" && host != "localhost.",
            "the machine that builds is left out");
}

/// Without the comments that say where, which do not survive reading.
std::string entries_as_toml(model::Manifest manifest) {
    const auto forget_places = [](auto& entries) {
        for (auto& entry : entries) {
            entry.where.clear();
        }
    };
    forget_places(manifest.git);
    forget_places(manifest.files);
    forget_places(manifest.packages);
    return model::to_toml(manifest);
}

enum class Kind { whole_tree, build };

void check_report(const Sources& sources, const scan::Report& report, Kind kind) {
    const auto check_entry = [&](const model::Entry& entry) {
        check_place(sources, entry.where);
        require(entry.optional || kind == Kind::build, "what a scan of the whole tree finds is optional");
    };
    for (const auto& entry : report.found.files) {
        check_entry(entry);
        require(entry.path.empty(), "a source cannot name one of the packer's files");
        for (const auto& url : entry.urls) {
            check_host(url.host);
        }
    }
    for (const auto& entry : report.found.git) {
        check_entry(entry);
        check_host(util::cut(entry.urls.at(0).key(), "/").before);
    }
    std::for_each(report.found.packages.begin(), report.found.packages.end(), check_entry);
    for (const auto& item : report.unresolved) {
        if (item.where != ".") {
            check_place(sources, item.where);
        }
    }
    // This throws if the manifest has a bad URL, pin or requirement.
    const auto again =
        model::parse_manifest(model::to_toml(report.found), "found.toml", ecosystems::package_tables())
            .manifest;
    require(entries_as_toml(again) == entries_as_toml(report.found),
            "the manifest reads back as it was written");
}

} // namespace

void scanners(std::string_view input) {
    auto sources = sources_in(input);
    const auto report = scan_sources(sources);
    check_report(sources, report, Kind::whole_tree);

    // Each dependency is the tree itself, which also makes circles of them.
    auto build = scan::scan_build(tree_of(sources), {}, [&](const auto&) { return tree_of(sources); });
    build.found.name = "found";
    check_report(sources, build, Kind::build);

    // A second scan halves the speed, so only some inputs get one. The excluded bytes start byte order marks.
    if (input.size() % 4 == 0 && input.find_first_of("\r\xef\xfe\xff") == std::string_view::npos) {
        for (auto& source : sources) {
            source.second = util::replace_all(source.second, "\n", "\r\n");
        }
        require(model::to_toml(scan_sources(sources).found) == model::to_toml(report.found),
                "Windows line breaks change nothing");
    }
}

} // namespace mirror::fuzz

MIRROR_FUZZER(scanners)
