#pragma once

#include "context.hpp"

namespace mirror::cache {

/// Answers a GET or a HEAD as a shared cache does. A failure upstream is a reply too.
http::Task<serve::Reply> answer_http(Context& context, const serve::Query& query);

/// Blocks. The part of that which needs no upstream: nothing unless a fresh entry answers.
std::optional<serve::Reply> answer_if_fresh(Context& context, const serve::Query& query);

} // namespace mirror::cache
