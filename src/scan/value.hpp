#pragma once

#include "text.hpp"

#include <functional>
#include <memory>

// A scan takes both arms of every `if` that it cannot decide, so a variable has several alternatives. Each
// remembers the assumptions that it stands on, and only alternatives whose assumptions agree are ever put
// together. That is what keeps one arm's URL from the other arm's checksum.

namespace mirror::scan {

/// That some unknown does or does not equal some value, both as hashes.
struct Assumption {
    std::size_t subject;
    std::size_t value;
    bool holds;

    static Assumption that(std::string_view subject, std::string_view value = {});
    Assumption negated() const { return {subject, value, !holds}; }
    bool operator==(const Assumption&) const = default;
};

/// Assumptions that all hold.
using Guard = std::vector<Assumption>;

bool agree(const Guard& left, const Guard& right);
Guard joined(Guard left, const Guard& right);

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

/// All that an expression may come to. Empty where no way through the code reaches it.
using Value = std::vector<Alternative>;

struct Item {
    std::string key; ///< Empty in a list.
    Value value;
};

Value value_of(Datum datum);
Value text_value(std::string text);
/// The text, if there is just one and it is known.
std::optional<std::string> only_text(const Value& value);

/// Adds those of `more` that agree with `guard`, now standing on it too.
void add_under(Value& value, const Value& more, const Guard& guard);
/// Replaces a value that has grown too large to follow with a hole.
Value bounded(Value value, std::string_view name);

/// One way for a command's words to come out.
struct Words {
    Guard guard;
    util::Strings words;
};

util::Strings all_words(const std::vector<Words>& ways);

/// One way for several values to be at once.
struct Combination {
    Guard guard;
    std::vector<Datum> data;
};

/// Where there would be too many, the values that matter least to a download become holes.
std::vector<Combination> combinations(std::vector<Value> values);

/// What `operation` gives for each combination.
Value combine(std::vector<Value> values, const std::function<Value(const std::vector<Datum>&)>& operation);
Value concatenate(std::vector<Value> pieces);

} // namespace mirror::scan
