#include "snapshot_report.hpp"

#include "mirror/ecosystems/table.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "output.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::tool {
namespace {

struct Counts {
    std::size_t repositories = 0;
    std::size_t files = 0;
    std::size_t packages = 0;
    std::map<std::string, std::size_t> by_ecosystem{};
};

Counts count(const model::Snapshot& snapshot) {
    std::set<std::string> repositories;
    for (const auto& repository : snapshot.repositories) {
        repositories.insert(repository.key());
    }
    Counts counts{repositories.size()};
    for (const auto& file : snapshot.files) {
        ++(file.package ? counts.packages : counts.files);
        if (file.package) {
            ++counts.by_ecosystem[file.package->ecosystem];
        }
    }
    return counts;
}

} // namespace

std::string describe_contents(const model::Snapshot& snapshot) {
    const auto counts = count(snapshot);
    util::Strings parts = {util::count_of(counts.repositories, "repository", "repositories"),
                           util::count_of(counts.files, "file")};
    for (const auto& [ecosystem, packages] : counts.by_ecosystem) {
        parts.push_back(util::count_of(packages, ecosystems::title_of(ecosystem) + " package"));
    }
    std::erase_if(parts, [](const auto& part) { return part.starts_with('0'); });
    return parts.empty() ? "nothing" : util::join(parts, ", ");
}

util::json::object overview_json(const model::Snapshot& snapshot) {
    const auto counts = count(snapshot);
    auto object = model::summary_json(snapshot);
    object["counts"] = {
        {"repositories", counts.repositories}, {"files", counts.files}, {"packages", counts.packages}};
    object["fetched_with_credentials"] = util::to_json(snapshot.fetched_with_credentials());
    return object;
}

void warn_of_credentials(const model::Snapshot& snapshot) {
    if (const auto urls = snapshot.fetched_with_credentials(); !urls.empty()) {
        print_warning(fmt::format(
            "{} holds content that was fetched with credentials. Anyone with the bundle, and every "
            "client of a daemon that serves it, can read:\n    {}",
            snapshot.name, util::join(urls, "\n    ")));
    }
}

std::string describe_delta(const bundle::Index& index) {
    const auto& base = index.base;
    util::Strings parts;
    if (!base.files.empty()) {
        parts.push_back(util::count_of(base.files.size(), "file"));
    }
    if (!base.repositories.empty()) {
        parts.push_back("git objects of " +
                        util::count_of(base.repositories.size(), "repository", "repositories"));
    }
    return fmt::format("It is a delta, and needs {} from its base: {}.", util::join(parts, " and "),
                       util::join(base.snapshots, ", "));
}

std::string describe_programs(const bundle::Index& index) {
    util::Strings platforms;
    for (const auto& program : index.programs) {
        platforms.push_back(program.platform);
    }
    return fmt::format("It carries mirror itself, for {}.", util::join(platforms, " and "));
}

util::json::array programs_json(const bundle::Index& index) {
    util::json::array programs;
    for (const auto& [name, platform, sha256, size] : index.programs) {
        programs.push_back(
            util::json::object{{"name", name}, {"platform", platform}, {"sha256", sha256}, {"size", size}});
    }
    return programs;
}

} // namespace mirror::tool
