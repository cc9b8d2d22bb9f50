#include "fetch_links.hpp"

#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/net/upstream/client.hpp"
#include "mirror/util/gzip.hpp"

namespace mirror::serve {
namespace {

const ecosystems::Ecosystem* relinking_owner(const Query& query) {
    const auto* owner = query.route.kind == Route::Kind::fetch && is_reading(query.request)
                            ? ecosystems::index_owner(query.route.url, query.request.headers)
                            : nullptr;
    return owner != nullptr && owner->relink != nullptr ? owner : nullptr;
}

/// Blocks.
void relink_page(const Query& query, Reply& reply, std::string page) {
    constexpr std::size_t k_largest_page = 256UL << 20U;
    auto& headers = reply.response.headers;
    try {
        if (util::has({"gzip", "x-gzip"}, util::to_lower(headers.get("Content-Encoding")))) {
            page = util::gunzip(page, k_largest_page, "the page");
            headers.remove("Content-Encoding");
        }
        reply.body = relinking_owner(query)->relink(page, {query.route.url, query.request.headers});
    } catch (const util::Error& error) {
        throw upstream::Failure(502, error.about("reading the index"));
    }
    for (const auto* name : {"Accept-Ranges", "Content-MD5", "Digest", "Content-Digest", "Repr-Digest"}) {
        headers.remove(name);
    }
}

} // namespace

bool needs_fetch_links(const Query& query) {
    return relinking_owner(query) != nullptr;
}

http::Task<Reply> answer_with_fetch_links(http::Server& server, const Query& query,
                                          const AnswerFile& answer_file) {
    auto request = query.request;
    request.method = "GET"; // Even a HEAD's length depends on the links.
    request.headers.remove("Range");
    request.headers.set("Accept-Encoding", policy::accepts(request.headers, "gzip") ? "gzip" : "identity");
    const Query whole = {request, query.route, {}};
    auto reply = co_await answer_file(whole);
    if (reply.response.status == 200 && !reply.is_generated) {
        auto page = co_await reply.read_body();
        const std::function<void()> job = [&] { relink_page(query, reply, std::move(page)); };
        co_await server.offload(job);
    }
    co_return reply;
}

} // namespace mirror::serve
