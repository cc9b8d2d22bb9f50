#pragma once

#include "mirror/serve/reply.hpp"

namespace mirror::serve {

/// True if this descriptor, which was the lowest free one, leaves too few for the requests under way.
bool is_among_last(int descriptor);
/// The same for the one that would be opened next.
bool are_descriptors_scarce();

Reply out_of_descriptors_reply();
Reply too_many_connections_reply(std::size_t limit);

} // namespace mirror::serve
