#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mirror::isolate {

/// 127.3.14.3, to which every name resolves. The ports of 127.0.0.1 are left to the isolated program.
constexpr std::uint32_t k_site_address = 0x7f030e03;

struct Lookup {
    /// The name that was asked for, if the reply gives `k_site_address`.
    std::string name;
    std::string reply;
};

/// Nothing if the packet is not a query with one question.
std::optional<Lookup> answer_query(std::string_view packet);

} // namespace mirror::isolate
