#include "mirror/store/clashes.hpp"

#include "mirror/address/repository_url.hpp"
#include "mirror/git/unite.hpp"
#include "mirror/store/choice.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

void add_once(std::vector<Clash>& clashes, Clash clash) {
    const auto same = [&](const Clash& known) {
        return known.what == clash.what && known.other_snapshot == clash.other_snapshot;
    };
    if (std::none_of(clashes.begin(), clashes.end(), same)) {
        clashes.push_back(std::move(clash));
    }
}

/// The rows that there would be with `item` put in, in the place of the slot's own.
template <typename T>
std::vector<Held<T>> with(std::vector<Held<T>> rows, const std::string& slot, const T& item) {
    std::erase_if(rows, [&](const auto& row) { return row.slot == slot; });
    rows.push_back({slot, 0, item});
    return rows;
}

void find_file_clashes(const std::vector<Held<model::File>>& before, const std::string& slot,
                       const model::File& file, std::vector<Clash>& clashes) {
    const auto after = with(before, slot, file);
    for (const auto& other : before) {
        for (const auto& text : other.slot == slot ? util::Strings() : other.item.urls) {
            const auto url = util::Url::parse(text).value();
            const auto* now = choose_file(before, url);
            const auto* then = choose_file(after, url);
            if (now != nullptr && now->item.is_content() && now->item.sha256 == other.item.sha256 &&
                then == &after.back() && file.sha256 != other.item.sha256) {
                add_once(clashes, {text, other.slot, !other.item.pins.empty()});
            }
        }
    }
}

void find_repository_clashes(const std::vector<Held<model::Repository>>& before, const std::string& slot,
                             const model::Repository& repository, std::vector<Clash>& clashes) {
    auto now = git::unite_refs(contents_of(before));
    auto then = git::unite_refs(contents_of(with(before, slot, repository)));
    for (const auto& other : before) {
        if (other.slot == slot) {
            continue;
        }
        const auto& url = other.item.urls.at(0);
        const auto& contents = other.item.contents;
        for (const auto& [name, id] : contents.refs) {
            if (now.refs[name] == id && then.refs[name] != id) {
                add_once(clashes, {fmt::format("{} of {}", name, url), other.slot,
                                   name.starts_with(git::k_tag_prefix)});
            }
        }
        if (!contents.submodule && now.head_commit() == contents.head &&
            then.head_commit() != contents.head) {
            add_once(clashes, {"HEAD of " + url, other.slot, false});
        }
    }
}

} // namespace

std::vector<Clash> find_clashes(Index& index, const model::Snapshot& incoming) {
    std::vector<Clash> clashes;
    for (const auto& file : incoming.files) {
        for (const auto& url : file.urls) {
            find_file_clashes(index.files_like(util::Url::parse(url).value(), {}), incoming.name, file,
                              clashes);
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
    return clashes;
}

void warn_of_pinned(const std::vector<Clash>& clashes, util::Progress& progress) {
    for (const auto& clash : clashes) {
        if (clash.pinned) {
            progress.warn(
                fmt::format("{} differs from what the snapshot {} pinned; this store now serves the new one",
                            clash.what, clash.other_snapshot));
        }
    }
}

} // namespace mirror::store
