#include "mirror/bundle/export.hpp"
#include "mirror/util/folder.hpp"
#include "test.hpp"

namespace mirror::bundle {

TEST_CASE("an index that readers would refuse for its size is not written") {
    const util::TempFolder folder;
    store::Store store(folder.path() / "store", test::fail_on_warning);
    model::Snapshot snapshot;
    snapshot.name = "wordy";
    snapshot.notes.assign(2000, 'x');
    test::SilentProgress progress;
    Destination destination(folder.path() / "wordy.mirror", std::nullopt);
    ExportOptions options;
    const auto write = [&] {
        export_snapshot(store, snapshot, store.content, options, destination, progress);
    };

    options.largest_index = 2048;
    CHECK(test::error_of(write) == "the index of wordy is larger than the limit of 2.0 KiB");
    CHECK(destination.size() == 0);
    options.largest_index = serialize(Index{snapshot, {}, {}}).size();
    write();
    CHECK(destination.size() > options.largest_index);
}

} // namespace mirror::bundle
