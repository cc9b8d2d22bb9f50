#include "parts.hpp"

#include "mirror/bundle/index.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/text.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

constexpr std::string_view k_sums_extension = ".sha256";
constexpr std::size_t k_extension_size = 4;
constexpr std::uint64_t k_largest_sums = 4UL * 1024 * 1024;

/// 0 unless the name ends in a dot and three digits.
std::size_t part_number(std::string_view name) {
    const auto extension = name.substr(name.size() - std::min(name.size(), k_extension_size));
    return extension.size() == k_extension_size && extension.starts_with('.')
               ? util::parse_number(extension.substr(1)).value_or(0)
               : 0;
}

bool is_file(const util::Path& path) {
    std::error_code unreachable;
    return fs::is_regular_file(path, unreachable);
}

std::optional<Sums> parse_sums(std::string_view text) {
    Sums sums;
    const auto decoded = util::decode_text(text);
    for (auto line : util::split(decoded, '\n')) {
        util::consume_prefix(line, "\\");
        const auto halves = util::cut(util::trim(line), " ");
        const auto sha256 = util::to_lower(halves.before);
        if (!sha256.empty() &&
            (!halves.found || !util::is_lower_hex(sha256, util::digest_length("sha256")))) {
            return std::nullopt;
        }
        if (const auto number = part_number(halves.after); number > 0) {
            sums[number] = sha256;
        }
    }
    return sums;
}

} // namespace

util::Path part_path(const util::Path& whole, std::size_t number) {
    return fmt::format("{}.{:03}", whole.string(), number);
}

util::Path sums_path(const util::Path& whole) {
    return util::Path(whole).concat(k_sums_extension);
}

std::set<std::size_t> parts_present(const util::Path& whole) {
    std::set<std::size_t> numbers;
    for (std::size_t number = 1; number <= k_most_parts; ++number) {
        if (is_file(part_path(whole, number))) {
            numbers.insert(number);
        }
    }
    return numbers;
}

std::string format_sums(const util::Path& whole, const Sums& sums) {
    std::string text;
    for (const auto& [number, sha256] : sums) {
        const auto name = part_path(whole, number).filename().string();
        const auto escaped = util::replace_all(util::replace_all(name, "\\", "\\\\"), "\n", "\\n");
        text += fmt::format("{}{}  {}\n", escaped == name ? "" : "\\", sha256, escaped);
    }
    return text;
}

std::optional<Sums> read_sums(const util::Path& whole) {
    const auto path = sums_path(whole);
    return is_file(path) ? parse_sums(util::File::open(path).read_at(0, k_largest_sums)) : Sums();
}

bool lists_parts(const util::Path& whole) {
    return !read_sums(whole).value_or(Sums()).empty();
}

bool starts_as_bundle(const util::Path& path) {
    return is_file(path) &&
           util::File::open(path).read_at(0, k_index_name.size() + 1) == std::string(k_index_name) + '\0';
}

std::optional<util::Path> split_bundle_at(const util::Path& path) {
    const auto number = part_number(path.native());
    const auto stem = util::Path(path).replace_extension();
    if (!fs::exists(path)) {
        for (const auto& whole : {path, number > 0 ? stem : path}) {
            if (!parts_present(whole).empty() || lists_parts(whole)) {
                return whole;
            }
        }
        return std::nullopt;
    }
    if (!is_file(path) || (number == 0 && path.extension() != k_sums_extension)) {
        return std::nullopt;
    }
    // A whole bundle may be named like a part, as build.002 is.
    const bool is_split =
        number == 1 || lists_parts(stem) ||
        (!starts_as_bundle(path) && (stem.extension() == ".mirror" || starts_as_bundle(part_path(stem, 1))));
    return is_split ? std::optional(stem) : std::nullopt;
}

util::Strings distinct_bundles(const util::Strings& paths) {
    util::Strings distinct;
    std::set<util::Path> split;
    for (const auto& path : paths) {
        if (const auto whole = split_bundle_at(path); !whole || split.insert(*whole).second) {
            distinct.push_back(path);
        }
    }
    return distinct;
}

std::vector<PartFile> files_of(const util::Path& path, std::uint64_t tar_size) {
    const auto whole = split_bundle_at(path);
    if (!whole) {
        return is_file(path) ? std::vector<PartFile>{{path, fs::file_size(path)}} : std::vector<PartFile>();
    }
    const auto present = parts_present(*whole);
    std::vector<PartFile> files;
    std::uint64_t total = 0;
    for (std::size_t number = 1; total < tar_size && present.lower_bound(number) != present.end(); ++number) {
        const auto part = part_path(*whole, number);
        total += files.emplace_back(PartFile{part, present.contains(number) ? fs::file_size(part) : 0}).size;
    }
    if (total < tar_size && !files.empty()) {
        const auto full = std::ranges::max(files, {}, &PartFile::size).size;
        for (std::size_t i = 0; i + 1 < files.size(); ++i) {
            files[i].size = full;
        }
    }
    return files;
}

} // namespace mirror::bundle
