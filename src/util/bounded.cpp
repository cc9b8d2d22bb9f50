#include "mirror/util/bounded.hpp"

#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::util {

Error too_large(std::string_view what, std::uint64_t limit, std::string remedy) {
    return Error(fmt::format("{} is larger than the limit of {}", what, human_size(limit)),
                 std::move(remedy));
}

std::string read_file_within(const Path& path, std::uint64_t limit, const std::string& remedy) {
    auto file = File::open(path);
    const auto require_within = [&](std::uint64_t size) {
        if (size > limit) {
            throw too_large(path.string(), limit, remedy);
        }
    };
    require_within(file.size());
    std::string text;
    file.copy_to([&](std::string_view bytes) { // A pipe has no size.
        require_within(text.size() + bytes.size());
        text += bytes;
    });
    return text;
}

} // namespace mirror::util
