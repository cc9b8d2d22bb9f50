#pragma once

#include "mirror/net/s3/signature.hpp"
#include "mirror/util/xml.hpp"

namespace mirror::s3 {

struct Answer {
    http::Response head;
    /// The body, unless it was streamed.
    util::Xml document{};
    /// S3's name for the error, such as NoSuchKey; empty if it gave none.
    std::string code{};
};

/// What a message says of the request.
struct Asked {
    /// "s3://NAME/PREFIX at ENDPOINT".
    std::string bucket;
    /// Such as "read blobs/1".
    std::string action;
    /// Such as "s3:GetObject".
    std::string permission;
    std::string region;
    /// No message shows them.
    Keys keys;
};

/// The cause and the remedy, for an answer that is a failure.
util::Error explain_refusal(const Answer& answer, const Asked& asked, http::Time now);

/// For an answer that no S3 server would give.
util::Error not_an_s3_server(std::string_view bucket, const http::Response& head);

} // namespace mirror::s3
