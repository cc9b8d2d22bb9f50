#pragma once

#include "mirror/util/file.hpp"

namespace mirror::bundle {

/// Compresses `input`, from its start and up to `limit` bytes, into one frame.
void compress(const util::FileSlice& input, std::uint64_t limit, const util::Sink& output);

/// A sink that decompresses into `output`. It throws an Error on damage.
util::Sink decompressor(util::Sink output);

} // namespace mirror::bundle
