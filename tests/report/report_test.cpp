#include "mirror/ecosystems/table.hpp"
#include "mirror/model/manifest_toml.hpp"
#include "mirror/report/follow_up.hpp"
#include "mirror/report/sbom.hpp"
#include "test.hpp"

namespace mirror::report {
namespace {

std::string purl(const std::string& path) {
    model::File file;
    file.urls = {"https://any.test/" + path};
    file.sha256 = "ab";
    return purl_of(file).str();
}

} // namespace

TEST_CASE("a wheel's package URL follows its file name, and a recorded model's has its commit") {
    model::File file;
    file.urls = {"https://any.test/Acme/Net/resolve/main/w.bin"};
    file.headers.add("X-Repo-Commit", std::string(40, 'b'));
    CHECK(purl_of(file).str() == "pkg:huggingface/Acme/Net@" + std::string(40, 'b'));
    file.package = {"pypi", "harmless", "2", "Alpha-1.0.zip"};
    CHECK(purl_of(file).str() == "pkg:pypi/alpha@1.0?file_name=Alpha-1.0.zip");
}

TEST_CASE("the shape of a path gives its package URL") {
    CHECK(purl("debian-security/pool/main/g/gcc/g%2b%2b_12.2-1+b1_amd64.deb") ==
          "pkg:deb/debian/g%2B%2B@12.2-1%2Bb1?arch=amd64");
    CHECK(purl("apt/tool_1%3a2.0_all.deb") == "pkg:deb/any.test/tool@1:2.0?arch=all");
    CHECK(purl("forge/linux-64/absl-py-0.4-h0_1.tar.bz2") ==
          "pkg:conda/absl-py@0.4?build=h0_1&channel=forge&subdir=linux-64&type=tar.bz2");
    CHECK(purl("maven2/org/acme/lib/1.0/lib-1.0.jar") == "pkg:maven/org.acme/lib@1.0");
    CHECK(purl("maven2/uk/org/acme/lib/1.0/lib-1.0.pom") == "pkg:maven/uk.org.acme/lib@1.0?type=pom");
    CHECK(purl("repository/all/junit/junit/4/junit-4-sources.jar") ==
          "pkg:maven/junit/junit@4?classifier=sources");
    CHECK(purl("npm/@acme/left/-/left-1.0.0-rc.1.tgz") == "pkg:npm/%40acme/left@1.0.0-rc.1");
    CHECK(purl("npm/left/-/left-1.0.0.tgz") == "pkg:npm/left@1.0.0");
    CHECK(purl("crates/sha-1/sha-1-0.9.8-rc.1.crate") == "pkg:cargo/sha-1@0.9.8-rc.1");
    CHECK(purl("api/v1/crates/rand/0.8.5/download") == "pkg:cargo/rand@0.8.5");
    CHECK(purl("Acme/Net/resolve/" + std::string(40, 'A') + "/w.bin") ==
          "pkg:huggingface/Acme/Net@" + std::string(40, 'a'));
    CHECK(purl("Acme/Net/resolve/main/w.bin") == "pkg:huggingface/Acme/Net");
    CHECK(purl("a%20b.deb") ==
          "pkg:generic/a%20b.deb?checksum=sha256:ab&download_url=https:%2F%2Fany.test%2Fa%2520b.deb");
    CHECK(purl("datasets/acme/set/resolve/main/x").starts_with("pkg:generic/x?"));
    CHECK(purl("").starts_with("pkg:generic/any.test?"));
}

TEST_CASE("a miss that is no use becomes a comment") {
    const std::string repository = "https://git.test/r";
    const std::vector<model::Miss> misses = {
        {"file", "https://files.test/a\"\n[[file]]\npath='x'\xff", "", 1, "\n[rewrite]"},
        {"file", "file:///x"},
        {"file", "https://files.test/" + std::string(model::Miss::k_longest_text, 'a')},
        {"commit", repository, "--upload-pack=x"},
        {"ref", repository, "v*"},
        {"ref", repository, "v\xff"},
        {"repository", "https://git.test/-o"},
        {"package", "https://index.test/simple/-r/", "-r", 1, "", "", "pypi"},
        {"package", "https://index.test/", "", 1, "", "", "pypi"},
        {"package", "https://index.test/simple/a/", "a", 1, "", "", "unknown"},
        {"other", repository}};
    const auto result = follow_up(misses, "next");
    const auto parsed =
        model::parse_manifest(result.toml, "next.toml", ecosystems::package_tables()).manifest;
    CHECK(result.left_out == misses.size() - 1);
    REQUIRE(parsed.files.size() == 1);
    CHECK((parsed.files[0].path.empty() && parsed.files[0].is_anonymous() && parsed.files[0].optional));
    CHECK((parsed.git.empty() && parsed.packages.empty()));
}

} // namespace mirror::report
