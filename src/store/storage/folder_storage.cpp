#include "folder_storage.hpp"

#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/jobs.hpp"
#include "object_keys.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace mirror::store {
namespace {

/// No key has a tilde.
constexpr const char* k_unfinished_folder = ".partial~";

/// NFS says ESTALE of a file that another machine has removed.
bool means_absent(int code) {
    return code == ENOENT || code == ENOTDIR || code == ESTALE;
}

std::optional<struct stat> status_of_file(const util::Path& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) == 0) {
        return S_ISREG(status.st_mode) ? std::optional(status) : std::nullopt;
    }
    if (const int code = errno; !means_absent(code)) {
        util::throw_system_error("read " + path.string(), code);
    }
    return std::nullopt;
}

Object object_of(const std::string& key, const struct stat& status) {
    return {key, static_cast<std::uint64_t>(status.st_size), status.st_mtime,
            fmt::format("{} {}", util::version_of(status), status.st_size)};
}

/// A file's name until it is renamed. AtomicFile is for the main thread only.
struct UnfinishedFile : util::Immovable {
    explicit UnfinishedFile(const util::Path& folder) : path(folder / util::random_hex(16)) {}
    ~UnfinishedFile() { unlink(path.c_str()); }

    util::Path path;
};

class FolderStorage : public Storage {
public:
    explicit FolderStorage(const util::Path& root) : m_root(root) {
        require_root(util::Error::Kind::permanent);
        m_root = fs::canonical(root);
    }

    bool get(const std::string& key, util::ByteRange range, const util::Sink& sink,
             const std::stop_token& stop) override {
        auto file = open_object(key, stop);
        if (!file) {
            return false;
        }
        util::FileSlice::whole(std::move(*file)).part(range.offset, range.length).copy_to([&](auto piece) {
            util::throw_if_stopped(stop);
            sink(piece);
        });
        return true;
    }

    void put(const std::string& key, const util::FileSlice& content, const std::stop_token& stop) override {
        util::throw_if_stopped(stop);
        const auto path = path_of(key);
        require_root();
        make_folder(m_root / k_unfinished_folder);
        const UnfinishedFile unfinished(m_root / k_unfinished_folder);
        {
            auto file = util::File::create(unfinished.path);
            content.copy_to([&stop, write = file.eager_sink()](std::string_view piece) {
                util::throw_if_stopped(stop);
                write(piece);
            });
            if (file.size() != content.length) {
                throw util::Error("a file shrank while it was being copied to the bucket", "Try again.",
                                  util::Error::Kind::local);
            }
            file.sync();
        }
        make_folder(path.parent_path());
        fs::rename(unfinished.path, path);
        util::sync_path(path.parent_path());
    }

    std::optional<Object> stat(const std::string& key, const std::stop_token& stop) override {
        // NFS may answer a plain stat from its cache, but asks its server when a file is opened.
        const auto file = open_object(key, stop);
        return file ? std::optional(object_of(key, file->status())) : std::nullopt;
    }

    std::vector<Object> list(const std::string& folder, const std::stop_token& stop) override {
        std::vector<Object> objects;
        const auto name = folder.substr(0, folder.find_last_not_of('/') + 1);
        if (const auto top = name.empty() ? m_root : path_of(name); fs::is_directory(top)) {
            fs::walk(top, [&](const fs::Entry& entry) {
                util::throw_if_stopped(stop);
                const auto key = entry.path().lexically_relative(m_root).string();
                if (!is_key(key) || entry.path().filename().string().starts_with(".nfs")) {
                    return false; // NFS gives such a name to a removed file that is still open.
                }
                if (const auto status = status_of_file(entry.path())) {
                    objects.push_back(object_of(key, *status));
                }
                return true;
            });
        }
        require_root();
        std::ranges::sort(objects, {}, &Object::key);
        return objects;
    }

    void remove(const std::string& key, const std::stop_token& stop) override {
        util::throw_if_stopped(stop);
        // Empty folders stay, since another machine may be about to use one.
        if (const auto path = path_of(key); status_of_file(path)) {
            fs::remove(path);
            util::sync_path(path.parent_path());
        }
        require_root();
    }

    void abort_puts(http::Time before) override {
        require_root();
        for (const auto& path : util::entries_of(m_root / k_unfinished_folder)) {
            if (const auto status = status_of_file(path); status && status->st_mtime < before) {
                fs::remove(path);
            }
        }
    }

    std::string address() const override { return "file://" + m_root.string(); }

private:
    /// Without this, a share that has gone would look like an empty one.
    void require_root(util::Error::Kind kind = util::Error::Kind::transient) const {
        if (!fs::is_directory(m_root)) {
            throw util::Error(
                fmt::format("cannot reach the bucket {}: {}", FolderStorage::address(),
                            fs::exists(m_root) ? "it is not a folder" : "the folder does not exist"),
                "Mount its file system, or create the folder. mirror does not create it.", kind);
        }
    }

    util::Path path_of(const std::string& key) const {
        require_key(key, *this);
        return m_root / key;
    }

    std::optional<util::File> open_object(const std::string& key, const std::stop_token& stop) const {
        util::throw_if_stopped(stop);
        try {
            auto file = util::File::open(path_of(key), O_RDONLY | O_NONBLOCK);
            return S_ISREG(file.status().st_mode) ? std::optional(std::move(file)) : std::nullopt;
        } catch (const util::Error& error) {
            if (!means_absent(error.system_code())) {
                throw;
            }
        }
        require_root();
        return std::nullopt;
    }

    /// Makes it durably, with those above it, but never the root.
    void make_folder(const util::Path& folder) const {
        if (folder != m_root && !fs::is_directory(folder)) {
            make_folder(folder.parent_path());
            fs::create_directory(folder);
            util::sync_path(folder.parent_path());
        }
    }

    util::Path m_root;
};

} // namespace

std::unique_ptr<Storage> open_folder_storage(const util::Path& root) {
    return std::make_unique<FolderStorage>(root);
}

} // namespace mirror::store
