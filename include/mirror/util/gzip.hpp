#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"

#include <string>

struct z_stream_s;

namespace mirror::util {

bool looks_gzipped(std::string_view start);

/// Decodes a gzip stream of one or more members. Throws an Error on damage.
class GzipDecoder : Immovable {
public:
    explicit GzipDecoder(Sink output);
    ~GzipDecoder();

    void write(std::string_view bytes);
    /// Throws if the stream stopped part way.
    void finish() const;

private:
    std::unique_ptr<z_stream_s> m_stream;
    Sink m_output;
    std::string m_buffer;
    bool m_at_end = false;
};

/// Decodes a whole stream. Throws `too_large`, naming `what`, if the result would exceed `limit`.
std::string gunzip(std::string_view encoded, std::size_t limit, std::string_view what);

} // namespace mirror::util
