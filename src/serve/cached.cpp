#include "mirror/serve/cached.hpp"

#include "mirror/net/policy/storage.hpp"

#include <fmt/core.h>

namespace mirror::serve {
namespace {

Reply repeat(const http::Request& request, http::Response response, const std::string& sha256,
             std::uint64_t size, util::File body) {
    if (response.status == 200) {
        response.headers.set("Accept-Ranges", "bytes");
        if (!response.headers.has("ETag")) {
            response.headers.add("ETag", fmt::format("\"{}\"", sha256));
        }
    }
    const auto portion = narrow(response, request, size);
    return {Outcome::hit, std::move(response), FileBody{std::move(body), portion.offset, portion.length}};
}

} // namespace

policy::TimedResponse dated_of(const store::CacheEntry& entry) {
    return {{entry.status, entry.reason, http::Headers::parse(entry.headers)},
            entry.requested,
            entry.received,
            entry.is_redirected};
}

http::Portion narrow(http::Response& response, const http::Request& request, std::uint64_t size) {
    if (response.status != 200) {
        return {response.status, 0, size};
    }
    const auto& headers = response.headers;
    const auto portion =
        http::choose_portion(request, {size, headers.get("ETag"), headers.get("Last-Modified"), true});
    http::describe_portion(response, portion, size);
    return portion;
}

Reply cached_reply(const http::Request& request, Cached cached) {
    auto response = cached.dated.response;
    response.headers.set("Age", std::to_string(policy::age_of(cached.dated, http::now())));
    auto reply =
        repeat(request, std::move(response), cached.entry.sha256, cached.entry.size, std::move(cached.file));
    reply.made_from = {std::move(cached.path), std::move(cached.entry.name)};
    return reply;
}

http::Response response_of(const model::Replay& replay) {
    return {replay.status, replay.reason,
            policy::for_storage(http::Headers::parse(util::join(replay.headers, "\n")))};
}

Reply replayed_reply(const http::Request& request, const model::File& file, util::File body) {
    return repeat(request, response_of(file.replay.value()), file.sha256, file.size, std::move(body));
}

} // namespace mirror::serve
