#include "scanned.hpp"

namespace mirror::scan {
namespace {

using util::Strings;

Strings in_python(const std::string& text) {
    return test::scanned({{"a.py", text}});
}

} // namespace

TEST_CASE("Python's URLs and checksums are paired along each branch") {
    CHECK(in_python(R"py(
def install():
    url = None
    if system() == "Linux":
        name, md5 = "linux.tgz", "MD5_1"
    elif os.name == 'nt':
        # name = "old.zip"
        name = "win.zip"; md5 = "MD5_2"
    else:
        raise Error()
    if not url:
        url = "https://h/" + name
    fetch_to(url, name, md5)
    url = "https://h/second"
    md5 = "MD5_3"
    fetch_to(url, md5=md5)
)py") == Strings{"h/linux.tgz md5:1", "h/second md5:3", "h/win.zip md5:2"});
}

TEST_CASE("Python's ways of building a string are followed") {
    CHECK(in_python(R"py(
V = "1.2"
B: str = "https://h"
download(f"{B}/a-{V.replace('.', '_')}.zip")
download("%s/b-%s.zip" % (B, V))
download("{}/c-{v}.zip".format(B, v=V.split(".")[0]))
download(os.path.join(B, "d" "-x.zip"))
download("/".join([B, "e.zip"]))
for n in ["f", "g"]: urlretrieve(os.environ.get("MIRROR", B) + "/%(n)s.zip" % {"n": n}, n)
os.system("cd x && wget -O i '%s/i.zip'" % B)
)py") == Strings{"h/a-1_2.zip", "h/b-1.2.zip", "h/c-1.zip", "h/d-x.zip", "h/e.zip", "h/f.zip", "h/g.zip",
                 "h/i.zip"});
}

TEST_CASE("tables, classes and names pair too") {
    CHECK(in_python(R"py(
A_URL = "https://h/a.zip"
B_URL = "https://h/b.zip"
B_SHA256 = "SHA256_2"
A_SHA256 = "SHA256_1"
ROWS = [("https://h/c.gz", "MD5_3"), {"url": "https://h/d", "checksum": "sha256:SHA256_4"}]
BY_URL = {"https://h/e.gz": "MD5_5", "https://h/f.gz": "MD5_6"}
URLS = {"x": "https://h/x.gz", "y": "https://h/y.gz"}
SUMS = {"y": "MD5_8", "x": "MD5_7"}
def get(key):
    check_and_get(URLS[key], SUMS[key])
class Ten(Base):
    url = "https://h/ten.gz"
    tgz_md5 = "MD5_1"
    parts = [["batch", "MD5_9"]]
class Hundred(Ten):
    url = "https://h/hundred.gz"
    tgz_md5 = "MD5_2"
)py") == Strings{"h/a.zip sha256:1", "h/b.zip sha256:2", "h/c.gz md5:3", "h/d sha256:4", "h/e.gz md5:5",
                 "h/f.gz md5:6", "h/hundred.gz md5:2", "h/ten.gz md5:1", "h/x.gz md5:7", "h/y.gz md5:8"});
}

TEST_CASE("other URLs and other hex in Python are left alone") {
    CHECK(in_python(R"py(
"""See https://h/manual.pdf, MD5_1"""
setup(name="a", url="https://h/home", download_url="https://h/releases")
clone("https://h/repo.git", "SHA1_1")
post("https://h/api.json", api_key="MD5_2")
print "python 2", 'https://h/a.zip'
ROW = ("https://h/folder", "file.tgz", "MD5_3")
def download(url, md5):
    urlretrieve(url)
)py")
              .empty());
}

TEST_CASE("a function that adds to its URL is followed, across imports too") {
    CHECK(test::scanned({{"p/tools.py",
                          "BASE = 'https://h/v1'\ndef get(base, name, md5):\n  save(base + '/' + name, md5)"},
                         {"p/use.py", "from .tools import BASE, get as g\ng(BASE, 'a.zip', "
                                      "'MD5_1')\ndownload(BASE + arch() + '.zip')"}}) ==
          Strings{"? p/use.py:3", "h/v1/a.zip md5:1"});
}

TEST_CASE("Bazel's rules, macros and tables are read") {
    CHECK(test::scanned({{"third_party/repo.bzl", R"bzl(
def mirrored(url):
    if not url.startswith("https://"):
        return [url]
    return ["https://m/%s" % url[len("https://"):], url]

def github(repo, commit, **kwargs):
    http_archive(urls = [repo + "/archive/" + commit + ".zip"], **kwargs)

def _impl(ctx):
    ctx.download_and_extract(ctx.attr.urls, "", ctx.attr.sha256)
)bzl"},
                         {"WORKSPACE", R"bzl(
load("//third_party:repo.bzl", "mirrored", gh = "github")
own_archive(name = "a", urls = ["https://h/a.zip", "https://g/a.zip"], sha256 = "SHA256_1", patch_sha256 = "SHA256_9")
gh(name = "b", repo = "https://h/b", commit = "c", sha256 = "SHA256_2")
maybe(http_file, name = "c", url = "https://h/c.js")
http_archive(name = "d", url = "https://h/d.zip", integrity = "sha256-MzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzM=")
git_repository(name = "e", remote = "https://h/e.git", tag = "v1")
[http_file(name = n, urls = ["https://h/" + n], sha256 = s) for n, s in {"f": "SHA256_4", "g": "SHA256_5"}.items()]
own_archive(name = "i", urls = ["https://h/{version}.zip"], version = "1")
own_archive(name = "j", urls = from_elsewhere("x"), sha256 = "SHA256_6")
own_archive(name = "k", urls = mirrored("https://h/k.zip"), sha256 = "SHA256_7")
)bzl"}}) == Strings{"? WORKSPACE:10", "? WORKSPACE:9", "h/a.zip,g/a.zip sha256:1",
                    "h/b/archive/c.zip sha256:2", "h/c.js", "h/d.zip sha256:3", "h/e.git@v1 alone",
                    "h/f sha256:4", "h/g sha256:5", "m/h/k.zip,h/k.zip sha256:7"});
}

TEST_CASE("names pair in any order, and names that are used again pair within their block") {
    CHECK(in_python(R"py(
URL_A = "https://h/a.zip"
MD5_A = "MD5_1"
def twice():
    url = "https://h/b.zip"
    md5 = "MD5_2"
    url = "https://h/c.zip"
    md5 = "MD5_3"
    if other:
        url = "https://h/d.zip"
def uneven():
    url = "https://h/e.zip"
    md5 = "MD5_4"
    url = "https://h/f.zip"
def unrelated():
    url = "https://h/g.zip"
    password_hash = "MD5_5"
class Set:
    url = "https://h/i.zip"
    tgz_md5 = "MD5_6"
    meta_md5 = "MD5_7"
)py") == Strings{"h/a.zip md5:1", "h/b.zip md5:2", "h/c.zip md5:3", "h/i.zip md5:6"});
}

TEST_CASE("Python's other ways to download are found or reported") {
    CHECK(in_python(R"py(urlopen("https://h/" + name)
FLAT = ["https://h/x.zip", "MD5_1", "https://h/y.zip", "MD5_2"]
session.get("https://h/a.zip")
settings.get("key", "https://h/default.zip")
Repo.clone_from("https://h/b.git", "b", branch="v1")
os.system("git clone https://h/c.git && cd c && git checkout v2")
ROW = ("https://h/d.zip", "MD5_3", "SHA256_4")
class Model:
    def __init__(self):
        self.source = "https://h/e.zip"
    def load(self):
        urlretrieve(self.source)
)py") == Strings{"? a.py:1", "? a.py:2", "h/a.zip", "h/b.git@v1 alone", "h/c.git@v2 alone",
                 "h/d.zip md5:3 sha256:4", "h/e.zip"});
}

TEST_CASE("what Python changes or filters out is not taken as it was") {
    CHECK(in_python(R"py(
D = {"v": "1"}
D.update(v="2")
for k, v in D.items(): download("https://h/" + k + v)
for i, n in enumerate([n for n in ["a", "b"] if n != "a"]): download("https://h/%s%d" % (n, i))
)py") == Strings{"h/b0", "h/v2"});
}

TEST_CASE("a Bazel rule with several files keeps each with its own checksum") {
    CHECK(test::scanned({{"WORKSPACE", R"bzl(
jars(jar_urls = ["https://h/a.jar", "https://m/a.jar"], jar_sha256 = "SHA256_1",
     srcjar_urls = ["https://h/b.jar"], srcjar_sha256 = "SHA256_2")
files(sha256_urls = {"SHA256_3": ["https://h/c.js"]})
own_archive(url = "https://h/d.zip", patch_sha256 = "SHA256_4")
)bzl"}}) == Strings{"h/a.jar,m/a.jar sha256:1", "h/b.jar sha256:2", "h/c.js sha256:3", "h/d.zip"});
}

} // namespace mirror::scan
