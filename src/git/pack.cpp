#include "mirror/git/pack.hpp"

#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"

#include <algorithm>

namespace mirror::git {
namespace {

bool ends_with_own_checksum(util::File& file) {
    if (file.size() < 2 * Pack::k_checksum_size) {
        return false;
    }
    const auto content_size = file.size() - Pack::k_checksum_size;
    util::Hasher hasher("sha1");
    file.copy_to([&](std::string_view bytes) { hasher.update(bytes); }, content_size);
    return hasher.finish() == file.read_at(content_size, Pack::k_checksum_size);
}

std::uint64_t big_endian_at(const util::File& file, std::uint64_t offset) {
    std::uint64_t number = 0;
    for (const char byte : file.read_at(offset, 4)) {
        number = number * 256 + static_cast<unsigned char>(byte);
    }
    return number;
}

} // namespace

std::uint64_t Pack::object_count() const {
    return big_endian_at(util::File::open(file), k_count_offset);
}

std::string Pack::checksum() const {
    const auto pack = util::File::open(file);
    return pack.read_at(pack.size() - std::min<std::uint64_t>(pack.size(), k_checksum_size), k_checksum_size);
}

bool Pack::holds(std::string_view id) const {
    // After any header come 256 counts, of the ids that start with at most each byte, and then the sorted
    // ids. Version 1 has no header, and puts an offset before each id.
    constexpr std::uint64_t k_count_size = 4;
    const auto table = util::File::open(index());
    const auto wanted = util::from_hex(id);
    const bool is_v1 = table.read_at(0, 4) != "\377tOc";
    const std::uint64_t counts = is_v1 ? 0 : 8;
    const std::uint64_t gap = is_v1 ? 4 : 0;
    const auto ids = counts + 256 * k_count_size + gap;
    std::uint64_t low = 0;
    for (auto high = big_endian_at(table, counts + 255 * k_count_size); low < high;) {
        const auto middle = (low + high) / 2;
        const auto found = table.read_at(ids + middle * (wanted.size() + gap), wanted.size());
        if (found == wanted) {
            return true;
        }
        if (found < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return false;
}

bool Pack::is_sound() const {
    auto pack = util::File::open(file);
    auto table = util::File::open(index());
    return ends_with_own_checksum(pack) && ends_with_own_checksum(table) &&
           checksum() == table.read_at(table.size() - 2 * k_checksum_size, k_checksum_size);
}

std::optional<bool> Pack::try_is_sound() const {
    try {
        return is_sound();
    } catch (const util::Error& error) {
        if (util::is_shortage(error)) {
            throw;
        }
        return std::nullopt;
    }
}

std::vector<Pack> packs_in(const util::Path& objects) {
    std::vector<Pack> packs;
    for (const auto& file : util::entries_of(objects / "pack")) {
        if (const Pack pack{file}; file.extension() == ".pack" && fs::exists(pack.index())) {
            packs.push_back(pack);
        }
    }
    return packs;
}

std::uint64_t objects_in(const std::vector<Pack>& packs) {
    std::uint64_t count = 0;
    for (const auto& pack : packs) {
        count += pack.object_count();
    }
    return count;
}

} // namespace mirror::git
