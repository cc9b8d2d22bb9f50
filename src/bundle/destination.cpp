#include "mirror/bundle/destination.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/interruption.hpp"
#include "parts.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::bundle {
namespace {

/// A part that is still open vanishes if the process is killed, but descriptors are limited.
constexpr std::size_t k_most_kept_open = 32;

bool is_stream(const util::Path& path) {
    return util::is_standard_output(path) || (fs::exists(path) && !fs::is_regular_file(path));
}

} // namespace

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

} // namespace mirror::bundle
