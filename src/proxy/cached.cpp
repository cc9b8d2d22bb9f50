#include "mirror/proxy/cached.hpp"

#include <fmt/core.h>

namespace mirror::proxy {

policy::Dated dated_of(const store::CacheEntry& entry) {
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
    Reply reply = {Outcome::hit, cached.dated.response, {}};
    auto& headers = reply.response.headers;
    headers.set("Age", std::to_string(policy::age_of(cached.dated, http::now())));
    if (reply.response.status == 200) {
        headers.set("Accept-Ranges", "bytes");
        if (!headers.has("ETag")) {
            headers.add("ETag", fmt::format("\"{}\"", cached.entry.sha256));
        }
    }
    const auto portion = narrow(reply.response, request, cached.entry.size);
    reply.body = FileBody{std::move(cached.file), portion.offset, portion.length};
    return reply;
}

} // namespace mirror::proxy
