#include "scope.hpp"

#include "mirror/util/error.hpp"
#include "settings.hpp"

#include <utility>

namespace mirror::scan {
namespace {

/// Too many ways are replaced by what they all have in common.
std::vector<Guard> bounded(std::vector<Guard> ways) {
    constexpr std::size_t k_max_ways = 8;
    if (ways.size() <= k_max_ways) {
        return ways;
    }
    auto common = ways[0];
    for (const auto& way : ways) {
        std::erase_if(common, [&](const auto& one) { return std::ranges::find(way, one) == way.end(); });
    }
    if (!is_certain(ways)) {
        common = joined(std::move(common), {Assumption::that("one of many ways")});
    }
    return {common};
}

std::string_view plain_name(std::string_view name) {
    return name.substr(name.starts_with(Scope::k_outer) ? 1 : 0);
}

/// In bytes. A CMake list is split at each use, so even a short element has a minimum cost.
std::size_t cost_of_reading(std::string_view text) {
    constexpr std::size_t k_min_element_cost = 32;
    return std::max(text.size(),
                    k_min_element_cost * static_cast<std::size_t>(std::ranges::count(text, ';')));
}

} // namespace

Flow flow_after(std::string_view keyword) {
    if (keyword == "break") {
        return Flow::break_loop;
    }
    if (keyword == "continue") {
        return Flow::continue_loop;
    }
    return keyword == "return" ? Flow::exit_body : Flow::normal;
}

const Value* Scope::find(std::string_view name) const {
    const auto* value = find_exactly(name);
    return value != nullptr || m_settings == nullptr ? value
                                                     : find_exactly(k_global + std::string(plain_name(name)));
}

const Value* Scope::find_exactly(std::string_view name) const {
    for (auto layer = m_layers.size(); layer-- > 0;) {
        if (const auto found = m_layers[layer].find(name); found != m_layers[layer].end()) {
            return &found->second;
        }
    }
    return find_outside(name);
}

const Value* Scope::find_outside(std::string_view name) const {
    return m_parent != nullptr ? m_parent->find_exactly(plain_name(name)) : nullptr;
}

Value Scope::value_if_unset(std::string_view name) const {
    name = name.substr(name.starts_with(k_outer) || name.starts_with(k_global) ? 1 : 0);
    return m_settings != nullptr ? text_value(m_settings->variable(name)) : hole_value(name);
}

Scope::Variables Scope::flattened(Variables newest) const {
    std::for_each(m_layers.rbegin(), m_layers.rend(),
                  [&](const auto& layer) { newest.insert(layer.begin(), layer.end()); });
    return newest;
}

Value Scope::get(std::string_view name) const {
    const auto is_reachable = [&](const Alternative& one) {
        return std::ranges::any_of(m_ways, [&](const auto& way) { return compatible(way, one.guard); });
    };
    const auto* value = find(name);
    const auto possible = value != nullptr ? filtered(*value, is_reachable) : Value();
    constexpr std::size_t k_max_text = 128U << 20U;
    for (const auto& one : possible) {
        *m_text_read += cost_of_reading(one.datum.text);
    }
    if (*m_text_read > k_max_text) {
        throw util::Error("its variables hold too much text to follow");
    }
    return possible.empty() ? value_if_unset(name) : possible;
}

void Scope::set(std::string_view name, Value value) {
    m_layers.back().insert_or_assign(std::string(name), bounded(std::move(value), name));
}

void Scope::take_from(const Scope& inner) {
    for (const auto& [name, value] : inner.own()) {
        if (name.starts_with(k_outer) || name.starts_with(k_global)) {
            set(plain_name(name), value);
        }
    }
}

Value Scope::guarded(const Value& value) const {
    Value result;
    for (const auto& way : m_ways) {
        add_under(result, value, way);
    }
    return result;
}

Scope::Arm Scope::run_arm(std::vector<Guard> ways, const Block& block) {
    m_layers.emplace_back();
    auto before = std::exchange(m_ways, bounded(std::move(ways)));
    const auto undo = [&] {
        m_ways = std::move(before);
        auto written = std::move(m_layers.back());
        m_layers.pop_back();
        return written;
    };
    try {
        const auto flow = block ? block() : Flow::normal;
        return {flow, undo()};
    } catch (...) {
        undo();
        throw;
    }
}

Flow Scope::branch(const Condition& condition, const Block& if_true, const Block& if_false) {
    const auto true_ways = cross_product(m_ways, condition.when_true);
    const auto false_ways = cross_product(m_ways, condition.when_false);
    if (true_ways.empty() || false_ways.empty()) {
        const auto& only = true_ways.empty() ? if_false : if_true;
        return only ? only() : Flow::normal;
    }
    const auto first = run_arm(true_ways, if_true);
    const auto second = run_arm(false_ways, if_false);
    const bool one_leaves = (first.flow == Flow::normal) != (second.flow == Flow::normal);
    const bool first_stays = first.flow == Flow::normal;
    const auto& written = (first_stays ? second : first).written;
    const auto holds_url = [](const auto& variable) { return may_be(variable.second, looks_like_url); };
    if (one_leaves && std::ranges::any_of(written, holds_url)) {
        m_early_exits.push_back({bounded(first_stays ? false_ways : true_ways), flattened(written)});
    }

    auto names = first.written;
    names.insert(second.written.begin(), second.written.end());
    for (const auto& variable : names) {
        const auto& name = variable.first;
        const auto after = [&](const Arm& arm) {
            return arm.written.contains(name) ? arm.written.at(name) : get(name);
        };
        set(name, choose(condition, after(first), after(second)));
    }
    if (one_leaves) {
        m_ways = bounded(first_stays ? true_ways : false_ways);
    }
    return std::min(first.flow, second.flow);
}

void Scope::under(const Guard& guard, const std::function<void()>& block) {
    branch(Condition::of(guard), [&] {
        block();
        return Flow::normal;
    });
}

Flow Scope::enclose(const Block& block) {
    auto before = m_ways;
    auto earlier = std::exchange(m_early_exits, {});
    const auto flow = block();
    m_ways = std::move(before);
    for (const auto& early_exit : std::exchange(m_early_exits, std::move(earlier))) {
        merge_early_exit(early_exit);
    }
    return flow;
}

void Scope::merge_early_exit(const EarlyExit& early_exit) {
    auto has_left = Condition::constant(false);
    for (const auto& way : early_exit.ways) {
        has_left = either(has_left, Condition::of(way));
    }
    for (const auto& [name, now] : flattened()) {
        const auto* kept =
            early_exit.variables.contains(name) ? &early_exit.variables.at(name) : find_outside(name);
        set(name, choose(has_left, kept != nullptr ? *kept : value_if_unset(name), now));
    }
}

Flow loop(Scope& scope, std::size_t count, const std::function<Flow(std::size_t)>& round) {
    for (std::size_t i = 0; i < count; ++i) {
        if (const auto flow = scope.enclose([&] { return round(i); }); flow > Flow::continue_loop) {
            return flow == Flow::exit_body ? flow : Flow::normal;
        }
    }
    return Flow::normal;
}

} // namespace mirror::scan
