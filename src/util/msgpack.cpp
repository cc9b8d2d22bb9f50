#include "mirror/util/msgpack.hpp"

#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"

// Debian 12's msgpack-c conflicts with our Boost, and its msgpuck does not check lengths safely.

namespace mirror::util {
namespace {

class MsgpackReader {
public:
    explicit MsgpackReader(std::string_view bytes) : m_rest(bytes) {}

    /// Negative numbers, floats and extensions have no use here, and become null.
    json::value read(int depth) {
        const auto type = number(1);
        if (type < 0x80) {
            return type;
        }
        if (type < 0xa0) {
            return type < 0x90 ? map(type - 0x80, depth) : array(type - 0x90, depth);
        }
        if (type < 0xc0) {
            return json::string(take(type - 0xa0));
        }
        if (type == 0xc2 || type == 0xc3) {
            return type == 0xc3;
        }
        if (type >= 0xc4 && type <= 0xc6) {
            return json::string(to_hex(take(number(1ULL << (type - 0xc4)))));
        }
        if (type >= 0xcc && type <= 0xcf) {
            return number(1ULL << (type - 0xcc));
        }
        if (type >= 0xd9 && type <= 0xdb) {
            return json::string(take(number(1ULL << (type - 0xd9))));
        }
        if (type >= 0xdc && type <= 0xdf) {
            const auto size = number(type % 2 == 0 ? 2 : 4);
            return type < 0xde ? array(size, depth) : map(size, depth);
        }
        take(skipped_size(type));
        return nullptr;
    }

private:
    std::uint64_t skipped_size(std::uint64_t type) {
        if (type >= 0xc7 && type <= 0xc9) {
            return number(1ULL << (type - 0xc7)) + 1;
        }
        if (type == 0xca || type == 0xcb) {
            return 4ULL << (type - 0xca);
        }
        if (type >= 0xd0 && type <= 0xd8) {
            return type < 0xd4 ? 1ULL << (type - 0xd0) : (1ULL << (type - 0xd4)) + 1;
        }
        return 0;
    }

    std::string_view take(std::uint64_t size) {
        if (size > m_rest.size()) {
            throw Error("the MessagePack data is cut short");
        }
        const auto taken = m_rest.substr(0, size);
        m_rest.remove_prefix(size);
        return taken;
    }

    std::uint64_t number(std::uint64_t size) {
        std::uint64_t value = 0;
        for (const char byte : take(size)) {
            value = value << 8U | static_cast<unsigned char>(byte);
        }
        return value;
    }

    json::value read_inner(int depth) {
        constexpr int k_deepest = 16;
        if (depth == k_deepest) {
            throw Error("the MessagePack data is nested too deeply");
        }
        return read(depth + 1);
    }

    json::value array(std::uint64_t size, int depth) {
        json::array items;
        while (items.size() < size) {
            items.push_back(read_inner(depth));
        }
        return items;
    }

    json::value map(std::uint64_t size, int depth) {
        json::object fields;
        for (; size > 0; --size) {
            const auto key = read_inner(depth);
            fields[key.is_string() ? key.get_string().subview() : ""] = read_inner(depth);
        }
        return fields;
    }

    std::string_view m_rest;
};

} // namespace

json::object parse_msgpack_map(std::string_view bytes) {
    auto value = MsgpackReader(bytes).read(0);
    if (!value.is_object()) {
        throw Error("not a MessagePack map");
    }
    return std::move(value.get_object());
}

} // namespace mirror::util
