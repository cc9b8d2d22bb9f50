#include "lfs_service.hpp"

#include "mirror/address/lfs.hpp"
#include "mirror/git/lfs.hpp"
#include "mirror/util/json.hpp"

#include <fmt/core.h>

namespace mirror::proxy {
namespace {

namespace json = util::json;

Reply json_reply(Outcome outcome, int status, const json::object& object) {
    return text_reply(outcome, status, util::compact_json(object), git::k_lfs_type);
}

/// The link leads back the way that the client came.
std::string link_to(util::Url object, const Query& query) {
    if (query.route.kind == Route::Kind::fetch) {
        return fmt::format("http://{}/fetch/{}{}", query.request.headers.get("Host"), object.authority(),
                           object.path);
    }
    object.scheme = query.route.url.scheme;
    return object.str();
}

struct Batch {
    std::string operation;
    std::vector<git::LfsPointer> objects{};
};

Batch parse_batch(const std::string& body) {
    try {
        const auto object = util::parse_json_object(body);
        const util::JsonFields fields(object);
        Batch batch = {fields.string("operation")};
        for (const auto& wanted : fields.objects("objects")) {
            if (!util::is_lower_hex(wanted.string("oid"), 64)) {
                throw util::Error("an oid is not a SHA-256");
            }
            batch.objects.push_back({{}, wanted.string("oid"), wanted.number("size")});
        }
        return batch;
    } catch (const util::Error& error) {
        throw http::BadMessage(400, fmt::format("the body is not an LFS batch: {}", error.what()));
    }
}

} // namespace

std::optional<Reply> answer_lfs_batch(const Query& query, store::Store& store, const store::Scope& scope) {
    constexpr std::string_view k_ending = "/objects/batch";
    auto endpoint = query.route.url;
    if (query.request.method != "POST" || !endpoint.path.ends_with(k_ending)) {
        return std::nullopt;
    }
    endpoint.path.resize(endpoint.path.size() - k_ending.size() + 1);
    const auto batch = parse_batch(query.body);
    if (batch.operation != "download") {
        return json_reply(Outcome::refused, 403,
                          {{"message", "This mirror is read-only; it takes no uploads."}});
    }
    json::array objects;
    std::vector<store::Miss> misses;
    for (const auto& wanted : batch.objects) {
        auto& object =
            objects.emplace_back(json::object{{"oid", wanted.oid}, {"size", wanted.size}}).as_object();
        const auto url = address::lfs_object_url(endpoint, wanted.oid);
        if (store.find_file(url, scope)) {
            object["authenticated"] = true; // Or the client would look for a login.
            object["actions"].emplace_object()["download"].emplace_object()["href"] = link_to(url, query);
        } else {
            misses.push_back({store::Miss::k_file, url.str()});
            object["error"] = json::object{
                {"code", 404},
                {"message",
                 "Not in this mirror. Pack the repository with lfs = true, and import the bundle here."}};
        }
    }
    auto reply = json_reply(misses.empty() ? Outcome::hit : Outcome::miss, 200,
                            {{"transfer", "basic"}, {"objects", objects}});
    reply.misses = std::move(misses);
    return reply;
}

} // namespace mirror::proxy
