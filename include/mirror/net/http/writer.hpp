#pragma once

#include "mirror/net/http/message.hpp"
#include "mirror/net/http/stream.hpp"

namespace mirror::http {

class Server;

/// Takes a response's body, piece by piece.
class BodyWriter : util::Immovable {
public:
    virtual ~BodyWriter() = default;

    virtual Task<> send(std::string_view bytes) = 0;
    virtual Task<> send(const util::File& file, std::uint64_t offset, std::uint64_t length) = 0;
    /// Sends what lies plain in a file from there, and reads the rest. Throws if it is found to be damaged.
    Task<> send_content(const util::FileSlice& content);

    /// Runs a job that may block.
    virtual Task<> offload(const std::function<void()>& job);
    virtual bool has_client_closed() const { return false; }
    virtual void keep_pace_with_client() {}
    /// Any thread may watch it.
    const std::atomic<std::uint64_t>& body_bytes_sent() const { return m_body_bytes_sent; }

protected:
    std::atomic<std::uint64_t> m_body_bytes_sent = 0;
};

/// How the response to one request is delimited.
struct Framing {
    Framing(const Request& request, bool may_keep_alive)
        : has_body(request.method != "HEAD"), is_http_1_0(request.is_http_1_0), keep_alive(may_keep_alive) {}

    /// Settles the framing for a body of that length, and returns the status line and the headers. More
    /// headers may follow, and then `end_header` must.
    std::string partial_header(const Response& response, std::optional<std::uint64_t> length);

    bool has_body;
    bool is_http_1_0;
    bool keep_alive;
    bool is_chunked = false;
};

void end_header(std::string& text, bool adds_date);

/// Frames and sends the response to one request. A response to HEAD gets its headers alone.
class Writer : public BodyWriter {
public:
    /// `server` has the workers for content that must be read.
    Writer(Stream& stream, const Request& request, bool keep_alive, Server* server = nullptr);

    /// A whole response, framed for the caller to send.
    std::string whole(const Response& response, std::string_view body);

    /// Sends a whole response in one write.
    Task<> send_text(const Response& response, std::string_view body);

    /// Starts a body, of unknown length if none is given. Unless all of it and `end` follow, the client sees
    /// it as cut short.
    Task<> begin(const Response& response, std::optional<std::uint64_t> length,
                 Stream::More more = Stream::More::no);
    Task<> send(std::string_view bytes) override;
    Task<> send(const util::File& file, std::uint64_t offset, std::uint64_t length) override;
    Task<> end();

    Task<> offload(const std::function<void()>& job) override;

    /// After `begin`: false for a response that has no body to send.
    bool takes_body() const { return m_framing.has_body; }
    /// Whether the connection can take another request afterwards.
    bool keeps_alive() const { return m_framing.keep_alive; }
    bool has_client_closed() const override { return m_stream.has_peer_closed(); }
    void keep_pace_with_client() override { m_stream.keep_pace_with_peer(); }

private:
    std::string header(const Response& response, std::optional<std::uint64_t> length);

    Stream& m_stream;
    Server* m_server;
    Framing m_framing;
};

/// Bytes framed as one chunk. No bytes make the last one.
std::string as_chunk(std::string_view bytes);

} // namespace mirror::http
