#include "mirror/serve/lfs.hpp"

#include "mirror/address/git_rewrite.hpp"
#include "mirror/address/lfs.hpp"
#include "mirror/ecosystems/fetch_route.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/relay.hpp"
#include "mirror/util/json.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::serve {
namespace {

namespace json = util::json;

constexpr std::string_view k_ending = "/objects/batch";
constexpr std::size_t k_largest_answer = 16UL << 20U;

Reply json_reply(Outcome outcome, int status, const json::object& object) {
    return text_reply(outcome, status, util::compact_json(object), git::k_lfs_type);
}

std::string link_to(util::Url object, const Query& query) {
    if (query.route.kind == Route::Kind::fetch) {
        object.query.clear();
        return ecosystems::daemon_of(query.request.headers) + ecosystems::fetch_path(object);
    }
    if (query.route.is_rewritten_git) {
        return fmt::format("{}{}{}", address::k_git_rewrites[0].prefix, object.authority(), object.path);
    }
    object.scheme = query.route.url.scheme;
    return object.str();
}

/// Makes one object of a batch response link to `url`, by the route that the client used.
void link_lfs_object(json::object& object, const util::Url& url, const Query& query) {
    object["authenticated"] = true; // Otherwise the client asks for a login.
    auto& download = object["actions"].emplace_object()["download"].emplace_object();
    download["href"] = link_to(url, query);
    if (!query.login.empty()) {
        download["header"].emplace_object()["Authorization"] =
            http::basic_authorization(util::percent_decode(query.login));
    }
}

json::object relink(LfsLinks& links, const Query& query, const LfsBatch& batch, const std::string& text) {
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
            LfsLink link = {
                *target, {}, pointer.oid, policy::has_credentials(query.request.headers, query.route.url)};
            for (const auto& [name, value] : download.string_map("header")) {
                if (util::is_word(name, "-_")) { // An odd name could smuggle in a framing header.
                    link.headers.add(name, value);
                }
            }
            const auto own = batch.url_of(pointer);
            link_lfs_object(whole["objects"].as_array()[i].as_object(), own, query);
            links.add(own, std::move(link));
        }
        return whole;
    } catch (const util::Error& error) {
        throw upstream::Failure(502, std::string("reading the LFS server's answer: ") + error.what());
    }
}

} // namespace

bool LfsBatch::is_asked_for(const Query& query) {
    return query.route.kind != Route::Kind::page && query.request.method == "POST" &&
           query.route.url.path.ends_with(k_ending);
}

LfsBatch::LfsBatch(const Query& query) : endpoint(query.route.url) {
    endpoint.path.resize(endpoint.path.size() - k_ending.size() + 1);
    constexpr std::size_t k_largest_batch = 4UL << 20U; // Each object is a look-up, and parsed JSON is large.
    if (query.body.size() > k_largest_batch) {
        throw http::BadMessage(413, "the LFS batch is larger than 4 MiB");
    }
    try {
        const auto object = util::parse_json_object(query.body);
        const util::JsonFields fields(object);
        is_download = fields.string("operation") == "download";
        for (const auto& wanted : fields.objects("objects")) {
            if (!util::is_lower_hex(wanted.string("oid"), 64)) {
                throw util::Error("an oid is not a SHA-256");
            }
            objects.push_back({{}, wanted.string("oid"), wanted.number("size")});
        }
    } catch (const util::Error& error) {
        throw http::BadMessage(400, fmt::format("the body is not an LFS batch: {}", error.what()));
    }
}

util::Url LfsBatch::url_of(const git::LfsPointer& object) const {
    return address::lfs_object_url(endpoint, object.oid);
}

Reply LfsBatch::answer(const Query& query, const std::function<bool(const util::Url&)>& is_available) const {
    if (!is_download) {
        return json_reply(Outcome::refused, 403,
                          {{"message", "This mirror is read-only; it takes no uploads."}});
    }
    json::array answers;
    std::vector<model::Miss> misses;
    for (const auto& wanted : objects) {
        auto& object =
            answers.emplace_back(json::object{{"oid", wanted.oid}, {"size", wanted.size}}).as_object();
        if (const auto url = url_of(wanted); is_available(url)) {
            link_lfs_object(object, url, query);
        } else {
            misses.push_back({model::Miss::k_file, url.str()});
            object["error"] = json::object{
                {"code", 404},
                {"message",
                 "Not in this mirror. Pack the repository with lfs = true, and import the bundle here."}};
        }
    }
    auto reply = json_reply(misses.empty() ? Outcome::hit : Outcome::miss, 200,
                            {{"transfer", "basic"}, {"objects", answers}});
    reply.misses = std::move(misses);
    return reply;
}

void LfsLinks::add(const util::Url& object, LfsLink link) {
    constexpr std::size_t k_generation = 10'000;
    const std::scoped_lock lock(m_mutex);
    if (m_newer.size() >= k_generation) {
        m_older = std::exchange(m_newer, {});
    }
    m_newer.insert_or_assign(object.authority() + object.path, std::move(link));
}

std::optional<LfsLink> LfsLinks::find(const util::Url& object) {
    const std::scoped_lock lock(m_mutex);
    for (const auto* links : {&m_newer, &m_older}) {
        if (const auto found = links->find(object.authority() + object.path); found != links->end()) {
            return found->second;
        }
    }
    return std::nullopt;
}

http::Task<Reply> relink_batch(upstream::Client& client, LfsLinks& links, const Query& query,
                               const LfsBatch& batch) {
    auto request = outgoing(query);
    request.headers.set("Accept-Encoding", "identity");
    auto answer = co_await client.send(request);
    if (answer->head.status != 200) { // Such as the 401 that makes the client log in.
        co_return relayed(std::move(answer), "miss");
    }
    const auto text = co_await upstream::read_whole(*answer, k_largest_answer, "the LFS server's answer");
    auto reply = json_reply(Outcome::miss, 200, relink(links, query, batch, text));
    reply.cache_status = "fwd=miss; fwd-status=200";
    co_return reply;
}

} // namespace mirror::serve
