#include "mirror/util/gzip.hpp"

#include "mirror/util/error.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <utility>

namespace mirror::util {

bool looks_gzipped(std::string_view start) {
    return start.starts_with("\x1f\x8b");
}

GzipDecoder::GzipDecoder(Sink output)
    : m_stream(std::make_unique<z_stream>()), m_output(std::move(output)), m_buffer(64UL * 1024, '\0') {
    constexpr int k_gzip_wrapper = 16;
    if (inflateInit2(m_stream.get(), MAX_WBITS + k_gzip_wrapper) != Z_OK) {
        throw std::bad_alloc();
    }
}

GzipDecoder::~GzipDecoder() {
    inflateEnd(m_stream.get());
}

void GzipDecoder::write(std::string_view bytes) {
    m_stream->next_in = reinterpret_cast<const Bytef*>(bytes.data());
    m_stream->avail_in = static_cast<uInt>(bytes.size());
    for (bool more = !bytes.empty(); more;) {
        if (m_at_end) {
            inflateReset(m_stream.get());
        }
        m_stream->next_out = reinterpret_cast<Bytef*>(m_buffer.data());
        m_stream->avail_out = static_cast<uInt>(m_buffer.size());
        const int result = inflate(m_stream.get(), Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
            throw Error("the gzip data is damaged");
        }
        m_at_end = result == Z_STREAM_END;
        m_output({m_buffer.data(), m_buffer.size() - m_stream->avail_out});
        more = m_stream->avail_in > 0 || (!m_at_end && m_stream->avail_out == 0);
    }
}

void GzipDecoder::finish() const {
    if (!m_at_end) {
        throw Error("the gzip data is cut short");
    }
}

std::string gunzip(std::string_view encoded, std::size_t limit, std::string_view what) {
    std::string text;
    GzipDecoder decoder([&](std::string_view bytes) {
        if (text.append(bytes).size() > limit) {
            throw too_large(what, limit);
        }
    });
    decoder.write(encoded);
    decoder.finish();
    return text;
}

} // namespace mirror::util
