#include "mirror/store/checked.hpp"

#include "mirror/store/blobs.hpp"
#include "mirror/util/handle.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <set>

namespace mirror::store {

using util::k_chunk_size;

struct ChunkChecks {
    /// Never changes once it is complete.
    util::ChunkDigests digests;
    /// For each chunk, the version of its file when it passed; 0 if it has not. Empty until the digests are
    /// complete, since nothing else vouches for the size.
    std::vector<std::uint64_t> passed{};
    std::optional<std::uint64_t> damaged_chunk{};
    /// The versions under which the whole content failed, if there are no states to say where.
    std::vector<std::uint64_t> failed{};
};

namespace {

/// Guards every ChunkChecks. It is never held while content is read.
std::mutex g_checks_mutex;

/// Lets one thread at a time check a chunk, so that the others can use its result.
class ChunkTurn : util::Immovable {
public:
    static constexpr std::uint64_t k_all_chunks = UINT64_MAX;

    ChunkTurn(const ChunkChecks& checks, std::uint64_t chunk) : m_key(&checks, chunk) {
        std::unique_lock lock(g_checks_mutex);
        shared().ended.wait(lock, [this] { return shared().taken.insert(m_key).second; });
    }

    ~ChunkTurn() {
        const std::scoped_lock lock(g_checks_mutex);
        shared().taken.erase(m_key);
        shared().ended.notify_all();
    }

private:
    using Key = std::pair<const ChunkChecks*, std::uint64_t>;
    struct Shared {
        std::set<Key> taken;
        std::condition_variable ended;
    };

    static Shared& shared() {
        static Shared instance;
        return instance;
    }

    Key m_key;
};

template <typename Work>
auto with_checks(const Work& work) {
    const std::scoped_lock lock(g_checks_mutex);
    return work();
}

/// Never 0.
std::uint64_t version_of_file(const util::File& file) {
    return util::version_number_of(file.status()) | 1U;
}

} // namespace

util::FileSlice CheckedContent::bytes_of(std::uint64_t chunk) const {
    return m_bytes.part(chunk * k_chunk_size, k_chunk_size);
}

std::optional<CheckedContent::Version> CheckedContent::version_of(std::uint64_t chunk) const {
    const auto bytes = bytes_of(chunk);
    const auto extent = bytes.first_extent();
    return extent && extent->length == bytes.length ? std::optional(version_of_file(*extent->file))
                                                    : std::nullopt;
}

std::vector<CheckedContent::Version> CheckedContent::all_versions() const {
    std::vector<Version> versions(util::chunk_count(m_bytes.length));
    for (std::size_t chunk = 0; chunk < versions.size(); ++chunk) {
        versions[chunk] = version_of(chunk).value_or(0);
    }
    return versions;
}

void CheckedContent::mark_checked() const {
    auto versions = all_versions();
    with_checks([&] { m_checks->passed = std::move(versions); });
}

const util::ChunkDigests& CheckedContent::digests(const OnProgress& on_progress) const {
    const auto is_complete = [this] { return m_checks->digests.is_complete(); };
    if (!with_checks(is_complete)) {
        const ChunkTurn turn(*m_checks, ChunkTurn::k_all_chunks);
        if (auto loaded = m_checks->digests; !load_chunk_digests(m_digests_file, loaded)) {
            hash_whole(on_progress);
        } else if (!is_complete()) {
            with_checks([&] {
                m_checks->digests.states = std::move(loaded.states);
                m_checks->passed.resize(util::chunk_count(m_bytes.length));
            });
        }
    }
    return m_checks->digests;
}

void CheckedContent::hash_whole(const OnProgress& on_progress) const {
    naming_damage([this] { m_bytes.prepare(); });
    auto versions = all_versions();
    if (versions == m_checks->failed) {
        throw mismatch(m_bytes);
    }
    util::ChunkHasher hasher;
    std::uint64_t done = 0;
    const util::Sink hash = [&](std::string_view bytes) {
        hasher.update(bytes);
        if (on_progress) {
            on_progress(done += bytes.size());
        }
    };
    naming_damage([&] { m_bytes.copy_to(hash); });
    auto found = hasher.finish();
    if (found.sha256 != m_checks->digests.sha256 || found.size != m_bytes.length) {
        m_checks->failed = std::move(versions);
        throw mismatch(m_bytes);
    }
    save_chunk_digests(m_digests_file, found);
    with_checks([&] {
        m_checks->digests.states = std::move(found.states);
        m_checks->passed = std::move(versions);
    });
}

void CheckedContent::read_chunk(std::uint64_t chunk, std::span<char> buffer) const {
    const auto& expected = digests();
    const auto bytes = bytes_of(chunk);
    try {
        std::size_t count = 0;
        naming_damage([&] { count = bytes.read_at(0, buffer); });
        if (!expected.matches(chunk, {buffer.data(), count})) {
            throw mismatch(bytes);
        }
    } catch (const util::Error&) {
        with_checks([&] {
            m_checks->damaged_chunk = chunk;
            m_checks->passed[chunk] = 0;
        });
        throw;
    }
    with_checks([&] {
        if (m_checks->damaged_chunk == chunk) {
            m_checks->damaged_chunk.reset();
        }
    });
}

bool CheckedContent::check_in_place(std::uint64_t chunk) const {
    try {
        return check_own_in_place(chunk);
    } catch (const util::Error& error) {
        if (!has_spare() || error.cause() != util::Error::Cause::damaged) {
            throw;
        }
        return false;
    }
}

bool CheckedContent::check_own_in_place(std::uint64_t chunk) const {
    digests();
    const auto bytes = bytes_of(chunk);
    naming_damage([&] { bytes.prepare(); });
    const auto version = version_of(chunk);
    if (!version) {
        return false;
    }
    const ChunkTurn turn(*m_checks, chunk);
    if (with_checks([&] { return m_checks->passed[chunk]; }) != *version) {
        std::string buffer(bytes.length, '\0');
        read_chunk(chunk, buffer);
        with_checks([&] { m_checks->passed[chunk] = *version; });
    }
    return true;
}

std::size_t CheckedContent::read_at(std::uint64_t offset, std::span<char> buffer) const {
    const auto chunk = offset / k_chunk_size;
    const auto position = offset % k_chunk_size;
    const auto bytes = bytes_of(chunk);
    const std::scoped_lock lock(m_mutex);
    if (m_buffered != chunk) {
        if (check_in_place(chunk)) {
            return bytes.read_at(position, buffer);
        }
        m_buffered.reset();
        m_buffer = this->chunk(chunk);
        m_buffered = chunk;
    }
    return m_buffer.copy(buffer.data(), buffer.size(), position);
}

std::string CheckedContent::own_chunk(std::uint64_t number) const {
    std::string bytes(bytes_of(number).length, '\0');
    read_chunk(number, bytes);
    return bytes;
}

std::string CheckedReadable::chunk(std::uint64_t number) const {
    try {
        return own_chunk(number);
    } catch (const util::Error& error) {
        std::string bytes;
        for (const auto& spare : m_spares) {
            if (error.cause() == util::Error::Cause::damaged &&
                !damage_found_by([&] { bytes = spare->chunk(number); })) {
                return bytes;
            }
        }
        throw;
    }
}

std::optional<util::Extent> CheckedContent::extent_at(std::uint64_t offset, std::uint64_t length) const {
    auto extent = m_bytes.part(offset, length).first_extent();
    if (!extent) {
        return std::nullopt;
    }
    const auto version = version_of_file(*extent->file);
    auto end = offset;
    with_checks([&] {
        while (end < offset + extent->length && !m_checks->passed.empty() &&
               m_checks->passed[end / k_chunk_size] == version) {
            end += k_chunk_size - end % k_chunk_size;
        }
    });
    extent->length = std::min(extent->length, end - offset);
    return extent->length > 0 ? extent : std::nullopt;
}

bool CheckedContent::prepare(std::uint64_t offset, std::uint64_t length) const {
    bool is_in_place = true;
    for (auto chunk = offset / k_chunk_size; chunk * k_chunk_size < offset + length; ++chunk) {
        is_in_place &= check_in_place(chunk);
    }
    return is_in_place;
}

void CheckedContent::check_ahead(std::uint64_t offset, std::uint64_t length) const {
    constexpr std::uint64_t k_most_ahead = 16 * k_chunk_size;
    if (length == 0) {
        return;
    }
    if (const auto known = with_checks([this] { return m_checks->damaged_chunk; });
        known && *known >= offset / k_chunk_size && *known * k_chunk_size < offset + length) {
        chunk(*known);
    }
    length = std::min(length, k_most_ahead);
    if (const auto ready = extent_at(offset, length); !ready || ready->length < length) {
        for (auto number = offset / k_chunk_size; number * k_chunk_size < offset + length; ++number) {
            if (!check_in_place(number) && version_of(number)) {
                chunk(number); // It is damaged here, so this throws unless a spare has it.
            }
        }
        read_at(offset, {}); // For a chunk that has to be decoded.
    }
}

util::Error CheckedReadable::damage(const std::string& problem, const std::string& remedy) const {
    return util::Error(
        blame.subject.empty() ? problem : fmt::format("{} is damaged: {}", blame.subject, problem),
        remedy.empty() ? blame.remedy : remedy, util::Error::Kind::permanent, util::Error::Cause::damaged);
}

void CheckedReadable::naming_damage(const std::function<void()>& read) const {
    try {
        read();
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::damaged && error.system_code() != EIO) {
            throw;
        }
        throw damage(error.what(), error.remedy());
    }
}

util::Error CheckedContent::mismatch(const util::FileSlice& range) const {
    return damage(blame.problem ? blame.problem(range.offset - m_bytes.offset, range.length)
                                : "its stored bytes do not match their SHA-256");
}

std::shared_ptr<ChunkChecks> CheckMemory::of(const std::string& name, const util::ChunkDigests& known) {
    constexpr std::size_t k_most_remembered = 50'000;
    const std::scoped_lock lock(m_mutex);
    if (m_checks.size() >= k_most_remembered) { // Small files are soon checked again.
        std::erase_if(m_checks, [](const auto& entry) { return entry.second->digests.size <= k_chunk_size; });
        if (m_checks.size() >= k_most_remembered / 2) {
            m_checks.clear();
        }
    }
    auto& checks = m_checks[name];
    if (!checks || checks->digests.sha256 != known.sha256 || checks->digests.size != known.size) {
        checks = std::make_shared<ChunkChecks>(ChunkChecks{known});
        checks->passed.resize(known.is_complete() ? util::chunk_count(known.size) : 0);
    }
    return checks;
}

} // namespace mirror::store
