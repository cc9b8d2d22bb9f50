#pragma once

#include "mirror/net/http/date.hpp"
#include "mirror/util/chunks.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

#include <stop_token>

namespace mirror::store {

struct Object {
    /// Names of letters, digits and `-._`, joined by slashes.
    std::string key;
    std::uint64_t size = 0;
    /// By the storage's clock.
    http::Time modified = 0;
    /// Changes whenever the bytes do. It is no digest.
    std::string version;
};

/// Objects under keys, which several machines share. A write is whole or absent, and shows to every later
/// read and listing. Safe to use from several threads. A failure that may pass is a transient Error.
class Storage : util::Immovable {
public:
    static constexpr util::ByteRange k_whole = {0, UINT64_MAX};

    virtual ~Storage() = default;

    /// Streams as much of the range as the object has, and no byte twice. False if there is no such object.
    virtual bool get(const std::string& key, util::ByteRange range, const util::Sink& sink,
                     const std::stop_token& stop = {}) = 0;
    /// It may read `content` from several threads, and a part of it more than once.
    virtual void put(const std::string& key, const util::FileSlice& content,
                     const std::stop_token& stop = {}) = 0;
    virtual std::optional<Object> stat(const std::string& key, const std::stop_token& stop = {}) = 0;
    /// Every object under a folder such as "blobs/", at any depth, in the order of their keys.
    virtual std::vector<Object> list(const std::string& folder, const std::stop_token& stop = {}) = 0;
    /// It is no error if there is no such object.
    virtual void remove(const std::string& key, const std::stop_token& stop = {}) = 0;
    /// Frees what each unfinished `put` that began before that time has left.
    virtual void abort_puts(http::Time before) = 0;

    /// Where the objects are, with the server, and with no secret. It tells one storage from another.
    virtual std::string address() const = 0;
};

/// How long a storage goes on trying.
enum class Patience {
    /// As a download does: it retries for as long as data gets through.
    command,
    /// For a few seconds, since a client is waiting.
    daemon,
};

/// `url` is s3://NAME/PREFIX, or file:///FOLDER. It sends no request. Throws a usage Error for any other URL.
std::unique_ptr<Storage> open_storage(const std::string& url, const util::Environment& environment,
                                      Patience patience);

} // namespace mirror::store
