#include "mirror/net/http/range.hpp"

#include "mirror/net/http/date.hpp"

#include <fmt/core.h>

namespace mirror::http {
namespace {

enum class Comparison { weak, strong };

bool lists_etag(const util::Strings& items, std::string_view etag, Comparison comparison) {
    const bool is_weak = util::consume_prefix(etag, "W/");
    return std::ranges::any_of(items, [&](std::string_view item) {
        if (comparison == Comparison::weak) {
            util::consume_prefix(item, "W/");
        }
        return item == "*" || (item == etag && (!is_weak || comparison == Comparison::weak));
    });
}

/// A position too large for 64 bits is past the end of any file.
std::optional<std::uint64_t> parse_position(std::string_view text) {
    text = util::trim(text);
    if (text.empty() || !std::ranges::all_of(text, util::is_digit)) {
        return std::nullopt;
    }
    return util::parse_number(text).value_or(UINT64_MAX);
}

std::optional<Portion> parse_range(std::string_view header, std::uint64_t size) {
    // Old Bazel writes "bytes 4-".
    if (!util::consume_prefix(header, "bytes=") && !util::consume_prefix(header, "bytes ")) {
        return std::nullopt;
    }
    const auto ends = util::cut(header, "-");
    const auto first = parse_position(ends.before);
    const auto last = util::trim(ends.after).empty() && first ? UINT64_MAX : parse_position(ends.after);
    if (!ends.found || !last) {
        return std::nullopt;
    }
    if (util::trim(ends.before).empty()) { // The final bytes.
        const auto length = std::min(*last, size);
        if (*last > 0 && size == 0) {
            return std::nullopt;
        }
        return length == 0 ? Portion{416} : Portion{206, size - length, length};
    }
    if (!first || *last < *first) {
        return std::nullopt;
    }
    return *first >= size ? Portion{416} : Portion{206, *first, std::min(*last, size - 1) - *first + 1};
}

} // namespace

Portion choose_portion(const Request& request, const Representation& file) {
    const auto& headers = request.headers;
    const auto is_own_date = [&](const std::string& date) {
        return !date.empty() && date == file.last_modified;
    };
    // Nothing unless both dates are there.
    const auto changed_since = [&](std::string_view name) {
        const auto given = parse_date(headers.get(name));
        const auto own = given ? parse_date(file.last_modified) : std::nullopt;
        return own && given ? std::optional(*own > *given) : std::nullopt;
    };

    if (const auto list = headers.elements("If-Match");
        list.empty() ? changed_since("If-Unmodified-Since") == true
                     : !lists_etag(list, file.etag, Comparison::strong)) {
        return {412};
    }
    const bool is_unchanged = is_own_date(headers.get("If-Modified-Since")) ||
                              (file.dates_are_ordered && changed_since("If-Modified-Since") == false);
    if (const auto list = headers.elements("If-None-Match");
        list.empty() ? is_unchanged : lists_etag(list, file.etag, Comparison::weak)) {
        return {304};
    }
    const Portion whole = {200, 0, file.size};
    const auto condition = headers.get("If-Range");
    if (request.method != "GET" ||
        (!condition.empty() && (condition != file.etag || condition.starts_with("W/")) &&
         !is_own_date(condition))) {
        return whole;
    }
    return parse_range(util::to_lower(headers.get("Range")), file.size).value_or(whole);
}

void describe_portion(Response& response, const Portion& portion, std::uint64_t size) {
    if (portion.status == 200) {
        return;
    }
    response.status = portion.status;
    response.reason.clear();
    if (portion.status == 206) {
        response.headers.set("Content-Range", fmt::format("bytes {}-{}/{}", portion.offset,
                                                          portion.offset + portion.length - 1, size));
        return;
    }
    if (portion.status == 416) {
        response.headers.set("Content-Range", fmt::format("bytes */{}", size));
    }
    for (const auto* name : {"Content-Type", "Content-Encoding", "Content-Disposition"}) {
        response.headers.remove(name);
    }
}

} // namespace mirror::http
