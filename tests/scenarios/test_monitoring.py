"""The metrics and the JSON log."""

import json
import re
import socket
import threading

import pytest
from machines import PROGRAMS, eventually
from samples import FRAME, FRESH, URL, random_bytes, sha256, wheel

pytestmark = pytest.mark.threads

OUTCOMES = ["hit", "miss", "revalidated", "stale", "relayed", "probe", "refused", "error"]


def metrics(daemon):
    lines = daemon.read("/metrics").decode().splitlines()
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}


def requests(daemon):
    values = metrics(daemon)
    return {name: count for name in OUTCOMES if (count := values[f'mirror_requests_total{{outcome="{name}"}}'])}


def test_mirrored_requests_are_counted_and_connects_and_pages_are_not(serve, pack_files, far):
    daemon = serve(pack_files({URL: b"12345"}), flags=["--tunnel", "bank.test"])
    names = set(metrics(daemon))
    assert requests(daemon) == {}
    far.via(daemon, f"curl -f {URL} {URL} https://mirror.invalid/healthz; ! curl https://bank.test/")
    for page in ("/", "/healthz", "/nothing", "/api/v1/traffic?step=x"):
        daemon.get(page)
    daemon.get("/healthz", method="POST")
    for url in ("/fetch/files.test/a.bin", f"{URL}.gone", "/simple/absent/", "https://index.test/simple/pip/"):
        daemon.get(url)
    daemon.get(URL, method="PUT")
    eventually(lambda: requests(daemon) == {"hit": 3, "miss": 2, "probe": 1, "refused": 1})
    values = metrics(daemon)
    assert set(values) == names
    assert values['mirror_sent_bytes_total{outcome="hit"}'] == values["mirror_saved_bytes_total"] == 15
    assert values['mirror_request_duration_seconds_bucket{outcome="hit",le="300"}'] == 3
    assert (values["mirror_snapshots"], values["mirror_snapshot_bytes"], values["mirror_store_up"]) == (1, 5, 1)


def test_a_cache_counts_what_it_fetches_and_saves_and_promtool_accepts_it(cache, origin, far):
    body, release = random_bytes(400_000), threading.Event()

    def slowly(request):
        request.send(200, body[:1000], FRESH | {"Content-Length": len(body)})
        release.wait(30)
        request.wfile.write(body[1000:])

    origin.on(URL, slowly)
    origin.put(f"{URL}.private", b"123", {"Cache-Control": "no-store"})
    daemon = cache("--max-size", "1GiB")
    leader, follower = daemon.open(URL), daemon.open(URL)
    assert metrics(daemon)["mirror_upstream_downloads"] == 1
    release.set()
    assert leader.read() == follower.read() == daemon.read(URL) == body
    daemon.read(f"{URL}.private")
    eventually(lambda: requests(daemon) == {"hit": 1, "miss": 2, "relayed": 1})
    values = metrics(daemon)
    assert (values["mirror_fetched_bytes_total"], values["mirror_saved_bytes_total"]) == (400_003, 800_000)
    assert (values["mirror_cache_responses"], values["mirror_cache_limit_bytes"]) == (1, 1 << 30)
    assert values["mirror_upstream_downloads"] == 0

    with far.write("metrics.txt", daemon.read("/metrics")).open() as text:
        assert far.run(PROGRAMS / "promtool", "check", "metrics", stdin=text) + far.stderr == ""


def test_a_pull_saves_bytes_only_for_those_who_come_after_the_first(cache, repository, machine):
    frame, clients = repository(FRAME), [machine(), machine()]
    frame.commit({"v": "1"})
    daemon = cache()
    for client in clients:
        client.via(daemon, f"git clone -q {FRAME} c")
    frame.commit({"data": random_bytes(1_000_000)})
    for client, saved in zip(clients, (0, 1), strict=True):
        client.via(daemon, "git -C c pull -q")
        eventually(
            lambda saved=saved: json.loads(daemon.read("/api/v1/status"))["traffic"]["sent_bytes"] > (saved + 1) * 1e6
        )
        assert metrics(daemon)["mirror_saved_bytes_total"] // 1e6 == saved


def test_a_failure_under_the_daemons_own_index_is_counted(serve, pack_files, far):
    name, content = wheel("tiny", "1.0")
    daemon = serve(pack_files({f"https://files.test/{name}": content}))
    (far.store / "blobs/sha256" / sha256(content)).unlink()
    assert daemon.get(f"/simple/tiny/{name}")[0] == 500
    eventually(lambda: requests(daemon) == {"error": 1})


def test_a_download_that_is_cut_counts_the_bytes_that_went(serve, pack_files):
    size = 64 << 20
    daemon = serve(pack_files({URL: bytes(size)}))
    with socket.create_connection(("127.0.0.1", daemon.port)) as link:
        link.sendall(f"GET {URL} HTTP/1.0\r\n\r\n".encode())
        link.makefile("rb").read(100_000)
    eventually(lambda: metrics(daemon)["mirror_cut_replies_total"] == 1)
    sent = metrics(daemon)['mirror_sent_bytes_total{outcome="hit"}']
    assert 90_000 < sent < size
    eventually(lambda: re.search(rf"200 hit {sent:.0f} \S+ cut", daemon.log()))


def test_the_traffic_is_still_scraped_when_the_index_is_lost(serve, pack_files, far):
    daemon = serve(pack_files({URL: b"a"}))
    daemon.get(URL)
    (far.store / "index.db").unlink()
    assert daemon.get("/api/v1/status")[0] == 500
    assert (metrics(daemon)["mirror_store_up"], metrics(daemon)["mirror_warnings_total"]) == (0, 0)
    eventually(lambda: requests(daemon) == {"hit": 1})


def test_every_line_of_a_json_log_is_an_object(cache, origin, far):
    origin.put(URL, b"12345", FRESH)
    origin.on(f"{URL}.broken", lambda request: request.hang_up())
    config = far.write("mirror.toml", 'log_format = "json"\n')
    daemon = cache("--config", config)
    daemon.get(f"{URL}?token=hunter2")
    daemon.get(f"{URL}.broken")
    daemon.exchange(b'G"T /\xff\x1b HTTP/1.0\r\n\r\n')
    for polled in ("/metrics", "/api/v1/status", "/api/v1/traffic", "/api/v1/downloads"):
        daemon.get(polled)
    config.write_text('log_format = "xml"\n')
    daemon.reload()
    assert metrics(daemon)["mirror_warnings_total"] == 1
    daemon.stop()

    lines = [json.loads(line) for line in daemon.log().splitlines()]
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z", line.pop("time")) for line in lines)
    served = {line["status"]: line for line in lines if line["event"] == "request"}
    assert sum(line["event"] == "request" for line in lines) == len(served) == 3
    assert served[200].pop("milliseconds") >= 0
    assert served[200] == {
        "level": "info",
        "event": "request",
        "client": "127.0.0.1",
        "method": "GET",
        "url": f"{URL}?token=REDACTED",
        "status": 200,
        "outcome": "relayed",
        "bytes": 5,
        "complete": True,
    }
    assert (served[502]["outcome"], "files.test" in served[502]["problem"]) == ("error", True)
    assert (lines[0]["level"], lines[0]["message"].endswith(daemon.url)) == ("info", True)
    assert (lines[-1]["level"], "Choose text or json." in lines[-1]["message"]) == ("warning", True)
