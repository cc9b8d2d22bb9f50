import contextlib
import os
import resource
import socket
from pathlib import Path

import pytest
from machines import eventually
from samples import FRAME, FRESH, URL, entry, random_bytes

pytestmark = pytest.mark.threads

BODY = random_bytes(6_000_000)


@pytest.fixture
def connect():
    with contextlib.ExitStack() as links:
        yield lambda daemon, source="127.0.0.1": links.enter_context(
            socket.create_connection(("127.0.0.1", daemon.port), 30, (source, 0))
        )


def ask(link, target="/healthz"):
    """Returns the start of the reply."""
    with contextlib.suppress(BrokenPipeError):  # A refusal may come first.
        link.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return link.recv(1000)


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def test_one_client_cannot_take_all_connections(serve, connect):
    daemon = serve(flags=["--client-connections", 3])
    links = [connect(daemon, "127.0.0.2") for _ in range(3)]
    assert [ask(link)[9:12] for link in links] == [b"200"] * 3
    refusal = ask(connect(daemon, "127.0.0.2"))
    assert refusal.startswith(b"HTTP/1.1 429 ")
    assert b"--client-connections" in refusal
    assert daemon.get("/healthz")[0] == 200
    eventually(lambda: "127.0.0.2 - - 429 refused" in daemon.log())
    links[0].close()
    eventually(lambda: ask(connect(daemon, "127.0.0.2"))[9:12] == b"200")


@pytest.mark.parametrize(
    "start", [b"", b"GET / HTTP/1.1\r\nX: ", b"CONNECT files.test:443 HTTP/1.1\r\n\r\n\x16\x03\x01\x3f\x00"]
)
def test_a_request_that_only_trickles_is_closed(serve, connect, start):
    link = connect(serve(flags=["--idle-timeout", 1]))
    link.sendall(start)
    link.setblocking(False)

    def is_closed():
        try:
            link.sendall(b"a" if start else b"")
            return link.recv(1000) == b""
        except BlockingIOError:
            return False
        except ConnectionError:
            return True

    eventually(is_closed)


def test_the_idle_timeout_does_not_cut_a_slow_download(pack_files, serve, connect):
    daemon = serve(pack_files({URL: BODY}), flags=["--idle-timeout", 1])
    with daemon.open(URL) as response:
        for _ in range(2):
            assert connect(daemon).recv(1) == b""
        assert response.read() == BODY


@pytest.mark.parametrize("source", ["snapshot", "cache"])
def test_out_of_descriptors_it_sheds_load_and_recovers(origin, repository, pack, serve, cache, far, connect, source):
    origin.put(URL, BODY, FRESH)
    repository(FRAME).commit({"v": "1"})
    if source == "cache":
        assert cache().read(URL) == BODY
    daemon = serve(pack(entry("git", url=FRAME) + (entry("file", url=URL) if source == "snapshot" else "")))
    assert daemon.read(URL) == BODY
    if "libubsan" in Path(f"/proc/{daemon.process.pid}/maps").read_text():
        pytest.skip("UBSan needs a pipe to check a type, and reports a fault when it gets none")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (96, 96))

    links = [connect(daemon) for _ in range(150)]
    admitted = [link for link in links if ask(link)[9:12] == b"200"]
    refusal = ask(connect(daemon))
    assert refusal.startswith(b"HTTP/1.1 503 ")
    assert b"limit of 96 open files" in refusal
    # Each of these holds its file open, until none can be: that is neither damage nor a miss.
    assert {ask(link, URL)[9:12] for link in admitted} == {b"200", b"503"}

    for link in links:
        link.close()
    eventually(lambda: descriptors(daemon) < 40)
    assert daemon.read(URL) == BODY
    assert far.via(daemon, f"git clone -q {FRAME} c; cat c/v") == "1"
    assert far.mirror("misses") == ""
