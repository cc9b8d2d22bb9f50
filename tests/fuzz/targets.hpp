#pragma once

#include "clock.hpp"

#include <cstdint>
#include <stdexcept>
#include <string_view>

// Each target takes any bytes, and throws if the parsers break a promise on them.

namespace mirror::fuzz {

void bundles(std::string_view input);
void cache_headers(std::string_view input);
void packages(std::string_view input);
void packets(std::string_view input);
void ranges(std::string_view input);
void scanners(std::string_view input);
void urls(std::string_view input);

/// Not a util::Error, which the targets take for a proper refusal.
inline void require(bool holds, const char* promise) {
    if (!holds) {
        throw std::logic_error(promise);
    }
}

} // namespace mirror::fuzz

#ifdef MIRROR_LIBFUZZER
#define MIRROR_FUZZER(target)                                                                                \
    extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {                      \
        mirror::fuzz::start_clock();                                                                         \
        mirror::fuzz::target({reinterpret_cast<const char*>(data), size});                                   \
        return 0;                                                                                            \
    }
#else
#define MIRROR_FUZZER(target)
#endif
