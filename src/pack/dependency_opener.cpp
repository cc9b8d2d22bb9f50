#include "dependency_opener.hpp"

#include "discovery.hpp"

#include <fmt/core.h>

namespace mirror::pack {
namespace {

const model::FileEntry* entry_for(const model::Manifest& manifest, const model::FileEntry& file) {
    const auto found = std::ranges::find_if(manifest.files, [&](const auto& entry) {
        return std::ranges::find_first_of(entry.urls, file.urls, {}, &util::Url::str, &util::Url::str) !=
               entry.urls.end();
    });
    return found != manifest.files.end() ? &*found : nullptr;
}

const model::GitEntry* entry_for(const model::Manifest& manifest, const model::GitEntry& git) {
    const auto found = std::ranges::find_if(manifest.git, [&](const auto& entry) {
        return entry.urls[0].key() == git.urls[0].key() && (git.refs.empty() || entry.refs == git.refs);
    });
    return found != manifest.git.end() ? &*found : nullptr;
}

} // namespace

void ScannedSource::adopt(model::Entry& entry) const {
    entry.where = fmt::format("{} of {}", entry.where, name);
    entry.access = access;
    entry.optional |= is_optional;
    entry.group.clear();
}

std::optional<scan::Tree> DependencyOpener::open(const scan::Download& download,
                                                 const ScannedSource& source) {
    const auto as_packed = [&](auto entry) {
        if (const auto* own = entry_for(m_selected, entry)) {
            return *own;
        }
        if (entry_for(m_named, entry) != nullptr) {
            throw util::Error("the manifest's entry for it is not selected");
        }
        source.adopt(entry);
        return entry;
    };
    if (m_failure) {
        return std::nullopt;
    }
    if (const auto* file = std::get_if<model::FileEntry>(&download)) {
        return open_file(as_packed(*file));
    }
    auto entry = as_packed(std::get<model::GitEntry>(download));
    entry.shallow |= source.is_shallow;
    return open_repository(std::move(entry));
}

std::optional<scan::Tree> DependencyOpener::open_file(model::FileEntry entry) {
    bool is_fetched = false;
    try {
        m_context.fetch({entry});
        is_fetched = true;
        const auto content = [&context = m_context, entry] {
            return context.fetched(entry).value().open(context.store);
        };
        return scan::Tree::of_download(entry.urls[0].filename(), content,
                                       m_context.scratch() / ("sources-" + util::random_hex(8)));
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            m_failure = error;
        } else if (is_fetched) {
            throw;
        }
        for (const auto& url : entry.urls) {
            m_lost_files.emplace(url.str(), error);
        }
        return std::nullopt;
    }
}

std::optional<scan::Tree> DependencyOpener::open_repository(model::GitEntry entry) {
    entry.scan.emplace(); // So that every submodule gets a checkout.
    std::vector<Checkout> checkouts;
    try {
        checkouts = m_context.repositories.fetch({entry});
    } catch (const util::Error& error) {
        m_failure = error;
    }
    m_repositories.push_back(std::move(entry));
    return checkouts.empty() ? std::nullopt : std::optional(tree_of(checkouts.front(), checkouts));
}

void DependencyOpener::throw_if_failed() const {
    if (m_failure) {
        throw util::Error(*m_failure);
    }
}

void DependencyOpener::settle(model::Manifest& found) {
    std::erase_if(found.git, [&](const auto& entry) {
        // One that was asked for less strictly is fetched again, so that any failure counts.
        return std::ranges::any_of(m_repositories, [&](const model::GitEntry& opened) {
            return opened.urls[0].key() == entry.urls[0].key() && opened.refs == entry.refs &&
                   (opened.submodules || !entry.submodules) && (entry.optional || !opened.optional);
        });
    });
    const auto is_lost = [&](const util::Url& url) { return m_lost_files.contains(url.str()); };
    for (auto& entry : found.files) {
        if (std::ranges::all_of(entry.urls, is_lost)) {
            m_context.fail(entry, WantedFile(entry).name(), m_lost_files.at(entry.urls[0].str()));
            entry.urls.clear();
        }
        // A fetched file is found again by its first URL.
        auto single = entry;
        std::stable_partition(entry.urls.begin(), entry.urls.end(), [&](const util::Url& url) {
            single.urls = {url};
            return m_context.fetched(single).has_value();
        });
    }
    std::erase_if(found.files, [](const auto& entry) { return entry.urls.empty(); });
}

} // namespace mirror::pack
