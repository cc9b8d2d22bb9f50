#include "mirror/serve/reply.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/util/json.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::serve {

std::string_view to_string(Outcome outcome) {
    constexpr std::array<std::string_view, k_outcome_count> k_names = {
        "hit", "miss", "revalidated", "stale", "relayed", "probe", "page", "refused", "error"};
    return k_names.at(static_cast<std::size_t>(outcome));
}

Reply text_reply(Outcome outcome, int status, std::string text, std::string_view type) {
    return {outcome, {status, {}, {{"Content-Type", std::string(type)}}}, std::move(text)};
}

void finish_headers(Reply& reply, const std::optional<Route>& route) {
    auto& headers = reply.response.headers;
    auto status = reply.cache_status;
    if (status.empty() && (reply.outcome == Outcome::hit || reply.outcome == Outcome::miss ||
                           reply.outcome == Outcome::probe)) {
        status = reply.outcome == Outcome::hit ? "hit" : "fwd=uri-miss; detail=offline";
    }
    status += reply.is_collapsed ? "; collapsed" : "";
    const auto before = headers.get("Cache-Status");
    headers.set("Cache-Status", fmt::format("{}{}mirror{}{}", before, before.empty() ? "" : ", ",
                                            status.empty() ? "" : "; ", status));
    if (!route || route->kind == Route::Kind::mirrored) {
        return;
    }
    // Mirrored pages share the daemon's origin here, and must not be able to script it or set its cookies.
    if (reply.outcome != Outcome::page || !headers.has("Content-Security-Policy")) {
        headers.add("Content-Security-Policy", "sandbox");
    }
    headers.remove("Set-Cookie");
    if (route->kind == Route::Kind::fetch && headers.has("Location")) {
        if (const auto target = route->url.resolve(headers.get("Location")); target && target->is_http()) {
            headers.set("Location", ecosystems::fetch_path(*target));
        }
    }
}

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

bool is_reading(const http::Request& request) {
    return request.method == "GET" || request.method == "HEAD";
}

bool is_posted_question(const Query& query) {
    const auto resource =
        query.request.method == "POST" ? ecosystems::find_on_hub(query.route.url) : std::nullopt;
    return resource && resource->is_posted;
}

Reply read_only_reply() {
    auto reply = text_reply(Outcome::refused, 405, "This mirror is read-only.\n");
    reply.response.headers.add("Allow", "GET, HEAD");
    return reply;
}

Reply denied_reply(const util::Url& url, const std::string& reason) {
    auto reply =
        text_reply(Outcome::refused, 403,
                   fmt::format("mirror: {} is not served, since {}\n  Ask the mirror's operator for it.\n",
                               address::redacted(url), reason));
    reply.response.reason = "Denied By Mirror";
    reply.problem = reason;
    return reply;
}

std::string miss_message(const model::Miss& miss) {
    return fmt::format(
        "Not in this mirror: {}\nAdd it to a manifest, run `mirror pack` on a connected machine, and "
        "import the bundle here.\n",
        miss.describe());
}

Reply miss_reply(const Query& query, model::Miss miss) {
    const bool is_probe = ecosystems::is_routine_probe(query.route.url);
    const auto outcome = is_probe ? Outcome::probe : Outcome::miss;
    const auto message = miss_message(miss);
    // Npm, conda and git-lfs show only a JSON body.
    auto reply =
        util::contains(query.request.headers.get("Accept"), "json")
            ? text_reply(outcome, 404,
                         util::compact_json(util::json::object{{"error", message}, {"message", message}}),
                         "application/json")
            : text_reply(outcome, 404, message);
    reply.response.reason = "Not In Mirror";
    reply.response.headers.add("Mirror-Miss", miss.describe().substr(0, 2048));
    if (!is_probe) {
        reply.misses = {std::move(miss)};
    }
    return reply;
}

} // namespace mirror::serve
