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


def test_what_is_found_follows_the_entry_that_was_scanned(repository, pack, far):
    tool, frame = repository("https://git.test/tool"), repository(FRAME)
    for version in "12":
        tool.commit()
        frame.commit({"v": version, "ci.sh": f"git clone {FRAME}\ngit clone {tool.url}"}, tag=f"v{version}")
    bundle = pack(entry("git", url=FRAME, refs=["v1"], shallow=True, scan=True))
    script = f"git clone -q {FRAME}; git clone -q {tool.url}; cat frame/v; git -C tool rev-list --count HEAD"
    assert far.under(bundle, script) == "11\n"


def test_overlapping_finds_lose_no_url(repository, origin, pack, near, far):
    plain, other = URL.replace("https", "http"), "https://cdn.test/b"
    for url in (URL, plain, other):
        origin.put(url, b"a")
    rule = f'http_file(name = "a", urls = ["{other}", "{other}.named"])'
    repository(FRAME).commit({"get.sh": f"wget {plain}\nwget {URL}", "WORKSPACE": rule})
    bundle = pack(entry("git", url=FRAME, scan=["*", "typo"]) + entry("file", url=f"{other}.named"))
    assert 'matches "typo"' in near.stderr
    assert far.under(bundle, f"curl -fsS {plain} {URL} {other} {other}.named") == "aaaa"


def test_a_submodule_is_scanned_under_each_ref(repository, origin, pack, near):
    origin.put(URL, b"a")
    dep, frame = repository(DEP).commit({"get.cmake": f"file(DOWNLOAD {URL}${{V}} a)"}), repository(FRAME)
    for n in (1, 2):
        frame.commit({"CMakeLists.txt": f"set(V {n})\ninclude(dep/get.cmake)"}, {"dep": ("../dep", dep)}, tag=f"v{n}")
    assert held_urls(near, pack(entry("git", url=FRAME, refs=["v*"], scan=True)))[:2] == [f"{URL}1", f"{URL}2"]
