#include "body.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::bucket {
namespace {

class CountedReads : public util::Readable {
public:
    CountedReads(util::FileSlice bytes, std::function<void(std::uint64_t)> on_bytes)
        : m_bytes(std::move(bytes)), m_on_bytes(std::move(on_bytes)) {}

    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override {
        const auto count = m_bytes.read_at(offset, buffer);
        m_on_bytes(count);
        return count;
    }

private:
    util::FileSlice m_bytes;
    std::function<void(std::uint64_t)> m_on_bytes;
};

} // namespace

std::vector<Body> bodies_of(const model::BucketPack& pack, bool is_cached) {
    return {{is_cached, pack.sha256, pack.sha256, pack.size},
            {is_cached, pack.index_sha256, pack.index_sha256, pack.index_size}};
}

std::vector<Body> bodies_of(const model::Snapshot& snapshot) {
    std::vector<Body> bodies;
    for (const auto& file : snapshot.files) {
        bodies.push_back(Body::of_snapshot(file.sha256, file.size));
    }
    for (const auto& repository : snapshot.repositories) {
        for (const auto& pack : repository.bucket_packs) {
            util::append(bodies, bodies_of(pack, false));
        }
    }
    std::set<std::string> seen;
    std::erase_if(bodies,
                  [&](const Body& body) { return body.size == 0 || !seen.insert(body.sha256).second; });
    return bodies;
}

void for_each_body(const std::vector<Body>& bodies, const std::function<void(const Body&)>& work) {
    constexpr std::size_t k_large_at_once = 3;
    for (const bool is_large : {false, true}) {
        util::Jobs(is_large ? k_large_at_once : k_requests_at_once)
            .for_each(bodies.size(), [&](std::size_t i) {
                if ((bodies[i].size >= k_smallest_large) == is_large) {
                    work(bodies[i]);
                }
            });
    }
}

std::vector<Object> list_bodies(Bucket& bucket, const Folders& folders) {
    auto objects = bucket.list(folders.bodies);
    util::append(objects, bucket.list(folders.chunk_digests));
    std::erase_if(objects, [](const Object& object) { return !util::is_hex(name_in(object.key)); });
    return objects;
}

util::Error damage_in_bucket(const std::string& problem) {
    return util::Error(problem, {}, util::Error::Kind::permanent, util::Error::Cause::damaged);
}

void require_size(const Body& body, const std::optional<Object>& object) {
    if (!object) {
        throw damage_in_bucket(k_missing);
    }
    if (object->size != body.size) {
        throw damage_in_bucket(
            fmt::format("it has {} bytes in the bucket instead of {}", object->size, body.size));
    }
}

util::ChunkDigests download(Bucket& bucket, const Body& body, const util::Sink& sink) {
    util::ChunkHasher hasher;
    const auto take = [&](std::string_view bytes) {
        hasher.update(bytes);
        sink(bytes);
    };
    if (body.size > 0 && !bucket.get(body.key(), store::Storage::k_whole, take)) {
        throw damage_in_bucket(k_missing);
    }
    auto digests = hasher.finish();
    if (digests.sha256 != body.sha256) {
        throw damage_in_bucket(k_mismatch);
    }
    return digests;
}

std::optional<util::ChunkDigests> read_chunk_digests(Bucket& bucket, const Body& body) {
    util::ChunkDigests digests = {body.sha256, body.size};
    const bool is_complete =
        digests.is_complete() ||
        store::decode_chunk_digests(bucket.read(body.digests_key()).value_or(""), digests);
    return is_complete ? std::optional(std::move(digests)) : std::nullopt;
}

void verify(Bucket& bucket, const Body& body, const std::function<void(std::uint64_t)>& on_bytes) {
    const auto found = download(bucket, body, [&](std::string_view bytes) {
        if (on_bytes) {
            on_bytes(bytes.size());
        }
    });
    if (read_chunk_digests(bucket, body) != found) {
        throw damage_in_bucket("its chunk digests in the bucket are missing or damaged");
    }
}

void upload(Bucket& bucket, const Body& body, const store::Content& content,
            const std::function<void(std::uint64_t)>& on_bytes) {
    if (body.size > 0) {
        bucket.put(body.key(),
                   on_bytes ? util::FileSlice{std::make_shared<CountedReads>(content, on_bytes), 0, body.size}
                            : util::FileSlice(content));
    }
    // These come second, or they would look abandoned during a long upload.
    if (body.has_chunk_digests()) {
        bucket.write(body.digests_key(), store::encode_chunk_digests(content.checked->digests()));
    }
}

} // namespace mirror::bucket
