#include "mirror/report/difference.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/report/review.hpp"

#include <fmt/core.h>

#include <unordered_map>

namespace mirror::report {
namespace {

struct Release {
    PackageName package;
    std::string version;
    /// The same for two builds of one file of the release. Empty on a hub.
    std::string file_identity{};
};

/// An artifact's name ends in its revision or its tags, if it has any.
Release release_of(const ecosystems::Artifact& artifact) {
    const auto& name = artifact.name;
    const auto end = name.find_first_of(":@", name.find('/', name.find("://") + 3));
    const auto label = end == std::string::npos ? "" : name.substr(end + 1);
    const auto& version = artifact.purl.version;
    return {{artifact.files.at(0)->package.value().ecosystem, address::redact_text(name.substr(0, end))},
            label.empty() || label == version ? version : fmt::format("{}@{}", label, version)};
}

/// The package URL comes first, since older bundles identify only Python's packages.
std::optional<Release> release_of(const model::File& file) {
    if (!file.is_content() || ecosystems::is_from_hub(file.package)) {
        return std::nullopt;
    }
    const auto url = util::Url::parse(file.urls.at(0)).value();
    const auto& package = file.package;
    std::optional<Release> release;
    if (package) {
        release = {{package->ecosystem, package->name}, package->version};
    }
    for (const auto* row : ecosystems::all()) {
        const auto purl = row->purl != nullptr && row->hub == nullptr ? row->purl(file, url) : std::nullopt;
        if (purl && !purl->name.empty()) {
            release = {{std::string(row->name), purl->group + (purl->group.empty() ? "" : "/") + purl->name},
                       purl->version};
            break;
        }
    }
    if (release) {
        release->file_identity =
            util::join({release->package.ecosystem, package ? package->name : release->package.name,
                        release->version, package ? package->filename : url.filename()},
                       "\n");
    }
    return release;
}

/// Older snapshots mask less of a URL, and a recording may have several responses for one.
std::string response_key(const model::File& file, const std::string& url) {
    auto key = address::masked(util::Url::parse(url).value()).str();
    for (const auto& [name, value] : file.request_headers) {
        key += fmt::format("\n{}: {}", name, value);
    }
    return key;
}

std::string shown_url(const std::string& url) {
    return address::redacted(util::Url::parse(url).value());
}

bool answers_alike(const model::File& left, const model::File& right) {
    return left.sha256 == right.sha256 && left.status == right.status &&
           (left.is_content() || left.headers.get("Location") == right.headers.get("Location"));
}

/// One snapshot's files, by URL and by package.
struct FileTable {
    explicit FileTable(const model::Snapshot& snapshot) : files(snapshot.files) {
        for (const auto& artifact : ecosystems::Artifacts(files).list) {
            const auto release = release_of(artifact);
            versions[release.package].insert(release.version);
            for (const auto* file : artifact.files) {
                releases.emplace(file, release);
            }
        }
        for (const auto& file : files) {
            for (const auto& url : file.urls) {
                by_url.emplace(response_key(file, url), &file);
            }
            if (auto release = releases.contains(&file) ? std::nullopt : release_of(file)) {
                versions[release->package].insert(release->version);
                builds[release->file_identity].emplace(file.sha256, &file);
                releases.emplace(&file, std::move(*release));
            }
        }
    }

    const model::File* at(const model::File& file, const std::string& url) const {
        const auto found = by_url.find(response_key(file, url));
        return found != by_url.end() ? found->second : nullptr;
    }

    /// The same file of the same release, if all that are here have other bytes.
    const model::File* other_build(const FileTable& own, const model::File& file) const {
        const auto release = own.releases.find(&file);
        const auto found =
            release == own.releases.end() ? builds.end() : builds.find(release->second.file_identity);
        return found == builds.end() || found->second.contains(file.sha256) ? nullptr
                                                                            : found->second.begin()->second;
    }

    FileChange labelled(FileChange change) const {
        const auto& file = change.latest();
        if (const auto release = releases.find(&file); release != releases.end()) {
            change.package = release->second.package;
            change.version = release->second.version;
            const auto resource = release->second.file_identity.empty()
                                      ? ecosystems::find_on_hub(util::Url::parse(file.urls.at(0)).value())
                                      : std::nullopt;
            change.is_pointer = resource && !resource->is_fixed_content();
        }
        return change;
    }

    const std::vector<model::File>& files;
    std::unordered_map<std::string, const model::File*> by_url;
    std::unordered_map<const model::File*, Release> releases;
    std::map<PackageName, std::set<std::string>> versions;
    /// By `file_identity`, and then by SHA-256.
    std::unordered_map<std::string, std::map<std::string, const model::File*>> builds;
};

std::vector<FileChange> compare_files(const FileTable& before, const FileTable& after) {
    std::vector<FileChange> changes;
    std::set<const model::File*> rebuilt;
    for (const auto& file : after.files) {
        std::map<const model::File*, util::Strings> urls_by_earlier;
        for (const auto& url : file.urls) {
            if (const auto* earlier = before.at(file, url);
                earlier == nullptr || !answers_alike(*earlier, file)) {
                urls_by_earlier[earlier].push_back(shown_url(url));
            }
        }
        for (auto& [earlier, urls] : urls_by_earlier) {
            FileChange change = {{earlier, &file}, std::move(urls)};
            if (const auto* build = earlier == nullptr ? before.other_build(after, file) : nullptr) {
                change.before = build;
                change.old_url = shown_url(build->urls.at(0));
                rebuilt.insert(build);
            }
            changes.push_back(after.labelled(std::move(change)));
        }
    }
    for (const auto& file : before.files) {
        util::Strings urls;
        for (const auto& url : file.urls) {
            if (after.at(file, url) == nullptr && !rebuilt.contains(&file)) {
                urls.push_back(shown_url(url));
            }
        }
        if (!urls.empty()) {
            changes.push_back(before.labelled({{&file, nullptr}, std::move(urls)}));
        }
    }
    std::ranges::stable_sort(changes, {}, &FileChange::urls);
    return changes;
}

std::vector<PackageChange> compare_packages(const FileTable& before, const FileTable& after,
                                            const std::vector<FileChange>& files) {
    std::map<PackageName, PackageChange> all;
    for (const auto& [package, versions] : before.versions) {
        all[package].before = versions;
    }
    for (const auto& [package, versions] : after.versions) {
        all[package].after = versions;
    }
    for (const auto& file : files) {
        if (file.package) {
            auto& change = all[*file.package];
            ++(file.before == nullptr  ? change.added_files
               : file.after == nullptr ? change.removed_files
                                       : change.changed_files);
        }
    }
    std::vector<PackageChange> changes;
    for (auto& [package, change] : all) {
        if (change.before != change.after ||
            change.added_files + change.removed_files + change.changed_files > 0) {
            change.package = package;
            changes.push_back(std::move(change));
        }
    }
    return changes;
}

/// All that a snapshot has of a repository, which it may list both whole and shallow.
struct RepositoryState {
    void add(const model::Repository& repository) {
        const auto& contents = repository.contents;
        if (record == nullptr || (record->contents.submodule && !contents.submodule)) {
            record = &repository;
            refs["HEAD"] = contents.head;
        }
        refs.insert(contents.refs.begin(), contents.refs.end());
        commits.insert(contents.pins.begin(), contents.pins.end());
        for (const auto& url : repository.urls) {
            if (address::RepositoryUrl::parse(url).value().key() != repository.key()) {
                mirrors.insert(address::redact_text(url));
            }
        }
        is_shallow |= !contents.shallow.empty();
    }

    const model::Repository* record = nullptr;
    git::Refs refs;
    std::set<std::string> commits;
    std::set<std::string> mirrors;
    bool is_shallow = false;
};

util::Strings only_in(const std::set<std::string>& own, const std::set<std::string>& other) {
    util::Strings items;
    std::ranges::set_difference(own, other, std::back_inserter(items));
    return items;
}

std::vector<RefChange> compare_refs(const git::Refs& before, const git::Refs& after) {
    std::map<std::string_view, std::pair<std::string_view, std::string_view>> all;
    for (const auto& [name, id] : before) {
        all[name].first = id;
    }
    for (const auto& [name, id] : after) {
        all[name].second = id;
    }
    std::vector<RefChange> changes;
    for (const auto& [name, ids] : all) {
        if (ids.first != ids.second) {
            changes.push_back({std::string(name), std::string(ids.first), std::string(ids.second)});
        }
    }
    return changes;
}

std::vector<RepositoryChange> compare_repositories(const model::Snapshot& earlier,
                                                   const model::Snapshot& later) {
    std::map<std::string, std::pair<RepositoryState, RepositoryState>> all;
    for (const auto& repository : earlier.repositories) {
        all[repository.key()].first.add(repository);
    }
    for (const auto& repository : later.repositories) {
        all[repository.key()].second.add(repository);
    }
    std::vector<RepositoryChange> changes;
    for (const auto& entry : all) {
        const auto& [before, after] = entry.second;
        const Sides<model::Repository> sides = {before.record, after.record};
        if (std::tie(before.refs, before.commits, before.mirrors, before.is_shallow) !=
            std::tie(after.refs, after.commits, after.mirrors, after.is_shallow)) {
            changes.push_back({sides, address::redact_text(sides.latest().urls.at(0)),
                               compare_refs(before.refs, after.refs), only_in(after.commits, before.commits),
                               only_in(before.commits, after.commits), only_in(after.mirrors, before.mirrors),
                               only_in(before.mirrors, after.mirrors), before.is_shallow, after.is_shallow});
        }
    }
    return changes;
}

} // namespace

Difference::Difference(const model::Snapshot& before, const model::Snapshot& after)
    : repositories(compare_repositories(before, after)) {
    const FileTable earlier(before);
    const FileTable later(after);
    files = compare_files(earlier, later);
    packages = compare_packages(earlier, later, files);
    if (is_empty()) {
        return;
    }
    const auto known = claims_of(before);
    for (const auto& claim : claims_of(after)) {
        if (!known.contains(claim.first)) {
            new_hosts.push_back(claim.first);
        }
    }
}

} // namespace mirror::report
