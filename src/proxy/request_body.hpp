#pragma once

#include "mirror/http/reader.hpp"

namespace mirror::proxy {

/// Reads a request's body as it was sent. Throws BadMessage if it is over 32 MiB.
http::Task<std::string> read_request_body(http::Stream& stream, http::Reader& reader,
                                          const http::Request& request);

/// Undoes a body's Content-Encoding. Throws BadMessage if it is damaged, or over 32 MiB once decoded.
std::string decode_request_body(const http::Request& request, std::string body);

} // namespace mirror::proxy
