#include "mirror/serve/lfs_handler.hpp"

#include "mirror/address/git_detour.hpp"
#include "mirror/address/lfs.hpp"

#include <fmt/core.h>

namespace mirror::serve {
namespace {

namespace json = util::json;

constexpr std::string_view k_ending = "/objects/batch";

Reply json_reply(Outcome outcome, int status, const json::object& object) {
    return text_reply(outcome, status, util::compact_json(object), git::k_lfs_type);
}

std::string link_to(util::Url object, const Query& query) {
    if (query.route.kind == Route::Kind::fetch) {
        return fmt::format("http://{}/fetch/{}{}", query.request.headers.get("Host"), object.authority(),
                           object.path);
    }
    if (query.route.is_detoured) {
        return fmt::format("{}{}{}", address::k_git_detours[0].prefix, object.authority(), object.path);
    }
    object.scheme = query.route.url.scheme;
    return object.str();
}

} // namespace

void link_lfs_object(json::object& object, const util::Url& url, const Query& query) {
    object["authenticated"] = true; // Or the client would look for a login.
    object["actions"].emplace_object()["download"].emplace_object()["href"] = link_to(url, query);
}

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

Reply LfsBatch::answer(const Query& query, const std::function<bool(const util::Url&)>& can_be_had) const {
    if (!is_download) {
        return json_reply(Outcome::refused, 403,
                          {{"message", "This mirror is read-only; it takes no uploads."}});
    }
    json::array answers;
    std::vector<model::Miss> misses;
    for (const auto& wanted : objects) {
        auto& object =
            answers.emplace_back(json::object{{"oid", wanted.oid}, {"size", wanted.size}}).as_object();
        if (const auto url = url_of(wanted); can_be_had(url)) {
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

} // namespace mirror::serve
