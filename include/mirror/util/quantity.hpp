#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace mirror::util {

/// "512", "1.5 GiB", "2TB". KB, MB and so on are powers of 1000; KiB and a bare K are powers of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// "30", "30s", "5m", "12h", "7d".
std::optional<std::chrono::seconds> parse_duration(std::string_view text);

} // namespace mirror::util
