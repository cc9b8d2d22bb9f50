#include "fetch_links.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/util/gzip.hpp"

namespace mirror::serve {
namespace {

const ecosystems::Ecosystem* relinking_owner(const util::Url& url, const http::Headers& request) {
    const auto* owner = ecosystems::index_owner(url, request);
    return owner != nullptr && owner->relink != nullptr ? owner : nullptr;
}

/// A page of links may have any name, so then only its client and its type tell.
const ecosystems::Ecosystem* owner_if_html(const Query& query) {
    auto folder = query.route.url;
    if (ecosystems::classify(folder).is_immutable || !address::binary_extension(folder).empty()) {
        return nullptr;
    }
    folder.path += '/';
    return relinking_owner(folder, query.request.headers);
}

/// Null unless the reply is upstream's page of links. A pin asks for those very bytes.
const ecosystems::Ecosystem* owner_of_page(const Query& query, const Reply& reply) {
    if (reply.response.status != 200 || reply.is_generated ||
        (reply.made_from && reply.made_from->is_pinned) ||
        reply.body_size().value_or(0) > Reply::k_largest_read) {
        return nullptr;
    }
    const auto* owner = relinking_owner(query.route.url, query.request.headers);
    return owner == nullptr && util::contains(reply.response.headers.get("Content-Type"), "html")
               ? owner_if_html(query)
               : owner;
}

/// Blocks. Returns nothing if the page has no link to change, or only looked like an index.
std::optional<std::string> relinked(const ecosystems::Ecosystem& owner, const Query& query,
                                    const http::Headers& headers, const std::string& page) {
    constexpr std::size_t k_largest_page = 256UL << 20U;
    const ecosystems::FetchedPage fetched = {query.route.url, query.request.headers};
    try {
        return util::has({"gzip", "x-gzip"}, util::to_lower(headers.get("Content-Encoding")))
                   ? owner.relink(util::gunzip(page, k_largest_page, "the page"), fetched)
                   : owner.relink(page, fetched);
    } catch (const util::Error&) {
        return std::nullopt;
    }
}

} // namespace

bool needs_fetch_links(const Query& query) {
    const auto& request = query.request;
    return query.route.kind == Route::Kind::fetch && request.method == "GET" &&
           !request.headers.has("Range") &&
           (relinking_owner(query.route.url, request.headers) != nullptr || owner_if_html(query) != nullptr);
}

http::Task<Reply> answer_with_fetch_links(http::Server& server, const Query& query,
                                          const AnswerFile& answer_file) {
    auto request = query.request;
    request.headers.set("Accept-Encoding", policy::accepts(request.headers, "gzip") ? "gzip" : "identity");
    const Query decodable = {request, query.route, {}};
    auto reply = co_await answer_file(decodable);
    const auto* owner = owner_of_page(query, reply);
    if (owner == nullptr) {
        co_return reply;
    }
    auto& headers = reply.response.headers;
    auto page = co_await reply.read_body();
    const std::function<void()> job = [&] {
        if (auto text = relinked(*owner, query, headers, page)) {
            page = std::move(*text);
            for (const auto* name : {"Content-Encoding", "Accept-Ranges", "Content-MD5", "Digest",
                                     "Content-Digest", "Repr-Digest"}) {
                headers.remove(name);
            }
        }
    };
    co_await server.offload(job);
    reply.body = std::move(page);
    co_return reply;
}

} // namespace mirror::serve
