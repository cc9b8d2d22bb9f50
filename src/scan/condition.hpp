#pragma once

#include "value.hpp"

namespace mirror::scan {

/// The ways for a test to come out true, and false.
struct Condition {
    std::vector<Guard> when_true;
    std::vector<Guard> when_false;

    static Condition constant(bool holds);
    static Condition of(const Guard& guard);
    /// A test that cannot be decided. Wherever the same `text` comes again, it comes out the same.
    static Condition opaque(std::string_view text);
    static Condition equal(const Value& left, const Value& right);
    /// What `test` gives for each combination.
    static Condition over(std::vector<Value> values,
                          const std::function<Condition(const std::vector<Datum>&)>& test);

    Condition operator!() const { return {when_false, when_true}; }
};

Condition both(const Condition& left, const Condition& right);
Condition either(const Condition& left, const Condition& right);

/// `if_true` where the condition holds, and `if_false` where it does not.
Value choose(const Condition& condition, const Value& if_true, const Value& if_false);

/// Each guard of `left` with each of `right` that it agrees with.
std::vector<Guard> crossed(const std::vector<Guard>& left, const std::vector<Guard>& right);

} // namespace mirror::scan
