#include "bundle_recipe.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <numeric>

namespace mirror::fuzz {
namespace {

constexpr std::size_t k_tar_record = 512;
constexpr std::size_t k_most_members = 9;

/// Apart from the product's writer, so that the two cannot share a mistake.
class Ustar {
public:
    void add(std::string_view name, std::string_view content, char type = '0') {
        std::string header(k_tar_record, '\0');
        const auto put = [&](std::size_t at, std::string_view text) {
            header.replace(at, text.size(), text);
        };
        put(0, name);
        put(100, name == bundle::k_program_name ? "0000755" : "0000644");
        put(124, fmt::format("{:011o}", content.size()));
        put(156, {&type, 1});
        put(257, "ustar");
        put(263, "00");
        m_headers.push_back(m_bytes.size());
        m_bytes.append(header).append(content).append(-content.size() % k_tar_record, '\0');
    }

    /// The headers' checksums cover the edits.
    std::string finish(std::string_view edits) {
        m_bytes.append(2 * k_tar_record, '\0');
        for (; edits.size() >= 3; edits.remove_prefix(3)) {
            const auto at =
                static_cast<unsigned char>(edits[0]) * 256U + static_cast<unsigned char>(edits[1]);
            m_bytes[at % m_bytes.size()] = edits[2];
        }
        for (const auto start : m_headers) {
            m_bytes.replace(start + 148, 8, 8, ' ');
            const auto* header = reinterpret_cast<const unsigned char*>(m_bytes.data() + start);
            m_bytes.replace(start + 148, 6,
                            fmt::format("{:06o}", std::accumulate(header, header + k_tar_record, 0)));
        }
        return m_bytes;
    }

private:
    std::string m_bytes;
    std::vector<std::size_t> m_headers;
};

std::string zstd_encoded(std::string_view content) {
    std::string frame(ZSTD_compressBound(content.size()), '\0');
    frame.resize(ZSTD_compress(frame.data(), frame.size(), content.data(), content.size(), 1));
    return frame;
}

/// Nothing if the frames are damaged, or hold more than a few of the reader's buffers.
std::optional<std::string> zstd_decoded(std::string_view frames) {
    static std::string buffer(400'000, '\0');
    const auto size = ZSTD_decompress(buffer.data(), buffer.size(), frames.data(), frames.size());
    return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(buffer.substr(0, size));
}

std::string two_chunks_of(const std::string& pattern) {
    auto content = pattern + '.';
    while (content.size() <= util::k_chunk_size) {
        content += content;
    }
    return content.substr(0, util::k_chunk_size + 1 + pattern.size());
}

/// Returns the stored bytes.
std::string add_member(MadeBundle& made, char kind, const std::string& bytes) {
    const bool is_long = kind == 'l' || kind == 'f';
    const auto content = is_long       ? two_chunks_of(bytes)
                         : kind == 'z' ? zstd_decoded(bytes).value_or("")
                                       : bytes;
    util::ChunkHasher hasher;
    hasher.update(content);
    bundle::Member member = {hasher.finish(), kind == 'c' || kind == 'z' || kind == 'f'};
    auto stored = kind == 'c' ? zstd_encoded(bytes) : kind == 'z' ? bytes : content;
    if (kind == 'f') {
        stored = zstd_encoded(content.substr(0, util::k_chunk_size));
        member.frame_ends.push_back(stored.size());
        stored += zstd_encoded(content.substr(util::k_chunk_size));
        member.frame_ends.push_back(stored.size());
    }
    member.stored_sha256 = util::sha256_hex(stored);
    member.stored_size = stored.size();
    // The one-pass decoder also takes old formats and huge windows, so a given frame may be refused.
    made.is_regular &= kind != 'z' || stored == zstd_encoded(content);
    made.contents[member.sha256] = content;
    made.members.push_back(std::move(member));
    return stored;
}

std::string chunk_fields(const bundle::Member& member) {
    const auto& ends = member.frame_ends;
    return (member.states.empty() ? "" : fmt::format(R"("chunks":"{}",)", util::to_base64(member.states))) +
           (ends.empty() ? "" : fmt::format(R"("frames":[{},{}],)", ends[0], ends[1] - ends[0]));
}

std::string filled_index(std::string text, const MadeBundle& made) {
    for (const auto& program : made.programs) {
        text = util::replace_all(
            text, "@T",
            fmt::format(R"({{"name":"mirror","size":{},"sha256":"{}","platform":"linux-x86_64"}})",
                        program.size(), util::sha256_hex(program)));
    }
    for (std::size_t number = 1; const auto& member : made.members) {
        text = util::replace_all(text, fmt::format("${}", number), member.sha256);
        text = util::replace_all(text, fmt::format("#{}", number), std::to_string(member.size));
        text = util::replace_all(text, fmt::format("%{}", number), chunk_fields(member));
        text = util::replace_all(text, fmt::format("@{}", number++),
                                 fmt::format(R"({{{}"name":"{}","size":{},"sha256":"{}","content_size":{}}})",
                                             chunk_fields(member), member.name(), member.stored_size,
                                             member.stored_sha256, member.size));
    }
    return fmt::format("{}  \"checksum\": \"{}\"\n}}\n", text, util::sha256_hex(text));
}

} // namespace

MadeBundle make_bundle(std::string_view recipe) {
    struct Entry {
        std::string name;
        std::string bytes;
        char type = '0';
    };
    MadeBundle made;
    std::vector<Entry> entries;
    std::string_view edits;
    const auto front = util::cut(recipe, "\n--");
    for (auto section = front; !section.after.empty() && entries.size() < k_most_members;) {
        const char kind = section.after[0];
        section = util::cut(section.after.substr(1), "\n--");
        const std::string bytes(section.before);
        made.is_regular &= kind != 'e' && kind != 's' && kind != 'x';
        if (kind == 'e') {
            edits = section.before;
        } else if (kind == 's') {
            entries.push_back({std::string(bundle::k_signature_name), bytes});
        } else if (kind == 't') {
            made.is_regular &= entries.empty();
            made.programs.push_back(bytes);
            entries.push_back({std::string(bundle::k_program_name), bytes});
        } else if (kind == 'x') {
            entries.push_back({"PaxHeader", bytes, 'x'});
        } else {
            auto stored = add_member(made, kind, bytes);
            entries.push_back({made.members.back().name(), std::move(stored)});
        }
    }
    made.index = filled_index(std::string(front.before), made);
    Ustar tar;
    tar.add(bundle::k_index_name, made.index);
    for (const auto& entry : entries) {
        tar.add(entry.name, entry.bytes, entry.type);
    }
    made.tar = tar.finish(edits);
    return made;
}

} // namespace mirror::fuzz
