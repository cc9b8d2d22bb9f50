#include "condition.hpp"

namespace mirror::scan {
namespace {

Condition simplified(Condition condition) {
    constexpr std::size_t k_most_ways = 32;
    if (condition.when_true.empty() || condition.when_false.empty()) {
        return Condition::constant(!condition.when_true.empty());
    }
    if (condition.when_true.size() + condition.when_false.size() <= k_most_ways) {
        return condition;
    }
    Assumption whole = {0, 0, true};
    for (const auto& guard : condition.when_true) {
        for (const auto& part : guard) {
            whole.subject = whole.subject * 31 + part.subject + part.value + (part.holds ? 1 : 0);
        }
    }
    return Condition::of({whole});
}

void append(std::vector<Guard>& guards, const std::vector<Guard>& more) {
    guards.insert(guards.end(), more.begin(), more.end());
}

} // namespace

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
        append(whole.when_true, crossed({combination.guard}, part.when_true));
        append(whole.when_false, crossed({combination.guard}, part.when_false));
    }
    return simplified(std::move(whole));
}

Condition both(const Condition& left, const Condition& right) {
    Condition whole = {crossed(left.when_true, right.when_true), left.when_false};
    append(whole.when_false, crossed(left.when_true, right.when_false));
    return simplified(std::move(whole));
}

Condition either(const Condition& left, const Condition& right) {
    return !both(!left, !right);
}

Value choose(const Condition& condition, const Value& if_true, const Value& if_false) {
    Value result;
    const auto add_arm = [&](const Value& own, const Value& other, const std::vector<Guard>& guards) {
        for (const auto& one : own) {
            if (std::find(other.begin(), other.end(), one) == other.end()) {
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

std::vector<Guard> crossed(const std::vector<Guard>& left, const std::vector<Guard>& right) {
    std::vector<Guard> result;
    for (const auto& a : left) {
        for (const auto& b : right) {
            if (agree(a, b)) {
                result.push_back(joined(a, b));
            }
        }
    }
    return result;
}

} // namespace mirror::scan
