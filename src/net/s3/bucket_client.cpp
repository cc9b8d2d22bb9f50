#include "mirror/net/s3/bucket_client.hpp"

#include "mirror/net/policy/freshness.hpp"
#include "mirror/util/digest.hpp"

#include "mirror/util/chunks.hpp"
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>

#include <fmt/core.h>

namespace mirror::s3 {
namespace {

constexpr std::size_t k_largest_result = 32UL << 20U;
constexpr std::size_t k_largest_refusal = 64UL << 10U;
/// Checked content decodes a whole chunk for any read of it.
constexpr std::uint64_t k_upload_piece = util::k_chunk_size;
constexpr std::chrono::seconds k_slow_timeout{600};
constexpr std::chrono::seconds k_longest_asked_wait{60};

std::shared_ptr<upstream::Client> client_for(const util::Environment& environment, const Settings& settings,
                                             bool is_patient) {
    auto chosen = upstream::Settings::for_user(environment);
    chosen.ca_file = settings.ca_bundle;
    if (!is_patient) {
        chosen.connect_timeout = std::chrono::seconds(2);
        chosen.stall_timeout = std::chrono::seconds(30);
    }
    return upstream::make_client(std::move(chosen));
}

/// Gives a request's body piece by piece. A failure leaves it shorter than its Content-Length, so the server
/// keeps none of it.
class ContentReader {
public:
    explicit ContentReader(util::FileSlice content) : m_rest(std::move(content)) {}

    http::Task<std::string_view> next() {
        m_piece.resize(std::min(k_upload_piece, m_rest.length));
        Attempts::shielded([this] { read_exactly(m_rest, m_piece); });
        m_rest = m_rest.part(m_piece.size());
        co_return m_piece;
    }

private:
    util::FileSlice m_rest;
    std::string m_piece;
};

/// Reads no more than it must to tell what the server meant.
http::Task<> read_document(upstream::Response& response, std::size_t limit, util::Xml& document) {
    std::string text;
    for (bool more = true; more && text.size() <= limit;) {
        const auto piece = co_await response.read();
        more = !piece.empty();
        text += piece;
    }
    document = util::Xml::parse(text);
}

/// A web server or a login page may answer 200 to anything.
bool is_from_s3(std::string_view method, const http::Response& head) {
    const bool is_page = util::contains(head.headers.get("Content-Type"), "html");
    return head.headers.has("x-amz-request-id") || head.status == 204 ||
           (!is_page && (method == "DELETE" || head.headers.has("ETag")));
}

struct Exchange {
    upstream::Client& client;
    const upstream::Request& request;
    const BucketClient::BodyReader& reader;
    std::optional<std::chrono::steady_clock::time_point> deadline;
    std::stop_source give_up{};
    Answer answer{};

    http::Task<> run() {
        const auto executor = co_await http::asio::this_coro::executor;
        http::asio::steady_timer timer(executor);
        if (deadline) {
            timer.expires_at(*deadline);
            timer.async_wait([source = give_up](boost::system::error_code cancelled) {
                if (!cancelled) {
                    source.request_stop();
                }
            });
        }
        const auto response = co_await client.send(request);
        timer.cancel();
        answer.head = response->head;
        const bool is_success = answer.head.status / 100 == 2;
        if (is_success && reader) {
            if (is_from_s3(request.method, answer.head)) {
                co_await reader(*response);
            }
        } else {
            co_await read_document(*response, is_success ? k_largest_result : k_largest_refusal,
                                   answer.document);
        }
    }
};

std::string code_of(const Answer& answer) {
    if (answer.head.status == 416) { // Some servers send no document with it.
        return "InvalidRange";
    }
    return answer.document.name == "Error" ? answer.document.text_of("Code") : "";
}

/// The action and its permission, as `Asked` has them.
std::pair<std::string, std::string> purpose_of(const Call& call) {
    if (call.query.contains("uploadId") && call.method == "DELETE") {
        return {"abort an upload", "s3:AbortMultipartUpload"};
    }
    if (call.method == "GET" && (call.query.contains("uploads") || call.query.contains("uploadId"))) {
        return {"list unfinished uploads", "s3:ListBucketMultipartUploads and s3:ListMultipartUploadParts"};
    }
    if (call.key.empty()) {
        return {"list objects", "s3:ListBucket"};
    }
    if (call.method == "DELETE") {
        return {"delete " + call.key, "s3:DeleteObject"};
    }
    if (call.method == "PUT" || call.method == "POST") {
        return {"write " + call.key, "s3:PutObject"};
    }
    // Without the second, AWS denies access to an object that is merely absent.
    return {"read " + call.key, "s3:GetObject and s3:ListBucket"};
}

} // namespace

void read_exactly(const util::FileSlice& content, std::span<char> buffer) {
    if (content.read_at(0, buffer) != buffer.size()) {
        throw util::Error("a file shrank while it was being copied to the bucket", "Try again.",
                          util::Error::Kind::local);
    }
}

BucketClient::BucketClient(Location location, const util::Environment& environment, bool is_patient,
                           std::shared_ptr<upstream::Client> client)
    : m_location(std::move(location)), m_settings(Settings::read(environment)), m_keys(environment),
      m_is_patient(is_patient), m_name(fmt::format("{} at {}", m_location.str(), m_settings.endpoint.str())),
      m_client(client ? std::move(client) : client_for(environment, m_settings, is_patient)) {
    m_name.pop_back(); // The endpoint's slash.
}

Pace BucketClient::pace_of(std::string_view method) const {
    if (method == "PUT" || method == "POST") {
        return m_is_patient ? Pace::patient_write : Pace::brief_write;
    }
    return m_is_patient ? Pace::patient_read : Pace::brief_read;
}

Answer BucketClient::ask(const Call& call, const std::stop_token& stop) {
    Answer answer;
    Attempts attempts(pace_of(call.method), stop);
    attempts.run([&] { answer = attempt(call, attempts); });
    return answer;
}

Answer BucketClient::attempt(const Call& call, Attempts& attempts, const BodyReader& reader) {
    const auto keys = m_keys.current();
    auto answer = exchange(prepare(call, keys, attempts), attempts, reader);
    answer.code = code_of(answer);
    if (util::has(call.expected, answer.code)) {
        return answer;
    }
    if (answer.head.status / 100 == 2 && answer.code.empty()) {
        if (call.result.empty() ? is_from_s3(call.method, answer.head)
                                : answer.document.name == call.result) {
            return answer;
        }
        if (!answer.head.headers.has("x-amz-request-id")) {
            throw not_an_s3_server(m_name, answer.head);
        }
        throw unreachable(util::Error("the server's answer is incomplete"));
    }
    auto [action, permission] = purpose_of(call);
    const Asked asked = {m_name, std::move(action), std::move(permission), m_settings.region, keys};
    auto error = explain_refusal(answer, asked, http::now());
    if (const auto wait = policy::retry_after(answer.head.headers);
        wait && attempts.is_patient() && error.kind() == util::Error::Kind::transient) {
        throw util::Busy(error.what(), std::min(std::chrono::seconds(*wait), k_longest_asked_wait));
    }
    throw util::Error(std::move(error));
}

upstream::Request BucketClient::prepare(const Call& call, const Keys& keys, const Attempts& attempts) const {
    upstream::Request request = {call.method, m_location.url_of(m_settings, call.key, call.query),
                                 call.headers, call.body};
    if (call.content) {
        request.body_size = call.content->length;
        request.read_body = [reader = std::make_shared<ContentReader>(*call.content)] {
            return reader->next();
        };
    }
    request.first_byte_timeout = call.is_slow ? k_slow_timeout : attempts.first_byte_timeout();
    request.stall_timeout = call.is_slow ? k_slow_timeout : attempts.stall_timeout();
    const auto payload = call.content ? k_unsigned_payload : util::sha256_hex(call.body.value_or(""));
    sign(request.method, request.url, request.headers, payload, keys, m_settings.region, http::now());
    // These are not signed, since a proxy may change them.
    request.headers.set("Accept-Encoding", "identity");
    request.headers.set("User-Agent", "mirror/" MIRROR_VERSION);
    return request;
}

Answer BucketClient::exchange(const upstream::Request& request, const Attempts& attempts,
                              const BodyReader& reader) {
    util::throw_if_stopped(attempts.stop_token());
    Exchange exchange = {*m_client, request, reader, attempts.deadline()};
    const std::stop_callback on_stop(attempts.stop_token(), [&] { exchange.give_up.request_stop(); });
    try {
        m_runner.run(exchange.run(), exchange.give_up.get_token());
    } catch (const upstream::Failure& failure) {
        throw upstream::Failure(failure.status, unreachable(failure));
    } catch (const util::Error&) {
        util::throw_if_stopped(attempts.stop_token());
        if (!exchange.give_up.stop_requested()) {
            throw;
        }
        throw unreachable(
            util::Error("it does not answer", {}, util::Error::Kind::transient, util::Error::Cause::timeout));
    }
    return std::move(exchange.answer);
}

util::Error BucketClient::unreachable(const util::Error& cause) const {
    using Cause = util::Error::Cause;
    const auto message = fmt::format("cannot reach the bucket {}: {}", m_name, cause.what());
    if (cause.cause() == Cause::untrusted_certificate) {
        return util::Error(message,
                           "Set AWS_CA_BUNDLE to a PEM file with the certificate of the server's CA.",
                           util::Error::Kind::permanent, cause.cause());
    }
    // Even a name that is not found may be back when its server is.
    const bool would_recur = cause.kind() == util::Error::Kind::local ||
                             cause.cause() == Cause::invalid_certificate ||
                             cause.cause() == Cause::proxy_login_required;
    return util::Error(
        message,
        cause.remedy().empty()
            ? "Check that the server is running, the endpoint (AWS_ENDPOINT_URL) and any proxy."
            : cause.remedy(),
        would_recur ? cause.kind() : util::Error::Kind::transient, cause.cause());
}

} // namespace mirror::s3
