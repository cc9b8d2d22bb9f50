#include "snapshot_report.hpp"

#include "mirror/snapshot/json.hpp"
#include "mirror/util/atomic_file.hpp"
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

Counts count(const snapshot::Snapshot& snapshot) {
    std::set<std::string> repositories;
    for (const auto& repository : snapshot.repositories) {
        repositories.insert(repository.key());
    }
    Counts counts{repositories.size()};
    for (const auto& file : snapshot.files) {
        ++(file.python ? counts.packages : counts.files);
    }
    return counts;
}

} // namespace

std::string describe_contents(const snapshot::Snapshot& snapshot) {
    const auto counts = count(snapshot);
    util::Strings parts = {util::count_of(counts.repositories, "repository", "repositories"),
                           util::count_of(counts.files, "file"),
                           util::count_of(counts.packages, "Python package")};
    std::erase_if(parts, [](const auto& part) { return part.starts_with('0'); });
    return parts.empty() ? "nothing" : util::join(parts, ", ");
}

util::json::object overview_json(const snapshot::Snapshot& snapshot) {
    const auto counts = count(snapshot);
    auto object = snapshot::summary_json(snapshot);
    object["counts"] = {
        {"repositories", counts.repositories}, {"files", counts.files}, {"packages", counts.packages}};
    object["fetched_with_credentials"] = util::to_json(snapshot.fetched_with_credentials());
    return object;
}

void warn_of_credentials(const snapshot::Snapshot& snapshot) {
    if (const auto urls = snapshot.fetched_with_credentials(); !urls.empty()) {
        print_warning(fmt::format(
            "{} holds content that was fetched with credentials. Anyone with the bundle, and every "
            "client of a daemon that serves it, can read:\n    {}",
            snapshot.name, util::join(urls, "\n    ")));
    }
}

util::Path bundle_path(const std::string& output, const std::string& name) {
    const bool is_folder = output.empty() || output.ends_with('/') || std::filesystem::is_directory(output);
    return is_folder ? util::Path(output) / (name + ".mirror") : util::Path(output);
}

void report_bundle(const snapshot::Snapshot& snapshot, const util::Path& bundle, std::uint64_t size,
                   bool as_json) {
    warn_of_credentials(snapshot);
    if (util::is_standard_output(bundle)) { // Where a word more would spoil the bundle.
        print_message(fmt::format("wrote {}: {}", util::human_size(size), describe_contents(snapshot)));
        return;
    }
    if (as_json) {
        print_json({{"bundle", bundle.string()}, {"size", size}, {"snapshot", overview_json(snapshot)}});
        return;
    }
    print_line(fmt::format("Wrote {} ({}): {}.", bundle.string(), util::human_size(size),
                           describe_contents(snapshot)));
    for (const auto& omission : snapshot.omissions) {
        print_line(fmt::format("Left out{}: {}", omission.optional ? " (optional)" : "", omission.what));
    }
    print_line(fmt::format("Carry it across, and put your install command after the two dashes:\n  mirror "
                           "run {} -- ./install.sh",
                           util::shell_quote(bundle.filename().string())));
}

} // namespace mirror::tool
