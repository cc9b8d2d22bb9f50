#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/serve/file_handler.hpp"
#include "mirror/store/retry_if_changed.hpp"

// The part of FileHandler that lets the ecosystems answer as indexes of the held packages.

namespace mirror::serve {
namespace {

model::Miss package_miss(const Query& query, const ecosystems::Ecosystem& ecosystem,
                         const std::string& name) {
    model::Miss miss = {model::Miss::k_package, address::redacted(query.route.url), name};
    miss.ecosystem = ecosystem.name;
    miss.own_index = query.route.kind == Route::Kind::page;
    if (ecosystem.client_target != nullptr) {
        const auto target = ecosystem.client_target(query.request.headers);
        miss.runtime = target.runtime;
        miss.platform = target.platform;
    }
    return miss;
}

Reply page_reply(const Query& query, const ecosystems::IndexPage& page) {
    auto reply = text_reply(Outcome::hit, 200, {}, page.content_type);
    reply.made_from.emplace();
    auto& headers = reply.response.headers;
    headers.add("Vary", "Accept");
    headers.add("Cache-Control", "no-cache");
    headers.add("ETag", '"' + util::sha256_hex(page.body) + '"');
    const auto portion = narrow(reply.response, query.request, page.body.size());
    reply.body = page.body.substr(portion.offset, portion.length);
    return reply;
}

Reply other_form_reply() {
    auto reply = text_reply(Outcome::probe, 404, "This mirror has the index in another form.\n");
    reply.made_from.emplace();
    return reply;
}

} // namespace

std::optional<Reply> FileHandler::answer_as_index(const Query& query, Listed listed) const {
    const auto& route = query.route;
    const bool is_own_host = route.kind == Route::Kind::page;
    if (!is_reading(query.request) || route.url.is_ftp() ||
        (is_own_host && !ecosystems::match_index(route.url))) {
        return std::nullopt;
    }
    auto holdings = m_holdings;
    holdings.includes_cache &= listed == Listed::all_held && !is_own_host;
    return store::retry_if_changed(m_holdings.store.index, [&]() -> std::optional<Reply> {
        StoredFiles held(holdings, m_memo, route.kind);
        auto found =
            ecosystems::answer({route.url, query.request.headers, held, route.kind == Route::Kind::fetch,
                                listed == Listed::absent_upstream});
        if (!found) {
            return std::nullopt;
        }
        if (const auto* page = std::get_if<ecosystems::IndexPage>(&found->answer)) {
            return page_reply(query, *page);
        }
        if (const auto* missing = std::get_if<ecosystems::MissingPackage>(&found->answer)) {
            return miss_reply(query, package_miss(query, found->ecosystem, missing->name));
        }
        if (std::holds_alternative<ecosystems::OtherForm>(found->answer)) {
            return other_form_reply();
        }
        const auto& record = held.record_of(std::get<ecosystems::HeldFile>(found->answer));
        if (const auto* file = std::get_if<model::File>(&record)) {
            return send(query, *file);
        }
        auto cached = open(std::get<store::CacheEntry>(record));
        return cached ? std::optional(cached_reply(query.request, std::move(*cached))) : std::nullopt;
    });
}

} // namespace mirror::serve
