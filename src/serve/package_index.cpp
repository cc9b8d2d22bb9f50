#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/serve/file_handler.hpp"
#include "mirror/store/retry_if_changed.hpp"

// The part of FileHandler that lists held packages on an index page, and serves the page's links.

namespace mirror::serve {
namespace {

using ecosystems::IndexMatch;
using HeldPackage = std::variant<model::File, store::CacheEntry>;

const model::Response& stored_part(const HeldPackage& held) {
    return std::visit([](const model::Response& stored) -> const model::Response& { return stored; }, held);
}

bool answers_https(const HeldPackage& held) {
    const auto* file = std::get_if<model::File>(&held);
    return file != nullptr ? file->answers_https() : stored_part(held).secure;
}

/// By file name. A file in a snapshot takes precedence over one in the cache.
std::map<std::string, HeldPackage> files_of_package(const Holdings& holdings, const IndexMatch& match) {
    const auto key = model::Package::key_of(match.ecosystem.name, match.path.name);
    std::map<std::string, HeldPackage> files;
    if (holdings.includes_cache) {
        for (const auto& entry : holdings.store.cache.entries.of_package(key)) {
            files.emplace(entry.package.value().filename, entry);
        }
    }
    for (const auto& held : holdings.store.index.files_of_package(key, holdings.scope)) {
        files.insert_or_assign(held.item.package.value().filename, held.item);
    }
    return files;
}

/// Links stay on the requested host, since the client already trusts it and routes it to the mirror.
std::string link_to(const std::string& filename, bool over_https, const Route& route,
                    const IndexMatch& match) {
    auto url = route.url;
    url.path = match.path.page + util::percent_encode(filename);
    url.query.clear();
    if (route.kind == Route::Kind::fetch) {
        return "/fetch/" + url.authority() + url.path;
    }
    url.scheme = over_https ? url.scheme : "http";
    return url.str();
}

model::Miss package_miss(const Query& query, const IndexMatch& match) {
    model::Miss miss = {model::Miss::k_package, address::redacted(query.route.url), match.path.name};
    miss.ecosystem = match.ecosystem.name;
    miss.own_index = query.route.kind == Route::Kind::page;
    if (match.ecosystem.client_target != nullptr) {
        const auto target = match.ecosystem.client_target(query.request.headers);
        miss.runtime = target.runtime;
        miss.platform = target.platform;
    }
    return miss;
}

Reply index_page(const Holdings& holdings, const Query& query, const IndexMatch& match) {
    std::vector<ecosystems::ListedFile> listed;
    for (const auto& [filename, held] : files_of_package(holdings, match)) {
        const auto& stored = stored_part(held);
        listed.push_back(
            {*stored.package, stored.sha256, link_to(filename, answers_https(held), query.route, match)});
    }
    if (listed.empty()) {
        return miss_reply(query, package_miss(query, match));
    }
    auto page = match.ecosystem.render_index(match.path.name, listed, query.request.headers);
    auto reply = text_reply(Outcome::hit, 200, std::move(page.body), page.content_type);
    reply.made_from.emplace();
    reply.response.headers.add("Vary", "Accept");
    reply.response.headers.add("Cache-Control", "no-cache");
    return reply;
}

} // namespace

std::optional<Reply> FileHandler::answer_as_index(const Query& query) const {
    const auto match = ecosystems::match_index(query.route.url);
    if (!match || !is_reading(query.request)) {
        return std::nullopt;
    }
    if (match->path.filename.empty()) {
        return index_page(m_holdings, query, *match);
    }
    return store::retry_if_changed(m_holdings.store.index, [&]() -> std::optional<Reply> {
        const auto files = files_of_package(m_holdings, *match);
        const auto found = files.find(match->path.filename);
        const bool wants_https = query.route.kind == Route::Kind::mirrored && query.route.url.is_https();
        if (found == files.end() || (wants_https && !answers_https(found->second))) {
            return std::nullopt;
        }
        if (const auto* file = std::get_if<model::File>(&found->second)) {
            return send(query, *file);
        }
        auto cached = open(std::get<store::CacheEntry>(found->second));
        return cached ? std::optional(cached_reply(query.request, std::move(*cached))) : std::nullopt;
    });
}

} // namespace mirror::serve
