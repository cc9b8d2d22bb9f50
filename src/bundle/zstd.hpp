#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

#include <zstd.h>

namespace mirror::bundle {

/// Compresses `input`, from its start and up to `limit` bytes, into one frame.
void compress(const util::FileSlice& input, std::uint64_t limit, const util::Sink& output);

class Decompressor {
public:
    explicit Decompressor(util::Sink output);

    /// Throws an Error on damage.
    void write(std::string_view bytes);

private:
    util::Handle<ZSTD_DCtx, ZSTD_freeDCtx> m_context;
    util::Sink m_output;
    std::string m_buffer;
};

} // namespace mirror::bundle
