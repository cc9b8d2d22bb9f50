#include "mirror/bundle/archive.hpp"

#include "member_decoder.hpp"
#include "mirror/util/jobs.hpp"
#include "tar_files.hpp"
#include "tar_layout.hpp"
#include "zstd.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

using util::k_chunk_size;

/// Decodes only the frames that are read.
class FramedContent : public util::Readable {
public:
    FramedContent(std::shared_ptr<const Member> member, util::FileSlice stored)
        : m_member(std::move(member)), m_stored(std::move(stored)) {}

    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override {
        const auto chunk = m_member->range_of(offset / k_chunk_size);
        const auto range = m_member->stored_range(chunk);
        const auto frame = m_stored.part(range.offset, range.length).read();
        try {
            return decompress_frame(frame, chunk.length)
                .copy(buffer.data(), buffer.size(), offset - chunk.offset);
        } catch (const util::Error&) {
            return 0; // The chunk then fails its check, as any other wrong one does.
        }
    }

private:
    std::shared_ptr<const Member> m_member;
    util::FileSlice m_stored;
};

/// Fills in what only an index would say of a member. Returns false if it does not decode.
bool measure(Member& member, const util::FileSlice& stored) {
    member.stored_size = stored.length;
    if (!member.compressed) {
        member.size = stored.length;
        member.stored_sha256 = member.sha256;
        return true;
    }
    try {
        util::Hasher hasher;
        const auto decode = decompressor([&](std::string_view bytes) { member.size += bytes.size(); });
        stored.copy_to([&](std::string_view bytes) {
            hasher.update(bytes);
            decode(bytes);
        });
        member.stored_sha256 = hasher.finish_hex();
    } catch (const util::Error&) {
        return false;
    }
    return true;
}

/// The name near the start of the index, if that is still legible; otherwise the file's.
std::string snapshot_name_in(const util::FileSlice& tar, const util::Path& path) {
    const auto start = tar.part(0, 2048).read();
    const auto name = util::cut(util::cut(start, "\n  \"name\": \"").after, "\",").before;
    return util::is_plain_name(name) ? std::string(name) : util::as_plain_name(path.stem().string());
}

} // namespace

Archive::Archive(const Reader& reader)
    : m_index(reader.m_index), m_tar_size(tar_size(*m_index, reader.m_layout)),
      m_offsets(member_offsets(*m_index, reader.m_layout)) {
    open_files(reader.path());
    list_members();
}

Archive::Archive(const util::Path& path) {
    open_files(path);
    Index index;
    index.snapshot.name = snapshot_name_in(m_tar, path);
    for (const auto& [name, range] : find_members(m_tar, OnBadHeader::search)) {
        if (auto member = Member::named(name);
            member && measure(*member, m_tar.part(range.offset, range.length))) {
            auto& file = index.snapshot.files.emplace_back();
            file.urls = {"https://salvaged.invalid/" + member->sha256};
            file.set_digests(*member);
            index.members.push_back(std::move(*member));
            m_offsets.push_back(range.offset);
        }
    }
    m_index = std::make_shared<const Index>(std::move(index));
    list_members();
}

bool Archive::can_open(const util::Path& path) {
    return !files_of(path, UINT64_MAX).empty();
}

void Archive::open_files(const util::Path& path) {
    auto files = files_of(path, m_tar_size);
    if (files.empty()) {
        throw util::Error(path.string() + " is not a file");
    }
    m_files = std::make_shared<const TarFiles>(std::move(files));
    m_tar = {m_files, 0, m_files->size()};
}

void Archive::list_members() {
    for (const auto& member : m_index->members) {
        m_members.emplace(member.sha256, &member);
    }
}

const Member* Archive::find(const std::string& sha256) const {
    const auto found = m_members.find(sha256);
    return found != m_members.end() ? found->second : nullptr;
}

std::uint64_t Archive::offset_of(const Member& member) const {
    const auto expected = m_offsets.at(static_cast<std::size_t>(&member - m_index->members.data()));
    if (is_member_at(m_tar, expected, member.name())) {
        return expected;
    }
    // Another tar has written the bundle. Or only this header is damaged, and the digests will tell.
    std::call_once(m_is_walked, [this] { m_found = find_members(m_tar, OnBadHeader::stop); });
    const auto found = m_found.find(member.name());
    return found != m_found.end() ? found->second.offset : expected;
}

util::FileSlice Archive::content_of(const Member& member) const {
    const auto stored = stored_bytes(member);
    if (!member.compressed) {
        return stored.part(0, member.size);
    }
    return {std::make_shared<FramedContent>(std::shared_ptr<const Member>(m_index, &member), stored), 0,
            member.size};
}

store::Stamp Archive::stamp_of(const Member& member) const {
    const auto offset = offset_of(member);
    const auto extent = m_files->extent_at(offset, 0);
    return {m_files->path_at(offset), extent ? extent->file->status().st_ctim : timespec()};
}

std::string Archive::describe_damage(const Member& member, util::ByteRange range) const {
    const auto stored = member.stored_range(range);
    const auto offset = offset_of(member);
    if (offset + stored.end() > m_tar.length) {
        return fmt::format("the bundle ends before it does, with {}",
                           m_files->path_at(m_tar.length).string());
    }
    const auto& first = m_files->path_at(offset + stored.offset);
    const auto& last = m_files->path_at(offset + std::max<std::uint64_t>(stored.end(), 1) - 1);
    return fmt::format("its bytes in {}{} do not match their SHA-256", first.string(),
                       first == last ? "" : " to " + last.filename().string());
}

Archive::Copied Archive::copy(const Member& member, util::File* file,
                              const std::function<void(std::uint64_t)>& on_progress) const {
    if (!member.is_complete() || !member.is_seekable()) {
        return copy_whole(member, file, on_progress);
    }
    struct Chunk {
        /// Empty if there is nothing to write.
        std::string bytes;
        std::string problem{};
    };
    const auto content = content_of(member);
    const auto read = [&](std::uint64_t number) -> Chunk {
        const auto range = member.range_of(number);
        if (file != nullptr && file->size() >= range.end() &&
            member.matches(number, file->read_at(range.offset, range.length))) {
            return {};
        }
        try {
            auto bytes = content.part(range.offset, range.length).read();
            return member.matches(number, bytes) ? Chunk{std::move(bytes)}
                                                 : Chunk{{}, describe_damage(member, range)};
        } catch (const util::Error& error) {
            if (error.cause() != util::Error::Cause::damaged) {
                throw;
            }
            return {{}, error.what()};
        }
    };
    Copied copied = {member};
    util::map_in_order(util::chunk_count(member.size), read, [&](std::uint64_t number, const Chunk& chunk) {
        const auto range = member.range_of(number);
        if (!chunk.problem.empty()) {
            util::append_range(copied.gaps, range);
            copied.problem = copied.problem.empty() ? chunk.problem : copied.problem;
        } else if (file != nullptr) {
            file->write_at(range.offset, chunk.bytes);
            if (number % 8 == 7) {
                file->start_writeback();
            }
        }
        on_progress(member.stored_range(range).length);
    });
    if (file != nullptr) {
        file->truncate(member.size);
    }
    return copied;
}

Archive::Copied Archive::copy_whole(const Member& member, util::File* file,
                                    const std::function<void(std::uint64_t)>& on_progress) const {
    if (file != nullptr && file->size() == member.size) {
        util::ChunkHasher hasher;
        file->copy_to([&](std::string_view bytes) { hasher.update(bytes); });
        if (auto digests = hasher.finish(); digests.sha256 == member.sha256) {
            on_progress(member.stored_size);
            return {std::move(digests)};
        }
    }
    if (file != nullptr) {
        file->truncate();
    }
    const auto stored = [&](const util::Sink& sink) {
        stored_bytes(member).copy_to([&](std::string_view bytes) {
            on_progress(bytes.size());
            sink(bytes);
        });
    };
    try {
        return {decode_member(
            member, stored, file != nullptr ? file->eager_sink() : [](std::string_view) {})};
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        const util::ByteRange all = {0, member.size};
        return {member,
                {all},
                error.cause() == util::Error::Cause::damaged ? error.what() : describe_damage(member, all)};
    }
}

} // namespace mirror::bundle
