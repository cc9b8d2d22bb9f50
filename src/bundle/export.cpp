#include "mirror/bundle/export.hpp"

#include "member_encoder.hpp"
#include "mirror/git/exact_packs.hpp"
#include "mirror/git/history.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/store/scratch.hpp"
#include "mirror/util/jobs.hpp"
#include "tar.hpp"
#include "tar_layout.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

void stream_whole_pack(const git::Repository& view, const util::Strings& tips, const util::Sink& sink) {
    // Several packs are not joined, since git makes a smaller one by finding deltas between them.
    if (const auto packs = git::exact_packs(view, tips); packs.size() == 1) {
        util::File::open(packs[0].file).copy_to(sink);
    } else {
        git::stream_pack(view, tips, sink);
    }
}

using util::k_chunk_size;

struct PreparedRepository {
    /// None if the other side has it all.
    std::optional<util::ChunkDigests> pack;
    util::Strings base;
};

/// Writes the repository's pack to `path`.
PreparedRepository prepare_repository(store::ContentSource& content, const model::Repository& repository,
                                      const Inventory& since, const util::Path& path) {
    git::Repository view(util::Path(path).replace_extension(".git"));
    // Git copies packed objects to a stream without checking them.
    const auto objects = content.git_objects_for(repository);
    if (const auto packs = store::sort_packs(objects); packs.damaged.empty()) {
        view.borrow(std::vector{objects}); // This makes no links, which FAT lacks.
    } else {
        view.borrow(packs.sound);
    }
    view.set_shallow(repository.contents.shallow);
    try {
        const auto held = since.repositories.find(repository.key());
        const auto difference = held == since.repositories.end()
                                    ? git::Difference()
                                    : git::find_difference(view, repository.contents, held->second);
        if (!difference.base.empty() && difference.listing.empty()) {
            return {std::nullopt, difference.base};
        }
        auto file = util::File::create(path);
        util::ChunkHasher hasher;
        const auto write = [&](std::string_view bytes) {
            hasher.update(bytes);
            file.write(bytes);
        };
        if (difference.base.empty()) {
            stream_whole_pack(view, repository.contents.tips(), write);
        } else {
            git::stream_thin_pack(view, difference, write);
        }
        return {hasher.finish(), difference.base};
    } catch (const util::Error& error) {
        throw error.kind() == util::Error::Kind::local ? error
                                                       : store::damaged(repository.urls.at(0), error.what());
    }
}

/// Where a member's content comes from.
struct MemberSource {
    /// Null for a git pack.
    const model::File* file = nullptr;
    /// Where a piece starts in that file, or the position of a pack's repository.
    std::uint64_t position = 0;
    int level = 0;
};

class Export {
public:
    Export(store::Store& store, store::ContentSource& content, const ExportOptions& options, Index& index)
        : m_store(store), m_content(content), m_options(options), m_index(index), m_scratch(store.layout) {}

    /// Fills in the index's packs, base and members.
    void prepare(util::Progress& progress) {
        util::Activity activity(progress, "preparing the bundle of " + m_index.snapshot.name);
        add_repositories();
        for (const auto& file : m_index.snapshot.files) {
            add_file(file);
        }
        m_listed.clear();
        std::uint64_t total = 0;
        for (const auto& member : m_index.members) {
            total += member.size;
        }
        std::atomic<std::uint64_t> done = 0;
        const OnChunk count = [&](std::uint64_t bytes) { activity.advance(done += bytes, total); };
        // A large member uses every core by itself.
        for (const bool is_small : {true, false}) {
            util::Jobs(is_small ? cores() : 1).for_each(m_sources.size(), [&](std::size_t i) {
                if ((m_index.members[i].size <= k_chunk_size) == is_small) {
                    measure(m_index.members[i], m_sources[i], count);
                }
            });
        }
    }

    void write_members(TarWriter& tar) {
        for (std::size_t i = 0; i < m_sources.size(); ++i) {
            const auto& member = m_index.members[i];
            const auto read = open(member, m_sources[i]);
            auto spent = take_spent_file(member, m_sources[i]);
            tar.begin_member(member.name(), member.stored_size);
            std::uint64_t written = 0;
            encode_member(member, m_sources[i].level, read, [&](std::string_view bytes) {
                if (written += k_chunk_size; spent) {
                    spent->punch_hole(written);
                }
                tar.write(bytes);
            });
        }
    }

private:
    static std::size_t cores() { return std::clamp(std::thread::hardware_concurrency(), 1U, 4U); }

    util::Path pack_path(std::uint64_t position) const {
        return m_scratch.path() / fmt::format("{}.pack", position);
    }

    void add_member(util::ChunkDigests digests, MemberSource source) {
        if (m_listed.insert(digests.sha256).second) {
            m_index.members.push_back(plain_member(std::move(digests)));
            m_sources.push_back(source);
        }
    }

    void add_repositories() {
        const auto& repositories = m_index.snapshot.repositories;
        std::vector<PreparedRepository> prepared(repositories.size());
        util::Jobs(cores()).for_each(prepared.size(), [&](std::size_t i) {
            prepared[i] = prepare_repository(m_content, repositories[i], m_options.since, pack_path(i));
        });
        m_index.members.reserve(prepared.size() + m_index.snapshot.files.size());
        for (std::size_t i = 0; i < prepared.size(); ++i) {
            auto& [pack, base] = prepared[i];
            if (!base.empty()) {
                m_index.base.repositories[i] = std::move(base);
            }
            m_index.packs.push_back(pack ? pack->sha256 : "");
            if (pack) {
                add_member(std::move(*pack), {nullptr, i});
            }
            if (m_options.consumes_store) {
                fs::remove_all(m_content.git_objects(repositories[i].key()));
            }
        }
    }

    void add_file(const model::File& file) {
        const auto& since = m_options.since;
        if (m_listed.contains(file.sha256) || m_index.leaves_out(file)) {
            return;
        }
        const auto gaps = since.partial.find(file.sha256);
        if (since.files.contains(file.sha256)) {
            m_index.base.files.insert(file.sha256);
        } else if (gaps != since.partial.end() &&
                   (gaps->second.empty() || gaps->second.back().end() <= file.size)) {
            m_index.base.files.insert(file.sha256);
            add_pieces(file, gaps->second);
        } else {
            add_member({file.sha256, file.size}, {&file});
        }
    }

    void add_pieces(const model::File& file, const std::vector<util::ByteRange>& gaps) {
        // Damage on the second trip then costs no more than this.
        constexpr std::uint64_t k_largest_piece = 16 * k_chunk_size;
        const auto content = m_content.open_file(file, store::Check::on_read);
        auto& pieces = m_index.base.partial[file.sha256];
        for (const auto& gap : gaps) {
            for (auto offset = gap.offset; offset < gap.end(); offset += k_largest_piece) {
                auto digests =
                    util::digest_file(content.part(offset, std::min(k_largest_piece, gap.end() - offset)))
                        .chunks;
                pieces.push_back({{offset, digests.size}, digests.sha256});
                add_member(std::move(digests), {&file, offset});
            }
        }
    }

    void measure(Member& member, MemberSource& source, const OnChunk& on_chunk) {
        const auto* file = source.file;
        if (!member.is_complete()) {
            member.states = m_content.open_file(*file, store::Check::on_read).checked->digests().states;
        }
        const bool is_small_archive = file != nullptr && file->package &&
                                      util::contains(file->package->filename, ".") &&
                                      member.size <= k_chunk_size;
        if (file == nullptr || is_small_archive || !is_worth_measuring(member.size)) {
            on_chunk(member.size);
        } else {
            source.level = choose_encoding(member, open(member, source), on_chunk);
        }
    }

    ReadChunk open(const Member& member, const MemberSource& source) const {
        const auto* file = source.file;
        const auto bytes =
            file != nullptr
                ? m_content.open_file(*file, store::Check::size).part(source.position, member.size)
                : util::FileSlice::open(pack_path(source.position));
        const auto& url =
            (file != nullptr ? file->urls : m_index.snapshot.repositories.at(source.position).urls).at(0);
        return [&member, &url, bytes](std::uint64_t number) {
            auto chunk = bytes.part(number * k_chunk_size, k_chunk_size).read();
            if (!member.matches(number, chunk)) {
                throw store::damaged(url, "its stored bytes do not match their SHA-256");
            }
            return chunk;
        };
    }

    /// The file that the member comes from, deleted but open, if nothing else needs it.
    std::optional<util::File> take_spent_file(const Member& member, const MemberSource& source) const {
        if (source.file == nullptr) {
            auto pack = util::File::open(pack_path(source.position), O_RDWR);
            fs::remove(pack_path(source.position));
            return pack;
        }
        const bool is_spent = m_options.consumes_store && member.sha256 == source.file->sha256;
        return is_spent ? std::optional(m_store.content.take_file(member.sha256)) : std::nullopt;
    }

    store::Store& m_store;
    store::ContentSource& m_content;
    const ExportOptions& m_options;
    Index& m_index;
    store::Scratch m_scratch;
    /// One for each of the index's members.
    std::vector<MemberSource> m_sources;
    /// The SHA-256s of those members.
    std::set<std::string> m_listed;
};

/// The text of an index, which is kept in memory only if it is small or has to be signed.
class IndexText {
public:
    IndexText(const Index& index, const ExportOptions& options) : m_index(index) {
        constexpr std::size_t k_largest_kept = 1UL << 20U;
        serialize(index, [this](std::string_view bytes) {
            if ((m_size += bytes.size()) <= k_largest_kept) {
                m_text += bytes;
            }
        });
        if (m_size > options.largest_index) {
            throw util::too_large("the index of " + index.snapshot.name, options.largest_index,
                                  "No mirror would read that bundle. Pack its content as several snapshots.");
        }
    }

    std::uint64_t size() const { return m_size; }

    void write(TarWriter& tar, const std::optional<SigningKey>& key) {
        if (key && m_text.size() < m_size) {
            m_text.clear();
            m_text.reserve(m_size);
            serialize(m_index, [this](std::string_view bytes) { m_text += bytes; });
        }
        tar.begin_member(k_index_name, m_size);
        if (m_text.size() == m_size) {
            tar.write(m_text);
        } else {
            serialize(m_index, [&](std::string_view bytes) { tar.write(bytes); });
        }
        if (key) {
            tar.begin_member(k_signature_name, k_signature_size);
            tar.write(key->sign(m_text));
        }
    }

private:
    const Index& m_index;
    std::uint64_t m_size = 0;
    std::string m_text;
};

void write_program(TarWriter& tar, const FoundProgram& found) {
    tar.begin_member(found.program.name, found.program.size, k_program_mode);
    util::Hasher hasher;
    found.content.copy_to([&](std::string_view bytes) {
        hasher.update(bytes);
        tar.write(bytes);
    });
    if (hasher.finish_hex() != found.program.sha256) {
        throw util::Error("the program for " + found.program.platform + " was overwritten meanwhile");
    }
}

} // namespace

Index export_snapshot(store::Store& store, model::Snapshot snapshot, store::ContentSource& content,
                      const ExportOptions& options, Destination& destination, util::Progress& progress) {
    const auto lock = store.hold_content();
    Index index{std::move(snapshot), {}, {}};
    Export members(store, content, options, index);
    members.prepare(progress);
    index.snapshot.leave_bucket();
    index.base.snapshots.assign(options.since.snapshots.begin(), options.since.snapshots.end());
    index.signer = options.key ? options.key->public_key().der : "";
    for (const auto& found : options.programs) {
        index.programs.push_back(found.program);
    }

    IndexText text(index, options);
    const auto total = tar_size(index, {text.size(), options.key.has_value()});
    destination.expect(total);
    destination.require_space(total - (options.consumes_store ? index.stored_size() : 0));
    util::Activity activity(progress, "bundle of " + index.snapshot.name);
    TarWriter tar([&](std::string_view bytes) {
        destination.write(bytes);
        activity.advance(destination.size(), total);
    });
    text.write(tar, options.key);
    for (const auto& program : options.programs) {
        write_program(tar, program);
    }
    members.write_members(tar);
    tar.finish();
    return index;
}

} // namespace mirror::bundle
