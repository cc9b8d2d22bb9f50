#include "mirror/client/isolate/dns.hpp"
#include "mirror/client/isolate/sandbox.hpp"
#include "mirror/net/tls/authority.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/util/folder.hpp"
#include "test.hpp"

#include <map>

namespace mirror::isolate {
namespace {

using namespace std::string_literals;

std::string query(const std::string& labels, char type) {
    return "id\1\0\0\1\0\0\0\0\0\0"s + labels + "\0\0"s + type + "\0\1"s;
}

TEST_CASE("every name has the site address, but for localhost") {
    const auto lookup = answer_query(query("\5Files\4test", 1) + "an EDNS record").value();
    CHECK(lookup.name == "files.test");
    CHECK(lookup.reply ==
          "id\x85\x80\0\1\0\1\0\0\0\0\5Files\4test\0\0\1\0\1\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\3\x0e\3"s);
    CHECK(answer_query(query("\1x\11localhost", 1))->reply.ends_with("\x7f\0\0\1"s));
    CHECK(answer_query(query("\1x", 28))->reply == "id\x85\x80\0\1\0\0\0\0\0\0\1x\0\0\x1c\0\1"s);
}

TEST_CASE("what is not a whole query gets no reply") {
    const auto whole = query("\5files\4test", 1);
    for (std::size_t size = 0; size < whole.size(); ++size) {
        CHECK_FALSE(answer_query(whole.substr(0, size)));
    }
    CHECK_FALSE(answer_query(query("\xc0\x0c", 1)));
    CHECK_FALSE(answer_query(answer_query(whole)->reply));
}

TEST_CASE("the files of a Red Hat system are covered where their links lead") {
    const util::TempFolder temporary;
    const auto root = std::filesystem::canonical(temporary.path());
    const auto put = [&](const util::Path& name, std::string_view text) {
        std::filesystem::create_directories((root / name).parent_path());
        util::write_file(root / name, text);
    };
    const std::string bundle = "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem";
    put(bundle, "roots");
    put("etc/pki/tls/certs/own.crt", "own");
    put("etc/pki/java/cacerts", "");
    put("etc/hosts", "192.0.2.1 files.test\n");
    put("etc/nsswitch.conf", "passwd: sss files\n hosts : resolve [!UNAVAIL=return] dns\n");
    put("run/nscd/socket", "");
    std::filesystem::create_directory(root / "etc/ssl");
    std::filesystem::create_symlink("../pki/tls/certs", root / "etc/ssl/certs");
    std::filesystem::create_symlink(root / bundle, root / "etc/pki/tls/certs/ca-bundle.crt");
    std::filesystem::create_symlink("../run/absent", root / "etc/resolv.conf");
    tls::Authority::generate(root);
    const auto authority = tls::Authority(root / "ca.pem", root / "ca.key").certificate();

    std::map<std::string, util::Path> seen;
    for (const auto& mount : write_bind_mounts(root / "covers", authority, root)) {
        CHECK(seen.emplace(mount.target.lexically_relative(root), mount.source).second);
    }
    CHECK(seen.size() == 6);
    CHECK(seen.contains("run/nscd/socket"));
    CHECK(util::read_file(seen.at(bundle)) == "roots\n" + tls::to_pem(authority));
    CHECK(util::read_file(seen.at("etc/pki/tls/certs") / "own.crt") == "own");
    CHECK(util::contains(util::read_file(seen.at("etc/pki/java/cacerts")), authority));
    CHECK(util::read_file(seen.at("etc/nsswitch.conf")) == "hosts: files dns\npasswd: sss files\n");
    CHECK_FALSE(util::contains(util::read_file(seen.at("etc/hosts")), "files.test"));
    CHECK(util::read_file(root / bundle) == "roots");
}

} // namespace
} // namespace mirror::isolate
