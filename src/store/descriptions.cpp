#include "descriptions.hpp"

#include "mirror/store/blobs.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::store {
namespace {

constexpr std::string_view k_description_format = "1";
/// In the order of Description::State.
constexpr std::array<std::string_view, 5> k_state_endings = {"", ".new", ".old", ".tmp", ".gone"};

} // namespace

std::string stream_description(const std::function<void(const OnRecord&)>& list_records,
                               const util::Sink& sink) {
    constexpr std::size_t k_batch = 1U << 16U;
    util::Hasher hasher;
    auto lines = fmt::format("format {}\n", k_description_format);
    list_records([&](std::string_view kind, std::string_view record) {
        lines.append(kind).append(1, ' ').append(record).append(1, '\n');
        if (lines.size() >= k_batch) {
            hasher.update(lines);
            sink(lines);
            lines.clear();
        }
    });
    hasher.update(lines);
    auto checksum = hasher.finish_hex();
    sink(fmt::format("{}sha256 {}\n", lines, checksum));
    return checksum;
}

util::Path Description::path() const {
    return folder / fmt::format("{}{}", id, k_state_endings.at(static_cast<std::size_t>(state)));
}

std::vector<Description> descriptions_in(const util::Path& folder) {
    std::vector<Description> found;
    for (const auto& path : util::entries_of(folder)) {
        const auto id = static_cast<std::int64_t>(util::parse_number(path.stem().string()).value_or(0));
        for (std::size_t state = 0; id > 0 && state < k_state_endings.size(); ++state) {
            if (const Description description = {folder, id, static_cast<Description::State>(state)};
                description.path() == path) {
                found.push_back(description);
            }
        }
    }
    return found;
}

void write_description(const Layout& layout, Database& database, const Description& description) {
    const auto partial = description.as(Description::State::partial).path();
    try {
        auto file = util::File::create(partial, 0600);
        stream_description([&](const OnRecord& add) { read_rows(database, description.id, add); },
                           file.sink());
        layout.publish(partial, description.path());
    } catch (const std::exception&) {
        std::error_code ignored;
        fs::remove(partial, ignored); // The disk may be full.
        throw;
    }
}

std::string read_description(const Description& description, const OnRecord& on_record) {
    return read_description(
        description.path(),
        [&](const util::Sink& sink) { util::File::open(description.path()).copy_to(sink); }, on_record);
}

std::string read_description(const std::string& name, const std::function<void(const util::Sink&)>& stream,
                             const OnRecord& on_record) {
    util::Hasher hasher;
    std::string format;
    std::string checksum;
    stream(util::by_record("\n", [&](std::string_view line) {
        const auto parts = util::cut(line, " ");
        if (parts.before == "sha256") {
            checksum = parts.after;
            return;
        }
        hasher.update(line);
        hasher.update("\n");
        if (parts.before == "format") {
            format = parts.after;
        } else if (on_record) {
            on_record(parts.before, parts.after);
        }
    }));
    if (checksum != hasher.finish_hex()) {
        throw util::Error("its description does not match its checksum");
    }
    if (format != k_description_format) {
        throw util::Error(fmt::format("{} is in format {}, and this mirror reads format {}", name, format,
                                      k_description_format),
                          "Use a newer mirror.", util::Error::Kind::local, util::Error::Cause::newer_format);
    }
    return checksum;
}

std::string slot_named_in(const util::Path& description) {
    const auto start = util::File::open(description).read_at(0, 4096);
    return std::string(util::cut(util::cut(start, "slot ").after, "\n").before);
}

std::vector<LostSnapshot> lost_snapshots_in(const util::Path& folder) {
    std::vector<LostSnapshot> lost;
    for (const auto& path : util::entries_of(folder)) {
        if (path == damaged_path(util::Path(path).replace_extension())) {
            lost.push_back({path, slot_named_in(path)});
        }
    }
    return lost;
}

std::string checksum_of_rows(Database& database, std::int64_t snapshot) {
    return stream_description([&](const OnRecord& add) { read_rows(database, snapshot, add); },
                              [](std::string_view) {});
}

} // namespace mirror::store
