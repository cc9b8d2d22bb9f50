#include "mirror/bundle/export.hpp"
#include "mirror/util/folder.hpp"
#include "test.hpp"

namespace mirror::bundle {
namespace {

struct Unwatched : util::Progress {
    Id begin(const std::string&) override { return 0; }
    void advance(Id, std::uint64_t, std::uint64_t) override {}
    void end(Id, const std::string&) override {}
    void warn(const std::string&) override {}
};

} // namespace

TEST_CASE("an index that readers would refuse for its size is not written") {
    const util::TempFolder folder;
    const store::Layout layout(folder.path() / "store");
    model::Snapshot snapshot;
    snapshot.name = "wordy";
    snapshot.notes.assign(2000, 'x');
    Unwatched progress;
    Destination destination(folder.path() / "wordy.mirror", std::nullopt);
    ExportOptions options;
    const auto write = [&] {
        export_snapshot(layout, snapshot, Content::in(layout), options, destination, progress);
    };

    options.largest_index = 2048;
    CHECK(test::error_of(write) == "the index of wordy is larger than the limit of 2.0 KiB");
    CHECK(destination.size() == 0);
    options.largest_index = serialize(Index{snapshot, {}, {}}).size();
    write();
    CHECK(destination.size() > options.largest_index);
}

} // namespace mirror::bundle
