#pragma once

#include "mirror/net/s3/bucket_client.hpp"
#include "mirror/store/storage/storage.hpp"

namespace mirror::store {

/// As `Storage::get`. It resumes after a break, and fails if the object has changed meanwhile.
bool download_object(s3::BucketClient& bucket, const std::string& key, util::ByteRange range,
                     const util::Sink& sink, const std::stop_token& stop);

struct ObjectHead {
    Object object;
    http::Headers headers;
};

/// Nothing if there is no such object.
std::optional<ObjectHead> head_of_object(s3::BucketClient& bucket, const std::string& key,
                                         const std::stop_token& stop);

/// Servers differ in whether they quote an ETag, even between a listing and a header.
std::string version_from_etag(std::string_view etag);

} // namespace mirror::store
