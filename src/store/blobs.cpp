#include "mirror/store/blobs.hpp"

#include <fmt/core.h>

#include <fcntl.h>

#include <array>

namespace mirror::store {
namespace {

constexpr std::time_t k_sealed_time = 946'684'800; // The start of 2000.
constexpr std::uint64_t k_largest_always_hashed = 256ULL << 20U;
constexpr std::size_t k_most_remembered = 100'000;

} // namespace

std::optional<std::string> blob_damage(const Layout& layout, const std::string& sha256, std::uint64_t size,
                                       Depth depth) {
    if (!std::filesystem::exists(layout.blob(sha256))) {
        return "its file is missing from the store";
    }
    try {
        auto file = util::File::open(layout.blob(sha256));
        if (file.size() != size) {
            return fmt::format("its stored file has {} bytes instead of {}", file.size(), size);
        }
        if (depth == Depth::deep && util::digest_file(file).at("sha256") != sha256) {
            return "its stored bytes do not match their SHA-256";
        }
    } catch (const util::Error& error) {
        return error.what();
    }
    return std::nullopt;
}

void require_sound(const Layout& layout, const snapshot::File& file, Depth depth) {
    if (const auto damage = blob_damage(layout, file.sha256, file.size, depth)) {
        throw damaged(file.urls.at(0), *damage);
    }
}

util::Error damaged(std::string_view url, std::string_view damage) {
    return util::Error(
        fmt::format("{} is damaged: {}", url, damage),
        "Import its bundle again, or pack it again, to mend it. `mirror check --deep` lists all damage.");
}

void seal_blob(const util::Path& file) {
    // Neither is needed for correctness, and some file systems refuse them.
    const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {k_sealed_time, 0}}};
    utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
    chmod(file.c_str(), 0444);
}

util::File BlobOpener::open(const snapshot::File& file) {
    require_sound(m_layout, file, Depth::shallow);
    auto opened = util::File::open(m_layout.blob(file.sha256));
    const auto status = opened.status();
    const auto version =
        fmt::format("{} {} {}", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    const bool too_slow_to_hash = file.size > k_largest_always_hashed && status.st_mtime == k_sealed_time;
    if (!too_slow_to_hash && !is_known_good(file.sha256, version)) {
        require_sound(m_layout, file, Depth::deep);
        remember_good(file.sha256, version);
    }
    return opened;
}

bool BlobOpener::is_known_good(const std::string& sha256, const std::string& version) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_good_versions.find(sha256);
    return found != m_good_versions.end() && found->second == version;
}

void BlobOpener::remember_good(const std::string& sha256, const std::string& version) {
    const std::scoped_lock lock(m_mutex);
    if (m_good_versions.size() >= k_most_remembered) {
        m_good_versions.clear();
    }
    m_good_versions[sha256] = version;
}

} // namespace mirror::store
