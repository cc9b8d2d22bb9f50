import json
import tomllib

from samples import DEP, FRAME, URL, entry, sha256, wheel

GONE = "https://files.test/gone"


def held_urls(near, bundle):
    index = json.loads(near.mirror("inspect", "--json", bundle))
    return sorted(item["url"] for item in index["files"] + index["repositories"])


def test_a_scanned_folder_packs_as_it_is(origin, near):
    origin.put(URL, b"a")
    near.write("my tree/get.sh", f"wget {URL}\nwget {GONE}\ntouch ran; wget $1")
    (near.home / "my tree/outside.sh").symlink_to(near.write("outside.sh", "wget https://files.test/outside"))
    text = near.mirror("scan", "my tree")
    assert "get.sh:3: cannot resolve" in near.stderr
    assert "# get.sh:1\n[[file]]" in text
    assert [file["url"] for file in tomllib.loads(text)["file"]] == [URL, GONE]
    assert json.loads(near.mirror("scan", "my tree", "--json", "-o", "found.toml"))["file"][0]["where"] == "get.sh:1"
    near.mirror("pack", "found.toml")
    assert held_urls(near, "my-tree.mirror") == [URL]
    assert not list(near.home.rglob("ran"))
    assert "is not a folder" in near.mirror("scan", "found.toml", status=1)


def test_a_url_with_scan_packs_what_its_tree_and_submodules_download(repository, origin, near, far):
    origin.put(URL, b"a")
    name, body = wheel("alpha", "1.0")
    origin.put("https://index.test/simple/alpha/", f'<a href="{name}">x</a>'.encode(), {"Content-Type": "text/html"})
    origin.put(f"https://index.test/simple/alpha/{name}", body)
    tool = repository("https://git.test/tool")
    tool.commit({"v": "tagged"}, tag="v2")
    tool.commit({"v": "newest"})
    dep = repository(DEP).commit(
        {"CMakeLists.txt": f"file(DOWNLOAD ${{SITE}}/a.bin a EXPECTED_HASH SHA256={sha256(b'a')})"}
    )
    files = {
        "CMakeLists.txt": "set(SITE https://files.test)\nadd_subdirectory(dep)",
        "get.sh": f"git clone -b v2 {tool.url} a\ngit clone {tool.url}\nwget {GONE}\nwget {URL}.$(arch)",
        "requirements.txt": "-i https://index.test/simple\nalpha",
    }
    repository(FRAME).commit(files, {"dep": ("../dep", dep)}, tag="v1")
    near.mirror("pack", f"{FRAME}@v1", "--scan")
    assert f"left out: get.sh:3 of {FRAME}: {GONE}" in near.stderr
    assert f"get.sh:4 of {FRAME}: cannot resolve" in near.stderr
    script = f"git clone -q -b v2 {tool.url} a; git clone -q {tool.url}; cat a/v tool/v; curl -fsS {URL}"
    script += "; python3 -m pip download -q alpha"
    assert far.under(near.home / "frame-v1.mirror", script) == "taggednewesta"


def test_globs_limit_a_scan_and_the_manifests_own_entries_win(repository, origin, pack, near):
    origin.put("https://files.test/", b"a")
    scripts = {"deps/get.sh": f"wget {URL}.found {URL}.named {URL}.grouped", "tests/get.sh": f"wget {URL}.tests"}
    repository(FRAME).commit(scripts)
    near.write("own", "own")
    manifest = entry("git", url=FRAME, scan=["deps/*.sh"]) + entry("file", url=f"{URL}.named", path="own")
    bundle = pack(manifest + entry("file", url=f"{URL}.grouped", group="big"))
    assert held_urls(near, bundle) == [f"{URL}.found", f"{URL}.named", FRAME]
    assert near.mirror("get", f"{URL}.named") == "own"
