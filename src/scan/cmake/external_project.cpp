#include "configure.hpp"

#include <fmt/core.h>

namespace mirror::scan::cmake {
namespace {

/// The -D definitions of all the ways. One that differs between them is unknown.
Definitions common_definitions(const std::vector<Words>& ways) {
    Definitions common;
    for (const auto& way : ways) {
        for (const auto& [name, value] : definitions_in(way.words)) {
            if (const auto [old, is_new] = common.emplace(name, value); !is_new && old->second != value) {
                old->second = hole(name);
            }
        }
    }
    return common;
}

} // namespace

void Configuration::check_patch(const util::Strings& words, const Site& site) {
    const auto& sources = m_context.sources;
    for (auto word = std::ranges::find(words, "PATCH_COMMAND"); word != words.end(); ++word) {
        const auto path = Disk::source_at(*word);
        if (path && sources.has(*path) &&
            mentions(sources.text_of(*path), {"fetchcontent_declare", "externalproject_add", "file(download",
                                              "url_hash", "git_tag"})) {
            m_context.findings.add_problem(
                site, fmt::format("the patch {} is not applied, and may change what is downloaded; {}",
                                  last_segment(*path), k_record_instead));
        }
    }
}

void Configuration::add_external_project(const Command& command, const Site& site, Scope& scope) {
    auto& findings = m_context.findings;
    const auto name = only_text(expand(command.arguments[0], scope)).value_or("project");
    m_targets[name] |= is_certain(scope.ways());

    // Most ways differ only in flags, so the project is followed once for each download.
    std::map<std::string, std::pair<std::optional<Download>, std::vector<Words>>> by_download;
    for (auto& way : expand_all(command.arguments, scope)) {
        const auto reached = findings.assume(cross_product(scope.ways(), {way.guard}));
        const auto before = findings.count();
        add_sources(findings, site, command.name, way.words);
        read_commands(m_context, site, way.words,
                      [](const auto& keyword) { return keyword == "DOWNLOAD_COMMAND"; });
        const auto added = findings.added_since(before);
        auto& same = by_download[added.empty() ? "" : name_of(added[0])];
        same.first = added.empty() ? std::nullopt : std::optional(added[0]);
        same.second.push_back(std::move(way));
    }

    for (const auto& [key, one] : by_download) {
        const auto& [download, ways] = one;
        auto words = ways[0].words;
        const auto usual =
            fmt::format("{}/src/{}", word_after(words, "PREFIX").value_or(name + "-prefix"), name);
        const auto folder = join_paths(folder_in(scope, "CMAKE_CURRENT_BINARY_DIR"),
                                       word_after(words, "SOURCE_DIR").value_or(usual));
        if (download) {
            m_build.disk.put(folder,
                             {Disk::Place::Kind::unpacked, {}, download, findings.reported_site(site)});
        }
        for (auto& word : words) {
            word = util::replace_all(word, "<SOURCE_DIR>", folder);
        }
        const auto reached = findings.assume(cross_product(scope.ways(), mapped(ways, &Words::guard)));
        check_patch(words, site);
        const ScopedPush in_folder(m_build.disk.folders, folder);
        const bool is_skipped = util::has(words, "CONFIGURE_COMMAND") || (m_build.is_trial && download);
        const auto top = join_paths(folder, word_after(words, "SOURCE_SUBDIR").value_or(""));
        if (const auto file = is_skipped ? std::nullopt : locate("CMakeLists.txt", top, site.path)) {
            run_cmake(m_context, *file, common_definitions(ways));
        }
        read_commands(m_context, site, words, [](const auto& keyword) {
            return keyword != "DOWNLOAD_COMMAND" && keyword != "TEST_COMMAND";
        });
    }
}

} // namespace mirror::scan::cmake
