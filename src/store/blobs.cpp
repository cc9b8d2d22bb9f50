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

std::optional<std::string> blob_damage(const Blob& blob, Depth depth) {
    if (!fs::exists(blob.path)) {
        return "its file is missing from the store";
    }
    try {
        auto file = util::File::open(blob.path);
        if (file.size() != blob.size) {
            return fmt::format("its stored file has {} bytes instead of {}", file.size(), blob.size);
        }
        if (depth == Depth::deep && util::digest_file(file).at("sha256") != blob.sha256) {
            return "its stored bytes do not match their SHA-256";
        }
    } catch (const util::Error& error) {
        if (util::is_shortage(error)) {
            throw;
        }
        return error.what();
    }
    return std::nullopt;
}

void require_sound(const Blob& blob, std::string_view url, Depth depth) {
    if (const auto damage = blob_damage(blob, depth)) {
        throw damaged(url, *damage);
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

util::File BlobOpener::open(const Blob& blob, std::string_view url) {
    util::File opened(::open(blob.path.c_str(), O_RDONLY | O_CLOEXEC), blob.path);
    if (opened.descriptor() < 0 || opened.size() != blob.size) {
        require_sound(blob, url, Depth::shallow); // Which says what is wrong.
        opened = util::File::open(blob.path);
    }
    const auto status = opened.status();
    const auto version = util::version_of(status);
    const bool too_slow_to_hash = blob.size > k_largest_always_hashed && status.st_mtime == k_sealed_time;
    if (!too_slow_to_hash && !is_known_good(blob.path, version)) {
        require_sound(blob, url, Depth::deep);
        remember_good(blob.path, version);
    }
    return opened;
}

void BlobOpener::mark_verified(const util::Path& path) {
    remember_good(path, util::version_of(util::File::open(path).status()));
}

bool BlobOpener::is_known_good(const util::Path& path, const std::string& version) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_good_versions.find(path);
    return found != m_good_versions.end() && found->second == version;
}

void BlobOpener::remember_good(const util::Path& path, const std::string& version) {
    const std::scoped_lock lock(m_mutex);
    if (m_good_versions.size() >= k_most_remembered) {
        m_good_versions.clear();
    }
    m_good_versions[path] = version;
}

} // namespace mirror::store
