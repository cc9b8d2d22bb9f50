#pragma once

#include "mirror/util/file.hpp"

namespace mirror::bundle {

std::string compress_frame(std::string_view bytes, int level);
/// Throws an Error unless the frame decodes to exactly `size` bytes.
std::string decompress_frame(std::string_view frame, std::size_t size);

/// A sink that decompresses into `output`. It throws an Error on damage.
util::Sink decompressor(util::Sink output);

} // namespace mirror::bundle
