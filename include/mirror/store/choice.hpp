#pragma once

#include "mirror/store/slot.hpp"
#include "mirror/util/url.hpp"

#include <functional>

namespace mirror::store {

/// Gives the value of one of the request's headers.
using HeaderOf = std::function<std::string(const std::string&)>;

/// The candidate that answers for `url`, if any may: one held under that very URL before one held under
/// another spelling, and never unpinned content from plain http for https. A recorded redirect or error
/// answers only its very URL, and yields to another snapshot's content.
const Held<model::File>* choose_file(const std::vector<Held<model::File>>& candidates, const util::Url& url,
                                     const HeaderOf& header_of = {});

} // namespace mirror::store
