// The input is a recipe for a bundle: see bundle_recipe.hpp.

#include "bundle_recipe.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/bundle/archive.hpp"
#include "mirror/store/blobs.hpp"
#include "targets.hpp"

#include <fmt/core.h>

namespace mirror::fuzz {
namespace {

struct Silence : util::Progress {
    Id begin(const std::string&, std::optional<std::uint64_t>) override { return 0; }
    void advance(Id, std::uint64_t, std::uint64_t) override {}
    void end(Id, const std::string&) override {}
    void warn(const std::string&) override {}
};

util::Path path_to(const util::File& file) {
    return fmt::format("/proc/self/fd/{}", file.descriptor());
}

/// Nothing if the bundle is refused.
std::optional<bundle::Index> read_whole(std::string_view tar, std::map<std::string, util::File>& contents) {
    const auto file = util::File::in_memory(tar);
    try {
        Silence progress;
        bundle::Reader reader(path_to(file));
        reader.read_members({[&](const bundle::Member& member) {
                                require(!contents.contains(member.sha256), "no member is written twice");
                                return path_to(contents[member.sha256] = util::File::in_memory());
                            }},
                            progress);
        return reader.index();
    } catch (const util::Error& refusal) {
        require(std::string_view(refusal.what()).starts_with(path_to(file).string()),
                "a refusal names the bundle");
        return std::nullopt;
    }
}

bool lists_its_programs(const bundle::Index& index, const MadeBundle& made) {
    return std::equal(index.programs.begin(), index.programs.end(), made.programs.begin(),
                      made.programs.end(), [](const auto& listed, const auto& bytes) {
                          return listed.name == bundle::k_program_name && listed.size == bytes.size() &&
                                 listed.sha256 == util::sha256_hex(bytes);
                      });
}

bool lists_its_members(const MadeBundle& made) {
    try {
        const auto index = bundle::parse_index(made.index);
        const auto& listed = index.members;
        return lists_its_programs(index, made) &&
               std::equal(listed.begin(), listed.end(), made.members.begin(), made.members.end(),
                          [](const auto& a, const auto& b) {
                              return a.name() == b.name() && a.size == b.size &&
                                     a.stored_sha256 == b.stored_sha256 && a.stored_size == b.stored_size &&
                                     (a.states.empty() || a.states == b.states) &&
                                     (a.frame_ends.empty() || a.frame_ends == b.frame_ends);
                          });
    } catch (const util::Error&) {
        return false;
    }
}

/// What import and the daemon take for granted.
void check_index(const bundle::Index& index, const std::map<std::string, util::File>& contents) {
    require(util::is_plain_name(index.snapshot.name), "the snapshot's name can name a file");
    for (const auto& file : index.snapshot.files) {
        require(index.leaves_out(file) || contents.at(file.sha256).size() == file.size,
                "each file has its bytes");
        for (const auto& url : file.urls) {
            require(!address::file_key(util::Url::parse_http(url).value()).empty(), "each file has a key");
        }
    }
    for (std::size_t i = 0; const auto& repository : index.snapshot.repositories) {
        require(!repository.key().empty(), "each repository has a key");
        require(contents.contains(index.packs.at(i)) || index.leaves_out_objects(i),
                "each repository has its pack");
        ++i;
    }
    const auto text = bundle::serialize(index);
    require(bundle::serialize(bundle::parse_index(text)) == text, "an index reads back as it was written");
}

/// Serves a member in place, and salvages it. Returns whether both gave all of it.
bool read_in_place(const bundle::Archive& archive, const bundle::Member& member, const MadeBundle& made) {
    const auto known = made.contents.find(member.sha256);
    const auto is_right = [&](std::string_view bytes) {
        return known != made.contents.end() && bytes == known->second;
    };
    auto file = util::File::in_memory();
    const bool is_salvaged = archive.copy(member, &file, [](std::uint64_t) {}).gaps.empty();
    require(!is_salvaged || is_right(file.read_at(0, member.size)),
            "a salvaged member has the bytes that went in");
    const auto content = member.is_seekable() ? archive.content_of(member) : util::FileSlice();
    if (content.length != member.size || member.size == 0) {
        return is_salvaged;
    }
    const util::FileSlice checked = {
        std::make_shared<store::CheckedContent>(content, store::CheckMemory().of("", member), ""), 0,
        member.size};
    std::string served;
    const auto damage =
        store::damage_found_by([&] { checked.copy_to([&](std::string_view bytes) { served += bytes; }); });
    require(damage || is_right(served), "a member that is served whole has the bytes that went in");
    return is_salvaged && !damage;
}

/// How many members cannot be had in place; nothing if the index cannot be read.
std::optional<std::size_t> count_lost(std::string_view tar, const MadeBundle& made) {
    const auto file = util::File::in_memory(tar);
    std::optional<bundle::Archive> archive;
    bool has_index = true;
    try {
        archive.emplace(bundle::Reader(path_to(file), {}, bundle::Parts::first));
    } catch (const util::Error&) {
        archive.emplace(path_to(file));
        has_index = false;
    }
    std::size_t lost = 0;
    for (const auto& member : archive->index()->members) {
        constexpr std::uint64_t k_largest_tried =
            8 * util::k_chunk_size; // An import would refuse for want of room.
        lost += member.size <= k_largest_tried && read_in_place(*archive, member, made) ? 0U : 1U;
    }
    return has_index ? std::optional(lost) : std::nullopt;
}

} // namespace

void bundles(std::string_view input) {
    const auto made = make_bundle(input);
    std::map<std::string, util::File> contents;
    const auto index = read_whole(made.tar, contents);
    const auto lost = count_lost(made.tar, made);
    if (!index) {
        require(!made.is_regular || !lists_its_members(made), "a sound bundle is accepted");
        return;
    }
    for (const auto& member : index->members) {
        const auto& file = contents.at(member.sha256);
        require(file.size() == member.size && file.read_at(0, file.size()) == made.contents.at(member.sha256),
                "a member's bytes are those that went in");
    }
    check_index(*index, contents);

    if (made.is_regular) {
        require(lists_its_programs(*index, made), "a program is the one that the index lists");
        const auto at = std::hash<std::string_view>()(input) % made.tar.size();
        contents.clear();
        require(!read_whole(made.tar.substr(0, at), contents), "a bundle that is cut short is refused");
        require(lost == 0U, "all of a sound bundle is served in place");
        auto flipped = made.tar;
        flipped[at] = static_cast<char>(flipped[at] ^ 1);
        require(count_lost(flipped, made).value_or(0) <= 1, "one flipped bit costs at most one member");
    }
}

} // namespace mirror::fuzz

MIRROR_FUZZER(bundles)
