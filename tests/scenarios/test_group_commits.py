"""The cache's entries are committed in groups, after their clients have been served."""

import contextlib
import json
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from faults import Fault, Injector
from machines import Daemon, eventually
from samples import FRESH, HTML, random_bytes, sha256, wheel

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


@contextlib.contextmanager
def failing_to_commit(far, origin):
    injector = Injector(far.store)
    daemon = Daemon(far, *origin.cache_flags, launcher=injector.words(Fault("EIO", 1, "sync */fill-*")))
    try:
        yield daemon
    finally:
        daemon.stop()


def test_a_write_to_a_url_also_drops_what_an_uncommitted_entry_replaced(origin, cache, far):
    origin.put(URL, b"first", FRESH)
    (earlier := cache()).read(URL)
    earlier.stop()
    with failing_to_commit(far, origin) as daemon:
        assert daemon.read(URL, {"Cache-Control": "no-cache"}) == b"first"
        origin.put(URL, b"third", FRESH)
        assert daemon.get(URL, method="PUT")[0] == 200
        assert daemon.read(URL) == b"third"


PAGE, PACKAGE = "http://files.test/simple/a/", "http://files.test/simple/a/a-1-py3-none-any.whl"


def publish(origin, summary):
    """Builds the package again under the same name."""
    content = wheel("a", "1", metadata=f"Summary: {summary}")[1]
    origin.put(PAGE, f'<a href="{PACKAGE}#sha256={sha256(content)}">a</a>'.encode(), HTML)
    origin.put(PACKAGE, content, FRESH)
    return content


def test_a_lost_commit_does_not_bring_back_a_package_that_was_rebuilt(origin, cache, far):
    old = publish(origin, "first")
    earlier = cache()
    assert [earlier.read(each) for each in (PAGE, PACKAGE)][1] == old
    earlier.stop()
    new = publish(origin, "rebuilt")
    with failing_to_commit(far, origin) as daemon:
        assert sha256(new).encode() in daemon.read(PAGE)
        eventually(lambda: "not kept" in daemon.log())
        assert daemon.read(PACKAGE) == new


def test_a_changed_index_outdates_a_package_that_another_daemon_has_yet_to_commit(held_up, origin, cache):
    old = publish(origin, "first")
    other = cache()
    other.read(PAGE)
    other.settle()
    daemon = held_up("sync */fill-*")
    assert daemon.read(PACKAGE) == old
    new = publish(origin, "rebuilt")
    with ThreadPoolExecutor(1) as pool:
        page = pool.submit(other.read, PAGE)
        wait([page], 0.5)
        daemon.process.send_signal(signal.SIGUSR1)
        assert sha256(new).encode() in page.result()
    daemon.settle()
    assert [each.read(PACKAGE) for each in (daemon, other)] == [new, new]


def test_other_daemons_see_an_entry_that_was_just_fetched(origin, cache, serve):
    origin.on(url_of(""), lambda request: request.send(200, b"%d" % len(origin.seen), FRESH))
    first, second, offline = cache(), cache(), serve()
    for number in range(5):
        body = first.read(url_of(number))
        assert offline.read(url_of(number)) == body
        body = first.read(url := url_of(f"written-{number}"))
        second.get(url, method="PUT")
        assert first.read(url) != body


def test_a_crash_does_not_bring_back_bytes_that_were_replaced(origin, cache, far):
    doomed = Daemon(far, *origin.cache_flags)
    with doomed.process:
        try:
            for body in (b"old", b"new"):
                doomed.settle()
                origin.put(URL, body, FRESH)
                assert doomed.read(URL, {"Cache-Control": "no-cache"}) == body
        finally:
            doomed.process.kill()
    assert (cache().read(URL), len(origin.seen)) == (b"new", 2)


def test_an_entry_that_is_evicted_before_its_commit_has_ended_is_a_miss_and_not_damage(origin, cache, far):
    origin.put(URL, LARGE, FRESH)
    (earlier := cache()).read(URL)
    earlier.stop()
    evicting, injector = cache("--max-size", "2MB"), Injector(far.store)
    # The commit has taken effect by the time that it deletes the file that it replaced.
    daemon = Daemon(far, *origin.cache_flags, launcher=injector.words(Fault("stop", 1, "delete */cache/files/*")))
    try:
        assert daemon.read(URL, {"Cache-Control": "no-cache"}) == LARGE
        eventually(injector.struck)
        (committed,) = {far.store / call.target for call in injector.calls() if "cache/files/" in call.target}
        origin.put(url_of("other"), LARGE, FRESH)
        evicting.read(url_of("other"))
        eventually(lambda: not committed.exists())
        assert daemon.read(URL) == LARGE
    finally:
        daemon.process.send_signal(signal.SIGUSR1)
        daemon.stop()
    assert "damaged" not in daemon.log()


def test_misses_that_wait_for_another_daemon_hold_up_no_hit(serve, held_up):
    offline = serve()
    assert offline.read(url_of("large")) == LARGE
    daemon = held_up("sync */fill-*")
    with ThreadPoolExecutor(24) as pool:
        waiting = [pool.submit(offline.read, URL) for _ in range(24)]
        assert not wait(waiting, 0.5).done
        assert offline.read(url_of("large")) == LARGE
        assert not any(each.done() for each in waiting)
        daemon.process.send_signal(signal.SIGUSR1)
    assert {each.result() for each in waiting} == {URL.encode()}
