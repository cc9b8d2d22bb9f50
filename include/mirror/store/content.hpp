#pragma once

#include "mirror/model/snapshot.hpp"
#include "mirror/store/checked.hpp"
#include "mirror/util/file.hpp"

namespace mirror::store {

/// How thoroughly content is checked when it is opened.
enum class Check {
    size,
    digest,
    /// Each chunk, when it is read: see CheckedReadable.
    on_read,
};

/// Tells later whether some content has been written to since it was opened.
class Stamp {
public:
    Stamp() = default;
    Stamp(const util::Path& file, timespec changed) : m_file(file), m_changed(changed) {}

    bool is_unchanged() const;

private:
    std::string m_file;
    timespec m_changed{};
};

/// Stored bytes, open.
struct Content : util::FileSlice {
    static Content of(const std::shared_ptr<CheckedReadable>& checked, std::uint64_t size, Stamp stamp) {
        return {{checked, 0, size}, std::move(stamp), checked};
    }

    Stamp stamp;
    /// Set if it is checked as it is read.
    std::shared_ptr<CheckedReadable> checked{};
};

/// Gives access to the content of snapshots, so that code which serves, exports or checks it builds no paths.
/// Safe to use from several threads.
class ContentSource {
public:
    virtual ~ContentSource() = default;

    /// If the content is missing or wrong, throws an Error whose cause is `damaged`, and which names no URL.
    virtual Content open(const std::string& sha256, std::uint64_t size, Check check) = 0;
    /// The folder of a repository's objects, for git to borrow.
    virtual util::Path git_objects(const std::string& repository_key) const = 0;
    /// The same, but it need hold only this snapshot's.
    virtual util::Path git_objects_for(const model::Repository& repository) const {
        return git_objects(repository.key());
    }

    /// As `open`, but an Error names the file's URL and the remedy, whenever it comes.
    Content open_file(const model::File& file, Check check);
    /// What is wrong with the content; nothing if it is fine.
    std::optional<std::string> damage_to(const std::string& sha256, std::uint64_t size, Check check);
};

util::Error damaged(std::string_view url, std::string_view damage);

} // namespace mirror::store
