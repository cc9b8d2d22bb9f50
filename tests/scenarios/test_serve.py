import gzip
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from machines import eventually, needs_namespaces
from samples import FRAME, URL, entry, random_bytes, sha256

pytestmark = pytest.mark.threads

BODY = random_bytes(3_000_000)


@pytest.fixture
def daemon(pack_files, serve):
    return serve(pack_files({URL: BODY}))


def test_head_conditions_and_ranges(daemon, far):
    status, head, body = daemon.get(URL, method="HEAD")
    assert (status, body) == (200, b"")
    for line in (f"Content-Length: {len(BODY)}", f'ETag: "{sha256(BODY)}"', "Cache-Status: mirror; hit"):
        assert line in head
    assert daemon.get(URL, f'If-None-Match: "{sha256(BODY)}"')[::2] == (304, b"")
    assert daemon.get(URL, "Range: bytes=5-9")[::2] == (206, BODY[5:10])
    assert f"Content-Range: bytes */{len(BODY)}" in daemon.get(URL, "Range: bytes=9999999-")[1]
    far.write("a", BODY[:1_234_567])
    far.via(daemon, f"curl -fsS -C - -o a {URL}")
    assert far.read("a") == BODY


def test_a_miss_says_what_and_how_and_is_logged_and_listed(daemon, far):
    status, head, body = daemon.get(f"{URL}?v=2")
    assert (status, head.splitlines()[0]) == (404, "HTTP/1.1 404 Not In Mirror")
    assert re.search(rb"a\.bin\?v=2\n.*mirror pack", body)
    assert daemon.get(f"{URL}?v=2", "Accept: application/json")[2].startswith(b'{"error":')
    eventually(lambda: f"2x  file  {URL}?v=2" in far.mirror("misses"))
    eventually(lambda: f" 127.0.0.1 GET {URL}?v=2 404 miss " in daemon.log())
    assert far.mirror("misses", "--clear") + far.mirror("misses") == ""


def test_requests_are_pipelined_also_in_a_tunnel_without_tls(daemon):
    ranged = b"GET /a.bin HTTP/1.1\r\nHost: elsewhere\r\nRange: bytes=0-0\r\n\r\n"
    replies = daemon.exchange(b"CONNECT files.test:80 HTTP/1.0\r\n\r\n" + ranged * 2)
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"200", b"206", b"206"]


@pytest.mark.parametrize(
    ("host", "check"), [("10.1.2.3", "-verify_ip"), ("a" * 60 + ".files.test", "-verify_hostname")]
)
@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
def test_certificates_are_strictly_valid_in_1970(serve, far, host, check, version):
    daemon = serve()
    far.write("ca.pem", daemon.get("/ca.pem")[2])
    connect = ["-proxy", f"127.0.0.1:{daemon.port}", "-connect", f"{host}:443", version]
    verify = ["-CAfile", "ca.pem", "-x509_strict", check, host, "-attime", 1, "-verify_return_error"]
    assert "Verification: OK" in far.run("openssl", "s_client", *connect, *verify)
    assert (far.store / "ca/ca.key").stat().st_mode & 0o777 == 0o600


def test_bad_requests_are_refused(repository, pack, serve):
    repository(FRAME).commit()
    daemon = serve(pack(entry("git", url=FRAME)))
    post = f"POST {FRAME}/git-upload-pack HTTP/1.1\r\n".encode()
    bomb = gzip.compress(bytes(40 << 20))
    requests = {
        b"\x00nonsense\r\n\r\n": 400,
        b"GET / HTTP/1.1\r\nX: " + b"a" * 70_000 + b"\r\n\r\n": 431,
        b"GET / HTTP/1.1\r\n" + b"X: 0123456789\r\n" * 4_400 + b"\r\n": 431,
        b"GET /env.sh HTTP/1.1\r\nHost: $(id)\r\n\r\n": 400,
        b"CONNECT a/b HTTP/1.1\r\n\r\n": 400,
        b"DELETE /ca.pem HTTP/1.1\r\n\r\n": 405,
        post + b"Transfer-Encoding: gzip\r\nContent-Length: 4\r\n\r\n0000": 400,
        post + b"Transfer-Encoding: chunked\r\nContent-Length: 4\r\n\r\n0\r\n\r\n": 400,
        post + b"Content-Length: 4\r\n\r\njunk": 400,
        post + b"Content-Length: 40000000\r\n\r\n": 413,
        post + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%b" % (len(bomb), bomb): 413,
        post + b"Transfer-Encoding: chunked\r\n\r\n2\r\n00\r\n2\r\n00\r\n0\r\n\r\n": 200,
    }
    assert [int(daemon.exchange(request).split()[1]) for request in requests] == list(requests.values())


def test_many_clients_take_no_more_threads(daemon):
    def threads():
        return len(list(Path(f"/proc/{daemon.process.pid}/task").iterdir()))

    before = threads()
    stalled = [socket.create_connection(("127.0.0.1", daemon.port)) for _ in range(100)]
    for link in stalled:
        link.sendall(f"GET {URL} HTTP/1.1\r\n\r\n".encode())
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda _: daemon.get(URL)[2] == BODY, range(16)))
    assert threads() == before
    daemon.stop()


def test_only_the_named_snapshots_and_the_allowed_clients_are_served(pack_files, serve, far):
    daemon = serve(
        pack_files({URL: b"a"}, name="a"), pack_files({f"{URL}2": b"b"}, name="b"), flags=["--snapshot", "b"]
    )
    assert [daemon.get(url)[0] for url in (URL, f"{URL}2")] == [404, 200]
    assert serve(flags=["--allow", "127.0.0.2"]).get("/healthz")[0] == 403
    assert "It has: a, b." in far.mirror("serve", "--snapshot", "c", status=1)


def test_a_port_in_use_is_named_with_the_remedy(serve, far):
    address = f"127.0.0.1:{serve().port}"
    assert re.search(
        f"cannot listen on {address}: .*in use\n.*--listen", far.mirror("serve", "--listen", address, status=1)
    )
    far.mirror("serve", "--listen", "3143", status=2)


def test_flags_of_other_servers_get_the_remedy(far):
    assert "--listen 0.0.0.0:PORT" in far.mirror("serve", "--port", "8080", status=2)
    assert "--mode cache" in far.mirror("serve", "--cache", status=2)


@needs_namespaces
def test_it_announces_the_address_that_the_lan_reaches(far):
    script = """ip link set lo up; ip link add docker0 type veth peer lan
        ip address add 172.17.0.1/16 dev docker0; ip address add 10.1.2.3/24 dev lan
        ip link set docker0 up; ip link set lan up; ip route add default via 10.1.2.1
        mirror serve --listen 0.0.0.0:3143 2>log & trap "kill $!" EXIT
        until grep -q dashboard log; do sleep 0.1; done"""
    far.env["PATH"] += ":/sbin"
    far.run("unshare", "-Urn", "sh", "-ec", script)
    assert b"http://10.1.2.3:3143/env.sh" in far.read("log")


def test_fetch_needs_no_proxy_and_is_sandboxed(daemon):
    _, head, body = daemon.get("/fetch/files.test/a.bin")
    assert body == BODY
    assert "Content-Security-Policy: sandbox" in head


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
def test_env_sh_needs_only_curl_and_can_be_run_twice(daemon, machine, shell):
    client = machine()
    (client.home / "curl").symlink_to("/usr/bin/curl")
    client.env |= {"PATH": str(client.home), "JAVA_TOOL_OPTIONS": "-Xmx1g", "ALL_PROXY": "http://127.0.0.1:9"}
    setup = f'eval "$(curl -fsS --noproxy \\* {daemon.url}/env.sh)"'
    options = client.run(shell, "-euc", f'{setup}; {setup}; curl -fsS -o a {URL}; echo "$JAVA_TOOL_OPTIONS"')
    assert client.read("a") == BODY
    assert options.startswith("-Xmx1g -Djavax")
    assert options.count("trustStore") == 1


def test_env_checks_the_fingerprint(daemon, far, machine):
    client = machine()
    command = f"mirror env --server {daemon.url} --fingerprint {far.mirror('ca').strip()}"
    client.run("sh", "-ec", f'setup=$({command}); eval "$setup"; wget -q -O a {URL}')
    assert client.read("a") == BODY
    for wrong in ("0" * 64, "-"):
        assert "fingerprint" in client.mirror("env", "--server", daemon.url, f"--fingerprint={wrong}", status=1)
        assert client.stdout == ""
