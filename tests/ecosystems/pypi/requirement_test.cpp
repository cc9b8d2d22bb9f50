#include "mirror/ecosystems/pypi/requirement.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "test.hpp"

namespace mirror::ecosystems::pypi {

TEST_CASE("versions are ordered as in PEP 440") {
    const auto ascending =
        util::words("0.9 1.0.dev1 1.0a1.dev1 1.0a1 1.0b2 1.0rc1 1.0 1.0+abc 1.0+abc.2 1.0+5 "
                    "1.0.post1.dev1 1.0-1 1.0.1 1.10 1!0.1");
    for (std::size_t i = 1; i < ascending.size(); ++i) {
        CAPTURE(ascending[i]);
        CHECK(Version::parse(ascending[i - 1]).value() < Version::parse(ascending[i]).value());
    }
    CHECK(Version::parse("v1.0.0-RC.1") == Version::parse("1rc1"));
    CHECK_FALSE(Version::parse("1.0-final"));
}

TEST_CASE("a minor version of Python is allowed if any of its releases is") {
    for (const auto* specifiers :
         {"", ">=3.8.1", ">=3.6, !=3.7.*", "~=3.7", "==3.8.10", ">3.8,<3.9", "<3.8.1"}) {
        CAPTURE(specifiers);
        CHECK(allows_python(specifiers, "3.8"));
    }
    for (const auto* specifiers : {">=3.10", "!=3.8.*", "~=3.7.0", "<3.8", "==3.9.*"}) {
        CAPTURE(specifiers);
        CHECK_FALSE(allows_python(specifiers, "3.8"));
    }
}

TEST_CASE("markers are judged for the target, and what is not known of it may hold") {
    const Target jetson = {"linux-aarch64", "3.8"};
    for (const auto* marker :
         {"python_version < '3.10'", "'linux' in sys_platform", "python_full_version >= \"3.8.5\"",
          "os_name == 'nt' and os_name == 'x' or platform_machine == 'aarch64'", "platform_release < '1'",
          "extra == 'a' and extra != 'a'", "'dev' in dependency_groups"}) {
        CAPTURE(marker);
        CHECK(may_apply(marker, jetson));
    }
    for (const auto* marker :
         {"python_version >= '3.10'", "sys.platform == 'win32'", "'3.9' <= python_version",
          "os_name == 'nt' and (os_name == 'x' or platform_machine == 'aarch64')",
          "platform_machine not in 'aarch64 arm64'", "python_full_version == '3.9.*'"}) {
        CAPTURE(marker);
        CHECK_FALSE(may_apply(marker, jetson));
    }
    CHECK(may_apply("extra == 'A_b'", jetson, util::Strings{"a-b"}));
    CHECK_FALSE(may_apply("extra == 'c'", jetson, util::Strings{"a-b"}));
    CHECK(may_apply("platform_machine == 'AMD64' and python_version < '3'", {"windows-x86_64", ""}));
    CHECK_THROWS_AS(may_apply(std::string(1000, '('), jetson), util::Error);
}

TEST_CASE("a requirement is taken apart") {
    const auto named =
        Requirement::parse("A.b [X_y, z] (>= 1, <2) ; os_name == 'nt' --hash=md5:1 --hash md5:2").value();
    CHECK(named.str() == "a-b[x-y,z]>=1,<2");
    CHECK(named.marker == "os_name == 'nt'");
    CHECK(named.hashes == util::Strings{"md5:1", "md5:2"});

    const auto remote =
        Requirement::parse("a[b] @ git+ssh://git@h/a;b.git@v1#subdirectory=c ; os_name == 'nt'").value();
    const auto location = Location::parse(remote.location);
    CHECK((std::tie(location.url, location.ref, location.subdirectory) ==
           std::tuple("ssh://git@h/a;b.git", "v1", "c")));
    CHECK(remote.marker == "os_name == 'nt'");
    CHECK(Requirement::parse(".[dev]").value().location == ".");
    CHECK(Requirement::parse("git+https://h/a#egg=A_b").value().project == "a-b");
    CHECK_FALSE(Requirement::parse("a==1/../b"));
}

TEST_CASE("a lock needs the best wheel for each glibc, and an index only the most portable") {
    const util::Strings release = {"n-1-cp39-cp39-manylinux_2_34_x86_64.whl",
                                   "n-1-cp39-cp39-manylinux2014_x86_64.whl",
                                   "n-1-cp39-cp39-manylinux1_x86_64.whl",
                                   "n-1-cp37-abi3-manylinux_2_28_x86_64.whl", "n-1-py3-none-any.whl"};
    CHECK(choose_files(release, {"linux-x86_64", "3.9"}, Picker::lock) ==
          util::Strings{release[0], release[1]});
    CHECK(choose_files(release, {"linux-x86_64", "3.9"}) == util::Strings{release[1]});
    CHECK(choose_files(release, {"linux-x86_64", "3.9", "2.35"}) == util::Strings{release[0]});
    CHECK(choose_files(release, {"linux-x86_64", "3.12"}, Picker::lock) ==
          util::Strings{release[3], release[4]});
    CHECK(choose_files(release, {"linux-x86_64", "3.12", "2.27"}) == util::Strings{release[4]});
}

} // namespace mirror::ecosystems::pypi
