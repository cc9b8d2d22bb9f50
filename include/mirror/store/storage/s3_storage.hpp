#pragma once

#include "mirror/store/storage/storage.hpp"

namespace mirror::upstream {
class Client;
} // namespace mirror::upstream

namespace mirror::store {

/// As `open_storage`, for an s3:// URL. A test gives a `client` in the place of the network.
std::unique_ptr<Storage> open_s3_storage(const std::string& url, const util::Environment& environment,
                                         Patience patience, std::shared_ptr<upstream::Client> client = {});

/// The size of the parts in which S3 gets an object of that size.
std::uint64_t s3_part_size(std::uint64_t object_size);

} // namespace mirror::store
