#pragma once

#include "context.hpp"

namespace mirror::cache {

/// Answers a GET or a HEAD as a shared cache does. A failure upstream is a reply too.
http::Task<proxy::Reply> answer_http(Context& context, const proxy::Query& query);

/// Blocks. The part of that which needs no upstream: nothing unless a fresh entry answers.
std::optional<proxy::Reply> answer_if_fresh(Context& context, const proxy::Query& query);

} // namespace mirror::cache
