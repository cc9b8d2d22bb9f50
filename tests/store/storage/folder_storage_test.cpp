#include "contents.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::store {
namespace {

TEST_CASE("a storage's URL is s3 or file") {
    for (const auto* url : {"", "/srv/shared", "file://srv/shared", "https://host/bucket", "s3:/lab"}) {
        CHECK(test::thrown_by([&] { open_storage(url, {}, Patience::command); }).kind() ==
              util::Error::Kind::usage);
    }
}

TEST_CASE("a storage's folder must exist, and does not look empty when it has gone") {
    const util::TempFolder parent;
    const auto root = parent.path() / "a b";
    const auto open = [&] {
        return open_storage("file://" + parent.path().string() + "/a%20b/", {}, Patience::daemon);
    };
    CHECK(test::error_of(open).ends_with("the folder does not exist"));
    fs::create_directory(root);
    const auto storage = open();
    CHECK(storage->address() == "file://" + fs::canonical(root).string());

    fs::remove(root);
    CHECK(test::thrown_by([&] { storage->stat("a"); }).kind() == util::Error::Kind::transient);
    CHECK_THROWS_AS(storage->list("d/"), util::Error);
    CHECK_THROWS_AS(storage->put("a", test::slice_of("")), util::Error);
    CHECK_FALSE(fs::exists(root));
}

TEST_CASE("a folder's objects have the modes that the umask allows") {
    const util::TempFolder root;
    const auto storage = open_storage("file://" + root.path().string(), {}, Patience::command);
    const auto previous = umask(0002);
    storage->put("d/a", test::slice_of(""));
    umask(previous);
    CHECK((util::File::open(root.path() / "d/a").status().st_mode & 0777U) == 0664);
    CHECK((util::File::open(root.path() / "d").status().st_mode & 0777U) == 0775);
}

} // namespace
} // namespace mirror::store
