#include "mirror/ecosystems/pypi/distribution.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "test.hpp"

namespace mirror::model {

namespace {

Package read_back(const std::string& text) {
    const auto object = util::parse_json_object(text);
    return read_package(util::JsonFields(object)).value();
}

std::string written(const Package& package) {
    util::json::object object;
    write_package(object, package);
    return util::compact_json(object);
}

} // namespace

TEST_CASE("a Python package keeps its released JSON, and gets its version back from its name") {
    CHECK(written(ecosystems::pypi::make_package("A_b-1.0.zip", {{"requires_python", ">=3"}})) ==
          R"({"python":{"project":"a-b","filename":"A_b-1.0.zip","requires_python":">=3"}})");
    for (const auto* name : {"a-1.0+cpu-1-py3-none-any.whl", "old-name-2.0-rc1.tar.gz", "py-3to2-1.tgz",
                             "a-1!2.tar.bz2", "a--py3-none-any.whl"}) {
        const auto package = ecosystems::pypi::make_package(name);
        CHECK(read_back(written(package)).version == package.version);
    }
}

TEST_CASE("a Python package must be named as a wheel or a source distribution is") {
    const std::string name = GENERATE("README", "a.whl", "a-1.0.exe", "a-b.tar.gz");
    CHECK(test::error_of([&] {
              read_back(written({"pypi", "a", "1.0", name}));
          }) == '"' + name + "\" is not a valid package file name");
}

TEST_CASE("a package of any other ecosystem is kept whole") {
    const auto text = written({"conda", "a", "1.0", "a-1.0-0.conda", {{"subdir", "noarch"}}});
    CHECK(read_back(text).key() == "conda:a");
    CHECK(read_back(text).attributes.at("subdir") == "noarch");
    CHECK(written(read_back(text)) == text);
    CHECK(test::error_of([&] { read_back(util::replace_all(text, "a-1.0-0", "../a")); }) ==
          "\"../a.conda\" is not a valid package file name");
}

} // namespace mirror::model
