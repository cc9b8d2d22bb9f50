"""Searching the cache, by the API and by `list --cache`, and purging it with `remove --match`."""

import json
import shutil

import pytest
from hub import APPROVED, FILES, TINY, WEIGHTS, Hub, ask, file_url
from machines import eventually
from registry import Registry, pull
from samples import DEP, FRAME, FRESH, URL, entry, sha256, wheel
from test_api import api

pytestmark = pytest.mark.threads


def found(daemon, q, kind="files"):
    return [(item["url"], item["snapshot"]) for item in api(daemon, f"search/{kind}", q=q)[kind]]


def listed(machine, *glob):
    return [item["url"] for item in json.loads(machine.mirror("list", "--cache", *glob, "--json"))["entries"]]


def fill(daemon, origin, *urls):
    for url in urls:
        origin.on(url, lambda request: request.send(200, request.url.encode(), FRESH))
        assert daemon.get(url)[0] == 200
    daemon.settle()


def test_one_search_pages_through_the_snapshots_and_then_the_cache(origin, repository, pack, cache, far, machine):
    origin.put(URL, b"packed")
    for url in (FRAME, DEP):
        repository(url).commit({"v": "1"})
    far.mirror("import", pack(entry("git", url=FRAME) + entry("file", url=URL)))
    daemon = cache()
    machine().via(daemon, f"git clone -q {DEP}")
    cached = [f"https://files.test/{number:03}.bin" for number in range(120)]
    origin.put("https://files.test/gone.bin", b"", FRESH, status=404)
    daemon.get("https://files.test/gone.bin")
    fill(daemon, origin, *cached)

    first = api(daemon, "search/files", q=".BIN")
    second = api(daemon, "search/files", q=".BIN", after=first["next"])
    assert (len(first["files"]), second["next"]) == (100, None)
    files = first["files"] + second["files"]
    assert [(item["url"], item["snapshot"]) for item in files] == [(URL, "demo"), *((url, None) for url in cached)]
    assert found(daemon, cached[7]) == [(cached[7], None)]
    assert found(daemon, "acme", "repositories") == [(FRAME, "demo"), (DEP, None)]
    assert len(api(daemon, "files")["files"]) == len(api(daemon, "search/files", snapshot="demo")["files"]) == 1


def test_packages_models_and_images_are_found_by_name(origin, cache):
    name, package = wheel("Tiny_Tool", "1.0")
    origin.put(f"https://index.test/{name}", package, FRESH)
    commit = Hub(origin).add(TINY, FILES).find("main")
    Registry(origin).index("acme/app", "1.0")
    daemon = cache()
    daemon.get(f"https://index.test/{name}")
    ask(daemon, file_url(WEIGHTS))
    pull(daemon, "acme/app", "1.0")
    for query, url in (
        ("tiny-tool==1.0", f"https://index.test/{name}"),
        (f"{TINY} {WEIGHTS}", file_url(WEIGHTS, commit)),
        ("docker://images.test/acme/app:1.0", "https://images.test/v2/acme/app/manifests/1.0"),
    ):
        assert (url, None) in found(daemon, query)
    assert found(daemon, "tiny-tool==2.0") == []


def test_each_link_downloads_its_file(origin, pack_files, cache, serve, far):
    endings = ("cdn.test/plain", "cdn.test:8080/port", "cdn.test:443/odd-port", "cdn.test/a%20b+%23%2F?x=%26&y=://")
    cached = [*(f"http://{ending}" for ending in endings), "https://cdn.test/plain", "https://cdn.test/%E6%A8%A1?v=1"]
    packed = ["http://files.test:81/p?a=b", "https://files.test/p%3F"]
    secret = "https://files.test/s?token=hunter2"
    far.mirror("import", pack_files({url: url.encode() for url in (*packed, secret)}))
    daemon = cache()
    fill(daemon, origin, *cached)
    origin.seen.clear()
    for one in (daemon, serve()):
        links = {item["url"]: item["download"] for item in api(one, "search/files")["files"]}
        assert links.pop(secret.replace("hunter2", "REDACTED")) is None
        assert {url: one.get(link)[2].decode() for url, link in links.items()} == {url: url for url in cached + packed}
    assert origin.seen == []
    assert {snapshot for _, snapshot in found(serve(flags=["--snapshot", "demo"]), "")} == {"demo"}


def test_what_took_a_login_is_never_listed_but_is_removed(origin, cache, far):
    Hub(origin).add(TINY, FILES, gated=True)
    daemon = cache()
    ask(daemon, file_url(WEIGHTS), APPROVED)
    eventually(lambda: json.loads(far.mirror("list", "--cache", "--json"))["unlisted"] == 1)
    for shown in (json.dumps(api(daemon, "search/files")), far.mirror("list", "--cache")):
        assert ("login+" in shown, WEIGHTS in shown, sha256(FILES[WEIGHTS]) in shown) == (False, False, False)
    assert "1 not named" in far.stderr
    assert json.loads(far.mirror("remove", "--match", "huggingface.co/*", "--json"))["unlisted"] == 1
    assert FILES[WEIGHTS] not in [path.read_bytes() for path in (far.store / "cache/files").iterdir()]


def test_a_glob_lists_and_removes_files_and_repositories_under_a_daemon(origin, repository, cache, far, machine):
    plain, other = "http://files.test/b.bin", "https://cdn.test/c.bin"
    repository(FRAME).commit({"v": "1"})
    daemon = cache("--git-ttl", 3600)
    machine().via(daemon, f"git clone -q {FRAME}.git")
    fill(daemon, origin, URL, plain, other)
    assert listed(far) == [f"{FRAME}.git", plain, other, URL]
    assert (listed(far, "files.test/*"), listed(far, "https://files.test/?.bin")) == ([plain, URL], [URL])
    assert [listed(far, glob) for glob in (FRAME, "github.com/acme/*", "*/frame/*")] == [[f"{FRAME}.git"]] * 3
    assert far.mirror("list", "--cache", "cdn.*").split() == [str(len(other)), "B", "file", other]
    assert (far.mirror("list", "--cache", "files.test"), "nothing in the cache matches" in far.stderr) == ("", True)
    assert listed(far, "files.test") == []
    assert "nothing in the cache matches" in far.mirror("remove", "--match", "files.test", status=1)

    def hits():
        return ["mirror; hit" in daemon.get(url)[1] for url in (URL, plain, other)]

    assert hits() == hits() == [True] * 3
    assert json.loads(far.mirror("remove", "--match", "files.test/*", "--json"))["urls"] == [plain, URL]
    assert hits() == [False, False, True]
    assert far.mirror("remove", "--match", "github.com/*").splitlines()[-1].startswith("Removed 1 repository and 0 ")
    shutil.rmtree(origin.repository_path(FRAME))
    machine().via(daemon, f"git clone -q {FRAME}", status=128)


def test_a_glob_ignores_case_and_escapes_and_names_what_a_redirect_leaves(origin, cache, far):
    target = "https://cdn.test/Torch-2.1%2Bcpu.bin"
    origin.put(URL, b"", FRESH | {"Location": target}, status=302)
    daemon = cache()
    daemon.get(URL)
    fill(daemon, origin, target)
    assert [listed(far, glob) for glob in ("CDN.test/torch*", "*+cpu*", "*%2Bcpu*")] == [[target]] * 3
    far.mirror("remove", "--match", "files.test/*")
    assert target in far.stderr


def test_more_files_than_a_batch_are_removed(origin, cache, far):
    origin.put("http://files.test/", b"a", FRESH)
    daemon = cache()
    far.run("curl", "-fs", "-x", daemon.url, "http://files.test/[1-1100]")
    assert len(listed(far)) == 1100
    assert len(json.loads(far.mirror("remove", "--match", "*[1-9]", "--json"))["urls"]) == 990
    assert len(listed(far)) == len(list((far.store / "cache/files").iterdir())) == 110


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("list x", "list --cache GLOB"),
        ("list --cache a b", "quotes"),
        ("remove --match a b", "quotes"),
        ("remove", "GLOB"),
    ],
)
def test_a_slip_gets_its_remedy(far, line, remedy):
    assert remedy in far.mirror(*line.split(), status=2)


def test_a_buckets_cache_is_listed_and_purged(site, origin, repository, machine):
    other = "https://cdn.test/c.bin"
    repository(FRAME).commit({"v": "1"})
    daemon, offline = site.daemon(*origin.cache_flags), site.daemon()
    machine().via(daemon, f"git clone -q {FRAME}")
    fill(daemon, origin, URL, other)
    eventually(lambda: sorted(listed(site.admin)) == [other, URL, FRAME] and offline.get(URL)[0] == 200)
    assert sorted(site.report("remove", "--match", "[fg]*")["urls"]) == [URL, FRAME]
    eventually(lambda: offline.get(URL)[0] == 404)
    assert listed(site.admin) == [other]
