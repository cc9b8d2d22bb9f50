#include "mirror/serve/hub_front.hpp"

#include "mirror/serve/file_handler.hpp"
#include "mirror/util/digest.hpp"

#include <fmt/core.h>

namespace mirror::serve {
namespace {

using ecosystems::Excerpt;

/// Puts a header before each frame's worth of bytes.
class FrameWriter : public http::BodyWriter {
public:
    FrameWriter(const Excerpt& excerpt, http::BodyWriter& output) : m_excerpt(excerpt), m_output(output) {}

    http::Task<> send(std::string_view bytes) override {
        while (!bytes.empty()) {
            const auto room = co_await open_frame();
            const auto piece = bytes.substr(0, room);
            co_await m_output.send(piece);
            m_body_bytes_sent += piece.size();
            bytes.remove_prefix(piece.size());
        }
    }

    http::Task<> send(const util::File& file, std::uint64_t offset, std::uint64_t length) override {
        for (const auto end = offset + length; offset < end;) {
            const auto room = co_await open_frame();
            const auto size = std::min(room, end - offset);
            co_await m_output.send(file, offset, size);
            m_body_bytes_sent += size;
            offset += size;
        }
    }

    http::Task<> offload(const std::function<void()>& job) override { return m_output.offload(job); }
    bool has_client_closed() const override { return m_output.has_client_closed(); }
    void keep_pace_with_client() override { m_output.keep_pace_with_client(); }

private:
    /// Returns how many more bytes the frame takes.
    http::Task<std::uint64_t> open_frame() {
        const auto used = m_body_bytes_sent % m_excerpt.frame_size;
        if (used == 0) {
            const auto header =
                m_excerpt.frame_header(std::min(m_excerpt.frame_size, m_excerpt.length - m_body_bytes_sent));
            co_await m_output.send(header);
        }
        co_return m_excerpt.frame_size - used;
    }

    const Excerpt& m_excerpt;
    http::BodyWriter& m_output;
};

class FramedBody : public StreamedBody {
public:
    FramedBody(Excerpt excerpt, Reply range) : m_excerpt(std::move(excerpt)), m_range(std::move(range)) {}

    std::optional<std::uint64_t> length() const override {
        const auto frames = (m_excerpt.length + m_excerpt.frame_size - 1) / m_excerpt.frame_size;
        return m_excerpt.length + frames * m_excerpt.frame_header(0).size();
    }

    http::Task<> send(http::BodyWriter& writer) override {
        FrameWriter frames(m_excerpt, writer);
        co_await m_range.send_body(frames);
    }

private:
    Excerpt m_excerpt;
    Reply m_range;
};

std::string site_for(const Query& query) {
    const auto& [kind, url, is_rewritten] = query.route;
    const auto own = util::Url::parse("http://" + query.request.headers.get("Host"));
    return kind == Route::Kind::fetch && own
               ? fmt::format("http://{}/fetch/{}", own->authority(), url.authority())
               : fmt::format("{}://{}", url.scheme, url.authority());
}

/// Only bytes without an encoding can be identified, and checked against their digest.
http::Request for_plain_bytes(http::Request request) {
    request.headers.set("Accept-Encoding", "identity");
    // With this, Hugging Face describes the file instead of sending it.
    if (util::contains(request.headers.get("Accept"), "xet-fileinfo")) {
        request.headers.set("Accept", "*/*");
    }
    return request;
}

http::Task<> edit_body(Reply& reply, const ecosystems::HubApi& api) {
    auto text = co_await reply.read_body();
    try {
        text = api.edit(text);
    } catch (const util::Error& error) {
        reply.problem = error.what(); // The client will make no more of it.
    }
    reply.body = std::move(text);
}

} // namespace

http::Task<Reply> HubFront::answer(const Query& query, const ecosystems::HubResource& resource,
                                   bool is_online) {
    const auto& api = *resource.api;
    if (resource.kind == ecosystems::HubResource::Kind::transfer) {
        auto reply = co_await transfer(query, api);
        co_return reply;
    }
    auto request = is_online ? for_plain_bytes(query.request) : query.request;
    if (request.headers.get("Authorization") == fmt::format("Bearer {}", ecosystems::k_unchecked_token)) {
        request.headers.remove("Authorization");
    }
    // Ollama asks for all of a layer in 16 ranges at once, which would otherwise be fetched beside the whole.
    if (!resource.sha256.empty() && request.headers.has("Range") && !request.headers.has("Prefer")) {
        request.headers.add("Prefer", "wait=86400");
    }
    const Query plain = {request, query.route, query.body};
    auto reply = co_await m_answer_file(plain);
    if (api.present != nullptr) {
        const ecosystems::HubClient client = {site_for(query)};
        api.present(query.route.url, client, reply.response, reply.body_size());
    }
    if (resource.needs_editing && request.method != "HEAD" && reply.response.status == 200 &&
        !reply.is_generated) {
        co_await edit_body(reply, api);
    }
    co_return reply;
}

http::Task<Reply> HubFront::transfer(const Query& query, const ecosystems::HubApi& api) {
    const ecosystems::HubClient client = {site_for(query), ticket_for(query)};
    auto step = api.transfer(query.route.url, query.request, client);
    if (auto* page = std::get_if<ecosystems::IndexPage>(&step)) {
        // The request's range is one of the file, and not of this page.
        auto reply = text_reply(page->status == 404 ? Outcome::probe : Outcome::hit, page->status,
                                std::move(page->body), page->content_type);
        for (const auto& [name, value] : page->headers) {
            reply.response.headers.add(name, value);
        }
        reply.response.headers.add("Cache-Control", "no-store");
        co_return reply;
    }
    auto& excerpt = std::get<Excerpt>(step);
    if (const auto reason = m_rules->refusal(excerpt.url)) {
        co_return denied_reply(excerpt.url, *reason);
    }
    auto request = for_plain_bytes(query.request);
    request.headers.set("Range",
                        fmt::format("bytes={}-{}", excerpt.offset, excerpt.offset + excerpt.length - 1));
    request.headers.set("Prefer", "wait=90"); // The client asks for many at once, and gives up after 120 s.
    if (const auto login = login_for(query); !login.empty()) {
        request.headers.set("Authorization", login);
    }
    const Query for_range = {request, {query.route.kind, excerpt.url}, {}};
    auto range = co_await m_answer_file(for_range);
    if (range.response.status >= 400) {
        co_return range;
    }
    if (range.response.status != 206 || range.body_size() != excerpt.length) {
        co_return text_reply(Outcome::error, 502, "mirror: the file has no such range\n");
    }
    auto reply = text_reply(range.outcome, 200, {}, "application/octet-stream");
    reply.response.headers.add("Cache-Control", "no-store");
    reply.cache_status = range.cache_status;
    reply.body = std::make_unique<FramedBody>(std::move(excerpt), std::move(range));
    co_return reply;
}

std::string HubFront::ticket_for(const Query& query) {
    constexpr std::size_t k_most_tickets = 4096;
    static const auto k_secret = util::random_hex(16);
    Login login = {query.route.url.authority(), query.request.headers.get("Authorization")};
    std::string shown(util::cut(login.authorization, " ").after);
    const std::scoped_lock lock(m_mutex);
    if (m_logins.contains(shown)) {
        return shown;
    }
    if (m_logins.size() == k_most_tickets) {
        m_logins.clear();
    }
    auto ticket = util::sha256_hex(fmt::format("{} {} {}", login.site, login.authorization, k_secret));
    return m_logins.try_emplace(ticket, std::move(login)).first->first;
}

std::string HubFront::login_for(const Query& query) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_logins.find(query.route.url.parameter("token"));
    return found != m_logins.end() && found->second.site == query.route.url.authority()
               ? found->second.authorization
               : "";
}

} // namespace mirror::serve
