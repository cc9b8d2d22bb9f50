#include "value.hpp"

#include <utility>

namespace mirror::scan {
namespace {

constexpr std::size_t k_max_alternatives = 64;
constexpr std::size_t k_longest_text = 1U << 18U;

bool has_url_or_digest(const Value& value) {
    return may_be(value, [](std::string_view text) {
        return util::contains(text, "://") || !algorithm_of(text.substr(text.rfind('=') + 1)).empty();
    });
}

/// If two guards differ only in that one negates an assumption of the other, returns their common part.
std::optional<Guard> merge_opposites(Guard left, const Guard& right) {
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
            const auto guard =
                other->datum == one.datum ? merge_opposites(one.guard, other->guard) : std::nullopt;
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
                if (compatible(guard, next.guard)) {
                    // The last alternative moves the data, which avoids quadratic copying.
                    auto data = &next == &value.back() ? std::exchange(start.data, {}) : start.data;
                    data.push_back(next.datum);
                    longer.push_back({joined(guard, next.guard), std::move(data)});
                }
            }
            if (longer.size() > k_max_alternatives) {
                return std::nullopt;
            }
        }
        all = std::move(longer);
    }
    return all;
}

Condition simplified(Condition condition) {
    constexpr std::size_t k_max_ways = 32;
    if (condition.when_true.empty() || condition.when_false.empty()) {
        return Condition::constant(!condition.when_true.empty());
    }
    if (condition.when_true.size() + condition.when_false.size() <= k_max_ways) {
        return condition;
    }
    // What a clean machine is sure of stays sure.
    const bool is_usual = is_certain(condition.when_true);
    Assumption whole = {0, 0, !is_usual, is_usual || is_certain(condition.when_false)};
    for (const auto& guard : condition.when_true) {
        for (const auto& part : guard) {
            whole.subject = whole.subject * 31 + part.subject + part.value + (part.holds ? 1 : 0);
        }
    }
    return Condition::of({whole});
}

/// The ways that are left once `fact` is known, without it.
std::vector<Guard> ways_given(const std::vector<Guard>& ways, const Assumption& fact) {
    auto left = filtered(ways, [&](const Guard& way) { return compatible(way, {fact}); });
    for (auto& way : left) {
        std::erase(way, fact);
    }
    return left;
}

/// Tries both outcomes of each assumption in turn, and gives up with false once `budget` is spent.
bool cover_all_outcomes(const std::vector<Guard>& ways, int& budget) {
    if (std::ranges::any_of(ways, &Guard::empty)) {
        return true;
    }
    if (ways.empty() || --budget < 0) {
        return false;
    }
    const auto first = ways[0][0];
    const auto absent = first.holds ? first.negated() : first;
    return cover_all_outcomes(ways_given(ways, absent), budget) &&
           (first.is_unlikely || cover_all_outcomes(ways_given(ways, absent.negated()), budget));
}

} // namespace

bool is_certain(const std::vector<Guard>& ways) {
    int budget = 500;
    return cover_all_outcomes(ways, budget);
}

Assumption Assumption::that(std::string_view subject, std::string_view value) {
    const std::hash<std::string_view> hash;
    return {hash(subject), hash(value), true};
}

bool compatible(const Guard& left, const Guard& right) {
    const auto contradict = [](const Assumption& a, const Assumption& b) {
        return a.subject == b.subject && (a.value == b.value ? a.holds != b.holds : a.holds && b.holds);
    };
    return std::ranges::find_first_of(left, right, contradict) == left.end();
}

Guard joined(Guard left, const Guard& right) {
    for (const auto& assumption : right) {
        if (std::ranges::find(left, assumption) == left.end()) {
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

Value hole_value(std::string_view name) {
    return text_value(hole(name));
}

std::optional<std::string> only_text(const Value& value) {
    if (value.empty() || value[0].datum.items || !is_known(value[0].datum.text)) {
        return std::nullopt;
    }
    const bool all_same =
        std::ranges::all_of(value, [&](const auto& one) { return one.datum == value[0].datum; });
    return all_same ? std::optional(value[0].datum.text) : std::nullopt;
}

void add_under(Value& value, const Value& more, const Guard& guard) {
    for (const auto& one : more) {
        if (compatible(guard, one.guard)) {
            value.push_back({joined(guard, one.guard), one.datum});
        }
    }
}

Value bounded(Value value, std::string_view name) {
    constexpr std::size_t k_worth_condensing = 8;
    if (value.size() > k_worth_condensing && value.size() <= 4 * k_max_alternatives) {
        value = condensed(std::move(value));
    }
    return value.size() > k_max_alternatives ? text_value(overflow_hole(name)) : std::move(value);
}

util::Strings all_words(const std::vector<Words>& ways) {
    util::Strings all;
    for (const auto& way : ways) {
        append(all, way.words);
    }
    return all;
}

std::vector<Combination> combinations(std::vector<Value> values) {
    for (;;) {
        if (auto all = try_combinations(values)) {
            return std::move(*all);
        }
        const auto rank = [](const Value& value) {
            return std::pair(value.size() > 1 && !has_url_or_digest(value), value.size());
        };
        *std::ranges::max_element(values, {}, rank) = text_value(overflow_hole("this"));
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

Condition Condition::constant(bool holds) {
    const Condition always = {{Guard()}, {}};
    return holds ? always : !always;
}

Condition Condition::of(const Guard& guard) {
    Condition condition = {{guard}, {}};
    for (auto failing = guard.begin(); failing != guard.end(); ++failing) {
        condition.when_false.push_back(joined({guard.begin(), failing}, {failing->negated()}));
    }
    return condition;
}

Condition Condition::opaque(std::string_view text) {
    return of({Assumption::that(std::string("?").append(text))});
}

Condition Condition::unlikely(std::string_view text) {
    auto assumption = Assumption::that(std::string("!").append(text));
    assumption.is_unlikely = true;
    return of({assumption});
}

Condition Condition::equal(const Value& left, const Value& right) {
    return over({left, right}, [](const auto& data) {
        const bool first_is_known = is_known(data[0].text);
        const auto& subject = data[first_is_known ? 1 : 0];
        const auto& other = data[first_is_known ? 0 : 1];
        if (subject.items && other.items) {
            return opaque("containers");
        }
        if (subject.items || other.items) {
            return is_known(subject.text) ? constant(false) : opaque(subject.text);
        }
        if (is_known(subject.text)) {
            return constant(subject == other);
        }
        return is_known(other.text) ? of({Assumption::that(subject.text, other.text)})
                                    : opaque(subject.text + other.text);
    });
}

Condition Condition::over(std::vector<Value> values,
                          const std::function<Condition(const std::vector<Datum>&)>& test) {
    Condition whole;
    for (const auto& combination : combinations(std::move(values))) {
        const auto part = test(combination.data);
        append(whole.when_true, cross_product({combination.guard}, part.when_true));
        append(whole.when_false, cross_product({combination.guard}, part.when_false));
    }
    return simplified(std::move(whole));
}

Condition both(const Condition& left, const Condition& right) {
    Condition whole = {cross_product(left.when_true, right.when_true), left.when_false};
    append(whole.when_false, cross_product(left.when_true, right.when_false));
    return simplified(std::move(whole));
}

Condition either(const Condition& left, const Condition& right) {
    return !both(!left, !right);
}

Value choose(const Condition& condition, const Value& if_true, const Value& if_false) {
    Value result;
    const auto add_arm = [&](const Value& own, const Value& other, const std::vector<Guard>& guards) {
        for (const auto& one : own) {
            if (std::ranges::find(other, one) == other.end()) {
                for (const auto& guard : guards) {
                    add_under(result, {one}, guard);
                }
            } else if (&own == &if_true) { // What both arms have does not depend on the condition.
                result.push_back(one);
            }
        }
    };
    add_arm(if_true, if_false, condition.when_true);
    add_arm(if_false, if_true, condition.when_false);
    return result;
}

std::vector<Guard> cross_product(const std::vector<Guard>& left, const std::vector<Guard>& right) {
    std::vector<Guard> result;
    for (const auto& a : left) {
        for (const auto& b : right) {
            if (compatible(a, b)) {
                result.push_back(joined(a, b));
            }
        }
    }
    return result;
}

} // namespace mirror::scan
