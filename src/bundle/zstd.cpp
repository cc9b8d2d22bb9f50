#include "zstd.hpp"

#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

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

void compress(const util::FileSlice& input, std::uint64_t limit, const util::Sink& output) {
    const util::Handle<ZSTD_CCtx, ZSTD_freeCCtx> context(ZSTD_createCCtx());
    std::string buffer(ZSTD_CStreamOutSize(), '\0');
    const auto feed = [&](std::string_view bytes, ZSTD_EndDirective directive) {
        ZSTD_inBuffer in = {bytes.data(), bytes.size(), 0};
        for (bool more = true; more;) {
            ZSTD_outBuffer out = {buffer.data(), buffer.size(), 0};
            const auto unflushed = checked(ZSTD_compressStream2(context.get(), &out, &in, directive));
            output({buffer.data(), out.pos});
            more = directive == ZSTD_e_end ? unflushed > 0 : in.pos < in.size;
        }
    };

    input.copy_to([&](std::string_view bytes) { feed(bytes, ZSTD_e_continue); }, limit);
    feed({}, ZSTD_e_end);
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
