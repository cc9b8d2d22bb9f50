#include "scanned.hpp"

namespace mirror::scan {
namespace {

using util::Strings;

Strings in_cmake(const std::string& text) {
    return test::scanned({{"CMakeLists.txt", text}});
}

} // namespace

TEST_CASE("CMake's own commands and CPM's are read") {
    CHECK(in_cmake(R"cmake(
        FetchContent_Declare(a URL https://h/a.zip "https://m/a.zip" URL_HASH SHA256=SHA256_1)
        EXTERNALPROJECT_ADD(b URL [[https://h/b]] URL_MD5 MD5_2 CONFIGURE_COMMAND "")
        ExternalProject_Add(c GIT_REPOSITORY https://h/c.git GIT_TAG origin/main GIT_SUBMODULES "")
        file(DOWNLOAD https://h/d.bin d EXPECTED_MD5 MD5_3)
        CPMAddPackage("gh:o/e@1.2")
        CPMAddPackage("gl:o/f#abc1234")
        CPMAddPackage(NAME g GITHUB_REPOSITORY o/g VERSION 3)
        CPMAddPackage("https://h/i.zip#MD5=MD5_4")
        execute_process(COMMAND wget -q https://h/j.tgz WORKING_DIRECTORY x)
    )cmake") == Strings{"github.com/o/e.git@v1.2", "github.com/o/g.git@v3", "gitlab.com/o/f.git@abc1234",
                        "h/a.zip,m/a.zip sha256:1", "h/b md5:2", "h/c.git@main alone", "h/d.bin md5:3",
                        "h/i.zip md5:4", "h/j.tgz"});
}

TEST_CASE("comments, messages, home pages and local files are no downloads") {
    CHECK(in_cmake(R"cmake(
        # file(DOWNLOAD https://h/a.zip a)
        #[=[ ]]
        file(DOWNLOAD https://h/b.zip b) ]=]
        message(STATUS URL https://h/c.zip)
        set_package_properties(D PROPERTIES URL "https://h/d")
        ExternalProject_Add(e URL ${CMAKE_CURRENT_SOURCE_DIR}/e.zip)
    )cmake")
              .empty());
}

TEST_CASE("an arm's URL never meets another arm's checksum") {
    CHECK(in_cmake(R"cmake(
        option(CAMPUS "" OFF)
        if(CAMPUS)
          set(HOST c)
        else()
          set(HOST h)
        endif()
        if(PY STREQUAL "3.7")
          set(V 1)
        elseif(PY STREQUAL "3.8")
          set(V 2)
        else()
          return()
        endif()
        if(NOT CAMPUS AND PY STREQUAL "3.8")
          set(SUM MD5_1)
        elseif(NOT CAMPUS)
          set(SUM MD5_2)
        elseif(V EQUAL 1)
          set(SUM MD5_3)
        else()
          set(SUM MD5_4)
        endif()
        add_pkg(p URL https://${HOST}/${V}.zip MD5 ${SUM})
    )cmake") == Strings{"c/1.zip md5:3", "c/2.zip md5:4", "h/1.zip md5:2", "h/2.zip md5:1"});
}

TEST_CASE("a pairing that cannot be told is left unpinned and reported") {
    CHECK(in_cmake("set(S MD5_1)\nif(WIN32)\nset(S MD5_2)\nendif()\nadd_pkg(URL https://h/a.zip MD5 ${S})\n"
                   "add_pkg(URL https://h/b.zip MD5 ${GIVEN})") ==
          Strings{"? CMakeLists.txt:5", "? CMakeLists.txt:6", "h/a.zip", "h/b.zip"});
}

TEST_CASE("what only running CMake could tell is reported, not guessed") {
    CHECK(
        in_cmake("set(V 1)\nexecute_process(COMMAND x OUTPUT_VARIABLE V)\n"
                 "file(DOWNLOAD https://h/${V}.zip a)\nfile(DOWNLOAD https://h/${CMAKE_SYSTEM_NAME}.zip a)\n"
                 "file(DOWNLOAD https://h/@V@.zip a)\nFetchContent_Declare(a GIT_REPOSITORY https://h/a "
                 "GIT_TAG ${T})") ==
        Strings{"? CMakeLists.txt:3", "? CMakeLists.txt:4", "? CMakeLists.txt:5", "? CMakeLists.txt:6"});
}

TEST_CASE("a default that may be overridden is found without a warning") {
    CHECK(in_cmake(R"cmake(
        if(NOT DEFINED V)
          set(V 1.2.3)
        endif()
        set(BASE "https://h" CACHE STRING "")
        if(DEFINED ENV{OWN})
          set(BASE $ENV{OWN})
        endif()
        string(REPLACE "." "_" U ${V})
        string(REGEX MATCH "^([0-9]+)\\.[0-9]+" SHORT ${V})
        file(DOWNLOAD ${BASE}/${CMAKE_MATCH_1}/${SHORT}/a_${U}.zip a)
    )cmake") == Strings{"h/1/1.2/a_1_2_3.zip"});
}

TEST_CASE("functions, macros, includes and subdirectories are followed") {
    const test::Files files = {
        {"CMakeLists.txt",
         "project(p VERSION "
         "7)\ninclude(Tools)\ninclude(${PROJECT_SOURCE_DIR}/cmake/pins.cmake)\nadd_subdirectory(sub)"},
        {"cmake/Tools.cmake", R"cmake(
            function(get_dep NAME)
              cmake_parse_arguments(ARG "" "URL;SUM" "" ${ARGN})
              FetchContent_Declare(${NAME} URL ${ARG_URL}/${NAME}.zip URL_HASH MD5=${ARG_SUM})
            endfunction()
            function(base_of OUT)
              set(${OUT} https://h/${PROJECT_VERSION} PARENT_SCOPE)
            endfunction()
            macro(never_called)
              file(DOWNLOAD https://h/uncalled.zip x)
            endmacro())cmake"},
        {"cmake/pins.cmake",
         "file(STRINGS pins.txt LINES)\nforeach(L IN LISTS LINES)\nstring(REPLACE = \";\" PAIR ${L})\n"
         "list(GET PAIR 0 K)\nlist(GET PAIR 1 ${K}_SUM)\nendforeach()"},
        {"pins.txt", "a=MD5_1\r\nb=MD5_2\r\n"},
        {"sub/CMakeLists.txt",
         "base_of(B)\nforeach(D a b)\nget_dep(${D} URL ${B} SUM ${${D}_SUM})\nendforeach()"},
    };
    CHECK(test::scanned(files) == Strings{"h/7/a.zip md5:1", "h/7/b.zip md5:2", "h/uncalled.zip"});
    CHECK(test::scanned(files, {"sub"}) == Strings{"h/7/a.zip md5:1", "h/7/b.zip md5:2"});
    CHECK(test::report_of(files).found.files.back().where == "sub/CMakeLists.txt:3");
}

TEST_CASE("a file that nothing includes sees only the variables that have one value everywhere") {
    CHECK(test::scanned(
              {{"a.cmake", "set(ONE_VERSION 1)\nset(TWO_VERSION 1)\nset(VERSION 1)"},
               {"b.cmake", "set(TWO_VERSION 2)"},
               {"c.cmake", "file(DOWNLOAD https://h/${ONE_VERSION} a)\nfile(DOWNLOAD "
                           "https://h/t${TWO_VERSION} a)\nfile(DOWNLOAD https://h/v${VERSION} a)"}}) ==
          Strings{"? c.cmake:2", "? c.cmake:3", "h/1"});
}

TEST_CASE("a wrapper that is not defined is judged by its arguments") {
    CHECK(in_cmake(R"cmake(add_pkg(URL ${GIVEN})
        download_it(${BASE}/x.zip)
        get_dep(ZLIB https://h/a.tgz SHA256_1)
        add_pkg(SOURCE_URL https://h/b SOURCE_SHA256 SHA256_2)
        add_pkg(PATCH_MD5 MD5_3 URL https://h/c.zip MD5 MD5_4 PATCH_URL https://h/c.patch)
        add_pkg(URL https://h/d.zip PATCH_MD5 MD5_5)
        add_pkg(URL https://h/e.zip MD5 MD5_6 URL https://h/f.zip MD5 MD5_7)
        add_pkg(REPO https://h/g.git TAG refs/tags/v1)
        set(ARGS URL https://h/i.zip MD5 MD5_8)
        add_pkg(${ARGS})
        get_dep(https://h/1111111.zip SHA1_1)
    )cmake") == Strings{"? CMakeLists.txt:1", "? CMakeLists.txt:2", "h/1111111.zip", "h/a.tgz sha256:1",
                        "h/b sha256:2", "h/c.patch md5:3", "h/c.zip md5:4", "h/d.zip", "h/e.zip md5:6",
                        "h/f.zip md5:7", "h/g.git@v1", "h/i.zip md5:8"});
}

TEST_CASE("each call of a wrapper is answered for, though it checks its sum by hand") {
    CHECK(in_cmake(R"cmake(function(get U H)
          file(DOWNLOAD ${U} out)
        endfunction()
        get(https://h/a.zip MD5_1)
        get(${GIVEN} MD5_2)
        function(remember U)
        endfunction()
        remember(https://h/b.zip)
    )cmake") == Strings{"? CMakeLists.txt:5", "h/a.zip md5:1"});
}

TEST_CASE("CMake's variables pair by name, and yield to a call") {
    CHECK(in_cmake(R"cmake(
        set(A_URL https://h/a.zip)
        set(A_HASH SHA256=SHA256_1)
        set(B_URL https://h/b-1.2)
        set(B_MD5 MD5_2)
        file(DOWNLOAD ${B_URL}/b.zip b)
        set(C_URL https://h/c.zip)
        set(C_MD5 MD5_3)
        file(DOWNLOAD ${C_URL} c EXPECTED_MD5 MD5_4)
    )cmake") == Strings{"h/a.zip sha256:1", "h/b-1.2/b.zip", "h/c.zip md5:4"});
}

TEST_CASE("a cached default does not decide between arms, and systems exclude each other") {
    CHECK(in_cmake(R"cmake(
        set(MODE cpu CACHE STRING "")
        if(MODE STREQUAL gpu)
          file(DOWNLOAD https://h/gpu.zip x)
        endif()
        if(WIN32)
          set(U win)
        endif()
        if(APPLE)
          set(U mac)
        endif()
        if(WIN32)
          set(S MD5_1)
        elseif(APPLE)
          set(S MD5_2)
        endif()
        add_pkg(URL https://h/${U}.zip MD5 ${S})
    )cmake") == Strings{"h/gpu.zip", "h/mac.zip md5:2", "h/win.zip md5:1"});
}

TEST_CASE("one arm's find does not hide what another arm leaves unknown") {
    CHECK(in_cmake("set(U https://h/a.zip)\nif(X)\nset(U ${SITE}/b.zip)\nendif()\nfile(DOWNLOAD ${U} x)") ==
          Strings{"? CMakeLists.txt:5", "h/a.zip"});
    std::string arms;
    for (int i = 0; i < 100; ++i) {
        arms += util::replace_all("if(V#)\nset(U https://h/#.zip)\nendif()\n", "#", std::to_string(i));
    }
    CHECK(in_cmake(arms + "file(DOWNLOAD ${U} x)").at(0) == "? CMakeLists.txt:301");
}

TEST_CASE("CMake's commands, templates and parts of versions are read") {
    CHECK(in_cmake(R"cmake(ExternalProject_Add(s SVN_REPOSITORY https://h/svn)
        project(p VERSION 1.2)
        execute_process(COMMAND ${WGET_EXECUTABLE} https://h/a${PROJECT_VERSION_MINOR})
        execute_process(COMMAND sh -c "cd x && curl -O https://h/b")
        CPMAddPackage("gh:o/c@1" EXCLUDE_FROM_ALL)
    )cmake") == Strings{"? CMakeLists.txt:1", "github.com/o/c.git@v1", "h/a2", "h/b"});
    CHECK(test::scanned({{"CMakeLists.txt", "set(A_VERSION 3)"},
                         {"get.cmake.in", "file(DOWNLOAD https://h/@A_VERSION@ a)"}}) == Strings{"h/3"});
}

TEST_CASE("what a file sets before it returns early reaches its includer") {
    CHECK(test::scanned({{"CMakeLists.txt", "include(pick.cmake)\nadd_pkg(URL ${U} MD5 ${S})"},
                         {"pick.cmake", "set(S MD5_1)\nif(A)\nset(U https://h/a)\nreturn()\nendif()\nset(U "
                                        "https://h/b)\nset(S MD5_2)"}}) == Strings{"h/a md5:1", "h/b md5:2"});
}

TEST_CASE("a folder's URL does not get a file's checksum") {
    CHECK(in_cmake("add_pkg(FILENAME a.tgz HASH MD5_1 URL https://h/v1/)") == Strings{"? CMakeLists.txt:1"});
}

TEST_CASE("a list is not taken as it was before it changed") {
    CHECK(in_cmake(R"cmake(
        set(L b a b c d e)
        list(REMOVE_DUPLICATES L)
        list(SORT L)
        list(REVERSE L)
        list(GET L 0 TOP)
        set(X stale)
        list(POP_FRONT L)
        list(POP_BACK L X Y)
        list(POP_FRONT L Z)
        file(DOWNLOAD https://h/${TOP}${X}${Y}${Z}${L} out)
        list(POP_FRONT GIVEN X)
        file(DOWNLOAD https://h/v/${X}.zip out)
    )cmake") == Strings{"? CMakeLists.txt:13", "h/eabdc"});
}

TEST_CASE("a built-in command that the tree redefines may be called with no arguments") {
    CHECK(in_cmake("macro(include)\nset(V 2)\nendmacro()\ninclude()\nfile(DOWNLOAD https://h/${V} a)") ==
          Strings{"h/2"});
}

TEST_CASE("a list of short elements reaches the limit on text by their number") {
    // 300 readings come to 12 MB, and to 6,000,000 elements.
    const auto after_reading = [](const std::string& separator) {
        return in_cmake("set(L \"" + util::join(Strings(20'000, "a"), separator) +
                        "\")\nforeach(I RANGE 299)\nset(COPY \"${L}\")\nendforeach()\n"
                        "file(DOWNLOAD https://h/a a)");
    };
    CHECK(after_reading(",") == Strings{"h/a"});
    CHECK(after_reading(";") == Strings{"? CMakeLists.txt:1"});
}

} // namespace mirror::scan
