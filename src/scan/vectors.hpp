#pragma once

#include "mirror/util/handle.hpp"

#include <algorithm>
#include <functional>
#include <vector>

// Small operations on vectors. Most stand in for std::views, which clang 14 cannot compile.

namespace mirror::scan {

template <typename T, typename Test>
std::vector<T> filtered(const std::vector<T>& items, Test test) {
    std::vector<T> kept;
    std::ranges::copy_if(items, std::back_inserter(kept), test);
    return kept;
}

/// Calls `function` on the items in order.
template <typename Range, typename Function>
auto mapped(const Range& items, Function function) {
    std::vector<std::decay_t<decltype(std::invoke(function, *items.begin()))>> results;
    results.reserve(items.size());
    for (const auto& item : items) {
        results.push_back(std::invoke(function, item));
    }
    return results;
}

/// The items from position `first` on, if there are any.
template <typename T>
std::vector<T> tail(const std::vector<T>& items, std::size_t first) {
    return {items.begin() + static_cast<std::ptrdiff_t>(std::min(first, items.size())), items.end()};
}

template <typename T>
void append(std::vector<T>& items, const std::vector<T>& more) {
    items.insert(items.end(), more.begin(), more.end());
}

/// Keeps an item on a stack for as long as it lives.
template <typename T>
class ScopedPush : util::Immovable {
public:
    ScopedPush(std::vector<T>& stack, T item) : m_stack(stack) { stack.push_back(std::move(item)); }
    ~ScopedPush() { m_stack.pop_back(); }

private:
    std::vector<T>& m_stack;
};

} // namespace mirror::scan
