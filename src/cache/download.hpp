#pragma once

#include "origin.hpp"

namespace mirror::cache {

/// Starts to pour an answer's body into its fill, and then commits it as the entry for `url`. The download
/// goes on by itself, whatever becomes of the clients.
http::Task<> start_download(Context& context, const proxy::Query& query, std::unique_ptr<Fills::Lead> lead,
                            Origin origin, Fetched fetched);

} // namespace mirror::cache
