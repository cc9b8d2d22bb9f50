"""`pack --scan=build` and `scan --build`, with CMake as the judge of what a build needs."""

import io
import json
import tarfile
import tomllib
import zipfile

import pytest
from samples import DEP, FRAME, entry, held_names, random_bytes, sha256, tar_of, wheel

SITE = "https://files.test"
START = "cmake_minimum_required(VERSION 3.19)\nproject(p NONE)\ninclude(FetchContent)\ninclude(ExternalProject)\n"


def fetches(name, source):
    return f"FetchContent_Declare({name} {source})\nFetchContent_MakeAvailable({name})\n"


def zip_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def publish(origin):
    def put(name, files, top="top/"):
        """Returns the keywords that fetch the archive."""
        members = {top + path: text.encode() for path, text in files.items()}
        body = zip_of(members) if name.endswith(".zip") else tar_of(members, name.rpartition(".")[2])
        origin.put(f"{SITE}/{name}", body)
        return f"URL {SITE}/{name} URL_HASH SHA256={sha256(body)}"

    return put


@pytest.fixture
def pack_build(repository, pack_target):
    frame = repository(FRAME)

    def run(files, *flags, status=0):
        frame.commit({"CMakeLists.txt": START + files} if isinstance(files, str) else files)
        return pack_target(FRAME, "--scan=build", *flags, status=status)

    return run


def test_nested_downloads_of_every_kind_configure_and_build_offline(publish, repository, origin, pack_build, near, far):
    leaf = publish("leaf.tar.xz", {"marker": "leaf"})
    part = repository("https://github.com/acme/part").commit({"CMakeLists.txt": START + fetches("leaf", leaf)})
    repository(DEP).commit({"CMakeLists.txt": START + "add_subdirectory(part)"}, {"part": ("../part", part)}, tag="v2")
    origin.put(f"{SITE}/7.bin", b"seven")
    reads_header = f"""file(STRINGS version.h line REGEX VERSION)
        string(REGEX MATCH [0-9]+ version ${{line}})
        file(DOWNLOAD {SITE}/${{version}}.bin ${{CMAKE_BINARY_DIR}}/seven)"""
    flat = publish("flat.zip", {"CMakeLists.txt": START + reads_header, "version.h": "#define VERSION 7"}, top="")
    origin.put(f"{SITE}/kit.cmake", fetches("dep", f"GIT_REPOSITORY {DEP} GIT_TAG v2").encode())
    text = f"""file(DOWNLOAD {SITE}/kit.cmake ${{CMAKE_BINARY_DIR}}/kit.cmake)
        include(${{CMAKE_BINARY_DIR}}/kit.cmake)
        ExternalProject_Add(flat {flat} INSTALL_COMMAND "")"""
    bundle = pack_build({"CMakeLists.txt": START + text, "ci/get.sh": f"wget {SITE}/model.bin"})
    assert "left out 1 download of CI scripts" in near.stderr
    assert "warning" not in near.stderr
    assert [len(origin.asked_for(name)) for name in ("leaf.tar", "flat.zip", "kit.cmake", "model.bin")] == [1, 1, 1, 0]
    script = f"(git clone -q {FRAME} c; cmake -S c -B b; cmake --build b) >&2"
    assert far.under(bundle, script + "; cat b/_deps/leaf-src/marker b/flat-prefix/src/flat-build/seven") == "leafseven"


def test_with_takes_an_option_and_opens_what_it_adds(publish, origin, pack_build, near):
    inner = publish("inner.tar.gz", {"marker": ""})
    gpu = publish("gpu.tar.gz", {"CMakeLists.txt": fetches("inner", inner)})
    text = f'option(WITH_GPU "" OFF)\nif(WITH_GPU)\n{fetches("gpu", gpu)}endif()'
    assert held_names(pack_build(text)) == []
    assert "--with adds those of WITH_GPU" in near.stderr
    assert not origin.asked_for("gpu.tar.gz")
    assert held_names(pack_build(text, "--with", "WITH_GPU")) == ["gpu.tar.gz", "inner.tar.gz"]
    pack_build(text, "--with", "WITH_GPUS", status=2)
    assert 'did you mean "WITH_GPU"' in near.stderr


@pytest.mark.parametrize("source", [f"URL {SITE}/gone.zip", "GIT_REPOSITORY https://git.test/gone GIT_TAG v1"])
def test_losing_a_download_fails_only_if_every_build_needs_it(source, pack_build, near):
    pack_build(fetches("gone", source), status=1)
    assert f"CMakeLists.txt:5 of {FRAME}" in near.stderr
    pack_build(fetches("gone", source), "--keep-going", status=3)
    assert near.stderr.count("left out: ") == 1
    pack_build(f"find_package(Gone)\nif(NOT Gone_FOUND)\n{fetches('gone', source)}endif()")
    assert near.stderr.count("left out: ") == 1


def test_an_optional_repository_makes_its_downloads_optional(repository, pack, near):
    repository(FRAME).commit({"CMakeLists.txt": START + fetches("gone", f"URL {SITE}/gone.zip")})
    pack(entry("git", url=FRAME, scan="build", optional=True))
    assert near.stderr.count("left out: ") == 1


def test_a_url_that_is_gone_does_not_hide_another_with_its_pin(publish, pack_build):
    inner = publish("inner.tar.gz", {"marker": ""})
    good = publish("good.tar.gz", {"CMakeLists.txt": fetches("inner", inner)})
    bundle = pack_build(fetches("a", good.replace("good", "gone")) + fetches("b", good))
    assert held_names(bundle) == ["good.tar.gz", "inner.tar.gz"]


@pytest.mark.parametrize(
    "first",
    [
        fetches("a", f'GIT_REPOSITORY {DEP} GIT_SUBMODULES ""'),
        "if(A_FOUND)\n" + fetches("a", f"GIT_REPOSITORY {DEP}") + "endif()\n",
    ],
)
def test_a_repository_is_fetched_as_its_strictest_use_asks(first, repository, pack_build, near):
    repository(DEP).commit({"a": ""}, {"part": ("../gone", "1" * 40)})
    pack_build(first + fetches("b", f"GIT_REPOSITORY {DEP}"), status=1)
    assert "error: CMakeLists.txt" in near.stderr
    assert "submodule part" in near.stderr


def test_links_in_an_archive_are_followed(origin, pack_build):
    buffer = io.BytesIO(tar_of({"top/cmake/real.txt": f"file(DOWNLOAD {SITE}/a a)".encode()}))
    with tarfile.open(fileobj=buffer, mode="a") as tar:
        link = tarfile.TarInfo("top/CMakeLists.txt")
        link.type, link.linkname = tarfile.SYMTYPE, "cmake/real.txt"
        tar.addfile(link)
    origin.put(f"{SITE}/linked.tar", buffer.getvalue())
    origin.put(f"{SITE}/a", b"a")
    assert held_names(pack_build(fetches("linked", f"URL {SITE}/linked.tar"))) == ["a", "linked.tar"]


def test_an_archive_that_cannot_be_read_is_packed_with_a_warning(origin, pack_build, near):
    body = random_bytes(1000)
    origin.put(f"{SITE}/a.tar.gz", body)
    assert held_names(pack_build(fetches("a", f"URL {SITE}/a.tar.gz URL_HASH SHA256={sha256(body)}"))) == ["a.tar.gz"]
    assert "a.tar.gz is not opened, since it is not a tar or a zip archive; `mirror record`" in near.stderr


@pytest.mark.parametrize("flag", ["--scan", "--scan=build"])
def test_one_pin_is_downloaded_once(flag, origin, repository, pack_target, far):
    body = tar_of({"top/marker": b""}, "gz")
    text = START
    for name in "ba":
        origin.put(f"{SITE}/{name}/same.tgz", body)
        text += fetches(name, f"URL {SITE}/{name}/same.tgz URL_HASH SHA256={sha256(body)}")
    repository(FRAME).commit({"CMakeLists.txt": text})
    far.under(pack_target(FRAME, flag), f"git clone -q {FRAME} c; cmake -S c -B b")
    assert len(origin.asked_for("same.tgz")) == 1


def test_a_manifest_can_stand_in_for_a_dependency_that_is_gone(publish, repository, origin, pack, near):
    inner = publish("inner.tar.gz", {"marker": ""})
    near.write("own.tgz", tar_of({"top/CMakeLists.txt": fetches("inner", inner).encode()}, "gz"))
    repository(FRAME).commit({"CMakeLists.txt": START + fetches("gone", f"URL {SITE}/gone.tgz")})
    manifest = entry("git", url=FRAME, scan="build") + entry("file", url=f"{SITE}/gone.tgz", path="own.tgz")
    assert held_names(pack(manifest)) == ["gone.tgz", "inner.tar.gz"]
    assert not origin.asked_for("gone.tgz")


def test_a_folder_is_scanned_without_fetching_and_packed_with(publish, origin, pack_target, near):
    inner = publish("inner.tar.gz", {"marker": ""})
    outer = publish("outer.tar.gz", {"CMakeLists.txt": fetches("inner", inner)})
    others = f"if(WIN32)\nfile(DOWNLOAD {SITE}/win w)\nelseif(DOCS)\nfile(DOWNLOAD {SITE}/docs d)\nendif()"
    near.write("app/CMakeLists.txt", START + fetches("outer", outer) + others)
    flags = ["--platform", "linux-x86_64", "--platform", "windows-x86_64"]
    found = tomllib.loads(near.mirror("scan", "--build", "app", *flags))["file"]
    assert [(file["url"], file.get("platforms"), file.get("group"), file.get("optional")) for file in found] == [
        (f"{SITE}/outer.tar.gz", None, None, None),
        (f"{SITE}/win", ["windows-x86_64"], None, None),
        (f"{SITE}/docs", ["linux-x86_64"], "DOCS", None),
    ]
    assert "outer.tar.gz is not opened" in near.stderr
    assert not origin.asked_for(SITE)
    assert "--platform needs --build" in near.mirror("scan", "app", *flags, status=2)
    assert "Write --scan or --scan=build" in near.mirror("pack", "app", "--scan=all", status=2)
    assert held_names(pack_target("app", "--scan=build")) == ["inner.tar.gz", "outer.tar.gz"]


def test_an_archive_that_is_the_target_is_scanned(publish, origin, pack_target, near):
    publish("app.tar.gz", {"CMakeLists.txt": fetches("inner", publish("inner.tar.gz", {"marker": ""}))})
    assert held_names(pack_target(f"{SITE}/app.tar.gz", "--scan=build")) == ["app.tar.gz", "inner.tar.gz"]
    assert len(origin.asked_for("app.tar.gz")) == 1
    origin.put(f"{SITE}/a.bin", b"a")
    pack_target(f"{SITE}/a.bin", "--scan=build")
    assert "has no repository, folder or archive to scan" in near.stderr


def test_a_lock_file_is_packed_from_a_repository_and_from_a_scanned_folder(origin, pack_build, pack_target, near):
    name, body = wheel("alpha", "1.0")
    origin.put(f"{SITE}/{name}", body)
    lock = f"""lock-version = "1.0"\ncreated-by = "test"\n[[packages]]\nname = "alpha"\nversion = "1.0"
        wheels = [{{url = "{SITE}/{name}", hashes = {{sha256 = "{sha256(body)}"}}}}]"""
    assert held_names(pack_build({"pylock.toml": lock})) == [name]
    near.write("app/pylock.toml", lock)
    near.write("out/other", "")
    assert json.loads(near.mirror("scan", "app", "--json", "-o", "out/found.toml"))["lock"][0]["path"] == "pylock.toml"
    assert held_names(pack_target("out/found.toml")) == [name]
