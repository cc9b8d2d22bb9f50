#include "mirror/store/mounted.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/repository_url.hpp"

#include <set>

namespace mirror::store {
namespace {

/// Above those of any stored row, even in a rebuilt index.
std::int64_t reserve_ids(std::size_t count) {
    static std::atomic<std::int64_t> next = 1LL << 60U;
    return next.fetch_add(static_cast<std::int64_t>(count));
}

} // namespace

MountedSnapshot::MountedSnapshot(std::string slot, std::shared_ptr<const model::Snapshot> snapshot)
    : m_slot(std::move(slot)), m_snapshot(std::move(snapshot)),
      m_id(reserve_ids(1 + m_snapshot->files.size() + m_snapshot->repositories.size())) {
    for (std::size_t position = 0; const auto& file : m_snapshot->files) {
        for (const auto& url : file.urls) {
            m_urls.emplace_back(address::file_key(util::Url::parse(url).value()), position);
        }
        if (file.package) {
            m_packages.emplace_back(file.package->key(), position);
        }
        ++position;
    }
    for (std::size_t position = 0; const auto& repository : m_snapshot->repositories) {
        for (const auto& url : repository.urls) {
            m_repositories.emplace_back(address::RepositoryUrl::parse(url).value().key(), position);
        }
        ++position;
    }
    for (auto* keys : {&m_urls, &m_packages, &m_repositories}) {
        std::ranges::sort(*keys);
    }
}

template <typename T>
void MountedSnapshot::find(const Keys& keys, const std::string& key, Match match, const std::vector<T>& items,
                           std::vector<Held<T>>& rows) const {
    std::set<std::size_t> positions;
    for (auto next = std::ranges::lower_bound(keys, key, {}, &Keys::value_type::first);
         next != keys.end() && (match == Match::whole ? next->first == key : next->first.starts_with(key));
         ++next) {
        positions.insert(next->second);
    }
    for (const auto position : positions) {
        rows.push_back({m_slot, m_id + 1 + static_cast<std::int64_t>(position), items[position]});
    }
}

void MountedSnapshot::find_files(Key kind, const std::string& key, Match match,
                                 std::vector<Held<model::File>>& rows) const {
    find(kind == Key::url ? m_urls : m_packages, key, match, m_snapshot->files, rows);
}

void MountedSnapshot::find_repositories(const std::string& key,
                                        std::vector<Held<model::Repository>>& rows) const {
    find(m_repositories, key, Match::whole, m_snapshot->repositories, rows);
}

} // namespace mirror::store
