"""Small hits come from memory, and each request still gets the answer that it would have got alone."""

import contextlib
import gzip
import http.client
import re
import socket
from pathlib import Path

import pytest
from machines import eventually
from samples import FRESH, URL, random_bytes, sha256

pytestmark = pytest.mark.threads

BODY = random_bytes(100_000)


@pytest.fixture(params=["cache", "snapshot", "in place"])
def holder(request, origin, cache, serve, pack_files):
    """A daemon that has served BODY as a hit."""
    if request.param == "cache":
        origin.put(URL, BODY, FRESH | {"ETag": f'"{sha256(BODY)}"'})
        daemon = cache()
        daemon.read(URL)
        daemon.settle()
    elif request.param == "snapshot":
        daemon = serve(pack_files({URL: BODY}))
    else:
        daemon = serve(flags=["--bundle", pack_files({URL: BODY})])
    assert daemon.read(URL) == BODY
    return daemon


def is_from_memory(daemon, ask):
    before = daemon.bytes_read()
    assert ask() == BODY
    return daemon.bytes_read() - before < len(BODY)


def test_headers_that_do_not_matter_cost_no_reading(holder):
    for number in range(3):
        headers = {"User-Agent": f"client/{number}", f"X-Trace-{number}": "1", "Referer": f"http://a/{number}"}
        assert is_from_memory(holder, lambda own=headers: holder.read(URL, own))


def test_ranges_conditions_and_methods_each_get_their_own_answer(holder):
    tag = f'"{sha256(BODY)}"'
    cases = [
        ([], "GET", 200, BODY),
        ([], "HEAD", 200, b""),
        ([f"If-None-Match: {tag}"], "GET", 304, b""),
        (['if-none-match: "other"'], "GET", 200, BODY),
        (["Range: bytes=0-9", 'If-Range: "other"'], "GET", 200, BODY),
        (["Range: bytes=999999-"], "GET", 416, b""),
        *[([f"Range: bytes={n}-{n + 9}"], "GET", 206, BODY[n : n + 10]) for n in range(3)],
    ]
    many = [([f"Range: bytes={n}-"], "GET", 206, BODY[n:]) for n in range(12)]
    for headers, method, *expected in [*cases, *reversed(cases), *many, *cases]:
        assert list(holder.get(URL, *headers, method=method)[::2]) == expected, headers


def test_a_connection_stays_open_only_if_its_own_request_asks(holder):
    request = f"GET {URL} HTTP/1.1\r\n\r\n".encode()
    assert holder.exchange(request * 3).count(BODY) == 3
    closing = holder.exchange(f"GET {URL} HTTP/1.1\r\nConnection: close\r\n\r\n".encode() + request)
    assert (closing.count(BODY), b"Connection: close" in closing) == (1, True)


def test_a_client_that_reads_late_gets_every_byte(holder):
    with socket.socket() as link:
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        link.connect(("127.0.0.1", holder.port))
        link.sendall(f"GET {URL} HTTP/1.1\r\n\r\n".encode() * 100)
        link.shutdown(socket.SHUT_WR)
        assert holder.read(URL) == BODY
        *heads, rest = b"".join(iter(lambda: link.recv(1 << 20), b"")).split(BODY)
    assert (len(heads), rest) == (100, b"")
    assert all(re.fullmatch(rb"HTTP/1.1 200 OK\r\n(.+\r\n)+\r\n", head) for head in heads)


def test_variants_logins_and_reloads_are_told_apart(origin, cache):
    def answer(request):
        body = f"{request.headers['X-Team']} {request.headers['Authorization']} {len(origin.seen)}".encode()
        zipped = {"Content-Encoding": "gzip"} if "gzip" in request.headers.get("Accept-Encoding", "") else {}
        request.send(200, gzip.compress(body) if zipped else body, FRESH | {"Vary": "X-Team"} | zipped)

    origin.on(url := "http://files.test/page", answer)
    daemon = cache()
    assert gzip.decompress(daemon.get(url, "X-Team: c", "Accept-Encoding: gzip")[2]) == b"c None 1"
    assert gzip.decompress(daemon.get(url, "X-Team: c", "Accept-Encoding: gzip")[2]) == b"c None 1"
    for _ in range(3):
        assert [daemon.get(url, f"X-Team: {team}")[2] for team in "abc"] == [b"a None 2", b"b None 3", b"c None 4"]
    assert daemon.get(url, "X-Team: a", "Authorization: me")[2] == b"a me 5"
    assert daemon.get(url, "X-Team: a", "Cookie: session=1")[2] == b"a None 6"
    assert daemon.get(url, "X-Team: a")[2] == b"a None 2"
    assert daemon.get(url, "X-Team: a", "Cache-Control: no-cache")[2] == b"a None 7"
    assert daemon.get(url, "X-Team: a")[2] == b"a None 7"


def test_other_fills_and_misses_leave_a_reply_in_memory(origin, cache, serve, far):
    origin.put(URL, BODY, FRESH)
    origin.put(other := "http://files.test/other", b"other", FRESH)
    daemon = cache()
    daemon.read(URL)
    daemon.settle()
    daemon.read(URL)
    assert daemon.read(other) == b"other"
    daemon.settle()
    assert is_from_memory(daemon, lambda: daemon.read(URL))

    daemon.stop()
    offline = serve()
    assert [offline.read(URL) for _ in range(2)] == [BODY] * 2
    assert offline.get("http://files.test/absent")[0] == 404
    eventually(lambda: "absent" in far.mirror("misses"))
    assert is_from_memory(offline, lambda: offline.read(URL))


def test_an_import_shows_at_once_where_the_cache_had_nothing(origin, cache, pack_files, far):
    bundle = pack_files({URL: b"packed"})
    origin.put(URL, b"upstream", {"Cache-Control": "no-store"})
    daemon = cache()
    assert [daemon.read(URL) for _ in range(3)] == [b"upstream"] * 3
    far.mirror("import", bundle)
    assert daemon.read(URL) == b"packed"


def test_one_daemon_finds_what_another_has_cached(origin, cache):
    origin.put(URL, b"once", FRESH)
    first, second = cache(), cache()
    assert first.read(URL) == b"once"
    first.settle()
    assert (second.read(URL), len(origin.seen)) == (b"once", 1)


def test_memory_is_bounded_when_more_is_served_than_it_holds(origin, cache):
    source, size, count = random_bytes(260_000), 250_000, 800
    origin.on("http://files.test/", lambda request: request.send(200, body_of(request.url), FRESH))

    def body_of(url):
        return source[int(url.rpartition("/")[2]) :][:size]

    def held_bytes():
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1]) << 10

    daemon = cache()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", daemon.port, timeout=60)) as link:
        for url in [f"http://files.test/{number}" for number in range(count)] * 2:
            link.request("GET", url)
            is_right = link.getresponse().read() == body_of(url)
            assert is_right
    assert len(origin.seen) == count
    is_sanitized = "san.so" in Path(f"/proc/{daemon.process.pid}/maps").read_text()  # It holds on to what is freed.
    assert is_sanitized or held_bytes() < size * count / 2
