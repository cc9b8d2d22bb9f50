#include "mirror/bundle/index.hpp"

#include "mirror/model/snapshot_json.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>
#include <unordered_map>
#include <unordered_set>

namespace mirror::bundle {
namespace {

namespace json = util::json;

constexpr std::string_view k_member_prefix = "blobs/sha256/";
constexpr std::string_view k_compressed_suffix = ".zst";
constexpr std::uint64_t k_format_with_programs = 3;
constexpr std::uint64_t k_format_with_ftp = 4;
constexpr std::uint64_t k_format_with_indexes = 5;
constexpr std::uint64_t k_format_with_hubs = 6;
constexpr std::uint64_t k_format_with_pieces = 7;

/// Earlier formats have an index only for Python, and take no package whose name starts with an underscore.
bool needs_other_index(const model::File& file) {
    const auto& package = file.package;
    return package &&
           (package->filename.starts_with('_') || (package->ecosystem != model::k_first_ecosystem &&
                                                   !package->source.empty() && !file.is_recorded));
}

/// Earlier formats serve models and images only at the URLs that they are held under.
bool needs_hub(const model::File& file) {
    return file.package && util::has({"huggingface", "oci"}, file.package->ecosystem);
}

/// The oldest format that can express this index, so that older releases read as many bundles as possible.
std::uint64_t format_of(const Index& index) {
    if (!index.base.partial.empty()) {
        return k_format_with_pieces;
    }
    if (std::ranges::any_of(index.snapshot.files, needs_hub)) {
        return k_format_with_hubs;
    }
    if (std::ranges::any_of(index.snapshot.files, needs_other_index)) {
        return k_format_with_indexes;
    }
    if (std::ranges::any_of(index.snapshot.files, &model::File::has_ftp_url)) {
        return k_format_with_ftp;
    }
    if (!index.programs.empty()) {
        return k_format_with_programs;
    }
    return index.is_delta() || index.snapshot.has_recorded_files() ? 2 : 1;
}

/// The last two lines of the index. Nothing else would show damage to a URL or a ref in an unsigned bundle.
std::string checksum_lines(const std::string& sha256) {
    return fmt::format("  \"checksum\": \"{}\"\n}}\n", sha256);
}

/// Writes the fields as util::pretty_json would, but never holds a whole list.
class IndexWriter {
public:
    explicit IndexWriter(const util::Sink& sink) : m_sink(sink) {}

    void add(std::string_view name, const json::value& value) {
        m_text += fmt::format("  \"{}\": ", name);
        util::write_pretty(m_text, value, "  ");
        m_text += ",\n";
    }

    void add_list(std::string_view name, std::size_t count,
                  const std::function<json::object(std::size_t)>& item) {
        constexpr std::size_t k_batch = 1U << 16U;
        m_text += fmt::format("  \"{}\": [", name);
        for (std::size_t i = 0; i < count; ++i) {
            m_text += i == 0 ? "\n    " : ",\n    ";
            util::write_pretty(m_text, item(i), "    ");
            if (m_text.size() >= k_batch) {
                flush();
            }
        }
        m_text += count == 0 ? "],\n" : "\n  ],\n";
    }

    void finish() {
        flush();
        m_sink(checksum_lines(m_hasher.finish_hex()));
    }

private:
    void flush() {
        m_hasher.update(m_text);
        m_sink(m_text);
        m_text.clear();
    }

    const util::Sink& m_sink;
    util::Hasher m_hasher;
    std::string m_text = "{\n";
};

json::object member_json(const Member& member) {
    json::object object = {{"name", member.name()},
                           {"size", member.stored_size},
                           {"sha256", member.stored_sha256},
                           {"content_size", member.size}};
    if (!member.states.empty()) {
        object["chunks"] = util::to_base64(member.states);
    }
    if (!member.frame_ends.empty()) {
        auto& sizes = object["frames"].emplace_array();
        for (std::uint64_t start = 0; const auto end : member.frame_ends) {
            sizes.emplace_back(end - std::exchange(start, end));
        }
    }
    return object;
}

json::object program_json(const Program& program) {
    return {{"name", program.name},
            {"size", program.size},
            {"sha256", program.sha256},
            {"platform", program.platform}};
}

json::object base_json(const Base& base) {
    json::object object = {{"snapshots", util::to_json(base.snapshots)},
                           {"files", util::to_json(util::Strings(base.files.begin(), base.files.end()))}};
    json::array partial;
    for (const auto& [sha256, pieces] : base.partial) {
        json::array list;
        for (const auto& piece : pieces) {
            list.push_back(json::object{
                {"offset", piece.range.offset}, {"size", piece.range.length}, {"sha256", piece.sha256}});
        }
        partial.push_back(json::object{{"sha256", sha256}, {"pieces", std::move(list)}});
    }
    if (!partial.empty()) {
        object["partial"] = std::move(partial);
    }
    return object;
}

Member read_member(const util::JsonFields& fields) {
    const auto name = fields.string("name");
    auto member = Member::named(name);
    if (!member) {
        throw util::Error(
            fmt::format("it lists the member \"{}\", which no bundle may have", util::printable(name)));
    }
    member->size = fields.number("content_size");
    member->states = util::from_base64(fields.string("chunks"));
    member->stored_sha256 = fields.string("sha256");
    member->stored_size = fields.number("size");
    auto& ends = member->frame_ends;
    bool is_valid = member->states.empty() || member->is_complete();
    for (const auto size : fields.numbers("frames")) {
        is_valid &= size > 0 && size <= Member::k_largest_frame;
        ends.push_back((ends.empty() ? 0 : ends.back()) + size);
    }
    if (!is_valid ||
        (!ends.empty() && (!member->compressed || ends.size() != util::chunk_count(member->size) ||
                           ends.back() != member->stored_size))) {
        throw util::Error(fmt::format("the chunks of {} do not fit its size", name));
    }
    return std::move(*member);
}

void add_program(Index& index, const util::JsonFields& fields) {
    Program program = {fields.string("name"), fields.string("platform"), fields.string("sha256"),
                       fields.number("size")};
    if (!program.platform.starts_with("linux-") || !util::is_word(program.platform, "-_") ||
        (program.name != k_program_name &&
         program.name != fmt::format("{}-{}", k_program_name, program.platform))) {
        throw util::Error(fmt::format(R"(it lists the program "{}" for "{}", which no bundle may have)",
                                      util::printable(program.name), util::printable(program.platform)));
    }
    if (!util::is_lower_hex(program.sha256, util::digest_length("sha256"))) {
        throw util::Error(fmt::format("\"{}\" is not a valid SHA-256", util::printable(program.sha256)));
    }
    if (std::ranges::count(index.programs, program.name, &Program::name) > 0) {
        throw util::Error(fmt::format("it lists {} twice", program.name));
    }
    index.programs.push_back(std::move(program));
}

Base read_base(const util::JsonFields& fields) {
    Base base;
    if (fields.has("base")) {
        const auto files = fields.object("base").strings("files");
        base = {fields.object("base").strings("snapshots"), {files.begin(), files.end()}, {}};
        for (const auto& file : fields.object("base").objects("partial")) {
            auto& pieces = base.partial[file.string("sha256")];
            for (const auto& piece : file.objects("pieces")) {
                pieces.push_back({{piece.number("offset"), piece.number("size")}, piece.string("sha256")});
            }
        }
    }
    for (const auto& name : base.snapshots) {
        if (!util::is_plain_name(name)) {
            throw util::Error(fmt::format("\"{}\" is not a valid snapshot name", util::printable(name)));
        }
    }
    const auto repositories = fields.objects("repositories");
    for (std::size_t i = 0; i < repositories.size(); ++i) {
        for (const auto& id : repositories[i].strings("base")) {
            if (!git::is_object_id(id)) {
                throw util::Error(fmt::format("\"{}\" is not a valid object id", util::printable(id)));
            }
            base.repositories[i].push_back(id);
        }
    }
    return base;
}

void require_members_match(const Index& index) {
    std::unordered_map<std::string_view, std::uint64_t> sizes;
    for (const auto& member : index.members) {
        if (!sizes.emplace(member.sha256, member.size).second) {
            throw util::Error(fmt::format("it lists {} twice", member.name()));
        }
    }
    std::unordered_set<std::string_view> used;
    const auto use = [&](const std::string& sha256, const std::string& user) {
        if (!sizes.contains(sha256)) {
            throw util::Error(fmt::format("it lists no member for {}", util::printable(user)));
        }
        used.insert(sha256);
        return sizes[sha256];
    };
    std::map<std::string, std::uint64_t> left_out;
    for (const auto& file : index.snapshot.files) {
        const auto size = index.leaves_out(file) ? left_out.emplace(file.sha256, file.size).first->second
                                                 : use(file.sha256, file.urls.at(0));
        if (size != file.size) {
            throw util::Error(fmt::format("it gives two sizes for {}", file.urls.at(0)));
        }
    }
    for (std::size_t i = 0; i < index.packs.size(); ++i) {
        if (!index.packs[i].empty() || !index.leaves_out_objects(i)) {
            use(index.packs[i], index.snapshot.repositories.at(i).urls.at(0));
        }
    }
    for (const auto& [sha256, pieces] : index.base.partial) {
        if (!left_out.contains(sha256)) {
            throw util::Error("it has pieces of a file that it does not leave out");
        }
        for (std::uint64_t end = 0; const auto& [range, member] : pieces) {
            if (range.offset < end || range.offset >= left_out[sha256] || range.length == 0 ||
                range.length > left_out[sha256] - range.offset || use(member, sha256) != range.length) {
                throw util::Error(fmt::format("the pieces of {} do not fit it", sha256));
            }
            end = range.end();
        }
    }
    if (used.size() != sizes.size()) {
        throw util::Error("it lists a member that no URL uses");
    }
    if (left_out.size() != index.base.files.size()) {
        throw util::Error("it leaves out a file that no URL uses");
    }
}

} // namespace

std::optional<Member> Member::named(std::string_view name) {
    const bool compressed = util::consume_suffix(name, k_compressed_suffix);
    if (!util::consume_prefix(name, k_member_prefix) ||
        !util::is_lower_hex(name, util::digest_length("sha256"))) {
        return std::nullopt;
    }
    return Member{{std::string(name)}, compressed};
}

util::ByteRange Member::stored_range(util::ByteRange content) const {
    if (!compressed) {
        return content;
    }
    if (frame_ends.empty()) {
        return {0, stored_size};
    }
    const auto first = content.offset / util::k_chunk_size;
    const auto start = first == 0 ? 0 : frame_ends.at(first - 1);
    return {start, frame_ends.at(util::chunk_count(content.end()) - 1) - start};
}

std::string Member::name() const {
    return fmt::format("{}{}{}", k_member_prefix, sha256, compressed ? k_compressed_suffix : "");
}

std::uint64_t Index::pack_size(std::size_t repository) const {
    const auto pack = std::ranges::find(members, packs.at(repository), &Member::sha256);
    return pack == members.end() ? 0 : pack->size;
}

std::uint64_t Index::stored_size() const {
    std::uint64_t total = 0;
    for (const auto& member : members) {
        total += member.stored_size;
    }
    return total;
}

std::map<std::string, util::Strings> Index::urls_by_member() const {
    std::map<std::string, util::Strings> urls;
    for (const auto& file : snapshot.files) {
        urls[file.sha256].push_back(file.urls.at(0));
        if (const auto pieces = base.partial.find(file.sha256); pieces != base.partial.end()) {
            for (const auto& piece : pieces->second) {
                util::add_once(urls[piece.sha256], file.urls.at(0));
            }
        }
    }
    for (std::size_t i = 0; i < packs.size(); ++i) {
        urls[packs[i]].push_back(snapshot.repositories.at(i).urls.at(0));
    }
    return urls;
}

void serialize(const Index& index, const util::Sink& sink) {
    const auto& snapshot = index.snapshot;
    IndexWriter writer(sink);
    writer.add("format", format_of(index));
    for (const auto& field : model::summary_json(snapshot)) {
        writer.add(field.key(), field.value());
    }
    writer.add_list("repositories", snapshot.repositories.size(), [&](std::size_t i) {
        auto repository = model::to_json(snapshot.repositories[i]);
        if (!index.packs.at(i).empty()) {
            repository["pack"] = index.packs[i];
        }
        if (index.leaves_out_objects(i)) {
            repository["base"] = util::to_json(index.base.repositories.at(i));
        }
        return repository;
    });
    writer.add_list("files", snapshot.files.size(),
                    [&](std::size_t i) { return model::to_json(snapshot.files[i]); });
    if (index.is_delta()) {
        writer.add("base", base_json(index.base));
    }
    if (!index.signer.empty()) {
        writer.add("signer", json::string(util::to_base64(index.signer)));
    }
    const auto programs = index.programs.size();
    writer.add_list("members", programs + index.members.size(), [&](std::size_t i) {
        return i < programs ? program_json(index.programs[i]) : member_json(index.members[i - programs]);
    });
    writer.finish();
}

std::string serialize(const Index& index) {
    std::string text;
    serialize(index, [&](std::string_view bytes) { text += bytes; });
    return text;
}

Index parse_index(std::string_view text) {
    const auto object = util::parse_json_object(text);
    const util::JsonFields fields(object);
    const auto format = fields.number("format");
    if (format == 0 || format > k_format) {
        throw util::Error(
            fmt::format("it is in bundle format {}, and this mirror reads up to format {}", format, k_format),
            format > k_format ? "Use a newer mirror." : "", util::Error::Kind::permanent,
            format > k_format ? util::Error::Cause::newer_format : util::Error::Cause::other);
    }
    const auto covered =
        text.substr(0, text.size() - std::min(text.size(), checksum_lines(util::sha256_hex("")).size()));
    if (text.substr(covered.size()) != checksum_lines(util::sha256_hex(covered))) {
        throw util::Error("it does not match its own checksum");
    }

    Index index{model::read_snapshot(fields), {}, {}};
    for (const auto& repository : fields.objects("repositories")) {
        index.packs.push_back(repository.string("pack"));
    }
    for (const auto& member : fields.objects("members")) {
        if (format >= k_format_with_programs && member.has("platform")) {
            add_program(index, member);
        } else {
            index.members.push_back(read_member(member));
        }
    }
    index.base = read_base(fields);
    index.signer = util::from_base64(fields.string("signer"));
    require_members_match(index);
    return index;
}

} // namespace mirror::bundle
