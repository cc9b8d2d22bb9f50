#include "mirror/ecosystems/table.hpp"
#include "test.hpp"

#include <set>

namespace mirror::ecosystems {

TEST_CASE("cargo's question to GitHub is a probe, and the rest of that API is not") {
    CHECK(is_routine_probe(test::url("https://api.github.com/repos/a/b/commits/HEAD")));
    CHECK_FALSE(is_routine_probe(test::url("https://api.github.com/repos/a/b/releases/latest")));
    CHECK_FALSE(is_routine_probe(test::url("https://h/repos/a/b/commits/HEAD")));
}

TEST_CASE("what clients do without is a probe, and what they need is not") {
    for (const auto* text : {"https://h/simple/pip/", "http://h/d/dists/s/InRelease",
                             "http://h/d/./Packages.xz", "https://h/c/noarch/repodata.json.zst"}) {
        CHECK(is_routine_probe(test::url(text)));
    }
    for (const auto* text :
         {"https://h/simple/pipx/", "http://h/d/./Packages", "https://h/c/noarch/repodata.json",
          "https://h/sdk/Sources.zip", "https://h/Packages.d/a.tgz"}) {
        CAPTURE(text);
        CHECK_FALSE(is_routine_probe(test::url(text)));
    }
}

TEST_CASE("each row has a name of its own, and the parts that come together") {
    std::set<std::string_view> names;
    for (const auto* row : all()) {
        CAPTURE(row->name);
        CHECK(names.insert(row->name).second);
        CHECK(util::is_word(row->name, ""));
        CHECK((row->entry.read == nullptr) == (row->resolve == nullptr));
        CHECK((row->answer == nullptr) == row->index_path.empty());
        CHECK((row->match_index == nullptr) == (row->read_index == nullptr));
    }
}

TEST_CASE("a package never changes, and what may be replaced is no package") {
    for (const auto* text :
         {"https://h/m/org/a/1.0/a-1.0-sources.jar.sha1", "https://h/maven2/org/a/1/a-1-bin.zip",
          "https://h/x.org/a/@v/v1.0.0.zip", "https://h/api/v1/crates/a/1.0.0/download"}) {
        CAPTURE(text);
        CHECK(classify(test::url(text)).is_immutable);
    }
    for (const auto* text :
         {"https://h/m/org/a/1-SNAPSHOT/a-1-SNAPSHOT.jar", "https://h/d/a/nightly/a-nightly.zip",
          "https://h/a/m/resolve/main/w.bin", "https://h/v2/a/manifests/1.0"}) {
        CAPTURE(text);
        CHECK_FALSE(classify(test::url(text)).is_immutable);
    }
}

TEST_CASE("an index with no path of its own is known by its client") {
    const auto url = test::url("https://h/a");
    CHECK_FALSE(classify(url, {{"Accept", "application/json"}}).is_index);
    CHECK(classify(url, {{"Accept", "application/json"}, {"User-Agent", "npm/10.8.2 node/v20"}}).is_index);
    CHECK(classify(url, {{"cargo-protocol", "version=1"}}).is_index);
    const http::Headers pip = {{"Accept", "application/vnd.pypi.simple.v1+json"}};
    CHECK(classify(test::url("https://h/a/"), pip).is_listing);
    CHECK(classify(test::url("https://h/links.html"), pip).is_listing);
    CHECK_FALSE(classify(url, pip).is_listing);
}

TEST_CASE("only the page of an index is generated") {
    CHECK(is_generated_page(test::url("https://h/root/+simple/a/")));
    for (const auto* text :
         {"https://h/simple/a/a-1.zip", "https://h/simple/a", "https://h/simple/", "https://h/a/"}) {
        CHECK_FALSE(is_generated_page(test::url(text)));
    }
}

} // namespace mirror::ecosystems
