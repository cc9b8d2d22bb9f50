#include "mirror/serve/lfs_links.hpp"

#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/relay.hpp"
#include "mirror/util/json.hpp"

#include <utility>

namespace mirror::serve {
namespace {

constexpr std::size_t k_largest_answer = 16UL << 20U;

util::json::object relink(LfsLinks& links, const Query& query, const LfsBatch& batch,
                          const std::string& text) {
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
                if (util::is_word(name, "-_")) { // Or it could pass for a header that frames the request.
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
    auto reply = text_reply(Outcome::miss, 200, util::compact_json(relink(links, query, batch, text)),
                            git::k_lfs_type);
    reply.cache_status = "fwd=miss; fwd-status=200";
    co_return reply;
}

} // namespace mirror::serve
