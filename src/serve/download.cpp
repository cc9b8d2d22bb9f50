#include "mirror/serve/download.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fmt/core.h>

namespace mirror::serve {
namespace {

namespace asio = http::asio;

constexpr int k_most_failed_resumes = 3;

/// A model hub puts a file's commit and digest in the headers of a redirect that the client will not see, so
/// they are copied. The Xet headers are not, since they would make the client bypass the mirror.
void copy_redirect_headers(const http::Headers& redirect, http::Headers& final) {
    for (const auto& [name, value] : redirect) {
        const auto lower = util::to_lower(name);
        if (lower.starts_with("x-") && !lower.starts_with("x-xet-") && !final.has(name)) {
            final.add(name, value);
        }
    }
}

upstream::Request request_for_content(upstream::Request request, const std::optional<LfsLink>& link) {
    // An archive gains nothing from an encoding, and without one it suits every client.
    if (link || !address::archive_extension(request.url).empty()) {
        request.headers.set("Accept-Encoding", "identity");
    }
    if (link) {
        request.url = link->url;
        for (const auto& [name, value] : policy::end_to_end(link->headers)) {
            request.headers.set(name, value);
        }
    }
    return request;
}

upstream::FetchOptions following_signed_links(Origin::Secrets secrets) {
    return {[secrets](const http::Response& redirect, const util::Url& from, const util::Url& to) {
        return (secrets == Origin::Secrets::hide && address::shows_secrets(to)) ||
               policy::signed_target(redirect, from);
    }};
}

class Download : util::Immovable {
public:
    Download(http::Server& server, std::unique_ptr<Fills::Lead> lead, Origin origin, Fetched fetched,
             std::unique_ptr<DownloadSink> sink)
        : m_server(server), m_sink(std::move(sink)), m_origin(std::move(origin)),
          m_fetched(std::move(fetched)),
          m_writer(server, std::move(lead), m_sink->scratch,
                   {[this](const util::Error& error) { m_sink->note_disk_failure(error); }, {}, &m_hasher}) {}

    /// Blocks.
    void begin(const std::string& variant) { m_writer.begin({m_fetched.timed.response, variant}, true); }

    http::Task<> run() {
        try {
            co_await copy_body();
            const std::function<void()> finish = [this] { commit(); };
            co_await m_server.offload(finish);
            m_writer.end(Fill::Stage::whole);
        } catch (const upstream::Failure& failure) {
            m_sink->note_broken(failure);
            m_writer.end(Fill::Stage::broken, failure);
        }
    }

private:
    http::Task<> copy_body() {
        auto piece = co_await next_piece();
        while (!piece.empty()) {
            m_sink->note_progress();
            const bool is_wanted =
                co_await m_writer.write(piece, m_writer.size() + piece.size() <= m_sink->max_size);
            if (!is_wanted) {
                throw upstream::Failure(502, "nobody waits for it, and it cannot be kept");
            }
            piece = co_await next_piece();
        }
    }

    http::Task<std::string_view> next_piece() {
        const auto executor = co_await asio::this_coro::executor;
        std::optional<upstream::Failure> cut;
        for (int resumes = 0; resumes <= k_most_failed_resumes; ++resumes) {
            try {
                if (cut) {
                    asio::steady_timer pause(executor, std::chrono::milliseconds(500) * (resumes - 1));
                    co_await pause.async_wait(asio::use_awaitable);
                    m_fetched.answer = co_await m_origin.resume(m_fetched.timed.response, m_writer.size());
                }
                if (!m_fetched.answer) {
                    break;
                }
                const auto piece = co_await m_fetched.answer->read();
                co_return piece;
            } catch (const upstream::Failure& failure) {
                cut = cut.value_or(failure);
            }
        }
        throw upstream::Failure(*cut);
    }

    void commit() {
        const auto& response = m_fetched.timed.response;
        const auto sha256 = m_hasher.finish_hex();
        const auto size = m_writer.size();
        if (const auto expected = m_origin.expected_sha256();
            (response.status != 204 && size != response.body_size.value_or(size)) ||
            (!expected.empty() && sha256 != expected)) {
            throw upstream::Failure(
                502, "checking the body: it does not have the size or the digest that was promised");
        }
        if (!m_writer.is_keepable()) {
            return;
        }
        model::Response stored;
        stored.set_head(response);
        stored.sha256 = sha256;
        stored.size = size;
        stored.secure = m_fetched.is_secure;
        try {
            if (stored.is_content() && !stored.headers.has("Content-Encoding")) {
                stored.package =
                    ecosystems::identify(m_origin.url().filename(), util::FileSlice::open(m_writer.path()));
            }
            m_sink->keep(stored, m_fetched.timed, m_writer.path());
        } catch (const util::Error& error) {
            m_sink->note_disk_failure(error);
        }
    }

    http::Server& m_server;
    std::unique_ptr<DownloadSink> m_sink;

    Origin m_origin;
    Fetched m_fetched;

    util::Hasher m_hasher;
    FillWriter m_writer;
};

http::Task<> run(std::unique_ptr<Download> download) {
    co_await download->run();
}

class FillBody : public StreamedBody {
public:
    FillBody(std::unique_ptr<Fill::Reader> reader, std::uint64_t offset, std::optional<std::uint64_t> length)
        : m_reader(std::move(reader)), m_offset(offset), m_length(length) {}

    std::optional<std::uint64_t> length() const override { return m_length; }
    http::Task<> send(http::Writer& writer) override { return m_reader->send(writer, m_offset, m_length); }

private:
    std::unique_ptr<Fill::Reader> m_reader;
    std::uint64_t m_offset;
    std::optional<std::uint64_t> m_length;
};

} // namespace

Origin::Origin(std::shared_ptr<upstream::Client> client, const upstream::Request& request,
               std::optional<LfsLink> link, Secrets secrets)
    : m_url(request.url), m_link(std::move(link)),
      m_download(std::move(client), request_for_content(request, m_link),
                 m_link ? upstream::FetchOptions() : following_signed_links(secrets), m_link.has_value()) {}

http::Task<Fetched> Origin::fetch(const http::Headers& extra) {
    Fetched fetched;
    fetched.timed.requested = http::now();
    auto end = co_await m_download.start(extra);
    fetched.timed.received = http::now();
    fetched.timed.is_redirected = !m_link && !end.redirects.empty();
    fetched.answer = std::move(end.response);
    fetched.is_secure = end.is_secure;

    auto& head = fetched.answer->head;
    if (!end.redirects.empty()) {
        const auto& first = end.redirects.front();
        copy_redirect_headers(first, head.headers);
        // Forges put Vary on every redirect, but a release's URL has the same content for every request.
        if (!m_link && first.has("Vary") && address::archive_extension(m_url).empty() &&
            !policy::freshness_rule_for(m_url, ecosystems::classify(m_url), {}).lifetime) {
            head.headers.add("Vary", first.get("Vary"));
        }
    }
    if (!head.headers.has("Date")) {
        head.headers.add("Date", http::format_date(fetched.timed.received));
    }
    if (m_link && head.status == 200) { // The URL names the digest, and the link needed no login.
        head.headers.set("Cache-Control", "max-age=31536000, immutable");
    }
    fetched.is_storable =
        policy::is_storable(head) && (m_link || std::ranges::none_of(end.redirects, policy::forbids_sharing));
    fetched.timed.response = head;
    fetched.timed.response.headers = policy::for_storage(head.headers);
    co_return fetched;
}

http::Task<std::unique_ptr<upstream::Response>> Origin::resume(const http::Response& first,
                                                               std::uint64_t offset) {
    // A weak ETag lets the bytes differ, and here wrong bytes would reach every client.
    if (!m_download.can_resume(first) || (!m_link && first.headers.get("ETag").starts_with("W/"))) {
        co_return nullptr;
    }
    auto resumed = co_await m_download.resume(first, offset);
    if (const int status = resumed.fetched.response->head.status; policy::is_upstream_failure(status)) {
        throw upstream::Failure(502, fmt::format("resuming the download: upstream answered {}", status));
    }
    co_return resumed.total ? std::move(resumed.fetched.response) : nullptr;
}

http::Task<> start_download(http::Server& server, std::unique_ptr<Fills::Lead> lead, Origin origin,
                            Fetched fetched, std::string variant, std::unique_ptr<DownloadSink> sink) {
    auto download = std::make_unique<Download>(server, std::move(lead), std::move(origin), std::move(fetched),
                                               std::move(sink));
    const std::function<void()> begin = [&] { download->begin(variant); };
    co_await server.offload(begin);
    const auto executor = co_await asio::this_coro::executor;
    server.spawn(executor, run(std::move(download)));
}

http::Task<Reply> reply_from_fill(const http::Request& request, std::unique_ptr<Fill::Reader> reader,
                                  http::Response response) {
    auto size = response.body_size;
    // An empty body has no last byte to hold back, and a range or a HEAD needs the size.
    if (size == 0 || response.status == 204 ||
        (!size && (request.headers.has("Range") || request.method == "HEAD"))) {
        size = co_await reader->wait_for_size();
    }
    Reply reply = {Outcome::miss, std::move(response), {}};
    auto answerable = request;
    if (!size) {
        answerable.headers.remove("Range");
    }
    const auto portion = narrow(reply.response, answerable, size.value_or(0));
    const bool is_open_ended = !size && portion.status != 304;
    reply.body = std::make_unique<FillBody>(std::move(reader), portion.offset,
                                            is_open_ended ? std::nullopt : std::optional(portion.length));
    co_return reply;
}

} // namespace mirror::serve
