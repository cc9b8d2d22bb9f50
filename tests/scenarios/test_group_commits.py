"""The cache's entries are committed in groups, after their clients have been served."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults import Fault, Injector
from machines import Daemon, eventually
from samples import FRESH, random_bytes

pytestmark = pytest.mark.threads

URL = "http://files.test/new"
LARGE = random_bytes(1_500_000)


def url_of(name):
    return f"http://files.test/{name}"


@pytest.fixture
def held_up(origin, cache, far):
    """Starts a daemon whose commit of URL stops at a call, until the daemon gets SIGUSR1."""
    origin.on(url_of(""), lambda request: request.send(200, request.url.encode(), FRESH))
    origin.put(url_of("large"), LARGE, FRESH)
    earlier = cache()
    for name in ("small", "large"):
        earlier.read(url_of(name))
    earlier.stop()
    injector, daemons = Injector(far.store), []

    def start(glob):
        daemon = Daemon(far, *origin.cache_flags, launcher=injector.words(Fault("stop", 1, glob)))
        daemons.append(daemon)
        assert daemon.read(URL) == URL.encode()
        eventually(injector.struck)
        return daemon

    yield start
    for daemon in daemons:
        daemon.process.send_signal(signal.SIGUSR1)
        daemon.stop()


@pytest.mark.parametrize("glob", ["sync */fill-*", "sync */cache.db-journal", "sync */cache.db", "sync */cache"])
def test_no_request_waits_for_a_commit(held_up, origin, glob):
    daemon = held_up(glob)
    assert (daemon.read(url_of("small")), daemon.read(url_of("large"))) == (url_of("small").encode(), LARGE)
    for url in [URL, *[url_of(number) for number in range(20)]] * 2:
        assert daemon.read(url) == url.encode()
    assert len(origin.seen) == 2 + 1 + 20


def test_a_command_waits_for_what_a_daemon_has_just_fetched(held_up, far):
    daemon = held_up("sync */fill-*")
    with ThreadPoolExecutor(1) as pool:
        removal = pool.submit(far.mirror, "remove", URL)
        with pytest.raises(TimeoutError):
            removal.result(0.5)
        daemon.process.send_signal(signal.SIGUSR1)
        removal.result()
    assert "mirror; fwd=uri-miss" in daemon.get(URL)[1]


def test_a_crash_loses_at_most_the_latest_entries(origin, cache, far):
    origin.on(url_of(""), lambda request: request.send(200, request.url.encode() * 100, FRESH))
    urls = [url_of(number) for number in range(60)]
    doomed = Daemon(far, *origin.cache_flags)
    with doomed.process:
        try:
            for url in urls:
                doomed.read(url)
                if url == urls[29]:
                    doomed.settle()
        finally:
            doomed.process.kill()
    assert json.loads(far.mirror("check", "--deep", "--json"))["cache"]["responses"] >= 30
    daemon = cache()
    assert [daemon.read(url) for url in urls] == [url.encode() * 100 for url in urls]
    assert len(origin.seen) <= 90
