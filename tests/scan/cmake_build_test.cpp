#include "scanned.hpp"

namespace mirror::scan {

using util::Strings;

namespace {

test::Files project(const std::string& text) {
    return {{"CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\n" + text}};
}

std::string fetches(const std::string& name, const std::string& more = "") {
    return "FetchContent_Declare(" + name + " URL https://h/" + name + ".zip " + more +
           ")\nFetchContent_MakeAvailable(" + name + ")\n";
}

std::string downloads(const std::string& name) {
    return "file(DOWNLOAD https://h/" + name + " " + name + ")\n";
}

std::string when(const std::string& condition, const std::string& body, const std::string& otherwise = "") {
    return "if(" + condition + ")\n" + body + "else()\n" + otherwise + "endif()\n";
}

} // namespace

TEST_CASE("a build takes what its entry point reaches, and counts the rest") {
    auto files = project(fetches("a") +
                         "FetchContent_Declare(unused URL https://h/unused.zip)\n"
                         "add_test(NAME t COMMAND wget https://h/test.zip)\n"
                         "add_custom_target(lint COMMAND wget https://h/lint.zip)\n"
                         "add_custom_target(data COMMAND wget https://h/data.zip)\n"
                         "add_dependencies(app data)\n"
                         "add_custom_target(always ALL COMMAND wget https://h/always.zip)\n"
                         "function(uncalled)\n" +
                         downloads("uncalled") + "endfunction()\n");
    files["examples/CMakeLists.txt"] = fetches("example");
    files[".github/ci.sh"] = "wget https://h/ci.zip";
    CHECK(test::built(files) == Strings{"h/a.zip", "h/always.zip", "h/data.zip maybe"});
    CHECK(test::build_of(files).left_out == 6);
}

TEST_CASE("a download is required unless the machine decides") {
    CHECK(
        test::built(project(
            "find_package(Foo)\nfind_program(TOOL tool)\ncheck_include_file(a.h HAS_A)\n" +
            when("NOT Foo_FOUND", fetches("foo")) + when("Foo_VERSION VERSION_LESS 2", downloads("old")) +
            when("TOOL", downloads("both"), downloads("both")) + when("HAS_A", downloads("a")) +
            when("NOT EXISTS ${CMAKE_BINARY_DIR}/cached", downloads("cached")) +
            when("NOT TARGET b::b", downloads("b")) + when("CMAKE_VERSION VERSION_LESS 3.11", "return()\n") +
            when("NOT TOOL", "message(FATAL_ERROR no)\n") + downloads("last"))) ==
        Strings{"h/a maybe", "h/b", "h/both", "h/cached", "h/foo.zip maybe", "h/last", "h/old maybe"});
}

TEST_CASE("a local copy neither warns nor makes a download optional") {
    const auto files = project(R"(set(url https://h/a.zip)
        foreach(copy $ENV{HOME}/a.zip ${CMAKE_BINARY_DIR}/a.zip /tmp/a.zip)
          if(EXISTS ${copy})
            set(url ${copy})
            break()
          endif()
        endforeach()
        FetchContent_Declare(a URL ${url})
        FetchContent_MakeAvailable(a))");
    CHECK(test::built(files) == Strings{"h/a.zip"});
    CHECK(test::scanned(files) == Strings{"h/a.zip"});
}

TEST_CASE("what an option adds is in a group of its name") {
    const auto files = project(
        "option(GPU \"\" OFF)\noption(NCCL \"\")\noption(USUAL \"\" ON)\n"
        "set(BLAS open CACHE STRING \"\")\n"
        "cmake_dependent_option(EXTRA \"\" ON \"GPU;UNIX\" OFF)\n" +
        when("GPU", downloads("gpu") + when("NCCL", downloads("nccl"))) +
        when("USUAL", downloads("usual"), downloads("unusual")) +
        when("BLAS STREQUAL mkl", downloads("mkl")) + when("EXTRA", downloads("extra")) +
        when("UNDECLARED", downloads("undeclared")) + when("DEFINED ENV{NIGHTLY}", downloads("nightly")));
    CHECK(test::built(files) == Strings{"h/extra with GPU", "h/gpu with GPU", "h/mkl with BLAS=mkl",
                                        "h/nccl with GPU+NCCL", "h/nightly with NIGHTLY",
                                        "h/undeclared with UNDECLARED", "h/unusual with USUAL=OFF",
                                        "h/usual"});
    CHECK(test::built(
              project("set(K cpu CACHE STRING \"\")\nset_property(CACHE K PROPERTY STRINGS cpu cuda)\n" +
                      downloads("${K}"))) == Strings{"h/cpu", "h/cuda with K=cuda"});
    const auto chosen = test::built(files, {}, {{"linux-x86_64"}, {"GPU", "NCCL", "BLAS=mkl"}});
    for (const auto* line : {"h/extra", "h/gpu", "h/mkl", "h/nccl", "h/usual", "h/unusual with USUAL=OFF"}) {
        CHECK(util::has(chosen, line));
    }
}

TEST_CASE("a build keeps to CMake's rules") {
    const auto built = [](const std::string& text) { return test::built(project(text)); };
    CHECK(built("set(A \"\")\nset(B 1)\nunset(B)\n" + when("DEFINED A AND NOT DEFINED B", downloads("a"))) ==
          Strings{"h/a"});
    CHECK(built("option(X \"\" ON)\nset(X OFF)\nunset(X)\n" + when("X", downloads("a"))) == Strings{"h/a"});
    CHECK(built(when("3.1 VERSION_GREATER_EQUAL 3.1.0 AND 3.0 VERSION_EQUAL 3", downloads("a"))) ==
          Strings{"h/a"});
    CHECK(built(when("A_FOUND", "macro(f)\n" + downloads("a") + "endmacro()\n",
                     "macro(f)\n" + downloads("b") + "endmacro()\n") +
                "f()") == Strings{"h/a maybe", "h/b maybe"});
    CHECK(built("function(f n)\n" + downloads("${n}") + when("ARGN", "f(${ARGN})\n") +
                "endfunction()\nf(a b)") == Strings{"h/a", "h/b"});
    CHECK(built("option(X help \"more help\")\n" + when("X", downloads("a"))) == Strings{"h/a with X"});
    CHECK(built("set(test 2 GREATER 1 AND NOT ( WIN32 OR APPLE ))\n" + when("${test}", downloads("a"))) ==
          Strings{"h/a"});
    std::string lists = "set(L a)\n";
    for (const std::string name : {"b", "c", "d", "e"}) {
        lists += when(name + "_FOUND", "list(APPEND L " + name + ")\n");
    }
    CHECK(built(lists + "foreach(n IN LISTS L)\n" + downloads("${n}") + "endforeach()") ==
          Strings{"h/a", "h/b maybe", "h/c maybe", "h/d maybe", "h/e maybe"});

    auto files =
        project("add_subdirectory(a)\nadd_subdirectory(b)\nfile(GLOB_RECURSE all deps/*.cmake)\n"
                "foreach(one ${all})\ninclude(${one})\nendforeach()\ninclude(${Foo_EXECUTABLE}/guess.cmake)");
    files.insert({{"a/CMakeLists.txt", "set(n a)\ninclude(../once.cmake)"},
                  {"b/CMakeLists.txt",
                   "set(n b)\ninclude(../once.cmake)\n"
                   "cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL file DOWNLOAD https://h/late l)"},
                  {"once.cmake", "include_guard()\n" + downloads("${n}")},
                  {"deps/deep/x.cmake", downloads("globbed")},
                  {"guess.cmake", downloads("guess")}});
    CHECK(test::built(files) == Strings{"h/a", "h/b", "h/globbed", "h/guess maybe", "h/late"});
}

TEST_CASE("a build follows links inside its tree, and warns of a file that is too large") {
    auto tree = test::tree_of(
        {{"CMakeLists.txt", "include(link/a.cmake)\ninclude(out.cmake)\ninclude(loop)\ninclude(big.cmake)"},
         {"real/b.cmake", downloads("b")}});
    tree.links = {
        {"link", "real"}, {"real/a.cmake", "b.cmake"}, {"out.cmake", "../real/b.cmake"}, {"loop", "loop"}};
    tree.too_large = {"big.cmake"};
    CHECK(test::lines_of(scan_build(tree, {}), test::needs_of) == Strings{"? big.cmake:1", "h/b"});
}

TEST_CASE("work that is not in the commands counts towards the limit on steps") {
    for (const std::string& work : {"cmake_language(CALL message " + std::string(100'000, 'x') + ")",
                                    std::string("file(STRINGS table.txt rows REGEX b)")}) {
        auto files =
            project("foreach(i RANGE 999)\nforeach(j RANGE 9)\n" + work + "\nendforeach()\nendforeach()");
        files["table.txt"] = std::string(500'000, 'a');
        const auto warnings = test::report_of(files).unresolved;
        REQUIRE(warnings.size() == 1);
        CHECK(util::contains(warnings[0].what, "too many steps"));
    }
    CHECK(test::scanned(project("cmake_path(SET OUTPUT_VARIABLE)")).empty());
}

TEST_CASE("no URL is made of an unset variable, or of a switch") {
    const auto files = project("file(DOWNLOAD https://h/a-${GIVEN}.zip a)\n" +
                               when("TAG", "file(DOWNLOAD https://h/b-${TAG}.zip b)\n"));
    CHECK(test::built(files) == Strings{"? CMakeLists.txt:2"});
    CHECK(test::built(files, {}, {{"linux-x86_64"}, {"GIVEN=2", "TAG=v3"}}) ==
          Strings{"? CMakeLists.txt:2", "h/a-2.zip", "h/b-v3.zip"});
}

TEST_CASE("an option's URL for the same pin is a mirror") {
    CHECK(test::built(project("set(site h)\n" + when("CAMPUS", "set(site campus)\n") +
                              "file(DOWNLOAD https://${site}/a a EXPECTED_MD5 MD5_1)")) ==
          Strings{"h/a,campus/a md5:1"});
}

TEST_CASE("each chosen platform has a build of its own") {
    const auto files = project(when("WIN32", downloads("win"), downloads("${CMAKE_SYSTEM_PROCESSOR}")) +
                               when("APPLE OR ANDROID", downloads("other")) + downloads("all"));
    CHECK(test::built(files, {}, {{"linux-aarch64"}}) == Strings{"h/aarch64", "h/all"});
    CHECK(test::built(files, {}, {{"linux-x86_64", "windows-x86_64"}}) ==
          Strings{"h/all", "h/win on windows-x86_64", "h/x86_64 on linux-x86_64"});
}

TEST_CASE("a dependency is configured with its parent's variables, and the first declaration counts") {
    const test::Dependencies dependencies = {
        {"h/a.zip", project("option(A_TESTS \"\" ON)\n" + when("A_TESTS", fetches("tests")) +
                            when("CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR", fetches("alone")) +
                            when("A_GPU", fetches("gpu")) + fetches("b") + fetches("c"))},
        {"h/b.zip", project(fetches("a") + downloads("deep"))}};
    const auto files =
        project("set(A_TESTS OFF)\nFetchContent_Declare(c URL https://h/own-c.zip)\n" + fetches("a"));
    CHECK(test::built(files, dependencies) == Strings{"h/a.zip", "h/b.zip", "h/deep", "h/own-c.zip"});
    CHECK(util::has(test::built(files, dependencies, {{"linux-x86_64"}, {"A_GPU"}}), "h/gpu.zip"));
    CHECK(util::has(test::build_of(files, dependencies).options, "A_GPU"));
    CHECK(test::build_of(files, dependencies).found.files.at(0).where.starts_with("CMakeLists.txt:"));
}

TEST_CASE("an old project's option overrides its parent's normal variable") {
    const test::Files old = {{"CMakeLists.txt", "cmake_minimum_required(VERSION 3.5)\noption(T \"\" ON)\n" +
                                                    when("T", downloads("t"))}};
    CHECK(test::built(project("set(T OFF)\n" + fetches("a")), {{"h/a.zip", old}}) ==
          Strings{"h/a.zip", "h/t"});
    CHECK(test::built(project("set(T OFF CACHE BOOL \"\")\n" + fetches("a")), {{"h/a.zip", old}}) ==
          Strings{"h/a.zip"});
}

TEST_CASE("a dependency is entered only if it is built") {
    const auto inner = project("option(X \"\" ON)\n" + when("X", downloads("x"), downloads("no-x")));
    const test::Dependencies dependencies = {
        {"h/a.zip", inner}, {"h/a.git", inner}, {"h/sub.zip", {{"cmake/CMakeLists.txt", downloads("sub")}}}};
    const auto built = [&](const std::string& text) { return test::built(project(text), dependencies); };
    CHECK(built("FetchContent_Populate(a URL https://h/a.zip)") == Strings{"h/a.zip"});
    CHECK(built("FetchContent_Populate(a URL https://h/a.zip)\nadd_subdirectory(${a_SOURCE_DIR})") ==
          Strings{"h/a.zip", "h/x"});
    CHECK(built(fetches("sub", "SOURCE_SUBDIR cmake")) == Strings{"h/sub", "h/sub.zip"});
    CHECK(built("ExternalProject_Add(a URL https://h/a.zip CMAKE_ARGS -DX:BOOL=OFF)") ==
          Strings{"h/a.zip", "h/no-x"});
    CHECK(built("ExternalProject_Add(a URL https://h/a.zip CONFIGURE_COMMAND \"\")") == Strings{"h/a.zip"});
    CHECK(built("ExternalProject_Add(a URL https://h/a.zip CONFIGURE_COMMAND cmake <SOURCE_DIR> -DX=0)") ==
          Strings{"h/a.zip", "h/no-x"});
    CHECK(built("CPMAddPackage(NAME a GIT_REPOSITORY https://h/a.git GIT_TAG v1 OPTIONS \"X OFF\")") ==
          Strings{"h/a.git@v1", "h/no-x"});
    CHECK(built("CPMAddPackage(NAME a URL https://h/a.zip DOWNLOAD_ONLY YES)") == Strings{"h/a.zip"});
    CHECK(built("file(DOWNLOAD https://h/a.zip ${CMAKE_BINARY_DIR}/a.zip)\n"
                "file(ARCHIVE_EXTRACT INPUT ${CMAKE_BINARY_DIR}/a.zip DESTINATION ${CMAKE_BINARY_DIR}/a)\n"
                "add_subdirectory(${CMAKE_BINARY_DIR}/a)") == Strings{"h/a.zip", "h/x"});
}

TEST_CASE("a project that is generated to download has targets of its own") {
    auto files = project("configure_file(get.cmake ${CMAKE_BINARY_DIR}/get/CMakeLists.txt)\n" +
                         when("NOT TARGET a", "add_subdirectory(${CMAKE_BINARY_DIR}/a-source)\n"));
    files["get.cmake"] = "ExternalProject_Add(a URL https://h/a.zip SOURCE_DIR ${CMAKE_BINARY_DIR}/a-source "
                         "CONFIGURE_COMMAND \"\")";
    CHECK(test::built(files, {{"h/a.zip", project(downloads("x"))}}) == Strings{"h/a.zip", "h/x"});
}

TEST_CASE("a dependency's functions and tables serve the project, and its dependencies in turn") {
    const test::Files kit = {
        {"CMakeLists.txt", "set(kit ${CMAKE_CURRENT_LIST_DIR} CACHE INTERNAL \"\")\n"
                           "cmake_language(DEFER CALL include ${kit}/init.cmake)"},
        {"init.cmake", "set(CMAKE_MODULE_PATH ${kit}/modules PARENT_SCOPE)"},
        {"pins.json", R"({"a": {"url": "https://h/a.zip"}, "b": {"url": "https://h/b.zip"}, "c": {}})"},
        {"modules/kit.cmake", R"cmake(include_guard(GLOBAL)
            file(READ ${kit}/pins.json pins)
            set_property(GLOBAL PROPERTY pins "${pins}")
            function(kit_get name)
              get_property(pins GLOBAL PROPERTY pins)
              string(JSON url GET "${pins}" ${name} url)
              cmake_language(EVAL CODE "CPMAddPackage(NAME ${name} URL ${url})")
            endfunction())cmake"}};
    CHECK(test::built(project(fetches("kit") + "include(kit)\nkit_get(a)"),
                      {{"h/kit.zip", kit}, {"h/a.zip", project("include(kit)\nkit_get(b)")}}) ==
          Strings{"h/a.zip", "h/b.zip", "h/kit.zip"});
}

TEST_CASE("a build follows the programs that CMake runs") {
    auto files =
        project("execute_process(COMMAND ${Python_EXECUTABLE} -m pip install -q -r "
                "${CMAKE_SOURCE_DIR}/dev.txt tqdm)\n"
                "execute_process(COMMAND bash tools/get.sh v1 WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})\n"
                "execute_process(COMMAND ${CMAKE_COMMAND} -DV=2 -P ${CMAKE_SOURCE_DIR}/tools/get.cmake)");
    files.insert(
        {{"dev.txt", "six"}, {"tools/get.sh", "wget https://h/$1"}, {"tools/get.cmake", downloads("${V}")}});
    CHECK(test::built(files) == Strings{"h/2", "h/v1"});
    CHECK(test::requirements_of(test::build_of(files)) == Strings{"six,tqdm"});
}

TEST_CASE("a dependency that is not opened has a warning") {
    const auto warnings = [](const BuildReport& report) {
        return report.unresolved.size() == 1 ? report.unresolved[0].what : "not just one";
    };
    CHECK(warnings(scan_build(test::tree_of(project(fetches("a"))), {})) ==
          "https://h/a.zip is not opened, since only `mirror pack --scan=build` fetches dependencies; "
          "`mirror record` catches what it downloads");

    test::Dependencies chain;
    for (std::size_t i = 1; i <= k_deepest_dependency + 1; ++i) {
        chain["h/d" + std::to_string(i) + ".zip"] = project(fetches("d" + std::to_string(i + 1)));
    }
    CHECK(util::contains(warnings(test::build_of(project(fetches("d1")), chain)),
                         "d17.zip is not opened, since it is nested deeper than the limit of 16"));

    const auto many =
        project("foreach(i RANGE 500)\n" + fetches("a${i}") + fetches("b${i}") + "endforeach()");
    const auto report = test::build_of(many);
    CHECK(report.found.files.size() == 1002);
    REQUIRE(report.unresolved.size() == 2);
    CHECK(util::contains(report.unresolved[0].what, "more dependencies than the limit of 1000"));
}

TEST_CASE("tables in JSON and in text are read, with or without a build") {
    auto files = project(R"(file(READ pins.json pins)
        string(JSON count LENGTH "${pins}" parts)
        set(i 0)
        while(i LESS count)
          string(JSON url GET "${pins}" parts ${i} url)
          string(JSON sum ERROR_VARIABLE no_sum GET "${pins}" parts ${i} md5)
          if(no_sum)
            file(DOWNLOAD ${url} x)
          else()
            file(DOWNLOAD ${url} x EXPECTED_MD5 ${sum})
          endif()
          math(EXPR i "${i} + 1")
        endwhile()
        file(STRINGS parts.txt rows REGEX "^[^#]")
        foreach(row IN LISTS rows)
          list(POP_FRONT row name url sum)
          file(DOWNLOAD ${url} ${name} EXPECTED_HASH SHA1=${sum})
        endforeach())");
    files["pins.json"] = R"({"parts": [{"url": "https://h/a", "md5": "MD5_1"}, {"url": "https://h/b"}]})";
    files["parts.txt"] = "\xef\xbb\xbf# name;url;sum\r\nc;https://h/c;SHA1_3\r\n\r\nd;https://h/d;SHA1_4\r\n";
    const Strings expected = {"h/a md5:1", "h/b", "h/c sha1:3", "h/d sha1:4"};
    CHECK(test::scanned(files) == expected);
    CHECK(test::built(files) == expected);
}

TEST_CASE("a JSON table may be keyed by the machine") {
    auto files = project(R"(file(READ t.json t)
        string(JSON url GET "${t}" cpu-${CMAKE_SYSTEM_PROCESSOR} url)
        string(JSON sum GET "${t}" cpu-${CMAKE_SYSTEM_PROCESSOR} md5)
        file(DOWNLOAD ${url} x EXPECTED_MD5 ${sum}))");
    files["t.json"] = R"({"cpu-x86_64": {"url": "https://h/x", "md5": "MD5_1"},
        "cpu-aarch64": {"url": "https://h/a", "md5": "MD5_2"}, "docs": {"url": "https://h/d"}})";
    CHECK(test::built(files) == Strings{"h/x md5:1"});
    CHECK(test::scanned(files) == Strings{"h/a md5:2", "h/x md5:1"});
}

TEST_CASE("a table may be taken apart in any usual way") {
    const auto table = [](const std::string& text, const std::string& code) {
        auto files = project(code);
        files["t"] = text;
        CHECK(test::scanned(files) == test::built(files));
        return test::built(files);
    };
    const std::string each = "\nforeach(n ${names})\n" + downloads("${n}") + "endforeach()";
    const Strings both = {"h/rt1", "h/rt2"};
    CHECK(table("rt1\trt2", R"(file(READ t text)
                                string(REPLACE "\t" ";" names "${text}"))" +
                                each) == both);
    CHECK(table("name\r\nrt1\r\nrt2\r\n", R"(file(READ t text)
                string(REGEX REPLACE "[\r\n]+" ";" names "${text}")
                list(REMOVE_AT names 0))" + each) == both);
    CHECK(table("rt1  rt2", "file(READ t names)\nseparate_arguments(names)" + each) == both);
    CHECK(table("<rt1> <rt2>", "file(READ t text)\nstring(REGEX MATCHALL rt. names ${text})" + each) == both);
    CHECK(table("0\n1\n2\n#\n", "file(STRINGS t all)\nlist(FILTER all EXCLUDE REGEX \"#\")\n"
                                "list(TRANSFORM all PREPEND rt)\nlist(SUBLIST all 1 -1 names)" +
                                    each) == both);
    CHECK(table("rt@a@;rt${b}",
                "set(a 1)\nset(b 2)\nfile(READ t text)\nstring(CONFIGURE \"${text}\" names)" + each) == both);
    CHECK(table("", "foreach(i RANGE 1 4 2)\n" + downloads("${i}") + "endforeach()") ==
          Strings{"h/1", "h/3"});
    CHECK(table("", "set(names a b)\nset(sums MD5_1 MD5_2)\nforeach(n s IN ZIP_LISTS names sums)\n"
                    "file(DOWNLOAD https://h/${n} x EXPECTED_MD5 ${s})\nendforeach()") ==
          Strings{"h/a md5:1", "h/b md5:2"});
    CHECK(table("", "set(a 1)\nblock(PROPAGATE b)\nset(a 2)\nset(b 2)\nendblock()\n" +
                        downloads("${a}${b}")) == Strings{"h/12"});
}

TEST_CASE("URLs that are tried in turn are mirrors") {
    CHECK(test::built(project(R"(foreach(site h m)
          file(DOWNLOAD https://${site}/a.zip a.zip STATUS status)
          if(status MATCHES "^0")
            break()
          endif()
        endforeach())")) == Strings{"h/a.zip,m/a.zip"});
}

TEST_CASE("a patch that has to do with downloads has a warning") {
    auto files = project(fetches("a", "PATCH_COMMAND git apply ${CMAKE_SOURCE_DIR}/a.patch") +
                         fetches("b", "PATCH_COMMAND git apply ${CMAKE_SOURCE_DIR}/b.patch"));
    files.insert({{"a.patch", "+  GIT_TAG v2"}, {"b.patch", "+#include <cstdint>"}});
    CHECK(test::built(files) == Strings{"? CMakeLists.txt:2", "h/a.zip", "h/b.zip"});
}

TEST_CASE("a checksum that a wrapper compares is a pin") {
    const auto files = project(R"(function(get folder leaf sum)
          file(DOWNLOAD ${folder}${leaf} part)
          file(SHA256 part got)
          string(TOUPPER ${got} got)
          if(NOT "${sum}" STREQUAL got)
            message(FATAL_ERROR damaged)
          endif()
        endfunction()
        get(https://h/ a SHA256_1)
        get(https://h/ b SHA256_2))");
    CHECK(test::scanned(files) == Strings{"h/a sha256:1", "h/b sha256:2"});
    CHECK(test::built(files) == Strings{"h/a sha256:1", "h/b sha256:2"});
    CHECK(test::scanned(project(downloads("a") + "file(MD5 a got)\n" +
                                when("got STREQUAL \"MD5_1\"", "message(FATAL_ERROR broken)\n"))) ==
          Strings{"h/a"});
}

TEST_CASE("a file that is included twice declares its dependency once") {
    auto files = project("include(kit.cmake)\ninclude(kit.cmake)");
    files["kit.cmake"] = when("NOT url", "set(url https://h/)\n") +
                         "string(APPEND url a.zip)\nFetchContent_Declare(a URL ${url})\n"
                         "FetchContent_MakeAvailable(a)";
    CHECK(test::scanned(files) == Strings{"h/a.zip"});
    CHECK(test::built(files) == Strings{"h/a.zip"});
}

} // namespace mirror::scan
