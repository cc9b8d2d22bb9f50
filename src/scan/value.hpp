#pragma once

#include "text.hpp"
#include "vectors.hpp"

#include <functional>
#include <memory>

// A scan takes both arms of every `if` that it cannot decide, so a variable has several alternatives. Each
// has a guard: the assumptions under which it applies. Alternatives are combined only if their guards are
// compatible, which keeps one arm's URL apart from the other arm's checksum. A "way" is one path through the
// branches.

namespace mirror::scan {

/// The assumption that an unknown subject equals a value, or that it does not. Both are stored as hashes.
struct Assumption {
    std::size_t subject;
    std::size_t value;
    bool holds;
    /// On a clean machine, the subject does not have that value.
    bool is_unlikely = false;

    static Assumption that(std::string_view subject, std::string_view value = {});
    Assumption negated() const { return {subject, value, !holds, is_unlikely}; }
    bool operator==(const Assumption&) const = default;
};

/// Assumptions that all hold.
using Guard = std::vector<Assumption>;

bool compatible(const Guard& left, const Guard& right);
Guard joined(Guard left, const Guard& right);
/// Joins each guard of `left` with each compatible guard of `right`.
std::vector<Guard> cross_product(const std::vector<Guard>& left, const std::vector<Guard>& right);
/// True if one of the ways is sure to be taken on a clean machine.
bool is_certain(const std::vector<Guard>& ways);

struct Item;

struct Datum {
    enum class Kind { text, number, none, list, dict, function };

    Kind kind = Kind::text;
    /// Also a number's digits, and a function's name.
    std::string text{};
    /// Of a list or a dict.
    std::shared_ptr<const std::vector<Item>> items{};
    /// How many lists and dicts deep it is.
    int height = 0;

    bool operator==(const Datum&) const = default;
};

struct Alternative {
    Guard guard;
    Datum datum;

    bool operator==(const Alternative&) const = default;
};

/// All the possible results of an expression. Empty if the expression is unreachable.
using Value = std::vector<Alternative>;

struct Item {
    std::string key; ///< Empty in a list.
    Value value;
};

Value value_of(Datum datum);
Value text_value(std::string text);
Value hole_value(std::string_view name);
/// The text, if there is just one and it is known.
std::optional<std::string> only_text(const Value& value);

/// True if the text of any alternative passes the test.
template <typename Test>
bool may_be(const Value& value, Test test) {
    return std::ranges::any_of(value, [&](const Alternative& one) { return test(one.datum.text); });
}

/// Adds the alternatives of `more` that are compatible with `guard`, with `guard` joined to their own.
void add_under(Value& value, const Value& more, const Guard& guard);
/// Replaces a value that has grown too large to follow with a hole.
Value bounded(Value value, std::string_view name);

/// One possible expansion of a command's words.
struct Words {
    Guard guard;
    util::Strings words;
};

util::Strings all_words(const std::vector<Words>& ways);

/// A compatible choice of one alternative from each of several values.
struct Combination {
    Guard guard;
    std::vector<Datum> data;
};

/// If there would be too many combinations, values become holes, those without a URL or digest first.
std::vector<Combination> combinations(std::vector<Value> values);

/// Applies `operation` to each combination.
Value combine(std::vector<Value> values, const std::function<Value(const std::vector<Datum>&)>& operation);
Value concatenate(std::vector<Value> pieces);

/// The guards under which a test is true, and those under which it is false.
struct Condition {
    std::vector<Guard> when_true;
    std::vector<Guard> when_false;

    static Condition constant(bool holds);
    static Condition of(const Guard& guard);
    /// A test that cannot be decided. Tests with the same `text` have the same outcome.
    static Condition opaque(std::string_view text);
    /// The same, for a test that fails on a clean machine, such as whether a download is there already.
    static Condition unlikely(std::string_view text);
    static Condition equal(const Value& left, const Value& right);
    /// Applies `test` to each combination.
    static Condition over(std::vector<Value> values,
                          const std::function<Condition(const std::vector<Datum>&)>& test);

    Condition operator!() const { return {when_false, when_true}; }
};

Condition both(const Condition& left, const Condition& right);
Condition either(const Condition& left, const Condition& right);

/// `if_true` where the condition holds, and `if_false` where it does not.
Value choose(const Condition& condition, const Value& if_true, const Value& if_false);

} // namespace mirror::scan
