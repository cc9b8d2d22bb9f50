#include "mirror/git/contents.hpp"

#include <set>

namespace mirror::git {

util::Strings Contents::tips() const {
    std::set<std::string> ids(pins.begin(), pins.end());
    ids.insert(head);
    for (const auto& ref : refs) {
        ids.insert(ref.second);
    }
    return {ids.begin(), ids.end()};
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
