#include "lfs_cache.hpp"

#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/lfs_handler.hpp"
#include "mirror/serve/relay.hpp"

namespace mirror::cache {

http::Task<serve::Reply> answer_lfs(Context& context, serve::Query& query, serve::RequestBody& body) {
    co_await serve::load_body(context.shared.server, query, body);
    const serve::LfsBatch batch(query);
    const auto request = serve::outgoing(query);
    if (!batch.is_download || policy::has_credentials(request.headers, request.url)) {
        auto reply = co_await serve::relay(*context.upstream, request, "bypass");
        co_return reply;
    }
    serve::Reply held;
    const std::function<void()> look = [&] {
        held = batch.answer(query, [&](const util::Url& url) { return context.responder->files.holds(url); });
    };
    co_await context.shared.server.offload(look);
    if (held.misses.empty()) {
        co_return held;
    }

    auto reply = co_await serve::relink_batch(*context.upstream, context.shared.links, query, batch);
    co_return reply;
}

} // namespace mirror::cache
