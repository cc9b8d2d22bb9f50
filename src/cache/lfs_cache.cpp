#include "lfs_cache.hpp"

#include "mirror/policy/storage.hpp"
#include "mirror/proxy/lfs_service.hpp"
#include "mirror/util/json.hpp"
#include "relay.hpp"

namespace mirror::cache {
namespace {

constexpr std::size_t k_largest_answer = 16UL << 20U;

http::Task<std::string> read_whole(upstream::Answer& answer) {
    std::string text;
    for (bool more = true; more;) {
        const auto piece = co_await answer.read();
        more = !piece.empty();
        if (text.append(piece).size() > k_largest_answer) {
            throw upstream::Failure(502, "reading the LFS server's answer: it is too large");
        }
    }
    co_return text;
}

/// Remembers upstream's links, and gives the answer with ours in their place.
util::json::object relink(Context& context, const proxy::Query& query, const proxy::LfsBatch& batch,
                          const std::string& text) {
    try {
        auto whole = util::parse_json_object(text);
        const auto objects = util::JsonFields(whole).objects("objects");
        for (std::size_t i = 0; i < objects.size(); ++i) {
            const auto& object = objects[i];
            const git::LfsPointer pointer = {{}, object.string("oid"), 0};
            if (!object.has("actions") || !util::is_lower_hex(pointer.oid, 64)) {
                continue;
            }
            const auto download = object.object("actions").object("download");
            const auto target = query.route.url.resolve(download.string("href"));
            if (!target || !target->is_http()) {
                continue;
            }
            Link link = {*target, {}, pointer.oid};
            for (const auto& [name, value] : download.string_map("header")) {
                link.headers.add(name, value);
            }
            const auto own = batch.url_of(pointer);
            proxy::link_lfs_object(whole["objects"].as_array()[i].as_object(), own, query);
            context.shared.links.add(own, std::move(link));
        }
        return whole;
    } catch (const util::Error& error) {
        throw upstream::Failure(502, std::string("reading the LFS server's answer: ") + error.what());
    }
}

} // namespace

http::Task<proxy::Reply> answer_lfs(Context& context, proxy::Query& query, proxy::RequestBody& body) {
    co_await proxy::load_body(context.shared.server, query, body);
    const proxy::LfsBatch batch(query);
    auto request = outgoing(query);
    if (!batch.is_download || policy::has_credentials(request.headers, request.url)) {
        auto reply = co_await relay(*context.upstream, request, "bypass");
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

    request.headers.set("Accept-Encoding", "identity");
    auto answer = co_await context.upstream->send(request);
    if (answer->response.status != 200) { // Such as the 401 that makes the client log in.
        co_return relayed(std::move(answer), "miss");
    }
    const auto text = co_await read_whole(*answer);
    auto reply = proxy::text_reply(proxy::Outcome::miss, 200,
                                   util::compact_json(relink(context, query, batch, text)), git::k_lfs_type);
    reply.cache_status = "fwd=miss; fwd-status=200";
    co_return reply;
}

} // namespace mirror::cache
