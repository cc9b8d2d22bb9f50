#include "mirror/address/file_key.hpp"
#include "mirror/address/git_rewrite.hpp"
#include "mirror/address/internal.hpp"
#include "mirror/address/lfs.hpp"
#include "mirror/address/rewrites.hpp"
#include "mirror/address/secrets.hpp"
#include "test.hpp"

namespace mirror::address {
namespace {

using test::url;

bool same_file(std::string_view left, std::string_view right) {
    return file_key(url(left)) == file_key(url(right));
}

RepositoryUrl repository(std::string_view text) {
    return RepositoryUrl::parse(text).value();
}

} // namespace

TEST_CASE("spellings of one file's URL") {
    CHECK(same_file("https://me@H.example:443/%7Ea/./b#x", "http://h.example/~a/b"));
    CHECK(same_file("https://h/torch-1%2bcpu.whl", "https://h/torch-1+cpu.whl"));
    CHECK_FALSE(same_file("https://h/a%2Fb", "https://h/a/b"));
    CHECK_FALSE(same_file("https://h/a?q=%2B", "https://h/a?q=+"));
    CHECK_FALSE(same_file("https://h/a?v=1", "https://h/a?v=2"));
    CHECK_FALSE(same_file("https://h/a", "https://h/A"));
    CHECK_FALSE(same_file("https://h/a", "https://h:8443/a"));
}

TEST_CASE("GitHub's spellings of one archive") {
    const auto* archive = "https://github.com/NVIDIA/nccl/archive/v2.8.tar.gz";
    CHECK(same_file(archive, "https://github.com/nvidia/NCCL/archive/refs/tags/v2.8.tar.gz"));
    CHECK(same_file(archive, "https://codeload.github.com/NVIDIA/nccl/tar.gz/refs/tags/v2.8"));
    CHECK_FALSE(same_file(archive, "https://codeload.github.com/NVIDIA/nccl/zip/v2.8"));
    CHECK_FALSE(same_file(archive, "https://github.com/NVIDIA/nccl/archive/V2.8.tar.gz"));
    CHECK(archive_extension(url("https://codeload.github.com/a/b/zip/v1")) == ".zip");
    CHECK(archive_extension(url("https://h/page.html")).empty());
}

TEST_CASE("an archive's other spellings keep its repository and its ref") {
    const auto first_twin = [](std::string_view text) {
        return other_archive_spellings(url(text)).at(0).str();
    };
    CHECK(first_twin("https://github.com/acme/archive/archive/v1.zip") ==
          "https://codeload.github.com/acme/archive/zip/v1");
    CHECK(first_twin("https://github.com/a/b/archive/v1.tar.gz.zip") ==
          "https://codeload.github.com/a/b/zip/v1.tar.gz");
}

TEST_CASE("only a port may follow an IPv6 address") {
    CHECK(url("http://[::1]:81/a").str() == "http://[::1]:81/a");
    CHECK_FALSE(util::Url::parse("http://[::1]+a"));
    CHECK_FALSE(util::Url::parse("http://[::1].h.example/a"));
}

TEST_CASE("a message loses the secrets of every URL in it") {
    CHECK(redact_text("no 'https://me:it's@h/it's?token=it's': 403") ==
          "no 'https://h/it's?token=REDACTED': 403");
    CHECK(redact_text("['https://a/x','https://me:pw@b/y']") == "['https://a/x','https://b/y']");
    CHECK(redact_text("https://a/?to=%2Fb%3Fkey%3D1&v=2") == "https://a/?to=REDACTED&v=2");
    CHECK(redact_text("https://a/?to=https://me:pw@b/?key=1&v=2") ==
          "https://a/?to=https://b/?key=REDACTED&v=2");
    CHECK(redact_text("https://me:p/w?x@h/a and https://h:81/a@b") == "https://h/a and https://h:81/a@b");
    CHECK(redact_text("https://h:port/?to=me@b&token=1") == "https://b&token=REDACTED");
}

TEST_CASE("secrets leave a URL, yet still tell URLs apart") {
    const auto secret =
        url("https://me:hunter1@h/a?v=1&access_token=hunter2&X-Amz-Signature=hunter3&apiKey=hunter4");
    CHECK(redacted(secret) ==
          "https://h/a?v=1&access_token=REDACTED&X-Amz-Signature=REDACTED&apiKey=REDACTED");
    CHECK_FALSE(util::contains(masked(secret).str_with_user_info(), "hunter"));
    CHECK(file_key(masked(secret)) == file_key(secret));
    CHECK_FALSE(same_file("https://h/a?key=one", "https://h/a?key=two"));
    CHECK_FALSE(has_secrets(url("https://h/a?keyword=x&design=y")));
    CHECK(redact_text("cannot access 'https://me:pw@h/a?sig=1': 403") ==
          "cannot access 'https://h/a?sig=REDACTED': 403");
}

TEST_CASE("a JWT, a policy and a channel's token are secrets, though older keys hold them") {
    const auto secret = url("https://h/t/tk-1/c/linux-64/a.conda?jwt=one&Policy=two&policy=three");
    const std::string shown =
        "https://h/t/REDACTED/c/linux-64/a.conda?jwt=REDACTED&Policy=REDACTED&policy=three";
    CHECK(redacted(secret) == shown);
    CHECK(redact_text("at " + secret.str() + " now") == "at " + shown + " now");
    CHECK(file_key(secret) == "h" + secret.target());
    CHECK(redacted(masked(secret)) == shown);
    CHECK_FALSE(util::contains(masked(secret).str(), "tk-1"));
    CHECK(masked(masked(secret)).str() == masked(secret).str());
    CHECK(without_secrets(secret).str() == "https://h/c/linux-64/a.conda?policy=three");
    CHECK(redacted(url("https://h/t/tk-0123456789abcdef/me/simple/")) == "https://h/t/REDACTED/me/simple/");
    for (const auto* text :
         {"https://h/pool/main/t/texlive-latex-extra/linux-a.deb", "https://h/t/topic/12", "https://h/t/"}) {
        CHECK_FALSE(has_secrets(url(text)));
    }
}

TEST_CASE("spellings of one repository") {
    for (const auto* text : {"https://github.com/Acme/Frame.git", "http://github.com/acme/frame/",
                             "git://github.com/acme/frame.git/", "git@github.com:acme/frame.git",
                             "ssh://git@github.com:2222/acme/frame"}) {
        CHECK(repository(text).key() == "github.com/acme/frame");
    }
    CHECK(repository("https://git.example/Acme/Frame").key() == "git.example/Acme/Frame");
    CHECK(repository("git@github.com:acme/frame.git").over_https()->str() ==
          "https://github.com/acme/frame.git");
    CHECK_FALSE(repository("http://h:8080/a").over_https());
    CHECK(repository("https://token@h/a").str() == "https://h/a");
}

TEST_CASE("only a network URL names a repository") {
    for (const auto* text : {"/srv/a.git", "a/b", "file:///srv/a", "file://localhost/a", "ext::sh -c id",
                             "C:/a", "./a:b", "--upload-pack=id", "-oProxyCommand=id@h.example:a",
                             "ssh://-oProxyCommand=id/a", "git@h:-a", "@h:a", "a#b@h:c", ""}) {
        CAPTURE(text);
        CHECK_FALSE(RepositoryUrl::parse(text));
    }
}

TEST_CASE("a relative submodule URL is taken from the repository as a folder") {
    const auto parent = repository("https://h/acme/frame.git/");
    CHECK(parent.resolve_submodule("../dep")->str() == "https://h/acme/dep");
    CHECK(parent.resolve_submodule("../../other/dep.git")->str() == "https://h/other/dep.git");
    CHECK(parent.resolve_submodule("./dep")->str() == "https://h/acme/frame.git/dep");
    CHECK(repository("git@h:acme/frame").resolve_submodule("../../x/dep")->str() == "git@h:x/dep");
    CHECK_FALSE(parent.resolve_submodule("../../../etc"));
}

TEST_CASE("a repository at the top of its host keeps its LFS objects on that host") {
    CHECK(lfs_endpoint(repository("https://h/")).str() == "https://h/.git/info/lfs");
    CHECK(lfs_endpoint(repository("https://h/a/")).str() == "https://h/a.git/info/lfs");
}

TEST_CASE("a rewritten git URL leads back to its repository") {
    for (const auto* path :
         {"git/h.example/a/b.git", "ssh/git@h.example:2222/a/b.git", "scp/h.example:a/b.git"}) {
        CHECK(undo_git_rewrite(url(std::string("http://mirror.invalid/") + path + "/info/refs?service=x"))
                  .str() == "https://h.example/a/b.git/info/refs?service=x");
    }
}

TEST_CASE("the longest rewrite wins") {
    Rewrites rewrites;
    rewrites.add("https://OLD.example", "https://one.example");
    rewrites.add("https://old.example/eigen", "https://two.example/e");
    CHECK(rewrites.apply("https://old.example/eigen.git") == "https://two.example/e.git");
    CHECK(rewrites.apply("https://old.example/zlib") == "https://one.example/zlib");
    CHECK(rewrites.apply("https://other.example/eigen") == "https://other.example/eigen");
}

TEST_CASE("an inner host shows in any notation") {
    for (const auto* host :
         {"127.1", "0x7f000001", "::ffff:10.0.0.1", "169.254.0.9", "localhost.", "a.localhost", "0"}) {
        CHECK(is_internal_host(host));
    }
    CHECK_FALSE(is_internal_host("files.test"));
    CHECK_FALSE(is_internal_host("203.0.113.1"));
}

TEST_CASE("loopback, link-local and metadata addresses are local, and a private network is not") {
    for (const auto* host : {"localhost", "a.localhost.", "127.0.0.1", "127.1", "0x7f000001", "0.0.0.0", "0",
                             "::", "::1", "::ffff:127.0.0.1", "::ffff:a9fe:a9fe", "169.254.169.254",
                             "fe80::1%eth0", "fd00:ec2::254", "100.100.100.200"}) {
        CAPTURE(host);
        CHECK(is_local_host(host));
    }
    for (const auto* host :
         {"files.test", "10.0.0.1", "192.168.1.1", "fd00::1", "100.100.100.201", "203.0.113.1"}) {
        CAPTURE(host);
        CHECK_FALSE(is_local_host(host));
    }
}

} // namespace mirror::address
