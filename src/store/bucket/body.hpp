#pragma once

#include "bucket.hpp"
#include "mirror/store/content.hpp"

// One file's bytes in the bucket, with its chunk digests beside them.

namespace mirror::bucket {

/// Where bodies and their chunk digests lie. A store has the same folders.
struct Folders {
    const char* bodies;
    const char* chunk_digests;
};
constexpr Folders k_snapshot_folders = {"blobs/sha256/", "chunks/"};
constexpr Folders k_cache_folders = {"cache/files/", "cache/chunks/"};

/// Few bodies of this size go at a time, and small ones do not wait for them.
constexpr std::uint64_t k_smallest_large = 16 * util::k_chunk_size;

struct Body {
    static Body of_snapshot(const std::string& sha256, std::uint64_t size) {
        return {false, sha256, sha256, size};
    }

    const Folders& folders() const { return is_cached ? k_cache_folders : k_snapshot_folders; }
    std::string key() const { return folders().bodies + name; }
    std::string digests_key() const { return folders().chunk_digests + name; }
    bool has_chunk_digests() const { return size > util::k_chunk_size; }

    bool is_cached;
    std::string name;
    std::string sha256;
    std::uint64_t size;
};

/// A pack's two files: the pack, and then its index.
std::vector<Body> bodies_of(const model::BucketPack& pack, bool is_cached);
/// One for each SHA-256, but none that is empty, since the bucket does not keep those.
std::vector<Body> bodies_of(const model::Snapshot& snapshot);

/// Calls `work` for each, many small ones at a time, or a few large ones.
void for_each_body(const std::vector<Body>& bodies, const std::function<void(const Body&)>& work);

/// The objects in these folders that are named as mirror names them.
std::vector<Object> list_bodies(Bucket& bucket, const Folders& folders);

/// An Error whose cause is `damaged`.
util::Error damage_in_bucket(const std::string& problem);
constexpr const char* k_missing = "it is missing from the bucket";
constexpr const char* k_mismatch = "its bytes in the bucket do not match their SHA-256";

/// Throws such an Error unless `object` has the body's size.
void require_size(const Body& body, const std::optional<Object>& object);
/// Streams the whole body, and throws such an Error afterwards if it was wrong.
util::ChunkDigests download(Bucket& bucket, const Body& body, const util::Sink& sink);
/// Nothing if they are missing or damaged.
std::optional<util::ChunkDigests> read_chunk_digests(Bucket& bucket, const Body& body);
/// Reads the body, and throws such an Error unless it and its chunk digests are right.
void verify(Bucket& bucket, const Body& body, const std::function<void(std::uint64_t)>& on_bytes = {});

/// `content` must have been opened with Check::on_read, so that no damage is copied.
void upload(Bucket& bucket, const Body& body, const store::Content& content,
            const std::function<void(std::uint64_t)>& on_bytes = {});

} // namespace mirror::bucket
