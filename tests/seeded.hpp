#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

namespace mirror::test {

/// Makes the same choices on every system, which the standard's distributions do not.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : m_engine(seed) {}

    std::uint64_t below(std::uint64_t limit) { return m_engine() % limit; }

    template <typename T>
    T one_of(std::initializer_list<T> choices) {
        return *(choices.begin() + below(choices.size()));
    }

    /// Up to `most` of the pieces, joined.
    std::string some_of(std::initializer_list<const char*> pieces, std::uint64_t most) {
        std::string text;
        for (auto count = below(most + 1); count > 0; --count) {
            text += one_of(pieces);
        }
        return text;
    }

private:
    std::mt19937_64 m_engine;
};

} // namespace mirror::test
