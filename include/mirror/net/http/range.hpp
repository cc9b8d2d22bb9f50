#pragma once

#include "mirror/net/http/message.hpp"

namespace mirror::http {

/// What to send of a stored file.
struct Portion {
    int status; ///< 200, 206, 304, 412 or 416.
    std::uint64_t offset = 0;
    std::uint64_t length = 0;

    bool operator==(const Portion&) const = default;
};

struct Representation {
    std::uint64_t size;
    std::string etag;
    std::string last_modified; ///< May be empty.
    /// False for a snapshot, which may be replaced by one with an older file. Only an equal date then means
    /// "not modified".
    bool dates_are_ordered = false;
};

/// Applies the conditional and Range headers of a GET or HEAD (RFC 9110, sections 13 and 14).
/// Several ranges, or a malformed one, get the whole file.
Portion choose_portion(const Request& request, const Representation& file);

/// Gives a response the status and the Content-Range of a portion of `size` bytes in all.
void describe_portion(Response& response, const Portion& portion, std::uint64_t size);

} // namespace mirror::http
