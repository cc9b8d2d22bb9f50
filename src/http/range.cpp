#include "mirror/http/range.hpp"

namespace mirror::http {
namespace {

enum class Comparison { weak, strong };

bool lists_etag(std::string_view list, std::string_view etag, Comparison comparison) {
    const auto items = util::split(list, ',');
    return std::any_of(items.begin(), items.end(), [&](std::string_view item) {
        item = util::trim(item);
        if (comparison == Comparison::weak) {
            util::consume_prefix(item, "W/");
        }
        return item == "*" || item == etag;
    });
}

/// A position too large for 64 bits is past the end of any file.
std::optional<std::uint64_t> parse_position(std::string_view text) {
    text = util::trim(text);
    if (text.empty() || !std::all_of(text.begin(), text.end(), util::is_digit)) {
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
    // Dates are only ever compared for equality: a snapshot may be replaced by one with an older file.
    const auto is_own_date = [&](const std::string& date) {
        return !date.empty() && date == file.last_modified;
    };

    if (const auto list = headers.get("If-Match");
        !list.empty() && !lists_etag(list, file.etag, Comparison::strong)) {
        return {412};
    }
    if (const auto list = headers.get("If-None-Match"); list.empty()
                                                            ? is_own_date(headers.get("If-Modified-Since"))
                                                            : lists_etag(list, file.etag, Comparison::weak)) {
        return {304};
    }
    const Portion whole = {200, 0, file.size};
    const auto condition = headers.get("If-Range");
    if (request.method != "GET" ||
        (!condition.empty() && condition != file.etag && !is_own_date(condition))) {
        return whole;
    }
    return parse_range(util::to_lower(headers.get("Range")), file.size).value_or(whole);
}

} // namespace mirror::http
