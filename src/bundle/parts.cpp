#include "parts.hpp"

#include "mirror/bundle/export.hpp"
#include "mirror/bundle/index.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/interruption.hpp"
#include "mirror/util/text.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

#include <numeric>
#include <set>
#include <utility>

namespace mirror::bundle {
namespace {

/// With a fourth digit, `cat FILE.*` would join the parts out of order.
constexpr std::size_t k_most_parts = 999;
constexpr std::string_view k_sums_extension = ".sha256";
constexpr std::size_t k_extension_size = 4;
constexpr std::uint64_t k_largest_sums = 4UL * 1024 * 1024;
/// A part that is still open vanishes if the process is killed, but descriptors are limited.
constexpr std::size_t k_most_kept_open = 32;
constexpr std::size_t k_buffer_size = 256UL * 1024;
constexpr std::size_t k_most_named = 12;
constexpr const char* k_part_remedy =
    "Copy that across again. All the parts of one export go in one folder. "
    "If it is lost and not the first, `mirror import --salvage` keeps the rest.";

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

/// In the format of sha256sum.
std::string format_sums(const util::Path& whole, const Sums& sums) {
    std::string text;
    for (const auto& [number, sha256] : sums) {
        const auto name = part_path(whole, number).filename().string();
        const auto escaped = util::replace_all(util::replace_all(name, "\\", "\\\\"), "\n", "\\n");
        text += fmt::format("{}{}  {}\n", escaped == name ? "" : "\\", sha256, escaped);
    }
    return text;
}

/// Uses only the number in each name, so that the files may be renamed. Empty if there is no FILE.sha256, and
/// nothing if a line is garbled.
std::optional<Sums> read_sums(const util::Path& whole) {
    const auto path = sums_path(whole);
    return is_file(path) ? parse_sums(util::File::open(path).read_at(0, k_largest_sums)) : Sums();
}

/// True if FILE.sha256 exists and lists a part.
bool lists_parts(const util::Path& whole) {
    return !read_sums(whole).value_or(Sums()).empty();
}

bool is_stream(const util::Path& path) {
    return util::is_standard_output(path) || (fs::exists(path) && !fs::is_regular_file(path));
}

} // namespace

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

Destination::Destination(util::Path path, std::optional<std::uint64_t> part_size)
    : m_path(std::move(path)), m_part_size(part_size) {
    if (m_part_size && is_stream(m_path)) {
        throw util::Error(fmt::format("--split writes files, and {} is not one", m_path.string()),
                          "Name a file with -o.", util::Error::Kind::usage);
    }
    m_files.emplace_back(m_part_size ? part_path(m_path, 1) : m_path);
    m_sink = m_files.back().file().eager_sink();
}

void Destination::expect(std::uint64_t size) const {
    const auto least = (size + k_most_parts - 1) / k_most_parts;
    if (m_part_size && *m_part_size < least) {
        throw util::Error(fmt::format("{} would take {} parts of {}, and {} is the most", m_path.string(),
                                      (size + *m_part_size - 1) / *m_part_size,
                                      util::human_size(*m_part_size), k_most_parts),
                          fmt::format("Use --split {}KiB or more.", least / 1024 + 1));
    }
}

void Destination::require_space(std::uint64_t size) const {
    if (!is_stream(m_path)) {
        util::require_space(folder(), size, m_path.string(),
                            "Free some space there, or choose another disk with -o.");
    }
}

util::Path Destination::folder() const {
    return is_stream(m_path) ? fs::absolute(".") : fs::weakly_canonical(fs::absolute(m_path)).parent_path();
}

void Destination::write(std::string_view bytes) {
    if (!m_part_size) {
        m_sink(bytes);
        m_size += bytes.size();
        return;
    }
    expect(m_size + bytes.size());
    while (!bytes.empty()) {
        const auto used = m_size % *m_part_size;
        if (used == 0 && m_size > 0) {
            end_part();
            m_files.emplace_back(part_path(m_path, m_files.size() + 1));
            m_sink = m_files.back().file().eager_sink();
        }
        const auto piece = bytes.substr(0, *m_part_size - used);
        m_sink(piece);
        m_hasher.update(piece);
        m_size += piece.size();
        bytes.remove_prefix(piece.size());
    }
}

void Destination::end_part() {
    m_sums[m_files.size()] = std::exchange(m_hasher, util::Hasher()).finish_hex();
    if (m_files.size() > k_most_kept_open) {
        m_files.back().close();
    }
}

void Destination::commit() {
    const auto stale = stale_files();
    if (m_part_size) {
        end_part();
        m_files.emplace_back(sums_path(m_path)).file().write(format_sums(m_path, m_sums));
    }
    // A full disk may show only on sync, so sync every part before replacing any old one.
    for (auto& file : m_files) {
        file.close();
    }
    const util::Uninterrupted all_or_none; // Old and new parts must not be left mixed.
    for (auto& file : m_files) {
        file.commit();
    }
    for (const auto& path : stale) {
        fs::remove(path);
    }
    if (!stale.empty()) {
        util::sync_path(fs::absolute(m_path).parent_path());
    }
}

std::vector<util::Path> Destination::parts() const {
    std::vector<util::Path> paths;
    for (const auto& sum : m_sums) {
        paths.push_back(part_path(m_path, sum.first));
    }
    return paths;
}

std::vector<util::Path> Destination::stale_files() const {
    std::vector<util::Path> stale;
    if (is_stream(m_path)) {
        return stale;
    }
    // Under a name such as "backup", backup.001 may be another program's.
    const bool is_our_name = m_path.extension() == ".mirror";
    const auto first = part_path(m_path, 1);
    const bool is_listed = lists_parts(m_path);
    if (is_our_name || starts_as_bundle(first) || (is_listed && !fs::exists(first))) {
        for (const auto number : parts_present(m_path)) {
            if (!m_part_size || number > m_files.size()) {
                stale.push_back(part_path(m_path, number));
            }
        }
        if (!m_part_size && (is_listed || (!stale.empty() && fs::is_regular_file(sums_path(m_path))))) {
            stale.push_back(sums_path(m_path));
        }
    }
    if (m_part_size && fs::exists(m_path) && (is_our_name || starts_as_bundle(m_path))) {
        stale.push_back(m_path);
    }
    return stale;
}

Input::Input(const util::Path& path, Parts parts) : m_path(path) {
    if (const auto whole = split_bundle_at(path)) {
        m_whole = *whole;
        m_path = part_path(m_whole, 1);
        const auto sums = parts == Parts::all ? read_sums(m_whole) : Sums();
        if (!sums) {
            throw util::Error(sums_path(m_whole).string() + " is damaged: it is not a list of SHA-256s",
                              "Copy it across again, or move it away: the parts can be read without it.");
        }
        m_sums = *sums;
        const auto present = parts_present(m_whole);
        util::Strings missing;
        for (std::size_t number = 1; number <= (m_sums.empty() ? 1 : m_sums.rbegin()->first); ++number) {
            if (!present.contains(number)) {
                missing.push_back(name_of(number));
            }
        }
        if (!missing.empty()) {
            throw util::Error(fmt::format("{} is split, and {} missing: {}", m_whole.string(),
                                          util::count_of(missing.size(), "part is", "parts are"),
                                          util::join(missing, ", ")),
                              k_part_remedy);
        }
        while (present.contains(m_sizes.size() + 1)) {
            m_sizes.push_back(fs::file_size(part_path(m_whole, m_sizes.size() + 1)));
        }
        m_has_gap = present.size() > m_sizes.size();
        if (m_sums.contains(1)) {
            m_hasher.emplace();
        }
    } else if (std::error_code unreachable;
               !fs::exists(path) && fs::exists(path.string() + ".mirror", unreachable)) {
        throw util::Error(fmt::format(R"({0} does not exist; did you mean "{0}.mirror"?)", path.string()));
    }
    m_file = util::File::open(m_path);
}

std::size_t Input::read(std::span<char> buffer) {
    while (!m_ended) {
        if (const auto count = m_file.read(buffer)) {
            if (m_hasher) {
                m_hasher->update({buffer.data(), count});
            }
            return count;
        }
        if (!finish_part()) {
            throw mismatch();
        }
        m_ended = m_number >= m_sizes.size();
        if (!m_ended) {
            m_file = util::File::open(part_path(m_whole, ++m_number));
            if (m_sums.contains(m_number)) {
                m_hasher.emplace();
            }
        }
    }
    return 0;
}

void Input::expect(std::uint64_t size) {
    std::uint64_t total = 0;
    for (std::size_t count = 1; count <= m_sizes.size(); ++count) {
        if ((total += m_sizes[count - 1]) == size && !m_sums.contains(count + 1)) {
            m_sizes.resize(count); // Any later parts are left over from another bundle.
        }
    }
    if (!is_split() || total >= size) {
        return;
    }
    // `size` comes from the first part, which may itself belong to another bundle.
    if (m_number == 1 && m_hasher &&
        util::digest_file(util::FileSlice::open(m_path)).chunks.sha256 != m_sums.at(1)) {
        throw mismatch();
    }
    const auto full = std::ranges::max_element(m_sizes);
    const auto small = std::ranges::find_if(m_sizes, [&](auto part) { return part < *full; });
    const auto last = m_sizes.size();
    if (small != m_sizes.end() && (small + 1 != m_sizes.end() || !m_has_gap)) {
        const auto number = static_cast<std::size_t>(small - m_sizes.begin()) + 1;
        // Without checksums, a last part that looks too small may be right, and the first part wrong.
        const bool may_be_first = number == last && m_sums.empty();
        throw part_error(fmt::format("the part {} is cut short, or is from another bundle{}", name_of(number),
                                     may_be_first ? " than " + name_of(1) : ""));
    }
    if (m_sums.contains(last)) {
        // Reading throws if a part does not match its checksum, which would be the better message.
        for (std::string buffer(k_buffer_size, '\0'); read(buffer) > 0;) {
        }
    }
    throw part_error(fmt::format("the part {} is missing{}", name_of(last + 1),
                                 last == 1 && !m_has_gap ? ", or the first is cut short" : ""));
}

void Input::check_rest(util::Progress& progress) {
    if (m_sums.empty()) {
        return;
    }
    util::Activity activity(progress, m_path.string());
    const auto total = std::accumulate(m_sizes.begin(), m_sizes.end(), std::uint64_t{0});
    std::string buffer(k_buffer_size, '\0');
    std::uint64_t done = 0;
    for (auto count = read(buffer); count > 0; count = read(buffer)) {
        activity.advance(done += count, total);
    }
}

util::Error Input::locate(const util::Error& error, std::uint64_t offset) {
    if (!is_split() || m_is_located || error.kind() == util::Error::Kind::local) {
        return error;
    }
    if (m_sums.contains(m_number)) { // The parts before this one have passed.
        return finish_part() ? error : part_error(fmt::format("{} ({})", mismatch().what(), error.what()));
    }
    util::Strings suspects;
    std::uint64_t end = 0;
    for (std::size_t number = 1; number <= std::min(m_number, m_sizes.size()); ++number) {
        if ((end += m_sizes[number - 1]) > offset || number == m_number) {
            suspects.push_back(name_of(number));
        }
    }
    const auto names = suspects.size() > k_most_named
                           ? fmt::format("one of {} to {}", suspects.front(), suspects.back())
                           : util::join(suspects, " or ");
    const auto or_missing = m_ended ? fmt::format(", or {} is missing", name_of(m_number + 1)) : "";
    return util::Error(
        fmt::format("{}; the fault is in {}{}", error.what(), names, or_missing),
        error.remedy().empty()
            ? fmt::format("Copy that across again. With {} beside the parts, the very one is named.",
                          sums_path(m_whole).filename().string())
            : error.remedy());
}

std::string Input::name_of(std::size_t number) const {
    return part_path(m_whole, number).filename().string();
}

util::Error Input::part_error(const std::string& message) {
    m_is_located = true;
    return util::Error(message, k_part_remedy);
}

/// Reads the current part to its end. False if it does not match its checksum.
bool Input::finish_part() {
    if (!m_hasher) {
        return true;
    }
    m_file.copy_to([&](std::string_view bytes) { m_hasher->update(bytes); });
    const auto sha256 = m_hasher->finish_hex();
    m_hasher.reset();
    return sha256 == m_sums.at(m_number);
}

util::Error Input::mismatch() {
    return part_error(
        fmt::format("the part {} does not match {}: it is damaged, or the two are from different bundles",
                    name_of(m_number), sums_path(m_whole).filename().string()));
}

} // namespace mirror::bundle
