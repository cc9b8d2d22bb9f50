#include "scanned.hpp"

namespace mirror::scan {

using util::Strings;

TEST_CASE("a Python project's declared requirements are read") {
    const test::Files files = {{"pyproject.toml", R"([build-system]
        requires = ["wrapper>=2"]
        build-backend = "wrapper.build"
        [tool.wrapper]
        build-backend = "hatchling.build"
        requires = ["hatchling"]
        [project]
        name = "loom"
        dependencies = ["weft<3", "loom-core==1", "bobbin @ https://h/bobbin.whl"]
        optional-dependencies = {gpu = ["cupy; sys_platform == 'linux'"]})"},
                               {"core/pyproject.toml", "[project]\nname = \"loom_core\""}};
    CHECK(test::requirements_of(test::build_of(files)) ==
          Strings{"cupy; sys_platform == 'linux' with gpu", "weft<3", "wrapper>=2,hatchling"});
    CHECK(test::requirements_of(test::report_of(files)) ==
          Strings{"cupy; sys_platform == 'linux' maybe", "weft<3 maybe", "wrapper>=2,hatchling maybe"});
    CHECK(test::built(files) == Strings{"h/bobbin.whl"});
    CHECK(test::scanned({{"pyproject.toml", "[project"}}) == Strings{"? pyproject.toml:1"});
}

TEST_CASE("a setup.py is followed to what it gives setup()") {
    const test::Files files = {{"setup.py", R"(import sys, numpy
from setuptools import setup
from urllib.request import urlretrieve
needs = ["six", f"numpy>={numpy.__version__}"]
if sys.platform == "win32":
    needs.append("pywin32")
if has_gpu():
    needs.append("cupy")
class Build(build_ext):
    def fetch(self, name):
        urlretrieve("https://h/" + name)
    def run(self):
        self.fetch("built.zip")
class Test(Command):
    def run(self):
        urlretrieve("https://h/test.zip")
setup(install_requires=needs, setup_requires=["cython"], cmdclass={"build_ext": Build, "test": Test})
)"}};
    CHECK(test::requirements_of(test::build_of(files)) ==
          Strings{"cupy maybe", "cython", "numpy,six", "setuptools>=40.8.0,wheel maybe"});
    CHECK(test::built(files) == Strings{"h/built.zip"});
    CHECK(test::requirements_of(test::report_of(files)) ==
          Strings{"cupy,pywin32 maybe", "cython maybe", "numpy,six maybe"});
    CHECK(test::scanned({{"setup.py", "setup(install_requires=computed())"}}) == Strings{"? setup.py:1"});
}

TEST_CASE("a build includes the first import of its package") {
    const test::Files files = {{"setup.py", "setup()"},
                               {"src/loom/__init__.py", "from . import native\nnative.prepare()"},
                               {"src/loom/native.py", R"(import os, platform
MODELS = {"https://h/model.bin": "MD5_9"}
def install(name, md5):
    if not os.path.exists(name):
        download_url("https://h/" + name, md5=md5)
def prepare():
    if platform.system() != "Linux":
        raise RuntimeError("not supported")
    if os.environ.get("USE_MKL", "1") == "1":
        install(f"mkl-{platform.machine()}.tgz", "MD5_1")
    if os.getenv("USE_NCCL"):
        install("nccl.tgz", "MD5_2")
    if find_cuda():
        install("cub.tgz", "MD5_3")
def load_model():
    install("weights.tgz", "MD5_4")
if __name__ == "__main__":
    load_model()
)"},
                               {"tests/__init__.py", "urlretrieve('https://h/data.zip')"}};
    CHECK(test::built(files) ==
          Strings{"h/cub.tgz md5:3 maybe", "h/mkl-x86_64.tgz md5:1", "h/nccl.tgz md5:2 with USE_NCCL"});
}

TEST_CASE("Python's tables and callbacks are followed") {
    const auto table = [](const std::string& type) {
        return test::Files{{"build.py", type + R"(
BUILDS = {("Linux", "x86_64"): Build("a-amd64", "SHA256_1"), ("Linux", "aarch64"): Build(leaf="a-arm64", sha256="SHA256_2")}
def fetch(release, locate):
    urlretrieve(locate(release))
build = BUILDS.get((platform.system(), platform.machine()))
fetch("v7", lambda release: f"https://h/{release}/{build.leaf}")
)"}};
    };
    for (const auto* type :
         {"Build = namedtuple('Build', 'leaf sha256')", "Build = namedtuple('Build', ['leaf', 'sha256'])",
          "@dataclass\nclass Build:\n    leaf: str\n    sha256: str = ''"}) {
        CAPTURE(type);
        CHECK(test::built(table(type)) == Strings{"h/v7/a-amd64 sha256:1"});
        CHECK(test::scanned(table(type)) == Strings{"h/v7/a-amd64 sha256:1", "h/v7/a-arm64 sha256:2"});
    }
}

TEST_CASE("Python's properties, partial functions, maps and data files are followed") {
    const test::Files files = {
        {"pins.json", R"({"parts": [{"url": "https://h/j.zip", "sha256": "SHA256_1"}]})"},
        {"names.txt", "# names\nt1\nt2\n"},
        {"build.py", R"(class Tool:
    def __init__(self, name):
        self.name = name
    @property
    def url(self):
        return "https://h/" + self.name
def get(site, name):
    urlretrieve(f"https://{site}/{name}")
urlretrieve(Tool("p").url)
pool.map(functools.partial(get, "h"), ["m1", "m2"])
with open(os.path.join(os.path.dirname(__file__), "pins.json")) as file:
    for part in json.load(file)["parts"]:
        urlretrieve(part["url"])
for line in (Path(__file__).parent / "names.txt").read_text().splitlines():
    if not line.startswith("#"):
        get("h", line)
)"}};
    const Strings expected = {"h/j.zip sha256:1", "h/m1", "h/m2", "h/p", "h/t1", "h/t2"};
    CHECK(test::built(files) == expected);
    CHECK(test::scanned(files) == expected);
    CHECK(test::built({{"build.py", "urlopen(somewhere())"}}) == Strings{"? build.py:1"});
}

TEST_CASE("a Python pin is taken from a row or a check only if it can be for no other file") {
    const auto scanned = [](const std::string& code) { return test::scanned({{"a.py", code}}); };
    const std::string row =
        "row = {'arch': 'amd64', 'sha256': 'SHA256_1'}\nurlretrieve(f'https://h/a-{row[\"arch\"]}.tgz')\n";
    CHECK(scanned(row) == Strings{"h/a-amd64.tgz sha256:1"});
    CHECK(scanned(row + "urlretrieve('https://h/b-amd64.tgz')") == Strings{"h/a-amd64.tgz", "h/b-amd64.tgz"});
    const std::string first = "urlretrieve('https://h/a')\n";
    const std::string second = "urlretrieve('https://h/b')\n";
    const std::string check = "assert sha256(data).hexdigest() == 'SHA256_1'\n";
    CHECK(scanned(first + check + second) == Strings{"h/a sha256:1", "h/b"});
    CHECK(scanned(first + second + check) == Strings{"h/a", "h/b"});
    CHECK(scanned(first + "archive.extractall()\n" + check) == Strings{"h/a"});
}

TEST_CASE("a project's requirements may be in a file, and its backend may run CMake") {
    const test::Files files = {
        {"pyproject.toml", R"([build-system]
        requires = ["cmake", "ninja"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "loom"
        dynamic = ["dependencies"]
        optional-dependencies = {gpu = ["cupy"], all = ["loom[gpu]", "rich"]}
        [tool.setuptools.dynamic]
        dependencies = {file = ["base.in"]}
        [tool.scikit-build]
        cmake.source-dir = "tools/native"
        cmake.define = {X = true})"},
        {"base.in", "six"},
        {"tools/native/CMakeLists.txt", "option(X \"\")\nif(X)\nfile(DOWNLOAD https://h/x x)\nendif()"}};
    CHECK(test::requirements_of(test::build_of(files)) ==
          Strings{"cmake,ninja", "cupy with gpu", "rich,cupy with all", "six"});
    CHECK(test::built(files) == Strings{"h/x"});
}

TEST_CASE("a build script runs with no flags, and what it fetches is scanned too") {
    const test::Files files = {{"build.sh", R"(WITH_DOCS=${WITH_DOCS:-OFF}
        while getopts g flag; do case $flag in g) GPU=1;; esac; done
        [ "$GPU" = 1 ] && wget https://h/gpu
        [ "$WITH_DOCS" = ON ] && wget https://h/docs
        command -v cc || exit 1
        [ -f tool ] || wget https://h/tool-$(uname -m)
        git clone https://h/lib.git)"}};
    CHECK(test::built(files, {{"h/lib.git", {{"CMakeLists.txt", "file(DOWNLOAD https://h/inner x)"}}}}) ==
          Strings{"h/docs with WITH_DOCS", "h/gpu with GPU", "h/inner maybe", "h/lib.git@ alone",
                  "h/tool-x86_64"});
}

TEST_CASE("a project below the top is found, but not one among examples") {
    const std::string start = "cmake_minimum_required(VERSION 3.20)\nfile(DOWNLOAD https://h/";
    CHECK(test::built({{"cpp/CMakeLists.txt", start + "a a)"},
                       {"examples/CMakeLists.txt", start + "b b)"}}) == Strings{"h/a"});
    CHECK(test::built({{"one/CMakeLists.txt", start + "a a)"}, {"two/CMakeLists.txt", start + "b b)"}}) ==
          Strings{"h/a maybe", "h/b maybe"});
    CHECK(test::built({{"tools/get.sh", "wget https://h/a"}}) == Strings{"? ."});
    CHECK(test::built({{"Makefile", "all:\n\twget https://h/a"}}) == Strings{"? Makefile:1"});
}

TEST_CASE("Bazel's loaded repositories are opened, and what is out of sight has a warning") {
    const test::Files files = {
        {"WORKSPACE", R"(load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "rules", urls = ["https://h/rules.zip"])
load("@rules//:deps.bzl", "deps")
deps()
load("@generated//:more.bzl", "more")
)"},
        {"MODULE.bazel", R"(bazel_dep(name = "knit", version = "1.2"))"}};
    const test::Files rules = {{"deps.bzl", R"(def deps():
    http_archive(name = "cc", urls = ["https://h/cc-x86_64.zip"], remote_file_urls = {"l": ["https://h/lib"]},
                 remote_file_integrity = {"l": "SHA256_1"})
    http_archive(name = "cc_mac", urls = ["https://h/cc-darwin.zip"])
def unused():
    http_archive(name = "unused", urls = ["https://h/unused.zip"])
)"}};
    CHECK(test::built(files, {{"h/rules.zip", rules}}) == Strings{"? MODULE.bazel:1", "? WORKSPACE:5",
                                                                  "h/cc-x86_64.zip maybe",
                                                                  "h/lib sha256:1 maybe", "h/rules.zip"});
    CHECK(test::scanned(files) ==
          Strings{"? MODULE.bazel:1", "? WORKSPACE:3", "? WORKSPACE:5", "h/rules.zip"});
    for (const auto& warning : test::report_of(files).unresolved) {
        CHECK(util::contains(warning.what, "`mirror record`"));
    }
}

TEST_CASE("a submodule that a folder lacks is named") {
    const test::Files files = {{".gitmodules",
                                "[submodule \"a\"]\r\n\tpath = a\r\n\turl = https://h/a.git\r\n"
                                "[submodule \"b\"]\n\tpath = b\n\tURL = \"https://h/b.git\" # why\n"
                                "\tbranch = dev\n[submodule \"c\"]\npath = c\nurl = ../c.git\n"},
                               {"a/README", ""}};
    CHECK(test::scanned(files) == Strings{"? .gitmodules:4", "? .gitmodules:8", "h/b.git@dev"});
}

TEST_CASE("a lock file takes the place of the requirements that it pins") {
    const test::Files files = {{"pyproject.toml", "[project]\nname = \"a\"\ndependencies = [\"six\"]"},
                               {"uv.lock", "version = 1"},
                               {"Cargo.lock", "version = 3"},
                               {"pixi.lock", "version: 6"},
                               {"docs/package-lock.json", "{}"}};
    const auto locks = [](const Report& report) {
        Strings lines;
        for (const auto& lock : report.locks) {
            lines.push_back(lock.path + test::needs_of(lock));
        }
        return lines;
    };
    CHECK(locks(test::build_of(files)) == Strings{"uv.lock", "Cargo.lock maybe", "pixi.lock with pixi.lock"});
    CHECK(test::requirements_of(test::build_of(files)).empty());
    CHECK(locks(test::report_of(files)) ==
          Strings{"Cargo.lock maybe", "pixi.lock maybe", "uv.lock maybe", "docs/package-lock.json maybe"});
}

} // namespace mirror::scan
