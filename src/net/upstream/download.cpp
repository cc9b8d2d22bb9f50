#include "mirror/net/upstream/download.hpp"

#include <fmt/core.h>

namespace mirror::upstream {

namespace {

/// What If-Range may carry: a strong ETag, or else the date.
std::string validator_of(const http::Headers& headers) {
    const auto etag = headers.get("ETag");
    return etag.empty() || etag.starts_with("W/") ? headers.get("Last-Modified") : etag;
}

/// The size of the whole file, by a Content-Range; 0 if it does not say.
std::uint64_t total_of(std::string_view range) {
    return util::parse_number(util::cut(range, "/").after).value_or(0);
}

/// True if a response has only bytes from `offset` on and before `end`, and is as long as it says.
bool is_range_within(const http::Response& response, std::uint64_t offset, std::uint64_t end) {
    const auto header = response.headers.get("Content-Range");
    auto range = util::cut(header, "/").before;
    const auto last = util::consume_prefix(range, fmt::format("bytes {}-", offset))
                          ? util::parse_number(range)
                          : std::nullopt;
    return last && *last >= offset && *last < end &&
           response.body_size.value_or(*last + 1 - offset) == *last + 1 - offset;
}

/// The body of a range, which fails unless it has the size that was asked for.
class Remainder : public Response {
public:
    Remainder(std::unique_ptr<Response> partial, std::uint64_t size)
        : Response(partial->head, partial->url), m_partial(std::move(partial)), m_left(size) {}

    http::Task<std::string_view> read() override {
        const auto piece = co_await m_partial->read();
        if (piece.size() > m_left) {
            throw Download::Overrun();
        }
        if (piece.empty() && m_left > 0) {
            throw Failure(502, "the server sent only part of the file");
        }
        m_left -= piece.size();
        co_return piece;
    }

private:
    std::unique_ptr<Response> m_partial;
    std::uint64_t m_left;
};

/// Hugging Face's CDN refuses to send more than 50 GB in one response, but sends any range.
constexpr std::uint64_t k_largest_range = 8ULL << 30U;

bool may_be_too_large(const Fetched& fetched) {
    const int status = fetched.response->head.status;
    return !fetched.redirects.empty() && (status == 400 || status == 413);
}

/// Where a partial response ends, if it starts at `offset`; 0 otherwise.
std::uint64_t end_of_range(const http::Response& response, std::uint64_t offset) {
    const auto range = response.headers.get("Content-Range");
    if (response.status != 206 || !is_range_within(response, offset, total_of(range))) {
        return 0;
    }
    return util::parse_number(util::cut(util::cut(range, "/").before, "-").after).value() + 1;
}

} // namespace

void remove_conditions(http::Headers& request) {
    for (const auto* name :
         {"Range", "If-Range", "If-None-Match", "If-Modified-Since", "If-Match", "If-Unmodified-Since"}) {
        request.remove(name);
    }
}

/// The rest of a file, from one range after another.
class Download::Ranges : public Response {
public:
    Ranges(Download download, std::unique_ptr<Response> first, std::uint64_t offset, std::uint64_t total)
        : Response(first->head, first->url), m_download(std::move(download)), m_position(offset),
          m_total(total) {
        head.body_size = total - offset;
        if (offset == 0) {
            head.status = 200;
            head.reason.clear();
            head.headers.remove("Content-Range");
        }
        take(std::move(first));
    }

    http::Task<std::string_view> read() override {
        auto piece = co_await m_range->read();
        if (piece.empty() && m_position < m_total) {
            auto next = co_await m_download.send_range(head, m_position, m_position + k_largest_range);
            take(std::move(next.response));
            piece = co_await m_range->read();
        }
        m_position += piece.size();
        co_return piece;
    }

private:
    void take(std::unique_ptr<Response> range) {
        const auto& found = range->head;
        const auto end = end_of_range(found, m_position);
        if (end == 0 || total_of(found.headers.get("Content-Range")) != m_total ||
            !m_download.is_same_file(head.headers, found.headers)) {
            throw Failure(
                502, fmt::format("the server answered {} instead of the file's next range", found.status));
        }
        m_range = std::make_unique<Remainder>(std::move(range), end - m_position);
    }

    Download m_download;
    std::uint64_t m_position;
    std::uint64_t m_total;
    std::unique_ptr<Response> m_range;
};

Download::Download(std::shared_ptr<Client> client, Request request, FetchOptions options, bool is_pinned)
    : m_client(std::move(client)), m_request(std::move(request)), m_options(std::move(options)),
      m_is_pinned(is_pinned) {
    m_request.method = "GET";
    remove_conditions(m_request.headers);
}

http::Task<Fetched> Download::send(const http::Headers& extra) const {
    auto request = m_request;
    for (const auto& [name, value] : extra) {
        request.headers.set(name, value);
    }
    return fetch(*m_client, std::move(request), m_options);
}

http::Task<Fetched> Download::start(const http::Headers& extra) const {
    auto fetched = co_await send(extra);
    if (may_be_too_large(fetched)) {
        const http::Response no_earlier;
        auto ranges = co_await start_ranges(no_earlier, 0);
        co_return ranges ? std::move(ranges->fetched) : std::move(fetched);
    }
    const auto& head = fetched.response->head;
    const auto range = head.headers.get("Content-Range");
    if (const auto total = total_of(range); head.status == 200 && total > 0 && range.starts_with("bytes ") &&
                                            !range.starts_with(fmt::format("bytes 0-{}/", total - 1)) &&
                                            head.body_size != total) {
        throw Failure(502, "the server sent only part of the file, though asked for all of it");
    }
    co_return fetched;
}

bool Download::can_resume(const http::Response& first) const {
    return first.status == 200 && (m_is_pinned || !validator_of(first.headers).empty());
}

/// Some servers ignore If-Range, so the response itself must show that.
bool Download::is_same_file(const http::Headers& first, const http::Headers& rest) const {
    const auto expected = validator_of(first);
    const auto found = validator_of(rest);
    if (m_is_pinned) {
        return expected.empty() || found.empty() || found == expected;
    }
    return found == expected && rest.get("ETag") == first.get("ETag") &&
           rest.get("Content-Encoding") == first.get("Content-Encoding");
}

http::Task<Fetched> Download::send_range(const http::Response& first, std::uint64_t offset,
                                         std::optional<std::uint64_t> end) const {
    http::Headers extra;
    extra.add("Range", fmt::format("bytes={}-{}", offset, end ? std::to_string(*end - 1) : ""));
    if (const auto validator = validator_of(first.headers); !validator.empty()) {
        extra.add("If-Range", validator);
    }
    return send(extra);
}

http::Task<std::optional<Download::Resumed>> Download::start_ranges(const http::Response& first,
                                                                    std::uint64_t offset) const {
    auto fetched = co_await send_range(first, offset, offset + k_largest_range);
    auto& response = fetched.response;
    const auto total = total_of(response->head.headers.get("Content-Range"));
    if (end_of_range(response->head, offset) == 0 || total != first.body_size.value_or(total) ||
        (offset > 0 && !is_same_file(first.headers, response->head.headers))) {
        co_return std::nullopt;
    }
    response = std::make_unique<Ranges>(*this, std::move(response), offset, total);
    Resumed resumed = {std::move(fetched), total};
    co_return resumed;
}

http::Task<Download::Resumed> Download::resume(const http::Response& first, std::uint64_t offset,
                                               std::optional<std::uint64_t> end) const {
    Resumed resumed;
    resumed.fetched = co_await send_range(first, offset, end);
    if (may_be_too_large(resumed.fetched) && (!end || end == first.body_size)) {
        auto ranges = co_await start_ranges(first, offset);
        co_return ranges ? std::move(*ranges) : std::move(resumed);
    }
    auto& response = resumed.fetched.response;
    const auto total = total_of(response->head.headers.get("Content-Range"));
    const int status = response->head.status;
    if ((status == 206 || status == 200) && is_range_within(response->head, offset, end.value_or(total)) &&
        total > offset && total == first.body_size.value_or(total) &&
        is_same_file(first.headers, response->head.headers)) {
        resumed.total = total;
        // Some servers cap the size of a range. Whoever names an end asks again for the rest.
        const auto last = end && status == 206 ? end_of_range(response->head, offset) : end.value_or(total);
        response = std::make_unique<Remainder>(std::move(response), last - offset);
    }
    co_return resumed;
}

} // namespace mirror::upstream
