#include "delivery.hpp"

#include "mirror/git/program.hpp"

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace mirror::proxy {
namespace {

namespace asio = http::asio;

constexpr std::size_t k_pipe_read_size = 64UL * 1024;

http::Task<> deliver_output(http::Writer& writer, const http::Response& response, ProgramBody& body,
                            http::Server& server) {
    const auto executor = co_await asio::this_coro::executor;
    asio::posix::stream_descriptor pipe(executor, body.output.release());
    co_await writer.begin(response, std::nullopt);
    co_await writer.send(body.prefix);

    std::string buffer(k_pipe_read_size, '\0');
    const asio::mutable_buffer space(buffer.data(), buffer.size());
    for (boost::system::error_code ended; !ended;) {
        const auto count =
            co_await pipe.async_read_some(space, asio::redirect_error(asio::use_awaitable, ended));
        const std::string_view piece(buffer.data(), count);
        co_await writer.send(piece);
    }

    const std::function<void()> require_success = [&body] {
        if (const int status = body.process->wait(); status != 0) {
            throw util::Error("git upload-pack failed: " +
                                  git::failure_reason({status, {}, body.errors.read_at(0, 4096)}),
                              "If the client's request was sound, run `mirror check --deep`.");
        }
    };
    co_await server.offload(require_success);
    co_await writer.end();
}

http::Task<> deliver_file(http::Writer& writer, const http::Response& response, const FileBody& body) {
    co_await writer.begin(response, body.length);
    co_await writer.send(body.file, body.offset, body.length);
}

http::Task<> deliver_stream(http::Writer& writer, const http::Response& response, StreamedBody& body) {
    const auto length = body.length();
    co_await writer.begin(response, length);
    co_await body.send(writer);
    co_await writer.end();
}

} // namespace

http::Task<> deliver(http::Writer& writer, Reply& reply, http::Server& server) {
    if (const auto* text = std::get_if<std::string>(&reply.body)) {
        return writer.send_text(reply.response, *text);
    }
    if (const auto* part = std::get_if<FileBody>(&reply.body)) {
        return deliver_file(writer, reply.response, *part);
    }
    if (const auto* stream = std::get_if<std::unique_ptr<StreamedBody>>(&reply.body)) {
        return deliver_stream(writer, reply.response, **stream);
    }
    return deliver_output(writer, reply.response, *std::get<std::unique_ptr<ProgramBody>>(reply.body),
                          server);
}

} // namespace mirror::proxy
