#pragma once

#include "mirror/net/s3/bucket_client.hpp"

namespace mirror::store {

/// As `Storage::put`. Large content goes in parts.
void upload_object(s3::BucketClient& bucket, const std::string& key, const util::FileSlice& content,
                   const std::stop_token& stop);

/// The call that frees an unfinished upload's parts.
s3::Call abort_call(const std::string& key, const std::string& upload_id);

} // namespace mirror::store
