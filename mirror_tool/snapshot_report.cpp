#include "snapshot_report.hpp"

#include "mirror/ecosystems/table.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "mirror/report/review.hpp"
#include "output.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::tool {
namespace {

struct Counts {
    std::size_t repositories = 0;
    std::size_t files = 0;
    std::size_t packages = 0;
};

Counts count(const model::Snapshot& snapshot) {
    std::set<std::string> repositories;
    for (const auto& repository : snapshot.repositories) {
        repositories.insert(repository.key());
    }
    Counts counts{repositories.size()};
    for (const auto& file : snapshot.files) {
        ++(file.package ? counts.packages : counts.files);
    }
    return counts;
}

} // namespace

std::string describe_contents(const model::Snapshot& snapshot) {
    const ecosystems::Artifacts artifacts(snapshot.files);
    std::map<std::string, std::size_t> by_noun;
    for (const auto& artifact : artifacts.list) {
        ++by_noun[std::string(artifact.noun())];
    }
    std::size_t files = 0;
    std::map<std::string, std::size_t> by_ecosystem;
    for (const auto& file : snapshot.files) {
        if (!artifacts.has(file)) {
            ++(file.package && !ecosystems::is_from_hub(file.package) ? by_ecosystem[file.package->ecosystem]
                                                                      : files);
        }
    }
    util::Strings parts = {util::count_of(count(snapshot).repositories, "repository", "repositories"),
                           util::count_of(files, "file")};
    for (const auto& [ecosystem, packages] : by_ecosystem) {
        parts.push_back(util::count_of(packages, ecosystems::title_of(ecosystem) + " package"));
    }
    for (const auto& [noun, number] : by_noun) {
        parts.push_back(util::count_of(number, noun));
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

std::map<std::string, std::set<std::string>> package_names(const model::Snapshot& snapshot) {
    std::map<std::string, std::set<std::string>> names;
    for (const auto& file : snapshot.files) {
        if (file.package && !ecosystems::is_from_hub(file.package)) {
            names[file.package->ecosystem].insert(file.package->name);
        }
    }
    return names;
}

std::vector<std::pair<const ecosystems::Ecosystem*, std::size_t>>
indexes_of(const model::Snapshot& snapshot) {
    std::vector<std::pair<const ecosystems::Ecosystem*, std::size_t>> indexes;
    for (const auto& [name, packages] : package_names(snapshot)) {
        if (const auto* row = ecosystems::find(name); row != nullptr && row->answer != nullptr) {
            indexes.emplace_back(row, packages.size());
        }
    }
    return indexes;
}

util::Strings claimed_hosts(const model::Snapshot& snapshot) {
    const auto claims = report::claims_of(snapshot);
    util::Strings hosts;
    for (const auto& claim : claims) {
        hosts.push_back(claim.first);
    }
    std::ranges::stable_sort(hosts, std::greater(), [&](const auto& host) {
        return claims.at(host).files + claims.at(host).repositories;
    });
    return hosts;
}

void report_hosts(const model::Snapshot& snapshot) {
    constexpr std::size_t k_most_named = 12;
    auto hosts = claimed_hosts(snapshot);
    const auto count = hosts.size();
    if (count == 0) {
        return;
    }
    if (count > k_most_named) {
        hosts.resize(k_most_named);
        hosts.push_back(fmt::format("and {} more, which `mirror inspect` lists", count - k_most_named));
    }
    auto text = fmt::format("{} answers for {}: {}", snapshot.name, util::count_of(count, "host"),
                            util::join(hosts, ", "));
    for (const auto& [row, projects] : indexes_of(snapshot)) {
        text += fmt::format("\n  It also answers on any host's {} index, for {}.", row->title,
                            util::count_of(projects, "project"));
    }
    print_message(text);
}

void warn_of_partial_images(const model::Snapshot& snapshot) {
    const ecosystems::Artifacts artifacts(snapshot.files);
    for (const auto& artifact : artifacts.list) {
        if (artifact.lacks_layers) {
            print_warning(
                fmt::format("{} lacks layers that no client has pulled; `mirror pack` brings all of it",
                            util::printable(artifact.name)));
        }
    }
}

void warn_of_credentials(const model::Snapshot& snapshot) {
    const ecosystems::Artifacts artifacts(snapshot.files);
    std::set<std::string> within;
    util::Strings names;
    for (const auto& artifact : artifacts.list) {
        for (const auto* file : artifact.files) {
            if (file->credentials) {
                within.insert(file->urls.at(0));
                util::add_once(names, artifact.name);
            }
        }
    }
    auto urls = snapshot.fetched_with_credentials();
    std::erase_if(urls, [&](const std::string& url) { return within.contains(url); });
    urls.insert(urls.end(), names.begin(), names.end());
    if (!urls.empty()) {
        print_warning(fmt::format(
            "{} holds content that was fetched with credentials. Anyone with the bundle, and every "
            "client of a daemon that serves it, can read:\n    {}",
            snapshot.name, util::join(urls, "\n    ")));
    }
}

std::string describe_delta(const bundle::Index& index) {
    const auto& base = index.base;
    util::Strings parts;
    if (base.files.size() > base.partial.size()) {
        parts.push_back(util::count_of(base.files.size() - base.partial.size(), "file"));
    }
    if (!base.partial.empty()) {
        parts.push_back("what was salvaged of " + util::count_of(base.partial.size(), "file"));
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
