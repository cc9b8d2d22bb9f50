#include "mirror/model/manifest_loader.hpp"
#include "test.hpp"

namespace mirror::model {
namespace {

std::string meaning_of(std::string_view target) {
    const auto manifest = manifest_from_url(target);
    if (!manifest) {
        return "no URL";
    }
    return manifest->name + (manifest->git.empty() ? " file"
                                                   : " " + manifest->git[0].urls[0].str() + " " +
                                                         util::join(manifest->git[0].refs, ","));
}

} // namespace

TEST_CASE("a URL on the command line is a repository or a file") {
    CHECK(meaning_of("https://github.com/o/r") == "r https://github.com/o/r ");
    CHECK(meaning_of("https://me@h.test/a/r.git/") == "r https://h.test/a/r.git/ ");
    CHECK(meaning_of("https://h.test/r@release/1.0") == "r-release-1.0 https://h.test/r release/1.0");
    CHECK(meaning_of("git@github.com:o/r.git@v1") == "r-v1 git@github.com:o/r.git v1");
    CHECK(meaning_of("git://h.test/r") == "r git://h.test/r ");
    CHECK(meaning_of("https://github.com/o/r/tree/v1") == "r-v1 https://github.com/o/r v1");
    CHECK(meaning_of("https://github.com/o/r/archive/v1.zip") == "v1.zip file");
    CHECK(meaning_of("https://h.test/@scope/a?by=me@h") == "a file");
    CHECK(meaning_of("https://h.test/a@1/a.tgz") == "a.tgz file");
    CHECK(meaning_of("https://github.com/o/r/tree/v1/?tab=readme") == "r-v1 https://github.com/o/r v1");
    CHECK(meaning_of("git+https://h.test/r") == "r https://h.test/r ");
    CHECK(meaning_of("frame.toml") == "no URL");
    CHECK(manifest_from_url("https://h.test/a#md5=AB")->files[0].pins == util::Digests{{"md5", "ab"}});
    CHECK(test::error_of([] { manifest_from_url("file:///etc/passwd"); }) ==
          "\"file:///etc/passwd\" is not the URL of a file or a repository");
}

} // namespace mirror::model
