#pragma once

#include "value.hpp"

#include <map>

namespace mirror::scan {

class Settings;

/// How a sequence of statements ended. Later values leave more enclosing constructs.
enum class Flow { normal, continue_loop, break_loop, exit_body };

/// The flow after `return`, `break` or `continue`; `normal` for any other word.
Flow flow_after(std::string_view keyword);

/// The variables of a file or a function, at one point of reading it.
class Scope {
public:
    using Variables = std::map<std::string, Value, std::less<>>;
    using Block = std::function<Flow()>;

    /// Prefix for a variable of the parent scope. The caller copies such variables out afterwards.
    static constexpr char k_outer = '^';
    /// Prefix for a variable that outlasts its scope, such as one in CMake's cache. It is copied out too, and
    /// is also found by its plain name.
    static constexpr char k_global = '*';

    Scope() = default;
    /// `settings` give the variables that the source does not set. Without them, those are unknown.
    explicit Scope(Settings* settings) : m_settings(settings) {}
    /// Inherits the variables of `parent` and the assumptions of `caller`.
    Scope(const Scope* parent, const Scope& caller)
        : m_parent(parent), m_settings(caller.m_settings), m_ways(caller.m_ways),
          m_text_read(caller.m_text_read) {}

    bool has(std::string_view name) const { return find(name) != nullptr; }
    /// Returns a hole for an unset variable, since it may be given from outside. Throws once this scope and
    /// its callees have read too much text.
    Value get(std::string_view name) const;
    void set(std::string_view name, Value value);
    /// Takes the variables that a finished inner scope set for it.
    void take_from(const Scope& inner);
    /// Gives this scope and its callees a limit of their own on the text that they read.
    void count_text_afresh() { m_text_read = std::make_shared<std::size_t>(); }
    std::size_t text_read() const { return *m_text_read; }
    Settings* settings() const { return m_settings; }
    /// The variables set in this scope, not counting unfinished branches.
    const Variables& own() const { return m_layers.front(); }

    const std::vector<Guard>& ways() const { return m_ways; }
    /// Restricts `value` to the ways that reach this point, for use elsewhere.
    Value guarded(const Value& value) const;

    /// Runs each reachable arm, and merges the variables that they set.
    Flow branch(const Condition& condition, const Block& if_true, const Block& if_false = {});
    /// Runs `block` where `guard` holds.
    void under(const Guard& guard, const std::function<void()>& block);
    /// Runs a loop iteration, a function or an included file. Assumptions made by an early exit end with the
    /// block, but a URL that was set before the exit is kept.
    Flow enclose(const Block& block);

private:
    struct Arm {
        Flow flow;
        Variables written;
    };

    /// An arm that left early, with the variables as it left them.
    struct EarlyExit {
        std::vector<Guard> ways;
        Variables variables;
    };

    const Value* find(std::string_view name) const;
    const Value* find_exactly(std::string_view name) const;
    const Value* find_outside(std::string_view name) const;
    Value value_if_unset(std::string_view name) const;
    /// All the layers merged into one, with `newest` on top.
    Variables flattened(Variables newest = {}) const;
    void merge_early_exit(const EarlyExit& early_exit);
    Arm run_arm(std::vector<Guard> ways, const Block& block);

    const Scope* m_parent = nullptr;
    Settings* m_settings = nullptr;
    /// The base layer, and one for each unfinished arm.
    std::vector<Variables> m_layers{1};
    /// The guards under which this point is reached.
    std::vector<Guard> m_ways{1};
    std::vector<EarlyExit> m_early_exits;
    std::shared_ptr<std::size_t> m_text_read = std::make_shared<std::size_t>();
};

/// Runs `round(0)` to `round(count - 1)` as the iterations of a loop.
Flow loop(Scope& scope, std::size_t count, const std::function<Flow(std::size_t)>& round);

} // namespace mirror::scan
