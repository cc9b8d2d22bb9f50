#pragma once

#include "mirror/proxy/reply.hpp"
#include "mirror/proxy/request_body.hpp"
#include "mirror/upstream/client.hpp"

// Passing a request on, and its response back, with nothing kept.

namespace mirror::transfer {

/// A git server, or a parent mirror that first has to fetch the repository, may be silent for long.
constexpr std::chrono::seconds k_git_patience{900};

/// The request as upstream should get it, with the body if that has been loaded.
upstream::Request outgoing(const proxy::Query& query);

/// The same, with the body streamed as it comes.
upstream::Request outgoing(const proxy::Query& query, proxy::RequestBody& body);

/// Streams an answer to the client. `why` is Cache-Status's reason for having gone upstream.
proxy::Reply relayed(std::unique_ptr<upstream::Answer> answer, std::string_view why,
                     std::function<void()> on_piece = {});

/// Both steps. Throws upstream::Failure.
http::Task<proxy::Reply> relay(upstream::Client& client, const upstream::Request& request, const char* why);

proxy::Reply failure_reply(const proxy::Query& query, const upstream::Failure& failure);

} // namespace mirror::transfer
