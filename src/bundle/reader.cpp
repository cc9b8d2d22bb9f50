#include "mirror/bundle/reader.hpp"

#include "tar.hpp"
#include "zstd.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::bundle {
namespace {

constexpr std::uint64_t k_largest_index = 1ULL << 30U;

std::string user_of(const Index& index, const Member& member) {
    for (const auto& file : index.snapshot.files) {
        if (file.sha256 == member.sha256) {
            return file.urls.at(0);
        }
    }
    const auto pack = std::find(index.packs.begin(), index.packs.end(), member.sha256);
    return index.snapshot.repositories.at(static_cast<std::size_t>(pack - index.packs.begin())).urls.at(0);
}

util::Error mismatch() {
    return util::Error("it does not match its size and SHA-256");
}

} // namespace

Reader::Reader(util::Path path) : m_path(std::move(path)) {
    auto file = util::File::open(m_path);
    std::string text;
    try {
        m_tar = std::make_unique<TarReader>(std::move(file));
        const auto header = m_tar->next();
        if (!header || header->name != k_index_name || header->size > k_largest_index) {
            throw util::Error("it is not a bundle: it does not start with index.json",
                              "Give a file that `mirror pack` or `mirror export` wrote.");
        }
        m_tar->read_member([&](std::string_view bytes) { text += bytes; });
    } catch (const util::Error& error) {
        throw blame(error);
    }
    try {
        m_index = parse_index(text);
    } catch (const util::Error& error) {
        throw blame(error.about(k_index_name));
    }
    m_digest = util::sha256_hex(text);
}

Reader::Reader(Reader&&) noexcept = default;

Reader::~Reader() = default;

util::Error Reader::blame(const util::Error& error) const {
    return error.about(m_path.string(),
                       error.kind() == util::Error::Kind::local
                           ? ""
                           : "Copy the bundle across again, or make it again with `mirror export`.");
}

void Reader::read_members(const std::function<std::optional<util::Path>(const Member&)>& destination,
                          util::Progress& progress) {
    std::map<std::string, const Member*> awaited;
    std::uint64_t total = 0;
    for (const auto& member : m_index.members) {
        awaited[member.name()] = &member;
        total += member.stored_size;
    }
    util::Activity activity(progress, m_path.string());
    std::uint64_t done = 0;
    const auto advance = [&](std::string_view bytes) { activity.advance(done += bytes.size(), total); };
    try {
        while (const auto header = m_tar->next()) {
            const auto found = awaited.extract(header->name);
            if (!found) {
                throw util::Error(fmt::format("its index does not account for the member \"{}\"",
                                              util::printable(header->name)));
            }
            const auto path = destination(*found.mapped());
            auto file = path ? util::File::create(*path) : util::File();
            read_member(*found.mapped(), advance, path ? file.sink() : util::Sink());
        }
        if (!awaited.empty()) {
            throw util::Error(
                fmt::format("it lacks the content of {}", user_of(m_index, *awaited.begin()->second)));
        }
    } catch (const util::Error& error) {
        throw blame(error);
    }
}

void Reader::read_member(const Member& member, const util::Sink& on_stored, const util::Sink& on_content) {
    util::Hasher content_hasher;
    std::uint64_t content_size = 0;
    const util::Sink take_content = [&](std::string_view bytes) {
        if ((content_size += bytes.size()) > member.size) { // Before it can fill the disk.
            throw mismatch();
        }
        content_hasher.update(bytes);
        if (on_content) {
            on_content(bytes);
        }
    };
    util::Hasher stored_hasher;
    auto decompressor = member.compressed ? std::optional(Decompressor(take_content)) : std::nullopt;
    try {
        m_tar->read_member([&](std::string_view bytes) {
            on_stored(bytes);
            if (decompressor) {
                stored_hasher.update(bytes);
                decompressor->write(bytes);
            } else {
                take_content(bytes);
            }
        });
        const auto content_digest = content_hasher.finish_hex();
        if (content_size != member.size || content_digest != member.sha256 ||
            (decompressor ? stored_hasher.finish_hex() : content_digest) != member.stored_sha256) {
            throw mismatch();
        }
    } catch (const util::Error& error) {
        const bool is_ours = error.kind() == util::Error::Kind::local;
        throw is_ours ? error : error.about("damaged in the content of " + user_of(m_index, member));
    }
}

} // namespace mirror::bundle
