#include "mirror/ecosystems/pypi/entry.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/model/manifest_toml.hpp"
#include "scanned.hpp"

#include <random>

namespace mirror::scan {

using util::Strings;

TEST_CASE("a requirements file becomes one entry, with what it includes") {
    const test::Files files = {
        {"requirements.txt",
         "\xef\xbb\xbf# pins\r\n-i https://h/simple\r\nnumpy>=1.17 # why\r\n-r base/more.txt\r\n"
         "six==1.16 ; python_version < \"3\" \\\r\n  --hash=sha256:SHA256_1\r\n./local\r\n"
         "-e git+https://h/a.git@v1#egg=a\r\nb @ https://h/b.whl#sha256=SHA256_2\r\n-r absent.txt"},
        {"base/more.txt", "pillow[jpeg]\n-r ../requirements.txt"}};
    const ecosystems::pypi::PipEntry entry(test::report_of(files).found.packages.at(0));
    CHECK(entry.requirements ==
          Strings{"numpy>=1.17", "pillow[jpeg]",
                  "six==1.16 ; python_version < \"3\" --hash=sha256:" + std::string(64, '1')});
    CHECK(entry.places.index->str() == "https://h/simple");
    CHECK(test::scanned(files) == Strings{"? requirements.txt:10", "h/a.git@v1", "h/b.whl sha256:2"});
}

TEST_CASE("what is found reads back as a manifest, whatever its text") {
    auto found =
        test::report_of({{"odd\n\xff[[file]].cmake", "add(URL \"https://h/a\\\"b.zip\" https://m/a MD5 MD5_1 "
                                                     "GIT_REPOSITORY https://h/r GIT_TAG v1)"},
                         {"requirements.txt", "a; os_name == \"nt\""}})
            .found;
    found.name = "found";
    const auto read =
        model::parse_manifest(model::to_toml(found), "found.toml", ecosystems::package_tables()).manifest;
    REQUIRE(read.files.size() == 1);
    CHECK(read.files[0].urls.at(0).str() == "https://h/a%22b.zip");
    CHECK(read.files[0].urls.size() == 2);
    CHECK(read.files[0].pins == found.files[0].pins);
    CHECK(read.files[0].optional);
    CHECK(read.git.at(0).refs == Strings{"v1"});
    CHECK(ecosystems::pypi::PipSpec::of(read.packages.at(0)).requirements ==
          ecosystems::pypi::PipSpec::of(found.packages[0]).requirements);
}

TEST_CASE("source that is too deep to follow is reported, and the scan goes on") {
    const auto repeated = [](const std::string& text) { return util::join(Strings(5000, text), ""); };
    const auto lines = test::scanned(
        {{"a.cmake", repeated("if(A)\n")},
         {"b.sh", repeated("$(")},
         {"c.py", "url = " + repeated("(") + repeated(")") + "\nurl = a" + repeated("+a") +
                      "\ndownload('https://h/c')"},
         {"d.cmake",
          "function(f)\nf()\nendfunction()\nf()\ninclude(d.cmake)\nfile(DOWNLOAD https://h/d d)"}});
    CHECK(lines == Strings{"? a.cmake:100", "? b.sh:1", "h/c", "h/d"});
}

TEST_CASE("no soup of tokens stops a scan") {
    const auto tokens = util::words(
        R"soup(( ) [ ] { } " ' ` \ $ ${ $( # : ; ;; , . = == | && * ** % < << - @ 1 a url https://h/a.zip
        if else elif for in do done fi then case esac def class return lambda not from import load f" wget git clone
        if( else() endif() set( list( string( foreach( endforeach() function( endfunction() file( GET REGEX URL IN RANGE)soup");
    std::mt19937 random(1);
    for (int round = 0; round < 1000; ++round) {
        std::string soup;
        for (int i = 0; i < 40; ++i) {
            soup +=
                tokens[random() % tokens.size()] + std::string(random() % 2, random() % 4 == 0 ? '\n' : ' ');
        }
        const auto lines = test::scanned({{"a.cmake", soup},
                                          {"a.py", soup},
                                          {"a.sh", soup},
                                          {"requirements.txt", soup},
                                          {"z.sh", "wget https://h/z"}});
        REQUIRE(util::has(lines, "h/z"));
    }
}

TEST_CASE("requirements are joined as pip joins them") {
    const test::Files files = {{"requirements.txt", "a==1.\\\n2\n# no \\\nb\n-c pins.txt\nlocal.zip\nc \\"}};
    CHECK(ecosystems::pypi::PipSpec::of(test::report_of(files).found.packages.at(0)).requirements ==
          Strings{"a==1.2", "b", "c"});
    CHECK(test::scanned(files) == Strings{"? requirements.txt:5"});
}

TEST_CASE("a download that a syntax error swallows is reported") {
    CHECK(test::scanned({{"a.cmake", "\nset(A \"x)\nfile(DOWNLOAD https://h/a a)"},
                         {"b.sh", "\necho 'x\nwget https://h/b"},
                         {"c.bzl", "\nhttp_archive(url = 'https://h/c' name = 'c')"}}) ==
          Strings{"? a.cmake:2", "? b.sh:2", "? c.bzl:2"});
}

TEST_CASE("values that run away exhaust neither memory nor the stack") {
    const auto repeated = [](const std::string& text, std::size_t count) {
        return util::join(Strings(count, text), "");
    };
    const auto lines =
        test::scanned({{"a.cmake", "set(A x)\n" + repeated("set(A ${A}${A})\n", 17) + "set(B " +
                                       repeated("${A}", 20'000) + ")"},
                       {"b.py", "a = []\n" + repeated("a = [a]\n", 100'000) + "download('https://h/b')"}});
    CHECK(lines == Strings{"? a.cmake:1", "h/b"});
}

TEST_CASE("the machine that builds is left out, however it is spelled") {
    for (const std::string command : {"wget http://127.1/a.zip", "wget http://localhost./a.zip",
                                      "wget http://a.localhost/a.zip", "git clone git@localhost:a.git"}) {
        CAPTURE(command);
        CHECK(test::scanned({{"get.sh", command}}) == Strings{"? get.sh:1"});
    }
}

TEST_CASE("what a manifest cannot hold is reported, not altered") {
    CHECK(test::scanned({{"get.sh", "git clone -b caf\xe9 https://h/a.git"}}) == Strings{"? get.sh:1"});
    CHECK(test::scanned({{"get.sh", "git clone -b caf\xc3\xa9 https://h/a.git"}}) ==
          Strings{"h/a.git@caf\xc3\xa9 alone"});
    const auto report = test::report_of({{"requirements.txt", "a==1\xd8\n-i ${INDEX}\nb"}});
    CHECK(ecosystems::pypi::PipSpec::of(report.found.packages.at(0)).requirements == Strings{"b"});
    CHECK(report.unresolved.size() == 2);
}

TEST_CASE("a source that is too large to read is reported") {
    const auto report = scan_tree({{}, {}, {"big.cmake", "big.bin", "program"}});
    REQUIRE(report.unresolved.size() == 1);
    CHECK(report.unresolved[0].where == "big.cmake:1");
}

} // namespace mirror::scan
