"""HTTP that two parties could read differently is refused, whichever side it comes from."""

import contextlib
import re

from samples import entry

CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"
# What follows a start line. Each would carry the two bytes {} if it were read kindly.
AMBIGUOUS = {
    "both lengths": b"Content-Length: 2\r\n" + CHUNKED + b"2\r\n{}\r\n0\r\n\r\n",
    "both lengths, chunked first": b"Transfer-Encoding: chunked\r\nContent-Length: 2\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
    "two lengths": b"Content-Length: 2\r\nContent-Length: 3\r\n\r\n{} ",
    "a list of lengths": b"Content-Length: 2, 3\r\n\r\n{} ",
    "a plus": b"Content-Length: +2\r\n\r\n{}",
    "a minus": b"Content-Length: -2\r\n\r\n{}",
    "a length in hex": b"Content-Length: 0x2\r\n\r\n{}",
    "a length that wraps": b"Content-Length: 18446744073709551618\r\n\r\n{}",
    "a folded length": b"Content-Length:\r\n 2\r\n\r\n{}",
    "a folded coding": b"Transfer-Encoding:\r\n\tchunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
    "a length folded away": b"Content-Length: 2\r\nX: a\r\n Content-Length: 0\r\n\r\n{}",
    "a space before the first name": b" Content-Length: 2\r\n\r\n{}",
    "a space before the colon": b"Content-Length : 2\r\n\r\n{}",
    "a bare LF": b"X: a\nContent-Length: 2\r\n\r\n{}",
    "a bare CR": b"X: a\rContent-Length: 2\r\n\r\n{}",
    "a NUL": b"X: a\0b\r\nContent-Length: 2\r\n\r\n{}",
    "another coding": b"Transfer-Encoding: gzip, chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
    "chunked twice": b"Transfer-Encoding: chunked\r\n" + CHUNKED + b"2\r\n{}\r\n0\r\n\r\n",
    "a signed chunk": CHUNKED + b"+2\r\n{}\r\n0\r\n\r\n",
    "a chunk with 0x": CHUNKED + b"0x2\r\n{}\r\n0\r\n\r\n",
    "a chunk that wraps": CHUNKED + b"10000000000000002\r\n{}\r\n0\r\n\r\n",
    "a chunk that runs over": CHUNKED + b"2\r\n{}  \r\n0\r\n\r\n",
    "a bare LF after a size": CHUNKED + b"2\n{}\r\n0\r\n\r\n",
    "a bare LF in an extension": CHUNKED + b'2;a="\n"\r\n{}\r\n0\r\n\r\n',
    "a folded trailer": CHUNKED + b"2\r\n{}\r\n0\r\nX: a\r\n b\r\n\r\n",
    "a long trailer": CHUNKED + b"2\r\n{}\r\n0\r\nX: " + b"a" * 70_000 + b"\r\n\r\n",
    "a long extension": CHUNKED + b"2;" + b"a" * 400_000 + b"\r\n{}\r\n0\r\n\r\n",
}
PLAIN = {
    "a length": b"Content-Length:\t2 \r\n\r\n{}",
    "one length twice": b"Content-Length: 2\r\nContent-Length: 2\r\n\r\n{}",
    "chunks with all their trimmings": CHUNKED + b'1;a="b c"\r\n{\r\n01\r\n}\r\n0\r\nX: a\r\n\r\n',
    "a long header": b"X: " + b"a" * 60_000 + b"\r\nContent-Length: 2\r\n\r\n{}",
}
OK = b"HTTP/1.1 200 OK\r\n"
BAD_REPLIES = {name: OK + rest for name, rest in AMBIGUOUS.items()} | {
    "chunks in HTTP/1.0": b"HTTP/1.0 200 OK\r\n" + CHUNKED + b"2\r\n{}\r\n0\r\n\r\n",
    "a header over the limit": OK + b"X: " + b"a" * 70_000 + b"\r\n" + PLAIN["a length"],
    "a status below 100": b"HTTP/1.1 099 Odd\r\n\r\n" + OK + PLAIN["a length"],
    "an upgrade": b"HTTP/1.1 101 Switching Protocols\r\n\r\n" + OK + PLAIN["a length"],
    "interim replies without end": b"HTTP/1.1 102 Processing\r\n\r\n" * 10_001 + OK + PLAIN["a length"],
}
GOOD_REPLIES = {name: OK + rest for name, rest in PLAIN.items()} | {
    "interim replies": b"HTTP/1.1 103 Early Hints\r\n\r\n" * 10_000 + OK + PLAIN["a length"]
}


def statuses(replies):
    return [int(status) for status in re.findall(rb"HTTP/1\.1 (\d{3}) ", replies)]


def test_an_ambiguous_request_is_refused_and_nothing_after_it_is_read(serve):
    daemon = serve()
    start = b"POST http://git.test/a/objects/batch HTTP/1.1\r\n"
    then = b"GET /healthz HTTP/1.1\r\n\r\n"
    requests = {name: start + rest for name, rest in AMBIGUOUS.items()} | {
        "two hosts": b"GET /healthz HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n",
        "two hosts, to a proxy": b"GET http://a/ HTTP/1.1\r\nHost: a\r\nhost: a\r\n\r\n",
        "chunks in HTTP/1.0": start.replace(b"1.1", b"1.0") + CHUNKED + b"2\r\n{}\r\n0\r\n\r\n",
        "a CONNECT with a body": b"CONNECT files.test:80 HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(then),
    }
    answers = {name: statuses(daemon.exchange(request + then)) for name, request in requests.items()}
    assert answers == {name: [400] for name in requests}
    # The batch is no download, which shows that its body was read.
    answers = {name: statuses(daemon.exchange(start + rest + then)) for name, rest in PLAIN.items()}
    assert answers == {name: [403, 200] for name in PLAIN}


def publish(origin, replies):
    """Returns the name of each reply by its URL."""
    names = {f"http://files.test/{name.replace(' ', '-')}": name for name in replies}

    def answer(request):
        request.close_connection = True
        request.wfile.write(replies[names[request.url]])

    origin.on("http://files.test/", answer)
    return names


def test_a_pack_takes_no_ambiguous_reply(origin, pack, near):
    names = publish(origin, BAD_REPLIES | GOOD_REPLIES)
    pack("".join(entry("file", url=url, optional=True) for url in names))
    left_out = re.findall(r"left out: .*?demo\.toml:\d+: (\S+): ", near.stderr)
    assert {names[url] for url in left_out} == set(BAD_REPLIES)
    assert "retrying" not in near.stderr
    assert {near.mirror("get", url) for url in names if url not in left_out} == {"{}"}


def test_a_cache_neither_delivers_nor_keeps_an_ambiguous_reply(origin, cache, serve):
    names = publish(origin, BAD_REPLIES | GOOD_REPLIES)
    daemon = cache()
    for url, name in names.items():
        if name in GOOD_REPLIES:
            assert daemon.get(url)[::2] == (200, b"{}"), name
            continue
        # A fault in the body may show only after the header has gone out, and then the body must not end.
        with contextlib.suppress(ConnectionResetError):
            reply = daemon.exchange(f"GET {url} HTTP/1.1\r\n\r\n".encode())
            is_cut = CHUNKED in BAD_REPLIES[name] and statuses(reply) == [200] and not reply.endswith(b"0\r\n\r\n")
            assert statuses(reply) == [502] or is_cut, name
    daemon.stop()
    offline = serve()
    assert {name for url, name in names.items() if offline.get(url)[0] != 404} == set(GOOD_REPLIES)
