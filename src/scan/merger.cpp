#include "merger.hpp"

#include "vectors.hpp"

namespace mirror::scan {
namespace {

std::string identity_of(const model::FileEntry& entry) {
    return entry.urls[0].str();
}

std::string identity_of(const model::GitEntry& entry) {
    return entry.identity();
}

std::string identity_of(const model::PackageEntry& entry) {
    return entry.spec->to_toml();
}

std::string identity_of(const Lock& lock) {
    return "lock " + lock.path;
}

/// Calls `visit` with each list of entries in the two reports.
template <typename Visit>
void for_each_list(Report& one, const Report& other, Visit visit) {
    visit(one.found.files, other.found.files);
    visit(one.found.git, other.found.git);
    visit(one.found.packages, other.found.packages);
    visit(one.locks, other.locks);
}

void merge_needs(model::Entry& first, const model::Entry& second) {
    first.optional = first.optional && second.optional;
    for (const auto& platform : second.platforms) {
        util::add_once(first.platforms, platform);
    }
}

/// Files with one pin become one entry, so it costs nothing to serve an option's URL for the same bytes.
void merge_by_pin(std::vector<model::FileEntry>& files) {
    std::ranges::stable_sort(files, {}, [](const auto& file) { return !file.group.empty(); });
    std::map<std::pair<std::string, util::Digests>, model::FileEntry*> firsts;
    for (auto& file : files) {
        if (file.pins.empty()) {
            continue;
        }
        const auto usual = firsts.find({"", file.pins});
        auto& first =
            *(usual != firsts.end() ? usual : firsts.try_emplace({file.group, file.pins}, &file).first)
                 ->second;
        const bool is_covered = std::ranges::all_of(
            file.platforms, [&](const auto& one) { return util::has(first.platforms, one); });
        if (&first == &file || (first.group != file.group && !is_covered)) {
            continue;
        }
        if (first.group == file.group) {
            merge_needs(first, file);
        }
        for (auto& url : std::exchange(file.urls, {})) {
            if (std::ranges::none_of(first.urls, [&](const auto& own) { return own.str() == url.str(); })) {
                first.urls.push_back(std::move(url));
            }
        }
    }
    std::erase_if(files, [](const auto& file) { return file.urls.empty(); });
}

} // namespace

template <typename Entry>
void Merger::merge(std::vector<Entry>& all, const std::vector<Entry>& more, const std::string& platform,
                   const std::string& group) {
    for (auto entry : more) {
        entry.platforms = {platform};
        entry.group = entry.group.empty() ? group : entry.group;
        const auto [position, is_new] =
            m_positions.try_emplace({entry.group, identity_of(entry)}, all.size());
        if (is_new) {
            all.push_back(std::move(entry));
            continue;
        }
        auto& first = all[position->second];
        merge_needs(first, entry);
        if constexpr (std::is_same_v<Entry, model::FileEntry>) {
            first.pins.merge(entry.pins);
        } else if constexpr (std::is_same_v<Entry, model::GitEntry>) {
            first.submodules |= entry.submodules;
        }
    }
}

void Merger::add(const Report& report, const std::string& platform) {
    add_group(report, platform, {});
    for (const auto& item : report.unresolved) {
        if (m_warnings.emplace(item.where, item.what).second) {
            m_report.unresolved.push_back(item);
        }
    }
}

void Merger::add_group(const Report& report, const std::string& platform, const std::string& group) {
    for_each_list(m_report, report, [&](auto& all, const auto& more) { merge(all, more, platform, group); });
}

Report Merger::finish(const util::Strings& platforms) {
    // Another entry point, or a chosen option, may have what an option adds.
    for_each_list(m_report, m_report, [&](auto& all, const auto&) {
        all = filtered(all, [&](const auto& entry) {
            const auto usual = m_positions.find({"", identity_of(entry)});
            return entry.group.empty() || usual == m_positions.end() ||
                   !std::ranges::all_of(entry.platforms, [&](const auto& one) {
                       return util::has(all[usual->second].platforms, one);
                   });
        });
    });
    merge_by_pin(m_report.found.files);
    for_each_list(m_report, m_report, [&](auto& all, const auto&) {
        for (auto& entry : all) {
            if (entry.platforms.size() == platforms.size()) {
                entry.platforms.clear();
            }
        }
    });
    // The first entry for a repository decides what a plain clone of it gets.
    std::ranges::stable_sort(m_report.found.git, {}, [](const auto& entry) { return !entry.refs.empty(); });
    return std::move(m_report);
}

void remove_known(Report& report, const Report& known) {
    std::set<std::string> identities;
    for (const auto& file : known.found.files) {
        for (const auto& url : file.urls) {
            identities.insert(url.str());
        }
    }
    for_each_list(report, known, [&](auto& entries, const auto& others) {
        for (const auto& other : others) {
            identities.insert(identity_of(other));
        }
        std::erase_if(entries, [&](const auto& entry) { return identities.contains(identity_of(entry)); });
    });
}

} // namespace mirror::scan
