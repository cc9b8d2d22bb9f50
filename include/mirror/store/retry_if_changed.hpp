#pragma once

#include "mirror/store/index.hpp"

#include <exception>

namespace mirror::store {

/// Runs `look_up_and_open` again if it fails while the index changes. Reading takes no lock, so between the
/// two steps a snapshot may be replaced and its content collected.
template <typename Attempt>
auto retry_if_changed(const Index& index, const Attempt& look_up_and_open) {
    constexpr int k_max_attempts = 4;
    for (int attempts = 1;; ++attempts) {
        const auto version = index.version();
        try {
            return look_up_and_open();
        } catch (const std::exception&) {
            if (attempts == k_max_attempts || index.version() == version) {
                throw;
            }
        }
    }
}

} // namespace mirror::store
