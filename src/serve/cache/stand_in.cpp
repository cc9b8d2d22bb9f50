#include "context.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/serve/relay.hpp"

#include <array>

// When the snapshots answer in cache mode, and when upstream does.

namespace mirror::cache {
namespace {

using serve::Outcome;
using serve::Reply;
using Listed = serve::FileHandler::Listed;

bool is_error(const Reply& reply) {
    const int status = reply.response.status;
    return status >= 400 && status != 412 && status != 416; // The request's own conditions cause those two.
}

/// For registries that the table of ecosystems lacks. JSON at a path with no extension is taken for an API's.
bool looks_like_index(const util::Url& url, const http::Headers& response) {
    constexpr std::array k_globs = {
        "*/",          "*/index.yaml", "*/index.json", "*/index.tab",   "*/APKINDEX*",
        "*/PACKAGES*", "*/versions",   "/info/*",      "*specs.4.8.gz", "*/channel-rust-*"};
    return (util::contains(response.get("Content-Type"), "json") && !util::contains(url.filename(), ".")) ||
           std::ranges::any_of(k_globs, [&](const char* glob) { return util::matches_glob(glob, url.path); });
}

std::optional<Reply> index_of_held(const serve::FileHandler& files, const serve::Query& query,
                                   Listed listed) {
    auto reply = files.answer_as_index(query, listed);
    return reply && serve::is_from_held_packages(*reply) ? std::move(reply) : std::nullopt;
}

http::Time date_of(const Reply& reply) {
    const auto& headers = reply.response.headers;
    return http::parse_date(headers.get(headers.has("Date") ? "Date" : "Last-Modified")).value_or(0);
}

/// Conda and apt give up on an error for an optional file, but go on to the required one after a 404.
std::optional<Reply> absent_probe(store::Cache& cache, const serve::Query& query) {
    const auto& url = query.route.url;
    if (!ecosystems::is_routine_probe(url) ||
        !cache.entries.has_any_under(ecosystems::covered_prefix(address::without_secrets(url), {}))) {
        return std::nullopt;
    }
    return serve::miss_reply(query, {model::Miss::k_file, address::redacted(url)});
}

/// True for a hub's call for a login, and for its word that the commit which a branch now has lacks a file.
bool is_final(const serve::Query& query, const Reply& refusal) {
    using Kind = ecosystems::HubResource::Kind;
    const auto& url = query.route.url;
    const auto resource = ecosystems::find_on_hub(url);
    return resource &&
           (resource->kind == Kind::token ||
            (resource->kind == Kind::greeting && refusal.response.status == 401) ||
            (refusal.response.status == 404 && resource->api->fixed_url(url, refusal.response.headers)));
}

std::optional<Reply> best_in_outage(Context& context, const serve::Query& query, const Reply& reply,
                                    std::optional<Reply> held) {
    const auto& files = context.handlers->files;
    const bool has_copy = reply.outcome == Outcome::stale && !is_error(reply);
    // Upstream's old page has its own links and facts, but may lack what a snapshot has brought.
    if (!has_copy || index_of_held(files, query, Listed::only_snapshots)) {
        if (auto index = index_of_held(files, query, Listed::all_held)) {
            return index;
        }
    }
    if (held && (is_error(*held) ? reply.outcome != Outcome::stale && held->response.status == 404
                                 : !has_copy || date_of(*held) > date_of(reply))) {
        return held;
    }
    return reply.outcome == Outcome::stale ? std::nullopt : absent_probe(context.engine.store.cache, query);
}

} // namespace

bool yields_to_upstream(const serve::Query& query, const Reply& held) {
    const auto& url = query.route.url;
    const auto kind = ecosystems::classify(url, query.request.headers);
    const bool is_recorded = held.made_from && held.made_from->is_recorded;
    const auto resource = ecosystems::find_on_hub(url);
    const bool may_have_moved = resource && !resource->is_fixed && held.made_from &&
                                !held.made_from->is_pinned && (is_recorded || held.made_from->is_from_hub);
    return is_error(held) || kind.is_index || may_have_moved ||
           (is_recorded && !kind.is_immutable && looks_like_index(url, held.response.headers));
}

void stand_in(Context& context, const serve::Query& query, Reply& reply, std::optional<Reply> held) {
    const bool is_outage = !reply.problem.empty() || policy::is_upstream_failure(reply.response);
    std::optional<Reply> better;
    if (is_outage) {
        better = best_in_outage(context, query, reply, std::move(held));
    } else if (is_error(reply) && !is_final(query, reply)) {
        // The snapshots may have what upstream never had, or now keeps private.
        better = reply.response.status == 404
                     ? index_of_held(context.handlers->files, query, Listed::absent_upstream)
                     : std::nullopt;
        if (!better && held && !is_error(*held)) {
            better = std::move(held);
        }
    }
    if (!better) {
        return;
    }
    if (is_outage && better->outcome == Outcome::hit) {
        better->outcome = Outcome::stale;
        better->cache_status = serve::k_stale_status;
    }
    better->upstream_failure = serve::upstream_failure_of(reply);
    better->is_confirmed = !is_outage;
    better->problem = std::move(reply.problem);
    reply = std::move(*better);
}

} // namespace mirror::cache
