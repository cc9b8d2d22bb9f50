#include "shared_repositories.hpp"

#include "cached_git.hpp"

namespace mirror::bucket {
namespace {

/// In a repository's folder: the state that it had when it was last the same as its record.
constexpr const char* k_shared_note = "shared";

std::string state_of(const store::CachedRepository& cached) {
    return bucket::state_of(cached.record, cached.is_withdrawn());
}

} // namespace

bool SharedRepositories::is_shared(const store::CachedRepository& cached) {
    return util::try_read_file(cached.folder / k_shared_note) == state_of(cached);
}

void SharedRepositories::note_shared(const Record& record) {
    util::write_file(m_store.cache.repositories.folder_of(record.subject) / k_shared_note,
                     state_of(record.repository.value(), record.is_withdrawn));
}

std::optional<util::Error> SharedRepositories::look_up(const std::string& key, bool is_needed) {
    const auto row = m_table.find(Record::key_of_repository(key));
    const bool is_here = fs::exists(m_store.cache.repositories.folder_of(key) / k_shared_note);
    if (const std::scoped_lock lock(m_mutex);
        row ? is_here && m_versions.contains(key) && m_versions.at(key) == row->version
            : is_here || !is_needed) {
        return std::nullopt;
    }
    try {
        if (store::damage_found_by([&] { restore(key); })) { // Upstream can give it again.
            m_bucket.remove(Record::key_of_repository(key));
        } else if (const std::scoped_lock lock(m_mutex); row) {
            m_versions[key] = row->version;
        }
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::unavailable) {
            throw;
        }
        return row ? std::optional(error) : std::nullopt;
    }
    return std::nullopt;
}

void SharedRepositories::restore(const std::string& key) {
    auto& repositories = m_store.cache.repositories;
    const auto record = Record::read(m_bucket, Record::key_of_repository(key));
    const auto is_wanted = [&] {
        const auto cached = repositories.find(key);
        return !cached || (is_shared(*cached) &&
                           state_of(*cached) != state_of(*record->repository, record->is_withdrawn));
    };
    if (!record || !record->repository || !is_wanted()) {
        return;
    }
    const auto lease = repositories.lease(key);
    const auto writing = repositories.lock_for_writing(key);
    if (is_wanted()) { // Another request may have restored it meanwhile.
        restore_repository(m_bucket, *record, m_store, m_scratch);
        note_shared(*record);
    }
}

void SharedRepositories::note_change(const std::string& key) {
    util::write_file(m_store.cache.repositories.folder_of(key) / k_change_note, std::to_string(http::now()));
}

void SharedRepositories::send(const std::string& key, bool is_use) {
    auto& repositories = m_store.cache.repositories;
    const auto lease = repositories.lease(key);
    const auto has_changed = [&] {
        const auto no_writers = repositories.lock_for_writing(key);
        const auto cached = repositories.find(key);
        return cached && !is_shared(*cached);
    }();
    const auto record_key = Record::key_of_repository(key);
    if (const auto record =
            has_changed ? share_repository(m_bucket, m_store, key, m_scratch) : std::nullopt) {
        m_table.put(record_key, *record, "");
        note_shared(*record);
    } else if (auto text = is_use ? m_bucket.read(record_key) : std::nullopt) {
        m_bucket.write(record_key, std::move(*text));
    }
}

bool SharedRepositories::drop(const std::string& key) {
    auto& repositories = m_store.cache.repositories;
    const bool is_unwanted = [&] {
        const auto cached = repositories.find(key);
        return cached && is_shared(*cached);
    }();
    return !is_unwanted || repositories.remove(key);
}

} // namespace mirror::bucket
