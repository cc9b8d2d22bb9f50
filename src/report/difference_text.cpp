#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/report/difference_report.hpp"

#include <fmt/core.h>

namespace mirror::report {
namespace {

/// Shortens a commit or a digest at the end of the text.
std::string abbreviated(const std::string& text) {
    constexpr std::size_t k_commit_digits = 40;
    constexpr std::size_t k_shown_digits = 12;
    const auto start = text.find_last_of(":@") + 1;
    const auto digits = std::string_view(text).substr(start);
    return digits.size() >= k_commit_digits && util::is_hex(digits) ? text.substr(0, start + k_shown_digits)
                                                                    : text;
}

template <typename Item>
char sign_of(const Sides<Item>& sides) {
    return sides.before == nullptr ? '+' : sides.after == nullptr ? '-' : '~';
}

char sign_of(const PackageChange& change) {
    return change.before.empty() ? '+' : change.after.empty() ? '-' : '~';
}

std::string content_text(const model::File& file) {
    if (file.is_content()) {
        return fmt::format("{}, sha256 {}", util::human_size(file.size), abbreviated(file.sha256));
    }
    const auto location = address::redact_text(file.headers.get("Location"));
    return fmt::format("status {}{}{}", file.status, location.empty() ? "" : " to ",
                       util::cut(location, "?").before);
}

std::string file_line(const FileChange& change) {
    const auto urls = util::join(change.urls, ", ");
    if (sign_of(change) != '~') {
        return fmt::format("{} {}: {}", sign_of(change), urls, content_text(change.latest()));
    }
    const auto package =
        change.package ? fmt::format(" ({} {})", change.package->name, abbreviated(change.version)) : "";
    return fmt::format("! {}{}: {} -> {}", urls, package, content_text(*change.before),
                       content_text(*change.after));
}

std::string versions_text(const std::set<std::string>& versions) {
    util::Strings shown;
    std::ranges::transform(versions, std::back_inserter(shown), abbreviated);
    return util::join(shown, ", ");
}

std::string counts_text(std::size_t added, std::size_t removed, std::size_t changed) {
    util::Strings parts;
    for (const auto& [count, verb] :
         {std::pair(added, "added"), {removed, "removed"}, {changed, "changed"}}) {
        if (count > 0) {
            parts.push_back(fmt::format("{} {}", count, verb));
        }
    }
    return util::join(parts, ", ");
}

std::string package_line(const PackageChange& change) {
    const auto start = fmt::format("{} {} {}", sign_of(change), change.package.name,
                                   versions_text(change.before.empty() ? change.after : change.before));
    if (change.before == change.after) {
        return fmt::format("{}, with other files: {}", start,
                           counts_text(change.added_files, change.removed_files, change.changed_files));
    }
    return start + (sign_of(change) == '~' ? " -> " + versions_text(change.after) : "");
}

std::string move_text(const RefChange& ref) {
    return fmt::format("{}: {} -> {}", ref.name, abbreviated(ref.before), abbreviated(ref.after));
}

bool is_moved_tag(const RefChange& ref) {
    return ref.name.starts_with(git::k_tag_prefix) && !ref.before.empty() && !ref.after.empty();
}

void add_repository_lines(const RepositoryChange& change, util::Strings& lines) {
    const auto list = [&](std::string_view start, const util::Strings& items) {
        for (const auto& item : items) {
            lines.push_back(fmt::format("    {} {}", start, abbreviated(item)));
        }
    };
    if (sign_of(change) != '~') {
        const auto& contents = change.latest().contents;
        lines.push_back(fmt::format("{} {}: {}, at {}", sign_of(change), change.url,
                                    util::count_of(contents.refs.size(), "ref"), abbreviated(contents.head)));
        list("+ mirror", change.added_mirrors);
        return;
    }
    lines.push_back("~ " + change.url);
    for (const auto& ref : change.refs) {
        if (ref.before.empty() || ref.after.empty()) {
            lines.push_back(fmt::format("    {} {}: {}", ref.before.empty() ? '+' : '-', ref.name,
                                        abbreviated(ref.before + ref.after)));
        } else {
            lines.push_back("    ~ " + move_text(ref));
        }
    }
    list("+ commit", change.added_commits);
    list("- commit", change.removed_commits);
    list("+ mirror", change.added_mirrors);
    list("- mirror", change.removed_mirrors);
    if (change.was_shallow != change.is_shallow) {
        lines.emplace_back(change.is_shallow ? "    - history" : "    + history");
    }
}

} // namespace

std::vector<Section> sections_of(const Difference& difference) {
    Section alarms = {"Other content under the same name", {}, true};
    Section files = {"Files"};
    for (const auto& change : difference.files) {
        if (sign_of(change) == '~' && !change.is_pointer) {
            alarms.lines.push_back(file_line(change));
        } else if (!change.package) {
            files.lines.push_back(file_line(change));
        }
    }
    Section repositories = {"Repositories"};
    for (const auto& change : difference.repositories) {
        add_repository_lines(change, repositories.lines);
        for (const auto& ref : change.refs) {
            if (is_moved_tag(ref)) {
                alarms.lines.push_back(fmt::format("! {} {}", change.url, move_text(ref)));
            }
        }
    }
    Section hosts = {"New hosts"};
    for (const auto& host : difference.new_hosts) {
        hosts.lines.push_back("+ " + host);
    }
    std::vector<Section> sections = {std::move(alarms)};
    for (const auto& change : difference.packages) {
        const auto heading = ecosystems::title_of(change.package.ecosystem);
        if (sections.size() == 1 || sections.back().heading != heading) {
            sections.push_back({heading});
        }
        sections.back().lines.push_back(package_line(change));
    }
    util::append(sections, {std::move(repositories), std::move(files), std::move(hosts)});
    std::erase_if(sections, [](const Section& section) { return section.lines.empty(); });
    for (auto& section : sections) {
        section.heading = util::printable(section.heading);
        std::ranges::transform(section.lines, section.lines.begin(), util::printable);
    }
    return sections;
}

std::string summary_of(const Difference& difference) {
    std::map<char, std::size_t> counts;
    for (const auto& change : difference.files) {
        counts[sign_of(change)] += change.package ? 0U : 1U;
    }
    for (const auto& change : difference.packages) {
        ++counts[sign_of(change)];
    }
    for (const auto& change : difference.repositories) {
        ++counts[sign_of(change)];
    }
    return difference.is_empty() ? "nothing differs" : counts_text(counts['+'], counts['-'], counts['~']);
}

} // namespace mirror::report
