"""/api/v1/, and the daemon's reserved host."""

import json
import re
import shutil
import socket
import threading
import time
import tomllib
from pathlib import Path
from urllib.parse import urlencode

import pytest
from machines import eventually
from samples import DEP, FRAME, FRESH, URL, entry, sha256, wheel

pytestmark = pytest.mark.threads

LEAF = "https://github.com/acme/leaf"


def api(daemon, page, status=200, **parameters):
    actual, head, body = daemon.get(f"/api/v1/{page}?{urlencode(parameters)}")
    assert (actual, "Content-Type: application/json" in head, "no-store" in head) == (status, True, True), body
    return json.loads(body)


def urls(daemon, page, **parameters):
    return [item["url"] for item in api(daemon, page, **parameters)[page]]


def test_the_status_follows_imports_and_traffic(serve, pack_files, far):
    daemon = serve()
    before = api(daemon, "status")
    assert before["authority"]["fingerprint"] == far.mirror("ca").strip()
    assert f"mirror {before['version']}" == far.mirror("--version").splitlines()[0]
    assert (before["mode"], before["cache"]["limit"], before["snapshots"]["count"]) == ("offline", None, 0)
    assert before["disk"]["total"] == shutil.disk_usage(far.store).total
    assert before["time"] == pytest.approx(time.time(), abs=60)

    bundle = pack_files({URL: b"12345"})
    far.mirror("import", bundle)
    daemon.get(URL)
    after = eventually(lambda: (status := api(daemon, "status"))["traffic"]["requests"]["hit"] and status)
    assert (after["snapshots"]["count"], after["snapshots"]["bytes"], after["traffic"]["saved_bytes"]) == (1, 5, 5)
    far.mirror("import", bundle)
    assert len({status["snapshots"]["revision"] for status in (before, after, api(daemon, "status"))}) == 3

    points = api(daemon, "traffic", step=1440)["points"]
    assert [point["sent_bytes"] for point in points] == [0] * 59 + [5]
    assert points[-1]["time"] - points[0]["time"] == 59 * 1440
    for step in (0, 15, 1450, 90_000, -10, "x", 1 << 70):
        assert "step must be" in api(daemon, "traffic", 400, step=step)["error"]


def test_downloads_show_their_progress_but_no_private_path(cache, origin):
    release = threading.Event()

    def half(request):
        request.send(200, bytes(500_000), FRESH | {"Content-Length": 1_000_000})
        release.wait(30)
        request.wfile.write(bytes(500_000))

    origin.on("https://files.test/", half)
    daemon = cache()
    responses = [daemon.open(f"{URL}?v=1"), daemon.open("https://files.test/secret", {"Authorization": "Basic eDp5"})]
    for response in responses:
        response.read(500_000)

    def listed(direction):
        found = api(daemon, "downloads")[direction]
        assert found["count"] == len(found["oldest"])
        return [(item["url"], item.get("client"), item["bytes"], item["size"]) for item in found["oldest"]]

    for direction, client in (("from_upstream", None), ("to_clients", "127.0.0.1")):
        expected = [(url, client, 500_000, 1_000_000) for url in (URL, "https://files.test/...")]
        eventually(lambda direction=direction, expected=expected: listed(direction) == expected)
    release.set()
    assert [len(response.read()) for response in responses] == [500_000] * 2
    eventually(lambda: not listed("from_upstream") and not listed("to_clients"))


def test_a_stalled_download_of_a_held_file_shows_how_far_it_is(serve, pack_files):
    daemon = serve(pack_files({URL: bytes(64 << 20)}))
    with socket.create_connection(("127.0.0.1", daemon.port)) as link:
        link.sendall(f"GET {URL} HTTP/1.0\r\n\r\n".encode())
        link.makefile("rb").read(100_000)
        item = eventually(lambda: [item for item in api(daemon, "downloads")["to_clients"]["oldest"] if item["bytes"]])
        assert item[0]["bytes"] < item[0]["size"] == 64 << 20


def test_contents_are_searched_and_paged_across_the_served_snapshots(serve, pack_files, far):
    many = {f"https://files.test/Part-{number:03}": b"%d" % number for number in range(150)}
    name, package = wheel("Tiny", "1.0")
    few = {"https://index.test/part-x?jwt=hunter2": b"x", f"https://index.test/{name}": package}
    bundles = pack_files(many, name="many"), pack_files(few, name="few"), pack_files({URL: b"a"}, name="hidden")
    daemon = serve(*bundles, flags=["--snapshot", "many", "--snapshot", "few"])

    listed = api(daemon, "snapshots")["snapshots"]
    assert [(item["name"], item["counts"], item["bytes"]) for item in listed] == [
        ("many", {"repositories": 0, "files": 150, "packages": 0}, sum(map(len, many.values()))),
        ("few", {"repositories": 0, "files": 1, "packages": 1}, 1 + len(package)),
    ]
    first = api(daemon, "files", q="PART")
    second = api(daemon, "files", q="PART", after=first["next"])
    assert (len(first["files"]), second["next"]) == (100, None)
    assert isinstance(first["next"], str)  # A browser would round a large number.
    assert [item["url"] for item in first["files"] + second["files"]] == [
        *many,
        "https://index.test/part-x?jwt=REDACTED",
    ]
    assert api(daemon, "files", q="part-0")["next"] is None
    assert urls(daemon, "files", q="49  files.test part-1")[-1] == "https://files.test/Part-149"
    assert [item["package"] for item in api(daemon, "files", q=sha256(package)[:12])["files"]] == [name]
    assert len(urls(daemon, "files", snapshot="few")) == 2
    for unshown in ("hunter", "a.bin", "credentials"):
        assert urls(daemon, "files", q=unshown) == []
    assert "hidden" in api(daemon, "files", 404, snapshot="hidden")["error"]


def test_a_search_finds_what_a_url_escapes(serve, pack_files):
    url = "https://files.test/%E6%A8%A1%E5%9E%8B%2Bcpu.bin"
    assert urls(serve(pack_files({url: b"a", URL: b"b"})), "files", q="模型+cpu") == [url]


def test_the_revision_follows_a_reload_that_serves_other_snapshots(serve, pack_files, far):
    config = far.write("mirror.toml", 'snapshot = ["a", "c"]')
    daemon = serve(*(pack_files({URL: b"a"}, name=name) for name in "abc"), flags=["--config", config])
    before = api(daemon, "status")["snapshots"]["revision"]
    config.write_text('snapshot = ["b", "c"]')
    daemon.reload()
    assert api(daemon, "status")["snapshots"]["revision"] != before


def test_the_submodule_tree_says_what_a_recursive_clone_would_lack(serve, pack, repository):
    leaf = repository(LEAF).commit({"leaf": "1"})
    unpacked = repository(LEAF).commit({"leaf": "2"})
    dep = repository(DEP).commit(submodules={"deep": ("../leaf", leaf)})
    old = repository(FRAME).commit({"v": "1"})
    head = repository(FRAME).commit(submodules={"lib/dep": (DEP, dep), "tests": (LEAF, unpacked)}, tag="v2")
    daemon = serve(pack(entry("git", url=FRAME, refs=["v2"], skip=["tests"])))

    assert urls(daemon, "repositories") == [FRAME, DEP, LEAF]
    assert [(item["url"], item["head"]) for item in api(daemon, "repositories", q="v2")["repositories"]] == [
        (FRAME, head)
    ]
    deep = {"path": "deep", "url": LEAF, "commit": leaf, "held": True, "submodules": []}
    assert api(daemon, "submodules", repository=FRAME, commit=head) == {
        "submodules": [
            {"path": "lib/dep", "url": DEP, "commit": dep, "held": True, "submodules": [deep]},
            {"path": "tests", "url": LEAF, "commit": unpacked, "held": False, "submodules": []},
        ],
        "complete": True,
    }
    assert api(daemon, "submodules", repository=FRAME, commit=old)["submodules"] == []
    api(daemon, "submodules", 404, repository=LEAF, commit=unpacked)
    for url, commit in ((FRAME, "--all"), ("/etc", head), ("", "")):
        api(daemon, "submodules", 400, repository=url, commit=commit)


def test_the_manifest_of_the_misses_packs_them(serve, origin, near, far):
    origin.put(URL, b"file")
    daemon = serve()
    daemon.get(URL)
    eventually(lambda: api(daemon, "misses")["misses"])
    _, head, manifest = daemon.get("/api/v1/misses/manifest")
    assert 'attachment; filename="wanted.toml"' in head
    assert tomllib.loads(manifest.decode())["anonymous"]
    near.mirror("pack", near.write("wanted.toml", manifest), "-o", "more.mirror")
    far.mirror("import", near.home / "more.mirror")
    assert (daemon.read(URL), api(daemon, "misses")["misses"]) == (b"file", [])


def test_the_reserved_host_is_the_daemon_itself_and_never_upstream(cache, origin, far):
    daemon = cache("--tunnel", "*")
    script = "curl -f https://mirror.invalid/healthz http://mirror.invalid/healthz"
    assert far.via(daemon, f"{script}; git ls-remote https://mirror.invalid/doctor.git") == "ok\nok\n"
    far.via(daemon, f"git ls-remote {daemon.url}/github.com/acme/frame", status=128)
    assert (origin.seen, sum(api(daemon, "status")["traffic"]["requests"].values())) == ([], 0)


def test_every_documented_page_answers_and_only_reads(serve):
    daemon = serve()
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    pages = re.findall(r"^## `(/api/v1/\S+)`", manual, re.M)
    assert len(pages) == 15
    for page in pages:
        assert daemon.get(page)[0] == (400 if page.endswith("submodules") else 200)
        assert daemon.get(page, method="POST")[0] == 405
    api(daemon, "nothing", 404)
