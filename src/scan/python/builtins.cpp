#include "builtins.hpp"

#include "mirror/util/filesystem.hpp"
#include "mirror/util/url.hpp"

#include <span>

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
        const auto key = only_text(as_key(arguments[0].value));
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
        rows.push_back({{}, container(Datum::Kind::list, {{{}, number_value(rows.size())}, item})});
    }
    return container(Datum::Kind::list, std::move(rows));
}

std::optional<Value> zipped(const std::vector<Datum>& lists) {
    if (lists.empty() ||
        std::ranges::any_of(lists, [](const auto& list) { return list.kind != Datum::Kind::list; })) {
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
        return number_value(first.items ? first.items->size() : first.text.size());
    }
    if (name.ends_with("basename") && is_plain(first)) {
        return text_value(first.text.substr(first.text.rfind('/') + 1));
    }
    if (name.ends_with("path.dirname") && is_plain(first)) {
        return text_value(util::Path(first.text).parent_path());
    }
    if ((name.ends_with("path.abspath") || name.ends_with("path.realpath")) && first.text.starts_with('/')) {
        return value_of(first);
    }
    if (name == "Path" || name == "pathlib.Path") {
        return value_of(first);
    }
    if (name == "int" && util::parse_number(first.text)) {
        return value_of({Datum::Kind::number, first.text});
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

Value number_value(std::size_t number) {
    return value_of({Datum::Kind::number, std::to_string(number)});
}

Value container(Datum::Kind kind, std::vector<Item> items) {
    // Freeing a container recurses as deeply as it is nested.
    constexpr int k_max_height = 64;
    int height = 1;
    for (const auto& item : items) {
        for (const auto& one : item.value) {
            height = std::max(height, one.datum.height + 1);
        }
    }
    if (items.size() > k_longest_list || height > k_max_height) {
        return hole_value("large container");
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

Value as_key(const Value& value) {
    return combine({value}, [](const auto& data) {
        return data[0].kind == Datum::Kind::list ? joined_values(*data[0].items, ",") : value_of(data[0]);
    });
}

Condition is_in(const Value& item, const Value& whole, const std::string& unknown) {
    return Condition::over({item, whole}, [&](const auto& data) {
        const auto& text = data[0].text;
        if (!is_plain(data[0]) || !(data[1].items || is_plain(data[1]))) {
            return Condition::opaque(hole(unknown));
        }
        bool has_unknown = false;
        bool is_found = !data[1].items && util::contains(data[1].text, text);
        for (const auto& one : data[1].items ? std::span(*data[1].items) : std::span<const Item>()) {
            const auto member =
                data[1].kind == Datum::Kind::dict ? only_text(text_value(one.key)) : only_text(one.value);
            has_unknown |= !member;
            is_found |= member == text;
        }
        // A container that lacks the item may be filled where the scan does not look.
        const bool may_grow = data[1].items && (has_unknown || data[1].items->empty());
        return is_found || !may_grow ? Condition::constant(is_found) : Condition::opaque(hole(unknown));
    });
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
        if (symbol == "/" && a.kind == Datum::Kind::text && is_plain(b)) {
            return join_path(data);
        }
        if (a.items && a.kind == b.kind && symbol == (a.kind == Datum::Kind::list ? "+" : "|")) {
            auto items = *a.items;
            append(items, *b.items);
            return container(a.kind, std::move(items));
        }
        return unknown_from(a, unknown);
    });
}

Value item_of(const Value& object, const Value& key, const std::string& unknown) {
    return combine({object, as_key(key)}, [&](const auto& data) {
        const auto& whole = data[0];
        if (const auto* item = find_item(whole, data[1].text)) {
            return *item;
        }
        // An unknown key may be any of the keys, but it is the same one in every dict.
        if (whole.kind == Datum::Kind::dict && !is_known(data[1].text)) {
            Value any;
            for (const auto& item : *whole.items) {
                add_under(any, item.value, {Assumption::that(data[1].text, item.key)});
            }
            return any.empty() ? unknown_from(data[1], unknown) : any;
        }
        if (const auto* fields = find_item(whole, k_fields);
            fields != nullptr && data[1].kind == Datum::Kind::number) {
            const auto names = util::words(only_text(*fields).value_or(""));
            const auto index = position_in(names.size(), data[1]).value_or(names.size());
            const auto* field = index < names.size() ? find_item(whole, names[index]) : nullptr;
            return field != nullptr ? *field : hole_value(unknown);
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
            return call_dict_method(datum, method, arguments, unknown).value_or(hole_value(unknown));
        }
        if (datum.kind != Datum::Kind::text || starts_with_hole(datum.text)) {
            return unknown_from(datum, unknown);
        }
        if (method == "format") {
            return format_with_braces(datum.text, arguments);
        }
        auto values = mapped(arguments, &Argument::value);
        values.insert(values.begin(), value_of(datum));
        return combine(std::move(values), [&](const auto& data) {
            if (method == "join" && data.size() == 2 && data[1].kind == Datum::Kind::list) {
                return joined_values(*data[1].items, datum.text);
            }
            const bool is_computable =
                std::ranges::all_of(data, [](const auto& one) { return is_known(one.text) && !one.items; });
            return (is_computable ? call_text_method(method, data) : std::nullopt)
                .value_or(hole_value(unknown));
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
    return reorders ? std::optional(hole_value(unknown)) : std::nullopt;
}

Value call_builtin(std::string_view name, const Arguments& arguments, const std::string& unknown) {
    const bool are_all_named =
        std::ranges::none_of(arguments, [](const auto& one) { return one.keyword.empty(); });
    if ((name == "dict" || name == "struct") && are_all_named) {
        const auto as_item = [](const Argument& one) { return Item{one.keyword, one.value}; };
        return container(Datum::Kind::dict, mapped(arguments, as_item));
    }
    if (arguments.empty()) {
        return hole_value(unknown);
    }
    if (name == "str" || name == "list" || name == "tuple" || name.ends_with("Request")) {
        return name == "str" ? concatenate({arguments[0].value}) : arguments[0].value;
    }
    if (name.ends_with("namedtuple") && arguments.size() > 1) {
        const auto names = only_text(as_key(arguments[1].value));
        return container(Datum::Kind::dict,
                         {{k_fields, text_value(util::replace_all(names.value_or(""), ",", " "))}});
    }
    if (arguments.size() == 2 && (name.ends_with("getenv") || name.ends_with("environ.get"))) {
        return choose(Condition::opaque(unknown), hole_value(unknown), arguments[1].value);
    }
    const bool takes_all = name.ends_with("join") || util::has({"zip", "enumerate"}, name);
    auto values = takes_all ? mapped(arguments, &Argument::value) : std::vector<Value>(1, arguments[0].value);
    return combine(std::move(values), [&](const auto& data) {
        return call_function(name, data, unknown).value_or(unknown_from(data[0], unknown));
    });
}

} // namespace mirror::scan::python
