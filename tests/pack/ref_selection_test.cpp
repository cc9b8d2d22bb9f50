#include "mirror/pack/ref_selection.hpp"
#include "test.hpp"

namespace mirror::pack {
namespace {

std::string id(char digit) {
    std::string text(40, digit);
    return text;
}

RefSelection select(util::Strings refs, std::string head = {}, std::string commit = {}) {
    const git::Listing listing = {{{"refs/heads/main", id('a')},
                                   {"refs/heads/both", id('b')},
                                   {"refs/tags/both", id('c')},
                                   {"refs/tags/1.9", id('1')},
                                   {"refs/tags/1.10", id('2')}},
                                  {{"refs/tags/1.10", id('3')}},
                                  id('a'),
                                  "main"};
    model::GitEntry entry;
    entry.refs = std::move(refs);
    entry.head = std::move(head);
    entry.commit = std::move(commit);
    return select_refs(entry, listing);
}

} // namespace

TEST_CASE("with no refs, the default branch is packed") {
    CHECK(select({}).refs == git::Refs{{"refs/heads/main", id('a')}});
    CHECK(select({}).head == id('a'));
}

TEST_CASE("a glob's head is its highest version, peeled") {
    CHECK(select({"1.*"}).refs.size() == 2);
    CHECK(select({"1.*"}).head == id('3'));
    CHECK(select({"1.*"}, "1.9").head == id('1'));
}

TEST_CASE("a name that is a tag and a branch packs both") {
    CHECK(select({"both"}).refs.size() == 2);
    CHECK(select({"both"}).head == id('b'));
    CHECK(select({"both"}, "", id('c')).head == id('c'));
    CHECK(select({"refs/tags/both"}).refs.size() == 1);
}

TEST_CASE("commit ids are kept apart from refs") {
    CHECK(select({id('F'), "abcdef0"}).commits == util::Strings{id('f'), "abcdef0"});
}

TEST_CASE("a wrong name or pin is an error") {
    CHECK(test::error_of([] { select({"1.9", "mian"}); }) == "no branch or tag matches \"mian\"");
    CHECK(test::error_of([] { select({"1.9"}, "", id('e')); }) ==
          "commit mismatch for 1.9: expected " + id('e') + ", got " + id('1'));
}

} // namespace mirror::pack
