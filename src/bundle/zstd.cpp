#include "zstd.hpp"

#include "mirror/util/file.hpp"

#include <zstd.h>
#include <zstd_errors.h>

#include <utility>

namespace mirror::bundle {
namespace {

/// Limits memory, since each frame says how much its decoder must allocate.
constexpr unsigned k_largest_window_log = 27;

std::size_t checked(std::size_t result) {
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
        throw util::too_large("its zstd window", 1ULL << k_largest_window_log);
    }
    if (ZSTD_isError(result) != 0) {
        throw util::Error(std::string("zstd: ") + ZSTD_getErrorName(result));
    }
    return result;
}

} // namespace

std::string compress_frame(std::string_view bytes, int level) {
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    frame.resize(checked(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), level)));
    return frame;
}

std::string decompress_frame(std::string_view frame, std::size_t size) {
    std::string bytes(size, '\0');
    if (checked(ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size())) != size) {
        throw util::Error("zstd: a frame is shorter than its chunk");
    }
    return bytes;
}

util::Sink decompressor(util::Sink output) {
    const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    checked(ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, k_largest_window_log));
    return [context, output = std::move(output),
            buffer = std::string(ZSTD_DStreamOutSize(), '\0')](std::string_view bytes) mutable {
        ZSTD_inBuffer in = {bytes.data(), bytes.size(), 0};
        for (bool more = true; more;) {
            ZSTD_outBuffer out = {buffer.data(), buffer.size(), 0};
            checked(ZSTD_decompressStream(context.get(), &out, &in));
            output({buffer.data(), out.pos});
            more = in.pos < in.size || out.pos == out.size;
        }
    };
}

} // namespace mirror::bundle
