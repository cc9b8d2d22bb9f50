#include "input.hpp"

#include "mirror/util/folder.hpp"

#include <fmt/core.h>

#include <numeric>

namespace mirror::bundle {
namespace {

constexpr std::size_t k_buffer_size = 256UL * 1024;
constexpr std::size_t k_most_named = 12;
constexpr const char* k_part_remedy =
    "Copy that across again. All the parts of one export go in one folder. "
    "If it is lost and not the first, `mirror import --salvage` keeps the rest.";

} // namespace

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
