#include "builtins.hpp"

namespace mirror::scan::python {
namespace {

constexpr std::size_t k_longest_replacement = 256;

Value list_of(const std::vector<std::string_view>& pieces) {
    const auto as_item = [](auto piece) { return Item{{}, text_value(std::string(piece))}; };
    return container(Datum::Kind::list, mapped(pieces, as_item));
}

std::optional<Value> split_text(std::string_view method, const std::vector<Datum>& data) {
    const std::string_view text = data[0].text;
    const auto& separator = data[1].text;
    const bool once = method.ends_with("partition") || (data.size() == 3 && data[2].text == "1");
    if (!once) {
        return data.size() == 2 && separator.size() == 1
                   ? std::optional(list_of(util::split(text, separator[0])))
                   : std::nullopt;
    }
    const auto at = method.starts_with('r') ? text.rfind(separator) : text.find(separator);
    if (at == std::string_view::npos) {
        return std::nullopt;
    }
    const auto rest = text.substr(at + separator.size());
    return method.ends_with("partition") ? list_of({text.substr(0, at), separator, rest})
                                         : list_of({text.substr(0, at), rest});
}

} // namespace

Value joined_values(const std::vector<Item>& items, const std::string& separator) {
    if (is_too_long(items.size(), separator)) {
        return hole_value("long text");
    }
    std::vector<Value> pieces;
    for (const auto& item : items) {
        pieces.push_back(text_value(pieces.empty() ? "" : separator));
        pieces.push_back(item.value);
    }
    return concatenate(std::move(pieces));
}

Value format_with_percent(std::string_view text, const Datum& operand) {
    const auto items = operand.items ? *operand.items : std::vector<Item>{{{}, value_of(operand)}};
    std::vector<Value> pieces;
    for (std::size_t next = 0; !text.empty();) {
        const auto halves = util::cut(text, "%");
        pieces.push_back(text_value(std::string(halves.before)));
        text = halves.after;
        if (!halves.found || util::consume_prefix(text, "%")) {
            pieces.push_back(text_value(halves.found ? "%" : ""));
            continue;
        }
        const auto* value = next < items.size() ? &items[next++].value : nullptr;
        if (util::consume_prefix(text, "(")) {
            value = find_item(operand, util::cut(text, ")").before);
            text = util::cut(text, ")").after;
        }
        const bool is_simple = util::consume_prefix(text, "s") || util::consume_prefix(text, "d");
        pieces.push_back(is_simple && value != nullptr ? *value : hole_value("formatted"));
    }
    return concatenate(std::move(pieces));
}

Value format_with_braces(std::string_view text, const Arguments& arguments) {
    std::vector<Value> pieces;
    for (std::size_t next = 0; !text.empty();) {
        const auto halves = util::cut(text, "{");
        pieces.push_back(text_value(util::replace_all(halves.before, "}}", "}")));
        text = halves.after;
        if (!halves.found || util::consume_prefix(text, "{")) {
            pieces.push_back(text_value(halves.found ? "{" : ""));
            continue;
        }
        const auto field = util::cut(text, "}");
        const auto position = field.before.empty() ? next++ : util::parse_number(field.before);
        const auto named = std::ranges::find(arguments, field.before, &Argument::keyword);
        const auto index = position.value_or(static_cast<std::size_t>(named - arguments.begin()));
        pieces.push_back(index < arguments.size() ? arguments[index].value : hole_value(field.before));
        text = field.after;
    }
    return concatenate(std::move(pieces));
}

std::optional<Value> call_text_method(std::string_view method, const std::vector<Datum>& data) {
    std::string_view text = data[0].text;
    const auto first = data.size() > 1 ? data[1].text : " \t\n";
    if (method == "lower" || method == "upper") {
        return text_value(method == "lower" ? util::to_lower(text) : util::to_upper(text));
    }
    if (method == "startswith" || method == "endswith") {
        const bool matches = method == "startswith" ? text.starts_with(first) : text.ends_with(first);
        return number_value(matches ? 1 : 0);
    }
    if (method == "replace" && data.size() == 3 && !first.empty() &&
        data[2].text.size() < k_longest_replacement) {
        return text_value(replace_or_hole(text, first, data[2].text));
    }
    if (data.size() == 1 && method == "split") {
        const auto words = util::words(text);
        return list_of({words.begin(), words.end()});
    }
    if (method == "splitlines") {
        util::consume_suffix(text, "\n");
        return list_of(util::split(text, '\n'));
    }
    if ((method.ends_with("split") || method.ends_with("partition")) && data.size() > 1) {
        return split_text(method, data);
    }
    if (method == "removeprefix") {
        util::consume_prefix(text, first);
    } else if (method == "removesuffix") {
        util::consume_suffix(text, first);
    } else if (method.ends_with("strip")) {
        text.remove_prefix(method == "rstrip" ? 0 : std::min(text.find_first_not_of(first), text.size()));
        text = method == "lstrip" ? text : text.substr(0, text.find_last_not_of(first) + 1);
    } else {
        return std::nullopt;
    }
    return text_value(std::string(text));
}

} // namespace mirror::scan::python
