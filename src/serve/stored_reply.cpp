#include "mirror/serve/stored_reply.hpp"

#include "mirror/net/policy/storage.hpp"

#include <fmt/core.h>

namespace mirror::serve {

namespace {

Reply stored_reply(const http::Request& request, http::Response head, const std::string& sha256,
                   store::Content content, bool dates_are_ordered) {
    if (head.status == 200) {
        head.headers.set("Accept-Ranges", "bytes");
        if (!head.headers.has("ETag")) {
            head.headers.add("ETag", fmt::format("\"{}\"", sha256));
        }
    }
    const auto portion = narrow(head, request, content.length, dates_are_ordered);
    Reply reply = {Outcome::hit, std::move(head),
                   util::FileSlice{std::move(content.file), content.offset + portion.offset, portion.length}};
    reply.made_from = {std::move(content.stamp), {}};
    return reply;
}

/// A bundle may come from anywhere, so it is not taken at its word on what may be sent.
http::Headers headers_to_send(const model::File& file) {
    if (file.is_recorded) {
        return policy::for_storage(file.headers);
    }
    http::Headers headers = {{"Content-Type", "application/octet-stream"}};
    for (const auto* name : policy::k_headers_of_file) {
        if (const auto value = file.headers.get(name); !value.empty()) {
            headers.set(name, value);
        }
    }
    return headers;
}

} // namespace

http::Portion narrow(http::Response& response, const http::Request& request, std::uint64_t size,
                     bool dates_are_ordered) {
    if (response.status != 200) {
        return {response.status, 0, size};
    }
    const auto& headers = response.headers;
    const auto portion = http::choose_portion(
        request, {size, headers.get("ETag"), headers.get("Last-Modified"), dates_are_ordered});
    http::describe_portion(response, portion, size);
    return portion;
}

Reply file_reply(const http::Request& request, const model::File& file, store::Content content) {
    return stored_reply(request, {file.status, file.reason, headers_to_send(file)}, file.sha256,
                        std::move(content), file.is_recorded);
}

Reply cached_reply(const http::Request& request, Cached cached) {
    auto timed = cached.entry.timed();
    timed.response.headers.set("Age", std::to_string(policy::age_of(timed, http::now())));
    auto reply = stored_reply(request, std::move(timed.response), cached.entry.sha256,
                              std::move(cached.content), true);
    reply.made_from->cache_entry = std::move(cached.entry.name);
    return reply;
}

} // namespace mirror::serve
