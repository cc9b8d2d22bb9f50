import gzip
import http.client
import json
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from machines import eventually
from samples import FRAME, FRESH, URL, entry, flip_byte, random_bytes, size_of, wheel

pytestmark = pytest.mark.threads

BODY = random_bytes(3_000_000)
STALE = {"Cache-Control": "max-age=0"}


def status_of(daemon, url, headers=None):
    with daemon.open(url, headers) as response:
        response.read()
        return response.headers["Cache-Status"]


@pytest.fixture
def halting(origin):
    """Makes URL send half of BODY, and the rest once the event that it returns is set."""
    release = threading.Event()

    def start(framed=True):
        def answer(request):
            chunked = {"Content-Length": None, "Transfer-Encoding": "chunked"}
            request.send(200, b"", FRESH | ({"Content-Length": len(BODY)} if framed else chunked))
            for part in (BODY[:1_500_000], BODY[1_500_000:]):
                request.wfile.write(part if framed else b"%x\r\n%b\r\n" % (len(part), part))
                release.wait(60)
            request.wfile.write(b"" if framed else b"0\r\n\r\n")

        origin.on(URL, answer)
        return release

    yield start
    release.set()


def test_a_miss_becomes_a_hit_that_outlasts_the_daemon_and_the_network(origin, cache, serve, far):
    origin.put(URL, BODY, FRESH)
    daemon = cache()
    assert status_of(daemon, URL) == "mirror; fwd=uri-miss; fwd-status=200; stored"
    daemon.stop()
    assert status_of(cache(), URL) == "mirror; hit"
    assert serve().get(URL, "Range: bytes=5-9")[::2] == (206, BODY[5:10])
    far.mirror("get", URL, "-o", "got")
    assert (far.read("got") == BODY, len(origin.seen)) == (True, 1)
    assert json.loads(far.mirror("list", "--json"))["cache"]["responses"] == 1


@pytest.mark.parametrize("framed", [True, False])
def test_a_crowd_shares_one_download_at_its_own_paces(halting, origin, cache, framed):
    release, daemon = halting(framed), cache()
    crowd = [daemon.open(URL) for _ in range(8)]
    starts = [response.read(1_000_000) for response in crowd[1:]]
    crowd[0].close()
    release.set()
    assert [start + response.read() == BODY for start, response in zip(starts, crowd[1:], strict=True)] == [True] * 7
    assert len(origin.seen) == 1


def test_ranges_are_served_from_a_download_under_way_which_outlives_them(halting, origin, cache):
    release, daemon = halting(), cache()
    assert daemon.get(URL, "Range: bytes=500-599")[::2] == (206, BODY[500:600])
    tail = daemon.open(URL, {"Range": "bytes=-10"})
    release.set()
    assert (tail.status, tail.read()) == (206, BODY[-10:])
    assert (daemon.read(URL) == BODY, len(origin.seen)) == (True, 1)


def test_a_cut_download_is_resumed_unseen(origin, cache):
    origin.on(URL, lambda request: request.send_ranged(BODY, '"1"', most=700_000))
    assert cache().read(URL) == BODY
    assert [headers["Range"] for _, headers in origin.seen][:2] == [None, "bytes=700000-"]


@pytest.mark.parametrize("etags", [(None, None), ('"old"', '"new"')])
def test_a_cut_that_cannot_be_mended_is_an_error_and_nothing_is_kept(origin, cache, far, etags):
    def change_after_the_first_request(request):
        del request.headers["If-Range"]
        request.send_ranged(BODY, etags[len(origin.seen) > 1], most=1000 if len(origin.seen) == 1 else None)

    origin.on(URL, change_after_the_first_request)
    with pytest.raises(http.client.IncompleteRead):
        cache().read(URL)
    assert far.mirror("list") == ""


def test_a_stale_entry_is_revalidated_once_for_all_and_updated(origin, cache):
    origin.put(URL, b"one", STALE | {"ETag": '"1"'})
    daemon = cache()
    daemon.read(URL)
    origin.put(URL, b"", FRESH | {"ETag": '"1"', "Content-Length": None, "X-News": "yes"}, status=304)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: daemon.read(URL), range(8))) == {b"one"}
    assert [headers["If-None-Match"] for _, headers in origin.seen] == [None, '"1"']
    assert daemon.open(URL).headers["X-News"] == "yes"
    assert "fwd=request" in status_of(daemon, URL, {"Cache-Control": "no-cache"})


@pytest.mark.parametrize(("directive", "outage"), [("max-age=0", 200), ("max-age=0, must-revalidate", 502)])
def test_an_error_never_replaces_an_entry_which_is_served_stale_if_it_may_be(origin, cache, directive, outage):
    origin.put(URL, b"good", {"Cache-Control": directive})
    daemon = cache()
    daemon.read(URL)
    origin.put(URL, b"gone", FRESH, status=404)
    assert daemon.get(URL)[0] == 404
    origin.put(URL, b"busy", FRESH, status=502)
    assert daemon.get(URL)[0] == outage
    origin.stop()
    assert [daemon.get(URL, method=method)[0] for method in ("GET", "HEAD")] == [outage] * 2
    assert (daemon.read(URL) == b"good") == (outage == 200)


def test_each_variant_is_kept_and_an_encoding_goes_only_to_who_asked(origin, cache):
    def answer(request):
        zipped = "gzip" in request.headers["Accept-Encoding"]
        body = request.headers["Accept"].encode()
        request.send(
            200,
            gzip.compress(body) if zipped else body,
            FRESH | {"Vary": "Accept", "Content-Encoding": "gzip" if zipped else None},
        )

    origin.on(URL, answer)
    daemon = cache()
    assert gzip.decompress(daemon.read(URL, {"Accept": "a", "Accept-Encoding": "gzip"})) == b"a"
    assert [daemon.read(URL, {"Accept": kind}) for kind in "abab"] == [b"a", b"b", b"a", b"b"]
    assert len(origin.seen) == 3


@pytest.mark.parametrize("name", ["Authorization", "Cookie", "PRIVATE-TOKEN", "X-Api-Key"])
def test_a_request_with_credentials_neither_fills_nor_uses_the_cache(origin, cache, name):
    origin.on(URL, lambda request: request.send(200, b"secret" if request.headers[name] else b"public", FRESH))
    daemon = cache()
    assert [daemon.read(URL, headers) for headers in ({name: "x"}, {}, {name: "x"})] == [
        b"secret",
        b"public",
        b"secret",
    ]


def test_cookies_go_to_the_first_client_alone_and_private_replies_to_no_other(origin, cache):
    origin.put(URL, b"a", FRESH | {"Set-Cookie": "id=1"})
    origin.on(f"{URL}.own", lambda r: r.send(200, b"%d" % len(origin.seen), {"Cache-Control": "private, max-age=60"}))
    daemon = cache()
    assert [daemon.open(URL).headers["Set-Cookie"] for _ in range(2)] == ["id=1", None]
    assert daemon.read(f"{URL}.own") != daemon.read(f"{URL}.own")


def test_a_signed_redirect_is_followed_and_any_other_is_passed_on(origin, cache, far):
    asset = f"{FRAME}/releases/download/v1/a.bin"
    origin.on(asset, lambda r: r.send(302, b"", {"Location": f"https://cdn.test/o?sig=hunter{len(origin.seen)}"}))
    origin.put("https://cdn.test/o", b"asset")
    origin.put(URL, b"", {"Location": "/elsewhere"}, status=302)
    daemon = cache()
    assert [daemon.read(asset) for _ in range(2)] == [b"asset"] * 2
    assert len(origin.seen) == 2
    assert daemon.open(URL).headers["Location"] == "/elsewhere"
    assert daemon.open("/fetch/files.test/a.bin").headers["Location"] == "/fetch/files.test/elsewhere"
    daemon.settle()
    assert b"hunter" not in (far.store / "cache/cache.db").read_bytes()


def test_bodies_are_relayed_as_streams_and_void_the_entry(origin, cache):
    large = random_bytes(40 << 20)
    origin.on(URL, lambda request: request.send(200, b"%d" % len(request.body), FRESH))
    daemon = cache()
    daemon.read(URL)
    assert daemon.open(URL, method="PUT", body=large).read() == b"%d" % len(large)
    assert daemon.open(URL, method="POST", body=iter([b"in ", b"chunks"])).read() == b"9"
    assert "uri-miss" in status_of(daemon, URL)


def test_one_connection_upstream_serves_many_requests(origin, cache):
    origin.on(URL, lambda request: request.send(200, b"%d" % request.client_address[1]))
    daemon = cache("--threads", 1)
    assert len({daemon.read(f"{URL}{n}") for n in range(5)}) == 1


def test_the_least_recently_used_go_but_not_a_snapshot_nor_under_a_reader(origin, cache, pack_files, far):
    far.mirror("import", pack_files({f"{URL}.pinned": b"pinned"}))
    origin.put(URL, BODY, FRESH)
    daemon = cache("--max-size", "10MB")
    daemon.read(f"{URL}1")
    reader = daemon.open(f"{URL}1")
    for n in (2, 3, 2, 4, 5):
        daemon.read(f"{URL}{n}")
    daemon.settle()
    eventually(lambda: size_of(far.store / "cache") < 10_000_000)
    assert reader.read() == BODY
    only_cached = [daemon.get(f"{URL}{n}", "Cache-Control: only-if-cached")[0] for n in range(1, 6)]
    assert only_cached == [504, 200, 504, 200, 200]
    assert daemon.read(f"{URL}.pinned") == b"pinned"


@pytest.mark.parametrize("framed", [True, False])
def test_what_does_not_fit_is_still_delivered(halting, cache, far, framed):
    release, daemon = halting(framed), cache("--max-size", "100kB")
    response = daemon.open(URL)
    release.set()
    assert response.read() == BODY
    assert far.mirror("list") == ""


def test_a_damaged_entry_is_named_by_check_and_fetched_again(origin, cache, far):
    origin.put(URL, BODY, FRESH)
    daemon = cache()
    daemon.read(URL)
    daemon.settle()
    flip_byte(next((far.store / "cache/files").iterdir()), 100)
    far.write(far.store / "cache/files/orphan", "x")
    far.mirror("check", "--deep", status=1)
    assert f"Damaged: {URL} (in the cache)" in far.stdout
    assert daemon.read(URL) == BODY
    far.mirror("gc")
    assert "leftovers" not in far.mirror("check", "--deep")


def test_remove_drops_one_url(origin, cache, far):
    origin.put(URL, b"a", FRESH)
    daemon = cache()
    for url in (URL, f"{URL}2"):
        daemon.read(url)
    far.mirror("remove", URL)
    assert "does not hold" in far.mirror("remove", URL, status=1)
    assert ["; hit" in status_of(daemon, url) for url in (URL, f"{URL}2")] == [False, True]


def test_a_snapshots_packages_stand_in_for_an_index_that_is_down(origin, cache, pack, far, machine):
    name, body = wheel("alpha", "1.0")
    origin.put(f"https://files.test/{name}", body)
    far.mirror("import", pack(entry("file", url=f"https://files.test/{name}")))
    origin.stop()
    machine().via(cache(), "python3 -m pip download -q alpha -i https://index.test/simple; test -f alpha-*.whl")


def test_a_warm_cache_becomes_a_bundle(origin, repository, cache, far, machine):
    name, body = wheel("alpha", "1.0")
    links = f'<a href="/{name}">x</a><a href="/alpha-0.1.tar.gz">y</a>'.encode()
    origin.put("https://index.test/simple/alpha/", links, {"Content-Type": "text/html"})
    origin.put(f"https://index.test/{name}", body)
    origin.put(URL, b"", {"Location": "https://cdn.test/text"}, status=302)
    origin.put("https://cdn.test/text", gzip.compress(b"text"), {"Content-Encoding": "gzip"})
    repository(FRAME).commit({"v": "git"})
    script = f"git clone -q {FRAME} c; cat c/v; curl -fsSL --compressed {URL}; python3 -m pip download -q alpha -i https://index.test/simple"
    assert "nothing to export" in far.mirror("export", "--cache", status=1)
    machine().via(cache(), script)
    far.mirror("export", "--cache", "-o", "warm.mirror")
    assert machine().under(far.home / "warm.mirror", script) == "gittext"
    assert far.mirror("inspect", "warm.mirror").startswith("warm: ")


def test_a_connection_that_was_logged_in_is_not_lent_to_others(origin, cache):
    def answer(request):
        request.is_logged_in = getattr(request, "is_logged_in", False) or "Authorization" in request.headers
        request.send(200, b"private" if request.is_logged_in else b"public")

    origin.on(URL, answer)
    daemon = cache("--threads", 1)
    assert [daemon.read(URL, {"Authorization": "Negotiate x"}), daemon.read(URL)] == [b"private", b"public"]


def test_a_path_that_climbs_is_not_kept_for_the_one_that_it_resolves_to(origin, cache):
    origin.on("https://files.test/", lambda request: request.send(200, request.path.encode(), FRESH))
    daemon = cache()
    daemon.read("https://files.test/x/%2e%2e/a.bin")
    assert daemon.read(URL) == b"/a.bin"


def test_a_limit_on_file_sizes_does_not_stop_delivery(origin, cache):
    origin.put(URL, body := random_bytes(3_000_000), FRESH)
    daemon = cache()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
    assert daemon.read(URL) == body


def test_what_is_held_in_gzip_serves_every_client_once_the_link_is_down(origin, cache, far):
    origin.put(URL, packed := gzip.compress(b"plain"), FRESH | {"Content-Encoding": "gzip", "Vary": "Accept-Encoding"})
    daemon = cache()
    assert [daemon.read(URL, {"Accept-Encoding": offer}) for offer in ("gzip", "br, gzip;q=0.5")] == [packed] * 2
    assert len(origin.seen) == 1
    origin.stop()
    assert (daemon.read(URL), far.mirror("get", URL)) == (b"plain", "plain")


def test_githubs_archive_outlasts_the_link_though_its_redirect_is_private(origin, cache):
    first, final = f"{FRAME}/archive/v1.tar.gz", "https://codeload.github.com/acme/frame/tar.gz/refs/tags/v1"
    origin.put(first, b"", {"Location": final, "Cache-Control": "private"}, 302)
    origin.put(final, b"archive")
    daemon = cache()
    assert (daemon.open(first).status, daemon.read(final)) == (302, b"archive")
    origin.stop()
    assert daemon.read(first) == b"archive"


def test_a_login_page_does_not_replace_an_archive(origin, cache):
    url = "https://files.test/a.zip"
    origin.put(url, b"archive")
    daemon = cache()
    daemon.read(url)
    origin.put(url, b"<html>", {"Content-Type": "text/html"})
    assert daemon.read(url) == b"archive"


def test_an_export_takes_the_newest_variant(origin, cache, far):
    origin.put(URL, b"old")
    daemon = cache()
    daemon.read(URL)
    origin.put(URL, gzip.compress(b"new"), {"Content-Encoding": "gzip"})
    daemon.read(URL, {"Accept-Encoding": "gzip"})
    far.mirror("export", "--cache", "-o", "warm.mirror")
    assert far.under(far.home / "warm.mirror", f"curl -fsS {URL}") == "new"


def test_with_the_link_down_a_packages_plus_may_be_escaped_or_not(origin, cache):
    daemon = cache()
    for cached, asked in (("+cu121", "%2Bcu121"), ("%2Bcpu", "+cpu")):
        url = "https://files.test/torch-2.1{}-py3-none-any.whl"
        body = wheel("torch", "2.1")[1]
        origin.put(url.format(cached), body)
        origin.put(url.format(asked), b"", status=503)
        assert daemon.read(url.format(cached)) == daemon.read(url.format(asked)) == body
