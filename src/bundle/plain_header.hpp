#pragma once

#include <cstdint>
#include <string_view>

namespace mirror::bundle {

/// A member's header takes no more: one record, after a pax header and its content.
constexpr std::size_t k_longest_plain_header = 3 * 512;

/// True if `bytes` start with a header that every tar takes for a regular file of that name and size. Tars
/// differ on global headers, long names and odd numbers, so with those the user's could extract what
/// libarchive never saw.
bool is_plain_header(std::string_view bytes, std::string_view name, std::uint64_t size);

} // namespace mirror::bundle
