#include "builtins.hpp"

#include "mirror/util/url.hpp"
#include "strings.hpp"

namespace mirror::scan::python {
namespace {

using Items = std::vector<Item>;

constexpr std::size_t k_longest_list = 10'000;

Value unknown_from(const Datum& source, const std::string& name) {
    return text_value(derived_hole(source.text, name));
}

bool is_plain(const Datum& datum) {
    return datum.kind == Datum::Kind::text && is_known(datum.text);
}

/// Counts from the end if it is negative.
std::optional<std::size_t> position_in(std::size_t size, const Datum& number) {
    std::string_view digits = number.text;
    const bool from_end = util::consume_prefix(digits, "-");
    const auto amount = number.kind == Datum::Kind::number ? util::parse_number(digits) : std::nullopt;
    return amount && from_end ? size - std::min<std::size_t>(*amount, size) : amount;
}

std::optional<Value> call_dict_method(const Datum& dict, std::string_view method, const Arguments& arguments,
                                      const std::string& unknown) {
    if ((method == "get" || method == "pop") && !arguments.empty()) {
        const auto key = only_text(arguments[0].value);
        if (!key || find_item(dict, *key) != nullptr) {
            return item_of(value_of(dict), arguments[0].value, unknown);
        }
        return arguments.size() > 1 ? arguments[1].value : none_value();
    }
    if (method != "items" && method != "keys" && method != "values") {
        return std::nullopt;
    }
    Items items;
    for (const auto& [key, value] : *dict.items) {
        if (is_known(key) && find_item(dict, key) != &value) { // It has been set again.
            continue;
        }
        const Items pair = {{{}, text_value(key)}, {{}, value}};
        items.push_back(method == "items" ? Item{{}, container(Datum::Kind::list, pair)}
                                          : pair[method == "keys" ? 0 : 1]);
    }
    return container(Datum::Kind::list, std::move(items));
}

std::vector<Value> values_of(const Arguments& arguments, std::vector<Value> start = {}) {
    for (const auto& argument : arguments) {
        start.push_back(argument.value);
    }
    return start;
}

Value join_path(const std::vector<Datum>& parts) {
    std::string path;
    for (const auto& part : parts) {
        path = part.text.starts_with('/') || path.empty()
                   ? part.text
                   : path.append(path.ends_with('/') ? "" : "/") + part.text;
    }
    return text_value(path);
}

Value enumerated(const Items& items) {
    Items rows;
    for (const auto& item : items) {
        const auto number = value_of({Datum::Kind::number, std::to_string(rows.size())});
        rows.push_back({{}, container(Datum::Kind::list, {{{}, number}, item})});
    }
    return container(Datum::Kind::list, std::move(rows));
}

std::optional<Value> zipped(const std::vector<Datum>& lists) {
    if (lists.empty() || std::any_of(lists.begin(), lists.end(),
                                     [](const auto& list) { return list.kind != Datum::Kind::list; })) {
        return std::nullopt;
    }
    Items rows;
    for (std::size_t i = 0;; ++i) {
        Items row;
        for (const auto& list : lists) {
            if (i >= list.items->size()) {
                return container(Datum::Kind::list, std::move(rows));
            }
            row.push_back((*list.items)[i]);
        }
        rows.push_back({{}, container(Datum::Kind::list, std::move(row))});
    }
}

std::optional<Value> call_function(std::string_view name, const std::vector<Datum>& data,
                                   const std::string& unknown) {
    const auto& first = data[0];
    if (name.ends_with("path.join")) {
        return join_path(data);
    }
    if (const auto base = util::Url::parse(first.text);
        base && name.ends_with("urljoin") && data.size() == 2) {
        const auto url = is_known(first.text + data[1].text) ? base->resolve(data[1].text) : std::nullopt;
        return text_value(url ? url->str() : first.text + hole(unknown));
    }
    if (name == "len" && (first.items || is_plain(first))) {
        return value_of(
            {Datum::Kind::number, std::to_string(first.items ? first.items->size() : first.text.size())});
    }
    if (name.ends_with("basename") && is_plain(first)) {
        return text_value(first.text.substr(first.text.rfind('/') + 1));
    }
    if (name == "enumerate" && data.size() == 1 && first.kind == Datum::Kind::list) {
        return enumerated(*first.items);
    }
    return name == "zip" ? zipped(data) : std::nullopt;
}

} // namespace

Value none_value() {
    return value_of({Datum::Kind::none});
}

Value container(Datum::Kind kind, std::vector<Item> items) {
    // Freeing a container recurses as deeply as it is nested.
    constexpr int k_tallest = 64;
    int height = 1;
    for (const auto& item : items) {
        for (const auto& one : item.value) {
            height = std::max(height, one.datum.height + 1);
        }
    }
    if (items.size() > k_longest_list || height > k_tallest) {
        return text_value(hole("large container"));
    }
    return value_of({kind, {}, std::make_shared<const Items>(std::move(items)), height});
}

const Value* find_item(const Datum& object, std::string_view key) {
    if (object.kind != Datum::Kind::dict) {
        return nullptr;
    }
    const auto found = std::find_if(object.items->rbegin(), object.items->rend(),
                                    [&](const auto& item) { return item.key == key; });
    return found != object.items->rend() ? &found->value : nullptr;
}

Condition truth_of(const Value& value) {
    return Condition::over({value}, [](const auto& data) {
        const auto& datum = data[0];
        if (starts_with_hole(datum.text)) {
            return Condition::opaque(datum.text);
        }
        return Condition::constant(
            datum.items ? !datum.items->empty()
                        : !datum.text.empty() && (datum.kind != Datum::Kind::number || datum.text != "0"));
    });
}

Value apply_operator(std::string_view symbol, const Value& left, const Value& right,
                     const std::string& unknown) {
    return combine({left, right}, [&](const auto& data) {
        const auto& a = data[0];
        const auto& b = data[1];
        if (symbol == "%" && a.kind == Datum::Kind::text && !starts_with_hole(a.text)) {
            return format_with_percent(a.text, b);
        }
        if (symbol == "+" && a.kind == Datum::Kind::text && b.kind == Datum::Kind::text) {
            return text_value(a.text + b.text);
        }
        if (a.items && a.kind == b.kind && symbol == (a.kind == Datum::Kind::list ? "+" : "|")) {
            auto items = *a.items;
            items.insert(items.end(), b.items->begin(), b.items->end());
            return container(a.kind, std::move(items));
        }
        return unknown_from(a, unknown);
    });
}

Value item_of(const Value& object, const Value& key, const std::string& unknown) {
    return combine({object, key}, [&](const auto& data) {
        const auto& whole = data[0];
        if (const auto* item = find_item(whole, data[1].text)) {
            return *item;
        }
        if (whole.kind == Datum::Kind::dict &&
            !is_known(data[1].text)) { // Any key, but the same one in every table.
            Value any;
            for (const auto& item : *whole.items) {
                add_under(any, item.value, {Assumption::that(data[1].text, item.key)});
            }
            return any.empty() ? unknown_from(data[1], unknown) : any;
        }
        const auto position =
            whole.kind == Datum::Kind::list ? position_in(whole.items->size(), data[1]) : std::nullopt;
        return position && *position < whole.items->size() ? (*whole.items)[*position].value
                                                           : unknown_from(whole, unknown);
    });
}

Value slice_of(const Value& object, const Value& from, const Value& to, const std::string& unknown) {
    return combine({object, from, to}, [&](const auto& data) {
        const auto& whole = data[0];
        const auto size = whole.items ? whole.items->size() : whole.text.size();
        const auto first = data[1].kind == Datum::Kind::none ? 0 : position_in(size, data[1]);
        const auto last = data[2].kind == Datum::Kind::none ? size : position_in(size, data[2]);
        if (!first || !last || (!is_plain(whole) && whole.kind != Datum::Kind::list)) {
            return unknown_from(whole, unknown);
        }
        const auto end = static_cast<std::ptrdiff_t>(std::min(*last, size));
        const auto start = std::min(static_cast<std::ptrdiff_t>(std::min(*first, size)), end);
        return whole.items
                   ? container(Datum::Kind::list, {whole.items->begin() + start, whole.items->begin() + end})
                   : text_value({whole.text.begin() + start, whole.text.begin() + end});
    });
}

Value call_method(const Value& object, std::string_view method, const Arguments& arguments,
                  const std::string& unknown) {
    return combine({object}, [&](const auto& self) {
        const auto& datum = self[0];
        if (datum.kind == Datum::Kind::dict) {
            return call_dict_method(datum, method, arguments, unknown).value_or(text_value(hole(unknown)));
        }
        if (datum.kind != Datum::Kind::text || starts_with_hole(datum.text)) {
            return unknown_from(datum, unknown);
        }
        if (method == "format") {
            return format_with_braces(datum.text, arguments);
        }
        return combine(values_of(arguments, {value_of(datum)}), [&](const auto& data) {
            if (method == "join" && data.size() == 2 && data[1].kind == Datum::Kind::list) {
                return joined_values(*data[1].items, datum.text);
            }
            const bool is_settled = std::all_of(
                data.begin(), data.end(), [](const auto& one) { return is_known(one.text) && !one.items; });
            return (is_settled ? call_text_method(method, data) : std::nullopt)
                .value_or(text_value(hole(unknown)));
        });
    });
}

std::optional<Value> changed_by_method(const Value& object, std::string_view method,
                                       const Arguments& arguments, const std::string& unknown) {
    if (method == "append" && arguments.size() == 1) {
        return apply_operator("+", object, container(Datum::Kind::list, {{{}, arguments[0].value}}), unknown);
    }
    if (method == "extend" && arguments.size() == 1) {
        return apply_operator("+", object, arguments[0].value, unknown);
    }
    if (object.size() != 1 || !object[0].datum.items) {
        return std::nullopt;
    }
    if (method == "update" && !arguments.empty()) {
        const auto more =
            arguments[0].keyword.empty() ? arguments[0].value : call_builtin("dict", arguments, unknown);
        return apply_operator("|", object, more, unknown);
    }
    const bool reorders = object[0].datum.kind == Datum::Kind::list &&
                          util::has({"insert", "remove", "reverse", "sort", "clear"}, method);
    return reorders ? std::optional(text_value(hole(unknown))) : std::nullopt;
}

Value call_builtin(std::string_view name, const Arguments& arguments, const std::string& unknown) {
    if ((name == "dict" || name == "struct") &&
        std::none_of(arguments.begin(), arguments.end(),
                     [](const auto& one) { return one.keyword.empty(); })) {
        Items items;
        for (const auto& argument : arguments) {
            items.push_back({argument.keyword, argument.value});
        }
        return container(Datum::Kind::dict, std::move(items));
    }
    if (arguments.empty()) {
        return text_value(hole(unknown));
    }
    if (name == "str" || name == "list" || name == "tuple" || name.ends_with("Request")) {
        return name == "str" ? concatenate({arguments[0].value}) : arguments[0].value;
    }
    if (arguments.size() == 2 && (name.ends_with("getenv") || name.ends_with("environ.get"))) {
        return choose(Condition::opaque(unknown), text_value(hole(unknown)), arguments[1].value);
    }
    const bool takes_all = name.ends_with("join") || util::has({"zip", "enumerate"}, name);
    return combine(takes_all ? values_of(arguments) : std::vector<Value>(1, arguments[0].value),
                   [&](const auto& data) {
                       return call_function(name, data, unknown).value_or(unknown_from(data[0], unknown));
                   });
}

} // namespace mirror::scan::python
