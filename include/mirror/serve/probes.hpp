#pragma once

#include "mirror/util/url.hpp"

namespace mirror::serve {

/// True for what a client asks for as a matter of routine and does without. It gets a 404, but is no miss.
bool is_routine_probe(const util::Url& url);

} // namespace mirror::serve
