#include "reply_writer.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/fill.hpp"

namespace mirror::serve {
namespace {

/// Generous, because clients stop reading while they unpack or wait for a slow disk.
constexpr std::chrono::seconds k_delivery_timeout{300};
constexpr std::uint64_t k_largest_awaited_body = 16UL * 1024;

/// Throws if the body cannot be finished. The caller must then drop the connection, to tell the client.
http::Task<> deliver(http::Writer& writer, const Reply& reply) {
    if (const auto* text = std::get_if<std::string>(&reply.body)) {
        co_await writer.send_text(reply.response, *text);
    } else if (const auto* part = std::get_if<util::FileSlice>(&reply.body)) {
        co_await writer.begin(reply.response, part->length, http::Stream::More::yes);
        if (writer.takes_body()) {
            co_await writer.send_content(*part);
        }
    } else {
        auto& stream = *std::get<std::unique_ptr<StreamedBody>>(reply.body);
        const auto length = stream.length();
        // A small body is worth waiting for, to share the header's packet. The kernel waits 200 ms at most.
        const bool is_small = length.value_or(UINT64_MAX) <= k_largest_awaited_body;
        co_await writer.begin(reply.response, length,
                              is_small ? http::Stream::More::yes : http::Stream::More::no);
        co_await stream.send(writer);
        co_await writer.end();
    }
}

/// The daemon's own git fails with 500, and a client that falls behind is itself at fault.
bool is_upstreams_fault(const util::Error& error) {
    const auto* failure = dynamic_cast<const upstream::Failure*>(&error);
    return failure != nullptr && failure->status != 500 &&
           dynamic_cast<const Fill::LeftBehind*>(failure) == nullptr;
}

/// A package index is mirrored content, even on the daemon's own host.
bool is_for_page(const Exchange& exchange) {
    return exchange.reply.outcome == Outcome::page ||
           (exchange.route && exchange.route->kind == Route::Kind::page &&
            !ecosystems::match_index(exchange.route->url));
}

AccessRecord::Kind kind_of(const Exchange& exchange) {
    if (exchange.request.method == "CONNECT") {
        return AccessRecord::Kind::connect;
    }
    if (!is_for_page(exchange)) {
        return AccessRecord::Kind::mirrored;
    }
    return exchange.reply.is_polled ? AccessRecord::Kind::poll : AccessRecord::Kind::page;
}

/// Shows a large body, or one of unknown size, among the dashboard's downloads.
void list_if_long(std::optional<http::Transfers::Listing>& listing, Traffic& traffic,
                  const Exchange& exchange, const std::string& client, const http::Writer& writer) {
    constexpr std::uint64_t k_shortest_listed = 256ULL << 10U;
    const auto size = exchange.reply.body_size();
    if (size.value_or(k_shortest_listed) >= k_shortest_listed && exchange.route && !is_for_page(exchange)) {
        auto name = policy::public_name(exchange.request.headers, exchange.route->url);
        listing.emplace(traffic.to_clients, http::Transfers::Progress{std::move(name), client, size},
                        writer.body_bytes_sent());
    }
}

} // namespace

http::Task<bool> ReplyWriter::respond(Exchange& exchange) {
    auto& reply = exchange.reply;
    // Record misses first, so that they are already listed when the client fails.
    for (auto& miss : reply.misses) {
        miss.client = m_client;
        m_services.on_miss(miss);
    }

    m_stream.set_timeout(k_delivery_timeout);
    http::Writer writer(m_stream, exchange.request, exchange.request.keep_alive, &m_services.server);
    std::optional<http::Transfers::Listing> listing;
    list_if_long(listing, m_services.traffic, exchange, m_client, writer);
    try {
        co_await deliver(writer, reply);
    } catch (const http::NetworkError&) {
        log(exchange, writer.body_bytes_sent(), false);
        throw;
    } catch (const util::Error& error) {
        if (exchange.request.is_http_1_0) { // HTTP/1.0 may take an orderly close for the body's end.
            m_stream.abort();
        }
        if (reply.outcome != Outcome::hit && is_upstreams_fault(error)) {
            reply.upstream_failure = error.what();
        }
        reply.outcome = Outcome::error;
        log(exchange, writer.body_bytes_sent(), false);
        throw error.cause() == util::Error::Cause::damaged
            ? error
            : error.about(address::redacted(exchange.route.value().url));
    }
    log(exchange, writer.body_bytes_sent(), true);
    co_return writer.keeps_alive();
}

void ReplyWriter::log(const Exchange& exchange, std::uint64_t bytes, bool complete) const {
    const auto url = exchange.route ? address::redacted(exchange.route->url) : "-";
    const std::string_view method = exchange.request.method;
    if (exchange.route && method != "CONNECT") {
        m_services.traffic.failures.note(exchange.request, *exchange.route, exchange.reply);
    }
    m_services.on_served({kind_of(exchange), m_client, method.empty() ? "-" : method, url,
                          exchange.reply.response.status, exchange.reply.outcome, bytes,
                          ReplyTable::Clock::now() - exchange.start, complete, exchange.reply.is_collapsed,
                          exchange.reply.problem, m_user});
}

void ReplyWriter::log(const http::Request& request, ReplyTable::Clock::time_point start,
                      const ReadyReply& reply, bool complete) const {
    m_services.on_served({AccessRecord::Kind::mirrored,
                          m_client,
                          request.method,
                          reply.url,
                          reply.status,
                          Outcome::hit,
                          complete ? reply.body.size() : 0,
                          ReplyTable::Clock::now() - start,
                          complete,
                          false,
                          {},
                          m_user});
}

std::optional<http::Task<>> ReplyWriter::send_ready(const http::Request& request,
                                                    ReplyTable::Clock::time_point start,
                                                    ReplyTable::Found reply) {
    m_header = reply->header;
    if (reply->born) {
        const auto age = std::max<http::Time>(http::now() - *reply->born, 0);
        m_header.append("Age: ").append(std::to_string(age)).append("\r\n");
    }
    http::end_header(m_header, reply->needs_date);
    m_stream.set_timeout(k_delivery_timeout);
    try {
        if (auto rest = m_stream.write_together(m_header, reply->body)) {
            return finish_ready(std::move(*rest), request, start, std::move(reply));
        }
    } catch (const http::NetworkError&) {
        log(request, start, *reply, false);
        throw;
    }
    log(request, start, *reply, true);
    return std::nullopt;
}

http::Task<> ReplyWriter::finish_ready(http::Task<> rest, const http::Request& request,
                                       ReplyTable::Clock::time_point start, ReplyTable::Found reply) {
    try {
        co_await std::move(rest);
    } catch (const http::NetworkError&) {
        log(request, start, *reply, false);
        throw;
    }
    log(request, start, *reply, true);
}

void ReplyWriter::dismiss(Reply reply) {
    Exchange exchange;
    exchange.reply = std::move(reply);
    finish_headers(exchange.reply, std::nullopt);
    http::Writer writer(m_stream, exchange.request, false);
    m_stream.dismiss(writer.whole(exchange.reply.response, std::get<std::string>(exchange.reply.body)));
    log(exchange, writer.body_bytes_sent(), true);
}

} // namespace mirror::serve
