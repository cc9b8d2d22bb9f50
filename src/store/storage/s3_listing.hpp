#pragma once

#include "mirror/net/s3/bucket_client.hpp"
#include "mirror/store/storage/storage.hpp"

namespace mirror::store {

/// As `Storage::list`.
std::vector<Object> list_objects(s3::BucketClient& bucket, const std::string& folder,
                                 const std::stop_token& stop);

struct UnfinishedUpload {
    std::string key;
    std::string id;
};

/// Those under the prefix that are known to have begun before that time.
std::vector<UnfinishedUpload> list_uploads(s3::BucketClient& bucket, http::Time before);

} // namespace mirror::store
