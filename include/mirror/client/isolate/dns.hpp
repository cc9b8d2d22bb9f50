#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mirror::isolate {

/// 127.3.14.3, the address of every name. It is not 127.0.0.1, whose ports belong to the program.
constexpr std::uint32_t k_site_address = 0x7f030e03;

struct Lookup {
    /// Set if it was given the site address.
    std::string name;
    std::string reply;
};

/// Nothing if the packet is not a query with one question.
std::optional<Lookup> answer_query(std::string_view packet);

} // namespace mirror::isolate
