#include "mirror/git/contents.hpp"

namespace mirror::git {

util::Strings Contents::tips() const {
    std::vector<std::string_view> ids(pins.begin(), pins.end());
    ids.emplace_back(head);
    for (const auto& ref : refs) {
        ids.emplace_back(ref.second);
    }
    return sorted_ids(ids);
}

util::Strings sorted_ids(const std::vector<std::string_view>& ids) {
    // The first characters, as a number, settle nearly every comparison without a look at the text.
    std::vector<std::pair<std::uint64_t, std::string_view>> keyed;
    keyed.reserve(ids.size());
    for (const auto id : ids) {
        std::uint64_t key = 0;
        for (std::size_t i = 0; i < sizeof key; ++i) {
            key = key * 256 + (i < id.size() ? static_cast<unsigned char>(id[i]) : 0);
        }
        keyed.emplace_back(key, id);
    }
    std::ranges::sort(keyed);
    util::Strings sorted;
    for (const auto& entry : keyed) {
        if (sorted.empty() || sorted.back() != entry.second) {
            sorted.emplace_back(entry.second);
        }
    }
    return sorted;
}

bool is_object_id(std::string_view text) {
    return util::is_lower_hex(text, 40);
}

bool is_ref_name(std::string_view name) {
    const auto is_forbidden = [](char c) {
        return static_cast<unsigned char>(c) <= ' ' || util::contains("\x7f~^:?*[\\", {&c, 1});
    };
    const auto is_bad_part = [](std::string_view part) {
        return part.empty() || part.starts_with('.') || part.ends_with(".lock");
    };
    const auto parts = util::split(name, '/');
    return name.starts_with("refs/") && !name.ends_with('.') && !util::contains(name, "..") &&
           !util::contains(name, "@{") && std::ranges::none_of(name, is_forbidden) &&
           std::ranges::none_of(parts, is_bad_part);
}

} // namespace mirror::git
