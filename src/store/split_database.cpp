#include "mirror/store/split_database.hpp"

#include <sqlite3.h>

#include <functional>
#include <mutex>
#include <utility>

namespace mirror::store {

/// Stands between SQLite and the files of both connections.
class SplitDatabase::Pages {
public:
    void hook_writer(sqlite3_file& file, std::uint64_t inode) {
        auto& methods = hook(file, inode);
        methods.xLock = lock_for_writer;
        methods.xUnlock = unlock_for_writer;
        methods.xWrite = write;
    }

    void hook_reader(sqlite3_file& file, std::uint64_t inode) {
        auto& methods = hook(file, inode);
        methods.xLock = [](sqlite3_file* own, int level) {
            return sees_old_pages(own) ? SQLITE_OK : hooks_of(own).real->xLock(own, level);
        };
        methods.xFileSize = [](sqlite3_file* own, sqlite3_int64* size) {
            if (!sees_old_pages(own)) {
                return hooks_of(own).real->xFileSize(own, size);
            }
            *size = hooks_of(own).pages->m_old_size;
            return SQLITE_OK;
        };
        methods.xRead = read;
    }

    std::uint32_t foreign_version() {
        const std::scoped_lock lock(m_version_mutex);
        // While the writer has the lock, no other process can commit.
        return m_counter_at_lock ? m_version_at_lock : reader->version() - m_own_commits;
    }

    /// Held for the whole of a read, so that the writer's lock neither begins nor ends in the middle.
    std::mutex reading;
    const Database* reader = nullptr;

private:
    /// Past this, as in a migration, readers wait for the commit.
    static constexpr std::size_t k_most_old_pages = 8192;

    struct Hooks {
        /// First, so that a file's pointer to it also leads to the rest.
        sqlite3_io_methods methods;
        const sqlite3_io_methods* real;
        Pages* pages;
        std::uint64_t inode;
    };

    sqlite3_io_methods& hook(sqlite3_file& file, std::uint64_t inode) {
        const std::scoped_lock lock(m_version_mutex);
        auto& hooks = m_hooks.emplace_back(Hooks{*file.pMethods, file.pMethods, this, inode});
        file.pMethods = &hooks.methods;
        return hooks.methods;
    }

    static const Hooks& hooks_of(const sqlite3_file* file) {
        return *reinterpret_cast<const Hooks*>(file->pMethods);
    }

    /// After a repair has replaced the file, the two connections may for a moment have different ones.
    static bool sees_old_pages(const sqlite3_file* file) {
        return hooks_of(file).pages->m_locked_inode == hooks_of(file).inode;
    }

    static int lock_for_writer(sqlite3_file* file, int level) noexcept {
        const int result = hooks_of(file).real->xLock(file, level);
        if (result == SQLITE_OK && level == SQLITE_LOCK_RESERVED) {
            hooks_of(file).pages->begin(file);
        }
        return result;
    }

    static int unlock_for_writer(sqlite3_file* file, int level) noexcept {
        hooks_of(file).pages->end(file);
        return hooks_of(file).real->xUnlock(file, level);
    }

    static int write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) noexcept {
        hooks_of(file).pages->keep_old_page(file, size, offset);
        return hooks_of(file).real->xWrite(file, bytes, size, offset);
    }

    static int read(sqlite3_file* file, void* buffer, int size, sqlite3_int64 offset) noexcept {
        if (sees_old_pages(file)) {
            // The map runs backwards, so this is the last page that starts at or before the offset.
            const auto& old = hooks_of(file).pages->m_old_pages;
            if (const auto page = old.lower_bound(offset);
                page != old.end() && offset + size <= page->first + std::ssize(page->second)) {
                std::copy_n(page->second.begin() + (offset - page->first), size, static_cast<char*>(buffer));
                return SQLITE_OK;
            }
        }
        return hooks_of(file).real->xRead(file, buffer, size, offset);
    }

    void begin(sqlite3_file* file) {
        if (reader == nullptr) { // SQLite also locks while it connects, to delete an empty file's journal.
            return;
        }
        {
            const std::scoped_lock lock(m_version_mutex);
            m_version_at_lock = reader->version() - m_own_commits;
            m_counter_at_lock = change_counter(*file);
        }
        const std::scoped_lock lock(reading);
        if (file->pMethods->xFileSize(file, &m_old_size) == SQLITE_OK) {
            m_locked_inode = hooks_of(file).inode;
        }
    }

    void keep_old_page(sqlite3_file* file, int size, sqlite3_int64 offset) {
        if (m_locked_inode == 0 || offset >= m_old_size || m_old_pages.contains(offset)) {
            return;
        }
        std::string page(static_cast<std::size_t>(size), '\0');
        if (m_old_pages.size() == k_most_old_pages ||
            file->pMethods->xRead(file, page.data(), size, offset) != SQLITE_OK) {
            drop_old_pages();
            return;
        }
        const std::scoped_lock lock(reading);
        m_old_pages.emplace(offset, std::move(page));
    }

    void drop_old_pages() {
        if (m_locked_inode != 0) { // Otherwise a reader may hold the mutex while it waits for the writer.
            const std::scoped_lock lock(reading);
            m_locked_inode = 0;
            m_old_pages.clear();
        }
    }

    void end(sqlite3_file* file) {
        drop_old_pages();
        const std::scoped_lock lock(m_version_mutex);
        if (const auto before = std::exchange(m_counter_at_lock, std::nullopt)) {
            m_own_commits += change_counter(*file) - *before;
        }
    }

    std::list<Hooks> m_hooks;

    // Only the writer changes these, and only while it holds `reading`.
    /// 0 unless the old pages are being kept.
    std::atomic<std::uint64_t> m_locked_inode = 0;
    sqlite3_int64 m_old_size = 0;
    std::map<sqlite3_int64, std::string, std::greater<>> m_old_pages;

    std::mutex m_version_mutex;
    std::optional<std::uint32_t> m_counter_at_lock;
    std::uint32_t m_version_at_lock = 0;
    std::uint32_t m_own_commits = 0;
};

SplitDatabase::SplitDatabase(const util::Path& file)
    : m_pages(std::make_unique<Pages>()), writer(file, std::bind_front(&Pages::hook_writer, m_pages.get())),
      m_reader(file, std::bind_front(&Pages::hook_reader, m_pages.get())) {
    m_pages->reader = &m_reader;
}

SplitDatabase::~SplitDatabase() = default;

void SplitDatabase::read(const char* sql, std::initializer_list<Database::Value> values,
                         const std::function<void(const Database::Row&)>& on_row) {
    const std::scoped_lock lock(m_pages->reading);
    m_reader.run(sql, values, on_row);
}

std::uint32_t SplitDatabase::foreign_version() const {
    return m_pages->foreign_version();
}

} // namespace mirror::store
