#pragma once

#include "condition.hpp"

#include <map>

namespace mirror::scan {

/// How a run of statements ended.
enum class Flow { on, next_round, leave_loop, leave };

/// The flow that `return`, `break` or `continue` brings about; `on` for any other word.
Flow flow_after(std::string_view keyword);

/// The variables of a file or a function, at one point of reading it.
class Scope {
public:
    using Variables = std::map<std::string, Value, std::less<>>;
    using Block = std::function<Flow()>;

    /// A name with this in front stands for the parent's variable, for the caller to copy out afterwards.
    static constexpr char k_outer = '^';

    Scope() = default;
    /// Sees the variables of `parent`, and stands on the assumptions that `caller` has made.
    Scope(const Scope* parent, const Scope& caller)
        : m_parent(parent), m_ways(caller.m_ways), m_text_read(caller.m_text_read) {}

    bool has(std::string_view name) const { return find(name) != nullptr; }
    /// A hole if it is not set, since it may be given from outside. Throws once this scope and those that it
    /// called have read so much text that the source must be running away.
    Value get(std::string_view name) const;
    void set(std::string_view name, Value value);
    /// Those set here, outside any branch that is under way.
    const Variables& own() const { return m_layers.front(); }

    const std::vector<Guard>& ways() const { return m_ways; }
    /// `value` as it is for whoever leaves with it from this point.
    Value leaving_with(const Value& value) const;

    /// Takes each arm that can be taken, and unites what they set.
    Flow branch(const Condition& condition, const Block& if_true, const Block& if_false = {});
    /// Runs `block` where `guard` holds.
    void under(const Guard& guard, const std::function<void()>& block);
    /// Runs a loop's round, a function or an included file. What was assumed by leaving it early does not
    /// outlast it, but a URL that was set on the way out does.
    Flow enclose(const Block& block);

private:
    struct Arm {
        Flow flow;
        Variables written;
    };

    /// An arm that left early, with the variables as it left them.
    struct Departure {
        std::vector<Guard> ways;
        Variables variables;
    };

    const Value* find(std::string_view name) const;
    const Value* find_outside(std::string_view name) const;
    /// `newest` over all the layers.
    Variables flattened(Variables newest = {}) const;
    void rejoin(const Departure& departure);
    Arm take(std::vector<Guard> ways, const Block& block);

    const Scope* m_parent = nullptr;
    /// One more for each arm that is under way.
    std::vector<Variables> m_layers{1};
    /// The ways to have come to this point.
    std::vector<Guard> m_ways{1};
    std::vector<Departure> m_departures;
    std::shared_ptr<std::size_t> m_text_read = std::make_shared<std::size_t>();
};

/// Runs `round(0)` to `round(count - 1)` as the rounds of a loop.
Flow loop(Scope& scope, std::size_t count, const std::function<Flow(std::size_t)>& round);

} // namespace mirror::scan
