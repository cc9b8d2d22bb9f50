"""The traffic history, and the top clients and hosts."""

import contextlib
import sqlite3

import pytest
from machines import Daemon, eventually, needs_namespaces
from samples import FRESH, URL
from test_api import api

pytestmark = pytest.mark.threads

OTHER = "http://cdn.test:8080/b.bin"


@pytest.fixture
def bundle(pack_files, far):
    made = pack_files({URL: bytes(1000), OTHER: bytes(30)})
    far.mirror("import", made)
    return made


def sent(daemon, step=60):
    return sum(point["sent_bytes"] for point in api(daemon, "traffic", step=step)["points"])


def top(daemon, kind, **parameters):
    return [(item["name"], item["requests"], item["sent_bytes"]) for item in api(daemon, "top", **parameters)[kind]]


def test_two_daemons_add_to_one_history_and_a_private_one_does_not(bundle, serve, far):
    first, second = serve(), serve()
    first.get(URL)
    far.run("curl", "-fso/dev/null", "--interface", "127.0.0.2", "-x", second.url, OTHER)
    second.get(URL)
    far.mirror("run", "--", "curl", "-fso/dev/null", URL)
    first.stop()
    second.stop()

    daemon = serve()
    assert [sent(daemon, step) for step in (10, 1440, 3600, 86400)] == [2030] * 4
    for hours in (1, 720):
        assert top(daemon, "clients", hours=hours) == [("127.0.0.1", 2, 2000), ("127.0.0.2", 1, 30)]
        assert top(daemon, "hosts", hours=hours) == [("files.test", 2, 2000), ("cdn.test:8080", 1, 30)]
    assert api(daemon, "status")["traffic"]["sent_bytes"] == 0
    for hours in (0, 721, "x"):
        assert "hours must be" in api(daemon, "top", 400, hours=hours)["error"]


def test_it_outlasts_a_kill(bundle, serve, far):
    def is_saved():
        path = f"file:{far.store}/traffic.db?mode=ro"
        with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path, uri=True)) as file:
            return file.execute("SELECT * FROM counts").fetchall()
        return False

    killed = Daemon(far)
    try:
        killed.get(URL)
        eventually(is_saved)
    finally:
        killed.process.kill()
        killed.process.wait()
    assert sent(serve()) == 1000


def test_a_damaged_history_starts_afresh_and_one_that_cannot_be_used_stays_in_memory(bundle, serve, far):
    file = far.write(far.store / "traffic.db", b"x" * 9000)
    daemon = serve()
    daemon.get(URL)
    daemon.stop()
    assert "the traffic history starts afresh" in daemon.log()
    assert sent(serve()) == 1000

    file.unlink()
    file.mkdir()
    daemon = serve()
    daemon.get(URL)
    eventually(lambda: sent(daemon) == 1000)
    daemon.stop()
    assert daemon.log().count("the traffic history cannot be") == 1


@needs_namespaces
def test_a_read_only_store_shows_its_history(bundle, serve, far):
    (daemon := serve()).get(URL)
    daemon.stop()
    script = 'mount --bind .local .local; mount -o remount,bind,ro .local; exec "$@"'
    daemon = Daemon(far, launcher=["unshare", "-Urm", "sh", "-ec", script, "sh"])
    try:
        daemon.get(URL)
        eventually(lambda: sent(daemon) == 2000)
    finally:
        daemon.stop()
    assert "warning" not in daemon.log()


def test_a_tunnel_counts_for_its_client_and_host(origin, cache, far):
    origin.put(URL, bytes(50_000), FRESH)
    daemon = cache("--tunnel", "files.test")
    far.run("curl", "-fso/dev/null", "-x", daemon.url, "--cacert", origin.certificate, URL)
    (host,) = eventually(lambda: api(daemon, "top")["hosts"])
    assert (host["name"], host["saved_bytes"], host["sent_bytes"] > 50_000) == ("files.test", 0, True)
