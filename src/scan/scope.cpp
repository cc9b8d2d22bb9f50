#include "scope.hpp"

#include "mirror/util/error.hpp"

#include <utility>

namespace mirror::scan {
namespace {

/// Too many ways are replaced by what they all have in common.
std::vector<Guard> bounded(std::vector<Guard> ways) {
    constexpr std::size_t k_most_ways = 8;
    if (ways.size() <= k_most_ways) {
        return ways;
    }
    auto common = ways[0];
    for (const auto& way : ways) {
        std::erase_if(common,
                      [&](const auto& one) { return std::find(way.begin(), way.end(), one) == way.end(); });
    }
    return {common};
}

std::string_view plain_name(std::string_view name) {
    return name.substr(name.starts_with(Scope::k_outer) ? 1 : 0);
}

/// In bytes. A CMake list is taken apart wherever it is used, so its short elements cost as much as long
/// ones.
std::size_t cost_of_reading(std::string_view text) {
    constexpr std::size_t k_least_for_an_element = 32;
    return std::max(text.size(),
                    k_least_for_an_element * static_cast<std::size_t>(std::ranges::count(text, ';')));
}

bool has_url(const Scope::Variables& variables) {
    return std::ranges::any_of(variables, [](const auto& variable) {
        return std::ranges::any_of(variable.second,
                                   [](const auto& one) { return looks_like_url(one.datum.text); });
    });
}

} // namespace

Flow flow_after(std::string_view keyword) {
    if (keyword == "break") {
        return Flow::leave_loop;
    }
    if (keyword == "continue") {
        return Flow::next_round;
    }
    return keyword == "return" ? Flow::leave : Flow::on;
}

const Value* Scope::find(std::string_view name) const {
    for (auto layer = m_layers.size(); layer-- > 0;) {
        if (const auto found = m_layers[layer].find(name); found != m_layers[layer].end()) {
            return &found->second;
        }
    }
    return find_outside(name);
}

const Value* Scope::find_outside(std::string_view name) const {
    return m_parent != nullptr ? m_parent->find(plain_name(name)) : nullptr;
}

Scope::Variables Scope::flattened(Variables newest) const {
    std::for_each(m_layers.rbegin(), m_layers.rend(),
                  [&](const auto& layer) { newest.insert(layer.begin(), layer.end()); });
    return newest;
}

Value Scope::get(std::string_view name) const {
    Value possible;
    if (const auto* value = find(name)) {
        std::copy_if(value->begin(), value->end(), std::back_inserter(possible), [&](const auto& one) {
            return std::any_of(m_ways.begin(), m_ways.end(),
                               [&](const auto& way) { return agree(way, one.guard); });
        });
    }
    constexpr std::size_t k_most_text = 128U << 20U;
    for (const auto& one : possible) {
        *m_text_read += cost_of_reading(one.datum.text);
    }
    if (*m_text_read > k_most_text) {
        throw util::Error("its variables hold too much text to follow");
    }
    return possible.empty() ? text_value(hole(plain_name(name))) : possible;
}

void Scope::set(std::string_view name, Value value) {
    m_layers.back().insert_or_assign(std::string(name), bounded(std::move(value), name));
}

Value Scope::leaving_with(const Value& value) const {
    Value result;
    for (const auto& way : m_ways) {
        add_under(result, value, way);
    }
    return result;
}

Scope::Arm Scope::take(std::vector<Guard> ways, const Block& block) {
    m_layers.emplace_back();
    auto before = std::exchange(m_ways, bounded(std::move(ways)));
    const auto undo = [&] {
        m_ways = std::move(before);
        auto written = std::move(m_layers.back());
        m_layers.pop_back();
        return written;
    };
    try {
        const auto flow = block ? block() : Flow::on;
        return {flow, undo()};
    } catch (...) {
        undo();
        throw;
    }
}

Flow Scope::branch(const Condition& condition, const Block& if_true, const Block& if_false) {
    const auto true_ways = crossed(m_ways, condition.when_true);
    const auto false_ways = crossed(m_ways, condition.when_false);
    if (true_ways.empty() || false_ways.empty()) {
        const auto& only = true_ways.empty() ? if_false : if_true;
        return only ? only() : Flow::on;
    }
    const auto first = take(true_ways, if_true);
    const auto second = take(false_ways, if_false);
    const bool one_leaves = (first.flow == Flow::on) != (second.flow == Flow::on);
    const bool first_stays = first.flow == Flow::on;
    if (const auto& written = (first_stays ? second : first).written; one_leaves && has_url(written)) {
        m_departures.push_back({bounded(first_stays ? false_ways : true_ways), flattened(written)});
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
        return Flow::on;
    });
}

Flow Scope::enclose(const Block& block) {
    auto before = m_ways;
    auto earlier = std::exchange(m_departures, {});
    const auto flow = block();
    m_ways = std::move(before);
    for (const auto& departure : std::exchange(m_departures, std::move(earlier))) {
        rejoin(departure);
    }
    return flow;
}

void Scope::rejoin(const Departure& departure) {
    auto has_left = Condition::constant(false);
    for (const auto& way : departure.ways) {
        has_left = either(has_left, Condition::of(way));
    }
    for (const auto& [name, now] : flattened()) {
        const auto* kept =
            departure.variables.contains(name) ? &departure.variables.at(name) : find_outside(name);
        set(name, choose(has_left, kept != nullptr ? *kept : text_value(hole(plain_name(name))), now));
    }
}

Flow loop(Scope& scope, std::size_t count, const std::function<Flow(std::size_t)>& round) {
    for (std::size_t i = 0; i < count; ++i) {
        if (const auto flow = scope.enclose([&] { return round(i); }); flow > Flow::next_round) {
            return flow == Flow::leave ? flow : Flow::on;
        }
    }
    return Flow::on;
}

} // namespace mirror::scan
