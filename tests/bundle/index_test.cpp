#include "mirror/bundle/index.hpp"
#include "test.hpp"

namespace mirror::bundle {
namespace {

Index sample() {
    const std::string content(64, 'a');
    const std::string pack(64, 'b');
    Index index{{}, {pack}, {{{content, 9}, true, std::string(64, 'c'), 5}, {{pack, 7}, false, pack, 7}}};
    index.snapshot.name = "frame";
    auto& file = index.snapshot.files.emplace_back();
    file.urls = {"https://h/a-1.zip", "https://mirror/a-1.zip"};
    file.sha256 = content;
    file.size = 9;
    file.package = {"pypi", "a", "1", "a-1.zip", {{"requires_python", ">=3"}}};
    auto& repository = index.snapshot.repositories.emplace_back();
    repository.urls = {"https://h/r.git"};
    repository.contents = {
        {{"refs/tags/v1", std::string(40, '1')}}, std::string(40, '2'), "main", {}, {}, false};
    return index;
}

template <typename Change>
std::string refusal_after(Change change) {
    auto index = sample();
    change(index);
    return test::error_of([&] { parse_index(serialize(index)); });
}

} // namespace

TEST_CASE("an index reads back as it was written") {
    const auto text = serialize(sample());
    CHECK(serialize(parse_index(text)) == text);
}

TEST_CASE("only a delta needs format 2, and it says what it leaves out") {
    auto index = sample();
    CHECK(util::contains(serialize(index), R"("format": 1)"));
    index.members.clear();
    index.packs = {""};
    index.base = {{"old"}, {index.snapshot.files[0].sha256}, {{0, {std::string(40, '2')}}}};
    const auto text = serialize(index);
    CHECK(util::contains(text, R"("format": 2)"));
    const auto read = parse_index(text);
    CHECK(serialize(read) == text);
    CHECK(read.leaves_out(read.snapshot.files[0]));
    CHECK(read.leaves_out_objects(0));
    CHECK(read.pack_size(0) == 0);
    CHECK(refusal_after([](Index& bad) { bad.base.repositories[0] = {"--all"}; }) ==
          "\"--all\" is not a valid object id");
    CHECK(refusal_after([](Index& bad) { bad.base.files = {"x"}; }) ==
          "it leaves out a file that no URL uses");
}

TEST_CASE("only programs need format 3, and each has a name that its platform allows") {
    const std::string digest(64, 'd');
    const auto refusal_of = [](const std::vector<Program>& programs) {
        return refusal_after([&](Index& index) { index.programs = programs; });
    };
    auto index = sample();
    index.programs = {{"mirror", "linux-x86_64", digest, 3},
                      {"mirror-linux-aarch64", "linux-aarch64", digest, 3}};
    const auto text = serialize(index);
    CHECK(util::contains(text, R"("format": 3)"));
    CHECK(parse_index(text).programs.size() == 2);
    CHECK(serialize(parse_index(text)) == text);
    CHECK(refusal_of({{"install.sh", "linux-x86_64", digest, 3}}) ==
          R"(it lists the program "install.sh" for "linux-x86_64", which no bundle may have)");
    CHECK(refusal_of({{"mirror-linux-/../x", "linux-/../x", digest, 3}}) ==
          R"(it lists the program "mirror-linux-/../x" for "linux-/../x", which no bundle may have)");
    CHECK(refusal_of({{"mirror", "linux-x86_64", "x", 3}}) == R"("x" is not a valid SHA-256)");
    CHECK(refusal_of({index.programs[0], index.programs[0]}) == "it lists mirror twice");
}

TEST_CASE("a change to any byte of an index is noticed") {
    const auto text = serialize(sample());
    for (std::size_t at = 0; at < text.size(); ++at) {
        auto damaged = text;
        damaged[at] = static_cast<char>(damaged[at] ^ 1);
        CAPTURE(at);
        REQUIRE_THROWS_AS(parse_index(damaged), util::Error);
    }
}

TEST_CASE("a newer format is refused by name") {
    CHECK(test::error_of([] { parse_index(R"({"format": 8})"); }) ==
          "it is in bundle format 8, and this mirror reads up to format 7");
}

TEST_CASE("an index cannot name a path, a bad ref, or content that it lacks") {
    CHECK(refusal_after([](Index& index) { index.snapshot.name = "../x"; }) ==
          "\"../x\" is not a valid snapshot name");
    CHECK(refusal_after([](Index& index) { index.snapshot.files[0].sha256 = "../x"; }) ==
          "\"../x\" is not a valid SHA-256");
    CHECK(refusal_after([](Index& index) { index.snapshot.repositories[0].contents.head = "--all"; }) ==
          "\"--all\" is not a valid object id");
    CHECK(refusal_after([](Index& index) {
              index.snapshot.repositories[0].contents.default_branch = "../x";
          }) == "\"../x\" is not a valid branch name");
    CHECK(refusal_after([](Index& index) { index.members.pop_back(); }) ==
          "it lists no member for https://h/r.git");
    CHECK(refusal_after([](Index& index) { index.snapshot.files.clear(); }) ==
          "it lists a member that no URL uses");
}

} // namespace mirror::bundle
