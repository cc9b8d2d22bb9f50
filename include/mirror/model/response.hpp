#pragma once

#include "mirror/model/package.hpp"
#include "mirror/net/http/message.hpp"
#include "mirror/util/chunks.hpp"

namespace mirror::model {

/// A response as it is stored: in a snapshot, a recording or the cache. Its body is stored apart.
struct Response {
    int status = 200;
    std::string reason;
    http::Headers headers;
    /// The body's digest and size.
    std::string sha256;
    std::uint64_t size = 0;
    /// The body did not travel over plain http.
    bool secure = false;
    std::optional<Package> package;
    /// The states of util::ChunkDigests, on their way from hashing the body to storing it. No record has
    /// them.
    std::string chunk_states{};

    util::ChunkDigests chunk_digests() const { return {sha256, size, chunk_states}; }
    void set_digests(util::ChunkDigests digests) {
        sha256 = std::move(digests.sha256);
        size = digests.size;
        chunk_states = std::move(digests.states);
    }
    http::Response head() const { return {status, reason, headers}; }
    void set_head(const http::Response& response) {
        status = response.status;
        reason = response.reason;
        headers = response.headers;
    }
    /// False for a redirect or an error, whose body is not what the URL stands for.
    bool is_content() const { return status == 200; }
};

} // namespace mirror::model
