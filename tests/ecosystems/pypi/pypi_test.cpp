#include "mirror/ecosystems/pypi/requirement.hpp"
#include "mirror/ecosystems/pypi/simple_page.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "test.hpp"

namespace mirror::ecosystems::pypi {

using util::Strings;

TEST_CASE("an exact pin matches as PEP 440 has it") {
    const auto matches = [](const char* pin, const char* filename) {
        const auto wanted = Requirement::parse(pin).value();
        const auto file = Filename::parse(filename).value();
        return wanted.project == file.project &&
               is_same_version(wanted.pinned_version().value(), file.version, true);
    };
    CHECK(matches("Py.YAML == 5.0", "py_yaml-5.0.0-py3-none-any.whl"));
    CHECK(matches("python-dateutil==2.8.2", "python-dateutil-2.8.2.tar.gz"));
    CHECK(matches("torch==1.5.1", "torch-1.5.1+cpu-cp37-cp37m-linux_x86_64.whl"));
    CHECK_FALSE(matches("torch==1.5.1+cu92", "torch-1.5.1+cpu-cp37-cp37m-linux_x86_64.whl"));
    CHECK_FALSE(matches("a==1.1", "a-1.10.zip"));
    CHECK_FALSE(matches("a==1.0", "a-1.0rc1.zip"));
    for (const auto* text : {"a", "a>=1", "a==1.*", "a==1,<2", "a===1"}) {
        CHECK_FALSE(Requirement::parse(text).value().pinned_version());
    }
}

TEST_CASE("a target gets the most portable wheel that fits, or else the source") {
    const Strings release = {"n-1-cp38-cp38-manylinux_2_28_x86_64.whl",
                             "n-1-cp38-cp38-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
                             "n-1-cp38-cp38-musllinux_1_1_aarch64.whl",
                             "n-1-cp27-cp27m-manylinux1_x86_64.whl",
                             "n-1-cp27-cp27mu-manylinux1_x86_64.whl",
                             "n-1-cp36-abi3-win_amd64.whl",
                             "n-1.zip",
                             "n-1.tar.gz"};
    CHECK(choose_files(release, {"linux-x86_64", "3.8"}) == Strings{release[1]});
    CHECK(choose_files(release, {"linux-x86_64", "2.7"}) == Strings{release[4]});
    CHECK(choose_files(release, {"windows-x86_64", "3.11"}) == Strings{release[5]});
    CHECK(choose_files(release, {"windows-x86_64", "3.5"}) == Strings{"n-1.tar.gz"});
    CHECK(choose_files(release, {"linux-aarch64", "3.8"}) == Strings{"n-1.tar.gz"});
    CHECK(choose_files(release, {"linux-x86_64", ""}) == Strings{release[3], release[4], release[1]});
    CHECK(choose_files({"n-1-py3-none-any.whl"}, {"linux-x86_64", "2.7"}).empty());
}

TEST_CASE("index pages are read as servers write them") {
    const auto links =
        parse_page("<html><abbr>x</abbr><A\n data-requires-python='&gt;=3.7,&#x3c;4' data-yanked HREF = "
                   "\"../p/a-1%2Bcpu.zip?x=1&amp;y=2#md5=900150983CD24FB0D6963F7D28E17F72\">a</A>"
                   "<a href=b-1.zip#egg=b>b</a>");
    REQUIRE(links.size() == 2);
    CHECK(links[0].filename == "a-1+cpu.zip");
    CHECK(links[0].url == "../p/a-1%2Bcpu.zip?x=1&y=2");
    CHECK(links[0].attributes.at(k_requires_python) == ">=3.7,<4");
    CHECK(links[0].attributes.at(k_yanked) == k_no_reason);
    CHECK(links[0].digests == util::Digests{{"md5", "900150983cd24fb0d6963f7d28e17f72"}});
    CHECK(links[1].url == "b-1.zip");
    CHECK(links[1].digests.empty());
}

TEST_CASE("both forms of a page say the same") {
    const Link link = {"a-1.zip",
                       "https://h/simple/a/a-1.zip",
                       {{"sha256", std::string(64, 'a')}},
                       {{k_requires_python, ">=3.7, \"<4\""},
                        {k_yanked, "eats <data>"},
                        {k_upload_time, "2021-03-04T05:06:07Z"}}};
    for (const auto type : {k_json_page_type, k_html_page_type}) {
        const auto read = parse_page(render_page(type, "a", {link})).at(0);
        CHECK((std::tie(read.filename, read.url, read.digests, read.attributes) ==
               std::tie(link.filename, link.url, link.digests, link.attributes)));
    }
    CHECK(negotiate_page_type("application/vnd.pypi.simple.v1+json, text/html; q=0.01") == k_json_page_type);
    CHECK(negotiate_page_type("application/vnd.pypi.simple.v1+json;q=0.1, text/html") == "text/html");
    CHECK(negotiate_page_type("*/*") == "text/html");
}

TEST_CASE("pip names its Python and its platform") {
    const auto target =
        target_of_client(R"(pip/21 {"cpu":"AMD64","python":"3.10.4","system":{"name":"Windows"}})");
    CHECK(target.python == "3.10");
    CHECK(target.platform == "windows-x86_64");
    CHECK(target_of_client(R"(pip/21 {"cpu":"arm64","python":"3.9.1","system":{"name":"Darwin"}})")
              .platform.empty());
    CHECK(target_of_client(R"(pip/21 {"python":"3.9,x"})").python.empty());
    CHECK(target_of_client("curl/8").python.empty());
}

} // namespace mirror::ecosystems::pypi
