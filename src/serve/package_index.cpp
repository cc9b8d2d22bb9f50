#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/serve/file_handler.hpp"
#include "mirror/store/retry_if_changed.hpp"

// The part of FileHandler that lets the ecosystems answer as indexes of the held packages.

namespace mirror::serve {
namespace {

model::Miss package_miss(const Query& query, const ecosystems::Ecosystem& ecosystem,
                         const ecosystems::MissingPackage& missing) {
    model::Miss miss = {model::Miss::k_package, address::redacted(missing.url.value_or(query.route.url)),
                        missing.name};
    miss.ecosystem = ecosystem.name;
    miss.own_index = query.route.kind == Route::Kind::page;
    if (ecosystem.client_target != nullptr) {
        const auto target = ecosystem.client_target(query.request.headers);
        miss.runtime = target.runtime;
        miss.platform = target.platform;
    }
    return miss;
}

bool has_content(const std::optional<ecosystems::IndexAnswer>& found) {
    const auto* page = found ? std::get_if<ecosystems::IndexPage>(&found->answer) : nullptr;
    return found && !std::holds_alternative<ecosystems::MissingPackage>(found->answer) &&
           (page == nullptr || page->status < 400);
}

Reply other_form_reply() {
    auto reply = text_reply(Outcome::probe, 404, "This mirror has the index in another form.\n");
    reply.made_from.emplace();
    return reply;
}

} // namespace

Reply generated_reply(const http::Request& request, const ecosystems::IndexPage& page) {
    auto reply = text_reply(Outcome::hit, page.status, {}, page.content_type);
    reply.made_from.emplace();
    reply.is_generated = true;
    auto& headers = reply.response.headers;
    headers.add("Vary", "Accept");
    headers.add("Cache-Control", "no-cache");
    headers.add("ETag", '"' + util::sha256_hex(page.body) + '"');
    for (const auto& [name, value] : page.headers) {
        headers.set(name, value);
    }
    const auto portion = narrow(reply.response, request, page.body.size());
    reply.body = page.body.substr(portion.offset, portion.length);
    return reply;
}

std::optional<Reply> FileHandler::send(const Query& query, const StoredFiles::Record& record,
                                       const ecosystems::LabelledFile& labelled) const {
    const auto& [file, labels] = labelled;
    const auto* packed = std::get_if<model::File>(&record);
    auto cached =
        packed != nullptr ? std::nullopt : open(std::get<store::CacheEntry>(record), &query.request);
    if (packed == nullptr && !cached) {
        return std::nullopt;
    }
    http::Response head = {200, {}, {{"Content-Type", "application/octet-stream"}}};
    for (const auto& [name, value] : labels) {
        head.headers.set(name, value);
    }
    auto content = cached ? std::move(cached->content)
                          : m_holdings.store.content.open_file(*packed, store::Check::on_read);
    auto reply = stored_reply(query.request, std::move(head), file.sha256, std::move(content), false);
    reply.made_from->cache_entry = cached ? cached->entry.name : "";
    reply.made_from->is_at_url =
        packed != nullptr && util::has(packed->urls, address::masked(query.route.url).str());
    reply.made_from->is_pinned = file.is_pinned && reply.made_from->is_at_url;
    reply.made_from->is_from_hub = true;
    return reply;
}

std::optional<Reply> FileHandler::answer_as_index(const Query& query, Listed listed,
                                                  const http::Headers* upstream) const {
    const auto& route = query.route;
    const bool is_own_host = route.kind == Route::Kind::page;
    if (!(is_reading(query.request) || is_posted_question(query)) || route.url.is_ftp() ||
        (is_own_host && !ecosystems::match_index(route.url))) {
        return std::nullopt;
    }
    auto holdings = m_holdings;
    holdings.includes_cache &= listed == Listed::all_held && !is_own_host;
    return store::retry_if_changed(m_holdings.store.index, [&]() -> std::optional<Reply> {
        const auto ask = [&](StoredFiles& files) {
            return ecosystems::answer({route.url, query.request.headers, files,
                                       route.kind == Route::Kind::fetch, listed == Listed::absent_upstream,
                                       query.body, upstream});
        };
        StoredFiles held(holdings, m_memo, route.kind);
        auto found = ask(held);
        if (held.refusal() && !has_content(found)) { // It is no miss if only the rules stand in the way.
            auto unruled = holdings;
            unruled.rules = std::make_shared<policy::UrlRules>();
            if (StoredFiles all(unruled, m_memo, route.kind); has_content(ask(all))) {
                return denied_reply(held.refusal()->url, held.refusal()->reason);
            }
        }
        if (!found) {
            return std::nullopt;
        }
        if (const auto* page = std::get_if<ecosystems::IndexPage>(&found->answer)) {
            auto reply = generated_reply(query.request, *page);
            reply.made_from->is_from_hub = found->ecosystem.hub != nullptr;
            return reply;
        }
        if (const auto* missing = std::get_if<ecosystems::MissingPackage>(&found->answer)) {
            return miss_reply(query, package_miss(query, found->ecosystem, *missing));
        }
        if (std::holds_alternative<ecosystems::OtherForm>(found->answer)) {
            return other_form_reply();
        }
        if (const auto* labelled = std::get_if<ecosystems::LabelledFile>(&found->answer)) {
            return send(query, held.record_of(labelled->file), *labelled);
        }
        const auto& record = held.record_of(std::get<ecosystems::HeldFile>(found->answer));
        if (const auto* file = std::get_if<model::File>(&record)) {
            return send(query, *file);
        }
        auto cached = open(std::get<store::CacheEntry>(record), &query.request);
        return cached ? std::optional(cached_reply(query.request, std::move(*cached))) : std::nullopt;
    });
}

} // namespace mirror::serve
