#include "mirror/store/clashes.hpp"

#include "mirror/address/repository_url.hpp"
#include "mirror/git/view.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::store {
namespace {

/// Lists each clash once.
class ClashList {
public:
    bool has(const std::string& what, const std::string& slot) const {
        return m_known.contains({what, slot});
    }

    void add(Clash clash) {
        if (m_known.emplace(clash.what, clash.other_snapshot).second) {
            list.push_back(std::move(clash));
        }
    }

    std::vector<Clash> list;

private:
    std::set<std::pair<std::string, std::string>> m_known;
};

/// `rows`, with those of `slot` replaced by `item`.
template <typename T>
std::vector<Held<T>> with_replaced(std::vector<Held<T>> rows, const std::string& slot, const T& item) {
    std::erase_if(rows, [&](const auto& row) { return row.slot == slot; });
    rows.push_back({slot, 0, item});
    return rows;
}

/// Such descriptions differ only in things like a count of downloads.
bool describe_same_commit(const model::File& a, const model::File& b) {
    const auto commit = a.package ? a.package->attribute(model::Package::k_commit) : "";
    return !commit.empty() && b.package && b.package->key() == a.package->key() &&
           b.package->attribute(model::Package::k_commit) == commit;
}

void find_file_clashes(const std::vector<Held<model::File>>& before, const std::string& slot,
                       const model::File& file, ClashList& clashes) {
    const auto after = with_replaced(before, slot, file);
    // A recorded variant wins only for the requests that it was recorded for.
    const HeaderOf header_of = [&](const std::string& name) {
        const auto found = file.request_headers.find(name);
        return found != file.request_headers.end() ? found->second : "";
    };
    const auto is_changed = [&](const std::string& text, const model::File& other) {
        const auto url = util::Url::parse(text).value();
        const auto* now = choose_file(before, url, header_of);
        return now != nullptr && now->item.is_content() && now->item.sha256 == other.sha256 &&
               file.sha256 != other.sha256 && choose_file(after, url, header_of) == &after.back();
    };
    for (const auto& [other_slot, id, other] : before) {
        if (other_slot == slot || describe_same_commit(other, file)) {
            continue;
        }
        for (const auto* urls : {&other.urls, &file.urls}) {
            for (const auto& text : *urls) {
                if (is_changed(text, other)) {
                    clashes.add({text, other_slot, !other.pins.empty(), !util::has(other.urls, text)});
                }
            }
        }
    }
}

/// Leaves out the files that `clashes` already has under their URLs.
void find_package_clashes(const std::vector<Held<model::File>>& before, const std::string& slot,
                          const model::File& file, ClashList& clashes) {
    for (const auto& held : before) {
        const auto& other = held.item;
        const auto is_about_it = [&](const std::string& url) { return clashes.has(url, held.slot); };
        if (held.slot != slot && other.package->filename == file.package->filename &&
            other.sha256 != file.sha256 && std::ranges::none_of(other.urls, is_about_it)) {
            clashes.add(
                {file.package->filename + " on the package index", held.slot, !other.pins.empty(), true});
        }
    }
}

/// The names of the `held` tags for which `incoming` has a branch that is not yet `served`, at another
/// object. `git clone -b NAME` prefers the branch.
util::Strings tags_hidden_by_branches(const git::Refs& held, const git::Refs& incoming,
                                      const git::Refs& served) {
    util::Strings names;
    for (const auto& [ref, id] : incoming) {
        if (std::string_view name = ref;
            util::consume_prefix(name, git::k_branch_prefix) && !served.contains(ref)) {
            if (const auto tag = held.find(fmt::format("{}{}", git::k_tag_prefix, name));
                tag != held.end() && tag->second != id) {
                names.emplace_back(name);
            }
        }
    }
    return names;
}

void find_repository_clashes(const std::vector<Held<model::Repository>>& before, const std::string& slot,
                             const model::Repository& repository, ClashList& clashes) {
    auto now = git::unite_refs(contents_of(before));
    auto then = git::unite_refs(contents_of(with_replaced(before, slot, repository)));
    for (const auto& other : before) {
        if (other.slot == slot) {
            continue;
        }
        const auto& url = other.item.urls.at(0);
        const auto& contents = other.item.contents;
        for (const auto& [name, id] : contents.refs) {
            if (now.refs.contains(name) && now.refs.at(name) == id && then.refs[name] != id) {
                clashes.add(
                    {fmt::format("{} of {}", name, url), other.slot, name.starts_with(git::k_tag_prefix)});
            }
        }
        for (const auto& name : tags_hidden_by_branches(contents.refs, repository.contents.refs, now.refs)) {
            clashes.add({fmt::format("the name {} in {}", name, url), other.slot, true, true});
        }
        if (!contents.submodule && now.head_commit() == contents.head &&
            then.head_commit() != contents.head) {
            clashes.add({"HEAD of " + url, other.slot, false});
        }
    }
}

} // namespace

std::vector<Clash> find_clashes(Index& index, const model::Snapshot& incoming) {
    ClashList clashes;
    std::map<std::string, std::vector<Held<model::File>>> packages;
    for (const auto& file : incoming.files) {
        for (const auto& url : file.urls) {
            find_file_clashes(index.files_like(util::Url::parse(url).value(), {}), incoming.name, file,
                              clashes);
        }
        if (file.package) {
            const auto [held, is_new] = packages.try_emplace(file.package->key());
            if (is_new) {
                held->second = index.files_of_package(held->first, {});
            }
            find_package_clashes(held->second, incoming.name, file, clashes);
        }
    }
    for (const auto& repository : incoming.repositories) {
        for (const auto& url : repository.urls) {
            const auto held = index.repositories(address::RepositoryUrl::parse(url).value().key(), {});
            if (!held.empty()) {
                find_repository_clashes(held, incoming.name, repository, clashes);
            }
        }
    }
    return std::move(clashes.list);
}

void refuse_pinned(const std::string& name, const std::vector<Clash>& clashes) {
    util::Strings pinned;
    for (const auto& clash : clashes) {
        if (clash.pinned && !clash.is_indirect) {
            pinned.push_back(fmt::format("{} (in {})", clash.what, clash.other_snapshot));
        }
    }
    if (!pinned.empty()) {
        throw util::Error(fmt::format("{} would change what other snapshots have pinned:{}", name,
                                      util::list_briefly(pinned)),
                          "Import with --replace to let it win, or use it alone with `mirror run BUNDLE`.");
    }
}

void warn_of_pinned(const std::vector<Clash>& clashes, util::Progress& progress) {
    util::Strings warnings;
    for (const auto& clash : clashes) {
        if (clash.pinned) {
            warnings.push_back(
                fmt::format("{} differs from what the snapshot {} pinned; this store now serves the new one",
                            clash.what, clash.other_snapshot));
        }
    }
    progress.warn_briefly(warnings);
}

} // namespace mirror::store
