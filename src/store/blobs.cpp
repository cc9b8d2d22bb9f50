#include "mirror/store/blobs.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

namespace mirror::store {
namespace {

constexpr std::time_t k_sealed_time = 946'684'800; // The start of 2000.
constexpr std::uint64_t k_largest_always_hashed = 256ULL << 20U;
constexpr std::size_t k_max_remembered = 100'000;

} // namespace

Content BlobOpener::open(const Blob& blob, Check check) {
    try {
        return open_and_verify(blob, check);
    } catch (const util::Error& error) {
        if (util::is_shortage(error)) {
            throw;
        }
        throw util::Error(error.system_code() == ENOENT ? "its file is missing from the store" : error.what(),
                          {}, util::Error::Kind::permanent, util::Error::Cause::damaged);
    }
}

Content BlobOpener::open_and_verify(const Blob& blob, Check check) {
    auto file = util::File::open(blob.path);
    const auto status = file.status();
    if (static_cast<std::uint64_t>(status.st_size) != blob.size) {
        throw util::Error(
            fmt::format("its stored file has {} bytes instead of {}", status.st_size, blob.size));
    }
    Content content = {{std::move(file), 0, blob.size}, {blob.path, status.st_ctim}};
    const auto version = util::version_of(status);
    const bool is_too_slow_to_hash = blob.size > k_largest_always_hashed && status.st_mtime == k_sealed_time;
    if (check == Check::size ||
        (check == Check::digest_once && (is_too_slow_to_hash || is_verified(blob.path, version)))) {
        return content;
    }
    if (util::digest_file(content).at("sha256") != blob.sha256) {
        throw util::Error("its stored bytes do not match their SHA-256");
    }
    if (check == Check::digest_once) {
        remember(blob.path, version);
    }
    return content;
}

void BlobOpener::mark_verified(const util::Path& path) {
    remember(path, util::version_of(util::File::open(path).status()));
}

bool BlobOpener::is_verified(const util::Path& path, const std::string& version) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_verified_versions.find(path);
    return found != m_verified_versions.end() && found->second == version;
}

void BlobOpener::remember(const util::Path& path, const std::string& version) {
    const std::scoped_lock lock(m_mutex);
    if (m_verified_versions.size() >= k_max_remembered) {
        m_verified_versions.clear();
    }
    m_verified_versions[path] = version;
}

std::optional<std::string> damage_found_by(const std::function<void()>& open) {
    try {
        open();
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::damaged) {
            throw;
        }
        return error.what();
    }
    return std::nullopt;
}

std::optional<std::string> blob_damage(const Blob& blob, Check check) {
    return damage_found_by([&] { BlobOpener().open(blob, check); });
}

void seal_blob(const util::Path& file) {
    // Neither is needed for correctness, and some file systems refuse them.
    const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {k_sealed_time, 0}}};
    utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
    chmod(file.c_str(), 0444);
}

bool Stamp::is_unchanged() const {
    struct stat status {};
    return m_file.empty() ||
           (stat(m_file.c_str(), &status) == 0 && status.st_ctim.tv_sec == m_changed.tv_sec &&
            status.st_ctim.tv_nsec == m_changed.tv_nsec);
}

Content ContentSource::open_file(const model::File& file, Check check) {
    try {
        return open(file.sha256, file.size, check);
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::damaged) {
            throw;
        }
        throw damaged(file.urls.at(0), error.what());
    }
}

std::optional<std::string> ContentSource::damage_to(const std::string& sha256, std::uint64_t size,
                                                    Check check) {
    return damage_found_by([&] { open(sha256, size, check); });
}

util::Error damaged(std::string_view url, std::string_view damage) {
    return util::Error(
        fmt::format("{} is damaged: {}", url, damage),
        "Import its bundle again, or pack it again, to mend it. `mirror check --deep` lists all damage.",
        util::Error::Kind::permanent, util::Error::Cause::damaged);
}

} // namespace mirror::store
