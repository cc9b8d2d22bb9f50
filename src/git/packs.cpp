#include "mirror/git/packs.hpp"

#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::git {
namespace {

constexpr std::size_t k_checksum_size = 20;

bool ends_with_own_checksum(util::File& file) {
    if (file.size() < 2 * k_checksum_size) {
        return false;
    }
    const auto content_size = file.size() - k_checksum_size;
    util::Hasher hasher("sha1");
    file.copy_to([&](std::string_view bytes) { hasher.update(bytes); }, content_size);
    return hasher.finish() == file.read_at(content_size, k_checksum_size);
}

} // namespace

util::Path Pack::index() const {
    return util::Path(file).replace_extension(".idx");
}

std::uint64_t Pack::object_count() const {
    // The header is "PACK", the version and the count, four big-endian bytes each.
    std::uint64_t count = 0;
    for (const char byte : util::File::open(file).read_at(8, 4)) {
        count = count * 256 + static_cast<unsigned char>(byte);
    }
    return count;
}

bool Pack::is_sound() const {
    auto pack = util::File::open(file);
    auto table = util::File::open(index());
    return ends_with_own_checksum(pack) && ends_with_own_checksum(table) &&
           pack.read_at(pack.size() - k_checksum_size, k_checksum_size) ==
               table.read_at(table.size() - 2 * k_checksum_size, k_checksum_size);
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

} // namespace mirror::git
