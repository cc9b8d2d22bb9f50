#include "lfs_cache.hpp"

#include "mirror/policy/storage.hpp"
#include "mirror/proxy/lfs_service.hpp"
#include "mirror/transfer/relay.hpp"

namespace mirror::cache {

http::Task<proxy::Reply> answer_lfs(Context& context, proxy::Query& query, proxy::RequestBody& body) {
    co_await proxy::load_body(context.shared.server, query, body);
    const proxy::LfsBatch batch(query);
    const auto request = transfer::outgoing(query);
    if (!batch.is_download || policy::has_credentials(request.headers, request.url)) {
        auto reply = co_await transfer::relay(*context.upstream, request, "bypass");
        co_return reply;
    }
    proxy::Reply held;
    const std::function<void()> look = [&] {
        held = batch.answer(query, [&](const util::Url& url) { return context.responder->files.holds(url); });
    };
    co_await context.shared.server.offload(look);
    if (held.misses.empty()) {
        co_return held;
    }

    auto reply = co_await transfer::relink_batch(*context.upstream, context.shared.links, query, batch);
    co_return reply;
}

} // namespace mirror::cache
