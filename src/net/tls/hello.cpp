#include "mirror/net/tls/hello.hpp"

#include <algorithm>

namespace mirror::tls {
namespace {

constexpr std::size_t k_record_header_size = 5;

std::string_view take(std::string_view& bytes, std::size_t count) {
    const auto taken = bytes.substr(0, count);
    bytes.remove_prefix(taken.size());
    return taken;
}

std::size_t take_number(std::string_view& bytes, std::size_t width) {
    std::size_t number = 0;
    for (const char byte : take(bytes, width)) {
        number = number * 256 + static_cast<unsigned char>(byte);
    }
    return number;
}

std::string_view take_sized(std::string_view& bytes, std::size_t width) {
    return take(bytes, take_number(bytes, width));
}

} // namespace

bool starts_handshake(std::string_view bytes) {
    return bytes.starts_with('\x16');
}

std::size_t first_record_size(std::string_view start) {
    take(start, 3);
    return k_record_header_size + (start.size() < 2 ? 0 : take_number(start, 2));
}

std::string server_name_in(std::string_view record) {
    // RFC 8446, section 4.1.2, and RFC 6066, section 3.
    constexpr std::size_t k_type_length_version_random = 1 + 3 + 2 + 32;
    take(record, k_record_header_size + k_type_length_version_random);
    take_sized(record, 1); // The session id.
    take_sized(record, 2); // The cipher suites.
    take_sized(record, 1); // The compression methods.
    for (auto extensions = take_sized(record, 2); !extensions.empty();) {
        const auto type = take_number(extensions, 2);
        if (auto content = take_sized(extensions, 2); type == 0) {
            take(content, 3); // The list's length, and the name's type.
            return std::string(take_sized(content, 2));
        }
    }
    return {};
}

} // namespace mirror::tls
