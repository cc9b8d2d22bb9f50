#pragma once

#include "mirror/net/upstream/client.hpp"
#include "mirror/serve/reply.hpp"

// Passing a request on, and its response back, with nothing kept.

namespace mirror::serve {

/// A git server, or a parent mirror that first has to fetch the repository, may be silent for long.
constexpr std::chrono::seconds k_git_timeout{900};

/// The request as upstream should get it, with the body if that has been loaded.
upstream::Request outgoing(const Query& query);

/// Streams an answer to the client. `why` is Cache-Status's reason for having gone upstream.
Reply relayed(std::unique_ptr<upstream::Response> answer, std::string_view why);

/// Sends the request, and streams the response as `relayed` does. Throws upstream::Failure.
http::Task<Reply> relay(upstream::Client& client, upstream::Request request, const char* why);

Reply failure_reply(const Query& query, const upstream::Failure& failure);

/// How upstream failed for this reply, which may be its own error or a stand-in. Empty if it did not.
std::string upstream_failure_of(const Reply& reply);
/// Describes a status as the cause of a failure.
std::string answered_with(int status);

} // namespace mirror::serve
