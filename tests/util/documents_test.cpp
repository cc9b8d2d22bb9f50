#include "mirror/util/json_picker.hpp"
#include "mirror/util/msgpack.hpp"
#include "mirror/util/yaml.hpp"
#include "test.hpp"

namespace mirror::util {

TEST_CASE("YAML keeps values as written, and its errors have a line") {
    const auto top = YamlNode::parse("python: 3.10 # caf\xe9\nlist:\n- a\n- b: c\nnone:\n", "f.yml");
    CHECK(top["python"].string() == "3.10");
    CHECK(top["list"].items().at(1)["b"].where() == "f.yml:4");
    CHECK(top["none"]["deeper"].items().empty());
    CHECK(test::error_of([&] { top["list"].strings(); }) == "f.yml:4: a single value is expected here");
    CHECK(contains(test::error_of([] { YamlNode::parse(std::string(100'000, '['), "f"); }),
                   "limit of 64 levels"));
}

TEST_CASE("wanted objects are picked from JSON that comes in pieces") {
    const std::string text = R"({"a":{"skip":{"keep":{}},"keep":{"x":[1,{"y":"z"}]}},"b":["keep"]})";
    const auto in_pieces = [&](const Sink& sink) {
        for (std::size_t at = 0; at < text.size(); at += 3) {
            sink(text.substr(at, 3));
        }
    };
    const auto is_kept = [](const std::string& key) { return key == "keep"; };
    CHECK(compact_json(pick_json_objects(in_pieces, is_kept)) == R"({"keep":{"x":[1,{"y":"z"}]}})");
    CHECK_THROWS_AS(pick_json_objects([&](const Sink& sink) { sink(text.substr(0, 20)); }, is_kept), Error);
}

TEST_CASE("MessagePack becomes JSON, and a false length is refused") {
    CHECK(compact_json(parse_msgpack_map("\x82\xa1x\x94\xcd\x01\x02\xc3\xd0\x80\x07\xa1y\xc4\x02\xab\xcd")) ==
          R"({"x":[258,true,null,7],"y":"abcd"})");
    CHECK_THROWS_AS(parse_msgpack_map("\x81\xa1x\xdd\xff\xff\xff\xff"), Error);
}

} // namespace mirror::util
