// The input is a file's size on one line, and then a request's headers. The line may also say HEAD, and
// "cached". File-ETag and File-Date stand for the file's own.

#include "mirror/net/http/range.hpp"
#include "targets.hpp"

#include <fmt/core.h>

namespace mirror::fuzz {
namespace {

/// Saturates. Nothing unless it is all digits.
std::optional<std::uint64_t> position_in(std::string_view text) {
    std::uint64_t value = 0;
    for (const char c : text) {
        if (c < '0' || c > '9') {
            return std::nullopt;
        }
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, c - '0', &value)) {
            value = UINT64_MAX;
        }
    }
    return text.empty() ? std::nullopt : std::optional(value);
}

/// RFC 9110, section 14.1.2, for one range in the strict grammar. Nothing for any other header.
std::optional<http::Portion> by_the_rfc(std::string_view header, std::uint64_t size) {
    const bool is_in_bytes = util::consume_prefix(header, "bytes=");
    const auto ends = util::cut(header, "-");
    const auto first = position_in(ends.before);
    const auto last = position_in(ends.after);
    if (!is_in_bytes || !ends.found || size == 0) {
        return std::nullopt;
    }
    if (ends.before.empty() && last) {
        const auto start = *last < size ? size - *last : 0;
        return *last == 0 ? http::Portion{416} : http::Portion{206, start, size - start};
    }
    if (!first || (!ends.after.empty() && (!last || *last < *first))) {
        return std::nullopt;
    }
    const auto end = last && *last < size ? *last + 1 : size;
    return *first < size ? http::Portion{206, *first, end - *first} : http::Portion{416};
}

void check_description(const http::Portion& portion, std::uint64_t size) {
    http::Response response;
    http::describe_portion(response, portion, size);
    const auto range = response.headers.get("Content-Range");
    require(response.status == portion.status, "the response has the portion's status");
    if (portion.status == 206) {
        const auto halves = util::cut(range, "/");
        require(position_in(halves.after) == size &&
                    by_the_rfc(util::replace_all(halves.before, " ", "="), size) == portion,
                "Content-Range names the bytes that are sent");
    } else {
        require(range == (portion.status == 416 ? fmt::format("bytes */{}", size) : ""),
                "only 206 and 416 have a Content-Range");
    }
}

} // namespace

void ranges(std::string_view input) {
    const auto [line, fields, found] = util::cut(input, "\n");
    http::Request request;
    request.method = util::contains(line, "HEAD") ? "HEAD" : "GET";
    request.headers = http::Headers::parse(fields);
    const auto& headers = request.headers;
    const http::Representation file = {position_in(util::cut(line, " ").before).value_or(0),
                                       headers.get("File-ETag"), headers.get("File-Date"),
                                       util::contains(line, "cached")};
    const auto portion = http::choose_portion(request, file);
    const http::Portion whole = {200, 0, file.size};
    check_description(portion, file.size);

    if (portion.status == 206) {
        require(portion.length > 0 && portion.offset < file.size &&
                    portion.length <= file.size - portion.offset,
                "a range lies inside the file");
    } else {
        require(portion == whole || portion == http::Portion{304} || portion == http::Portion{412} ||
                    portion == http::Portion{416},
                "any other answer is the whole file or nothing");
    }
    require(portion.status != 304 || headers.has("If-None-Match") || headers.has("If-Modified-Since"),
            "304 needs a condition");
    require(portion.status != 412 || headers.has("If-Match") || headers.has("If-Unmodified-Since"),
            "412 needs a condition");
    if (portion.status == 304 || portion.status == 412) {
        return;
    }
    const auto range = headers.get("Range");
    const auto condition = headers.get("If-Range");
    const bool is_same_file = condition.empty() || condition == file.last_modified ||
                              (condition == file.etag && !condition.starts_with("W/"));
    if (request.method == "HEAD" || !is_same_file || range.empty() || util::contains(range, ",")) {
        require(portion == whole, "HEAD, a stale If-Range and several ranges get the whole file");
    } else if (const auto expected = by_the_rfc(range, file.size)) {
        require(portion == *expected, "a well-formed range is that slice");
    }
}

} // namespace mirror::fuzz

MIRROR_FUZZER(ranges)
