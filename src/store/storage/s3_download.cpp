#include "s3_download.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

/// Where a response's body lies in its object.
struct BodyPlace {
    std::uint64_t offset = 0;
    std::optional<std::uint64_t> object_size;
};

BodyPlace place_of(const http::Response& head) {
    const auto header = head.headers.get("Content-Range");
    if (header.empty() && head.status == 200) { // The server ignored any Range.
        return {0, head.body_size};
    }
    const auto offset = util::parse_number(util::cut(util::cut(header, "bytes ").after, "-").before);
    if (!offset) {
        throw upstream::Failure(502, "the server does not say which range it sent");
    }
    return {*offset, util::parse_number(util::cut(header, "/").after)};
}

class ObjectDownload {
public:
    ObjectDownload(s3::BucketClient& bucket, std::string key, util::ByteRange range, const util::Sink& sink,
                   const std::stop_token& stop)
        : m_bucket(bucket), m_key(std::move(key)), m_sink(sink), m_attempts(bucket.pace_of("GET"), stop),
          m_position(range.offset), m_end(range.offset + std::min(range.length, UINT64_MAX - range.offset)) {}

    bool run() {
        std::string code;
        m_attempts.run([&] {
            // A server may send less than it was asked for.
            while (m_position < m_end && code.empty()) {
                const s3::BucketClient::BodyReader reader = [this](upstream::Response& response) {
                    return read(response);
                };
                code = m_bucket.attempt(next_call(), m_attempts, reader).code;
            }
        });
        // Only an object of unknown size can turn out to have ended where the last response did.
        if (m_version && !code.empty() && (code == "NoSuchKey" || m_is_size_known)) {
            throw changed();
        }
        return code != "NoSuchKey";
    }

private:
    s3::Call next_call() const {
        s3::Call call = {.method = "GET", .key = m_key, .expected = {"NoSuchKey", "InvalidRange"}};
        // Servers read these numbers as signed.
        constexpr std::uint64_t k_largest = INT64_MAX;
        if (m_end < k_largest) {
            call.headers.set("Range", fmt::format("bytes={}-{}", m_position, m_end - 1));
        } else if (m_position > 0) {
            call.headers.set("Range", fmt::format("bytes={}-", std::min(m_position, k_largest)));
        }
        return call;
    }

    util::Error changed() const {
        return util::Error(
            fmt::format("{} changed in the bucket {} while it was being read", m_key, m_bucket.name()),
            "Try again.", util::Error::Kind::transient);
    }

    void require_same_bytes(const http::Headers& headers) const {
        if (const auto encoding = util::to_lower(headers.get("Content-Encoding"));
            !encoding.empty() && encoding != "identity" && encoding != "aws-chunked") {
            throw util::Error(
                fmt::format("the bucket {} sent {} with a Content-Encoding", m_bucket.name(), m_key),
                "Turn off compression in the server, or in the proxy in front of it.");
        }
        if (m_version && (m_version->empty() || *m_version != version_from_etag(headers.get("ETag")))) {
            throw changed();
        }
    }

    http::Task<> read(upstream::Response& response) {
        s3::Attempts::shielded([&] { require_same_bytes(response.head.headers); });
        const auto place = place_of(response.head);
        const auto start = m_position;
        if (place.offset > start) {
            throw upstream::Failure(502, "the server sent another range than it was asked for");
        }
        m_is_size_known = place.object_size.has_value();
        m_end = std::min(m_end, place.object_size.value_or(m_end));
        const auto version = version_from_etag(response.head.headers.get("ETag"));
        // A body is read to its end if all of it is wanted, so that its connection can be used again.
        const bool ends_in_range =
            response.head.body_size && place.offset + *response.head.body_size <= m_end;
        for (auto at = place.offset; m_position < m_end || ends_in_range;) {
            const auto piece = co_await response.read();
            if (piece.empty()) {
                note_end_of_body(response.head, start);
                break;
            }
            if (at + piece.size() > m_position && m_position < m_end) {
                m_version = version;
                deliver(piece.substr(m_position - at, m_end - m_position));
            }
            at += piece.size();
        }
    }

    void deliver(std::string_view bytes) {
        util::throw_if_stopped(m_attempts.stop_token());
        s3::Attempts::shielded([&] { m_sink(bytes); });
        m_position += bytes.size();
        m_attempts.note_progress();
    }

    void note_end_of_body(const http::Response& head, std::uint64_t start) {
        if (head.status == 200 && !m_is_size_known) {
            m_end = m_position;
        } else if (m_position == start && m_position < m_end) {
            throw upstream::Failure(502, "the server sent none of the range");
        }
    }

    s3::BucketClient& m_bucket;
    std::string m_key;
    const util::Sink& m_sink;
    s3::Attempts m_attempts;
    std::uint64_t m_position;
    std::uint64_t m_end;
    bool m_is_size_known = false;
    /// That of the bytes which the sink has had, once it has had any.
    std::optional<std::string> m_version;
};

/// Reads a body of one byte, so that its connection can be used again, and leaves a longer one.
http::Task<> skip_first_byte(upstream::Response& response) {
    for (bool more = response.head.body_size.value_or(2) <= 1; more;) {
        const auto piece = co_await response.read();
        more = !piece.empty();
    }
}

} // namespace

bool download_object(s3::BucketClient& bucket, const std::string& key, util::ByteRange range,
                     const util::Sink& sink, const std::stop_token& stop) {
    if (range.length == 0 || range.offset == UINT64_MAX) { // No Range header can say that.
        return head_of_object(bucket, key, stop).has_value();
    }
    return ObjectDownload(bucket, key, range, sink, stop).run();
}

std::optional<ObjectHead> head_of_object(s3::BucketClient& bucket, const std::string& key,
                                         const std::stop_token& stop) {
    // The answer to a HEAD has no body, so it cannot tell a missing object from a missing bucket.
    s3::Call call = {.method = "GET",
                     .key = key,
                     .headers = {{"Range", "bytes=0-0"}},
                     .expected = {"NoSuchKey", "InvalidRange"}};
    s3::Answer answer;
    s3::Attempts attempts(bucket.pace_of(call.method), stop);
    attempts.run([&] {
        answer = bucket.attempt(call, attempts, skip_first_byte);
        if (answer.code == "InvalidRange") { // The object is empty.
            call.headers.remove("Range");
            answer = bucket.attempt(call, attempts, skip_first_byte);
        }
    });
    if (answer.code == "NoSuchKey") {
        return std::nullopt;
    }
    const auto& headers = answer.head.headers;
    const auto size = headers.has("Content-Range")
                          ? util::parse_number(util::cut(headers.get("Content-Range"), "/").after)
                          : answer.head.body_size;
    const auto modified = http::parse_date(headers.get("Last-Modified"));
    if (!size || !modified) {
        throw s3::not_an_s3_server(bucket.name(), answer.head);
    }
    return ObjectHead{{key, *size, *modified, version_from_etag(headers.get("ETag"))}, headers};
}

std::string version_from_etag(std::string_view etag) {
    util::consume_prefix(etag, "W/");
    return util::replace_all(etag, "\"", "");
}

} // namespace mirror::store
