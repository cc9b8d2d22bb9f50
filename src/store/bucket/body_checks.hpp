#pragma once

#include "body.hpp"
#include "mirror/store/blobs.hpp"

namespace mirror::bucket {

/// Checks bodies for a command that opens them one by one, without a round trip for each. Safe to use from
/// several threads.
class BodyChecks {
public:
    BodyChecks(Bucket& bucket, util::Path scratch) : m_bucket(bucket), m_scratch(std::move(scratch)) {}

    /// Throws an Error whose cause is `damaged` unless the body passes. Check::on_read leaves that to its
    /// reader.
    void require(const Body& body, store::Check check);

    /// Reads many small ones at once. Any damage shows later, in `require`.
    void read_ahead(std::vector<Body> bodies, bool keeps);
    std::optional<store::Blob> kept_copy_of(const Body& body);

private:
    bool is_listed(const Body& body);

    Bucket& m_bucket;
    util::Path m_scratch;
    std::mutex m_mutex;
    /// Whether each body that has passed is kept, by name.
    std::map<std::string, bool> m_passed;
    std::size_t m_sizes_asked = 0;
    std::vector<Object> m_listing;
};

} // namespace mirror::bucket
