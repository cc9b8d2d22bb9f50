#include "value.hpp"

#include <utility>

namespace mirror::scan {
namespace {

constexpr std::size_t k_most_alternatives = 64;
constexpr std::size_t k_longest_text = 1U << 18U;

bool matters(const Value& value) {
    return std::any_of(value.begin(), value.end(), [](const auto& one) {
        const auto& text = one.datum.text;
        return util::contains(text, "://") ||
               !algorithm_of(std::string_view(text).substr(text.rfind('=') + 1)).empty();
    });
}

/// If two guards are the same but for one assumption, held by one and denied by the other, what they share.
std::optional<Guard> united(Guard left, const Guard& right) {
    const auto is_shared = [&](const Assumption& one) { return std::ranges::count(right, one) != 0; };
    const auto odd = std::ranges::find_if_not(left, is_shared);
    if (left.size() != right.size() || odd == left.end() || !is_shared(odd->negated()) ||
        !std::all_of(odd + 1, left.end(), is_shared)) {
        return std::nullopt;
    }
    left.erase(odd);
    return left;
}

/// The same value, without the assumptions that make no difference to it.
Value condensed(Value value) {
    Value result;
    for (auto& one : value) {
        for (auto other = result.begin(); other != result.end();) {
            const auto guard = other->datum == one.datum ? united(one.guard, other->guard) : std::nullopt;
            if (guard || *other == one) {
                one.guard = guard.value_or(one.guard);
                result.erase(other);
                other = result.begin();
            } else {
                ++other;
            }
        }
        result.push_back(std::move(one));
    }
    return result;
}

std::optional<std::vector<Combination>> try_combinations(const std::vector<Value>& values) {
    std::vector<Combination> all(1);
    for (const auto& value : values) {
        std::vector<Combination> longer;
        for (auto& start : all) {
            const auto guard = std::move(start.guard);
            for (const auto& next : value) {
                if (agree(guard, next.guard)) {
                    // The last takes the data over, so that a long row of plain values is not copied for
                    // each.
                    auto data = &next == &value.back() ? std::exchange(start.data, {}) : start.data;
                    data.push_back(next.datum);
                    longer.push_back({joined(guard, next.guard), std::move(data)});
                }
            }
            if (longer.size() > k_most_alternatives) {
                return std::nullopt;
            }
        }
        all = std::move(longer);
    }
    return all;
}

} // namespace

Assumption Assumption::that(std::string_view subject, std::string_view value) {
    const std::hash<std::string_view> hash;
    return {hash(subject), hash(value), true};
}

bool agree(const Guard& left, const Guard& right) {
    const auto contradict = [](const Assumption& a, const Assumption& b) {
        return a.subject == b.subject && (a.value == b.value ? a.holds != b.holds : a.holds && b.holds);
    };
    return std::none_of(left.begin(), left.end(), [&](const auto& a) {
        return std::any_of(right.begin(), right.end(), [&](const auto& b) { return contradict(a, b); });
    });
}

Guard joined(Guard left, const Guard& right) {
    for (const auto& assumption : right) {
        if (std::find(left.begin(), left.end(), assumption) == left.end()) {
            left.push_back(assumption);
        }
    }
    return left;
}

Value value_of(Datum datum) {
    return {{{}, std::move(datum)}};
}

Value text_value(std::string text) {
    return value_of({Datum::Kind::text, text.size() > k_longest_text ? hole("long text") : std::move(text)});
}

std::optional<std::string> only_text(const Value& value) {
    const bool is_one = !value.empty() && std::all_of(value.begin(), value.end(), [&](const auto& one) {
        return one.datum == value[0].datum;
    });
    return is_one && !value[0].datum.items && is_known(value[0].datum.text)
               ? std::optional(value[0].datum.text)
               : std::nullopt;
}

void add_under(Value& value, const Value& more, const Guard& guard) {
    for (const auto& one : more) {
        if (agree(guard, one.guard)) {
            value.push_back({joined(guard, one.guard), one.datum});
        }
    }
}

Value bounded(Value value, std::string_view name) {
    constexpr std::size_t k_worth_condensing = 8;
    if (value.size() > k_worth_condensing && value.size() <= 4 * k_most_alternatives) {
        value = condensed(std::move(value));
    }
    return value.size() > k_most_alternatives ? text_value(overflow_hole(name)) : std::move(value);
}

util::Strings all_words(const std::vector<Words>& ways) {
    util::Strings all;
    for (const auto& way : ways) {
        all.insert(all.end(), way.words.begin(), way.words.end());
    }
    return all;
}

std::vector<Combination> combinations(std::vector<Value> values) {
    for (;;) {
        if (auto all = try_combinations(values)) {
            return std::move(*all);
        }
        const auto rank = [](const Value& value) {
            return std::pair(value.size() > 1 && !matters(value), value.size());
        };
        *std::max_element(values.begin(), values.end(), [&](const auto& a, const auto& b) {
            return rank(a) < rank(b);
        }) = text_value(overflow_hole("this"));
    }
}

Value combine(std::vector<Value> values, const std::function<Value(const std::vector<Datum>&)>& operation) {
    Value result;
    for (const auto& combination : combinations(std::move(values))) {
        add_under(result, operation(combination.data), combination.guard);
    }
    return bounded(std::move(result), "this");
}

Value concatenate(std::vector<Value> pieces) {
    return combine(std::move(pieces), [](const auto& data) {
        std::string text;
        for (const auto& datum : data) {
            const bool is_printable = datum.kind == Datum::Kind::text || datum.kind == Datum::Kind::number;
            text += is_printable ? datum.text : hole("object");
        }
        return text_value(std::move(text));
    });
}

} // namespace mirror::scan
