"""Caching daemons that share a bucket."""

import shutil
import time

import pytest
from bucket_site import copies_on
from hub import APPROVED, FILES, TINY, WEIGHTS, Hub, ask, file_url
from machines import eventually
from python_index import INDEX, INSTALL, PythonIndex
from samples import DEP, FRAME, FRESH, HTML, MIB, URL, entry, random_bytes, sha256, size_of, wheel

pytestmark = pytest.mark.threads

BODY = random_bytes(3 * MIB)
CLONE = f"git clone -q {FRAME} c; git -C c fsck; cat c/v"


@pytest.fixture
def caching(site, origin):
    return lambda *flags, **options: site.daemon(*origin.cache_flags, *flags, **options)


def test_what_one_daemon_fetched_is_a_hit_for_the_others_and_outlasts_it(site, origin, caching):
    files = {URL: BODY, f"{URL}.large": random_bytes(20 * MIB, 2), f"{URL}.empty": b""}
    first, second = caching(), caching()
    second.machine.gateway.before = lambda line: "prefix=" in line and "records" in line  # It has to ask by URL.
    for url, body in files.items():
        origin.put(url, body, FRESH | {"X-Latin": "caf\xe9"})
        assert first.read(url) == body
    first.stop()
    shutil.rmtree(first.machine.store)
    for daemon in (second, caching(), site.daemon()):
        for url, body in files.items():
            with daemon.open(url) as response:
                assert (response.read(), response.headers["X-Latin"]) == (body, "caf\xe9")
                assert "hit" in response.headers["Cache-Status"]
    assert len(origin.seen) == len(files)
    assert site.report("list")["cache"]["responses"] == len(files)


def test_a_new_daemon_serves_pip_and_git_with_the_link_down(site, origin, caching, repository, machine):
    index = PythonIndex(origin)
    index.wheel("top", "1.0", "leaf")
    index.wheel("leaf")
    frame = repository(FRAME)
    frame.commit({"v": "1", "data": random_bytes(200_000)})
    script = f"{INSTALL} -i {INDEX} top; {CLONE}"
    first = caching()
    assert machine().via(first, script) == "1"
    first.stop()
    second = caching()
    frame.commit({"v": "2"})
    with origin.counting_git_bytes() as sizes:
        assert machine().via(second, CLONE) == "2"
    assert sum(sizes) < 20_000
    first = caching(node=first.machine)
    second.stop()
    origin.stop()
    for daemon in (first, caching(), site.daemon()):
        eventually(lambda daemon=daemon: machine().via(daemon, script) == "2")
    site.admin.mirror("export", "--cache", "-o", "warm.mirror")
    assert machine().under(site.admin.home / "warm.mirror", script) == "2"
    site.admin.mirror("remove", FRAME)
    eventually(lambda: first.get(f"{FRAME}/info/refs?service=git-upload-pack")[0] >= 500)


def test_what_was_fetched_in_an_outage_is_shared_afterwards_even_after_a_restart(site, origin, caching):
    origin.put(URL, BODY, FRESH)
    daemon = caching()
    daemon.machine.gateway.cut()
    assert daemon.read(URL) == daemon.read(URL) == BODY
    daemon.stop()
    daemon.machine.gateway.mend()
    caching(node=daemon.machine)
    site.await_shared(URL)
    assert (caching().read(URL), len(origin.seen)) == (BODY, 1)


def test_upstream_stands_in_for_a_bucket_that_is_down(site, origin, caching):
    origin.put(URL, BODY, FRESH)
    assert caching().read(URL) == BODY
    site.await_shared(URL)
    daemon, offline = caching(), site.daemon()
    for one in (daemon, offline):
        one.machine.gateway.cut()
    assert (daemon.read(URL), offline.get(URL)[0]) == (BODY, 503)


def test_a_small_local_copy_loses_nothing_that_it_fetched(site, origin, caching):
    files = {f"{URL}{n}": random_bytes(MIB, n) for n in range(12)}
    daemon = caching("--max-size", "3MiB")
    for url, body in files.items():
        origin.put(url, body, FRESH)
        assert daemon.read(url) == body
    eventually(lambda: size_of(daemon.machine.store) < 4 * MIB and len(site.objects("cache/records/")) == len(files))
    assert ({url: daemon.read(url) for url in files}, len(origin.seen)) == (files, len(files))
    assert size_of(daemon.machine.store) < 4 * MIB


def test_the_buckets_share_is_limited_and_keeps_what_is_used(site, origin, caching):
    daemon = caching("--bucket-max-size", "4.5MiB")

    def fetch(number):
        origin.put(f"{URL}{number}", random_bytes(MIB, number), FRESH)
        daemon.read(f"{URL}{number}")
        site.await_shared(f"{URL}{number}")

    for number in range(4):
        fetch(number)
        time.sleep(1.1)  # A bucket's times are in seconds.
    key = sha256(f"{URL}0".encode())
    eventually(lambda: daemon.read(f"{URL}0") and daemon.machine.gateway.count("PUT", key) > 1)
    fetch(4)
    eventually(lambda: len(site.objects("cache/files/")) == 4)
    origin.stop()
    offline = site.daemon()
    assert [offline.get(f"{URL}{number}")[0] for number in range(5)] == [200, 404, 200, 200, 200]
    eventually(lambda: len(copies_on(daemon.machine)) == 4)


def test_a_removal_a_replacement_and_an_upload_reach_every_daemon(site, origin, caching):
    first, offline = caching(), site.daemon()

    def publish(body):
        origin.put(URL, body, FRESH)
        assert first.read(URL, {"Cache-Control": "no-cache"}) == body
        eventually(lambda: offline.get(URL)[::2] == (200, body))

    publish(b"old")
    publish(b"new")
    site.admin.mirror("remove", URL)
    eventually(lambda: offline.get(URL)[0] == 404)
    assert "does not hold" in site.admin.mirror("remove", URL, status=1)
    publish(b"again")
    first.open(URL, method="POST", body=b"x").close()
    eventually(lambda: offline.get(URL)[0] == 404)
    site.admin.mirror("gc", "--grace", "0")
    assert site.objects("cache/files/") == []


def test_variants_from_two_daemons_are_both_kept(site, origin, caching):
    origin.on(URL, lambda request: request.send(200, request.headers["Accept"].encode(), FRESH | {"Vary": "Accept"}))
    for kind in ("a/a", "b/b"):
        daemon = caching()
        daemon.read(URL, {"Accept": kind})
        daemon.stop()
    daemon = caching()
    assert ([daemon.read(URL, {"Accept": kind}) for kind in ("a/a", "b/b")], len(origin.seen)) == ([b"a/a", b"b/b"], 2)


@pytest.mark.parametrize("harm", ["body", "lost body", "record"])
@pytest.mark.parametrize("finder", ["daemon", "check"])
def test_damage_is_dropped_and_fetched_again(site, origin, caching, harm, finder):
    origin.put(URL, BODY, FRESH)
    first = caching()
    first.read(URL)
    first.stop()
    key = site.objects("cache/records/" if harm == "record" else "cache/files/")[0]
    site.s3.delete(site.url, key) if harm == "lost body" else site.spoil(key, 40)
    if finder == "check":
        damage = site.report("check", "--deep", status=1)["damage"]
        assert [item["url"] for item in damage] == [f"{site.url}/{key}" if harm == "record" else URL]
        assert len(site.report("check", "--repair")["repaired"]) == 1
    second = caching()
    assert second.read(URL) == BODY
    second.stop()
    assert (site.daemon().read(URL), site.report("check", "--deep")["ok"], len(origin.seen)) == (BODY, True, 2)


def test_upstream_never_stands_in_for_a_snapshots_tag(site, caching, repository, pack, machine):
    frame = repository(FRAME)
    frame.commit({"v": "packed"}, tag="v1")
    site.admin.mirror("import", pack(entry("git", url=FRAME, refs=["v1"])))
    frame.commit({"v": "moved"}, tag="v1")
    daemon, clone = caching(), CLONE.replace("-q", "-q -b v1")
    daemon.machine.gateway.cut()
    assert "503" in machine().via(daemon, clone, status=128)
    daemon.machine.gateway.mend()
    eventually(lambda: b"\nmirror_bucket_up 1" in daemon.read("/metrics"))
    assert machine().via(daemon, clone) == "packed"


def test_a_bucket_that_has_lost_everything_is_an_outage(site, origin, caching, pack_files):
    site.admin.mirror("import", pack_files({URL: b"packed"}))
    origin.put(URL, b"upstream's")
    daemon = caching()
    assert daemon.read(URL) == b"packed"
    for key in sorted(site.objects(), key=lambda key: key != "format"):
        site.s3.delete(site.url, key)
    eventually(lambda: "has lost" in daemon.log())
    daemon.stop()
    assert (caching(node=daemon.machine).read(URL), site.objects()) == (b"packed", [])


def test_removing_a_repository_leaves_its_twin(site, origin, caching, repository, machine):
    frame = repository(FRAME)
    frame.commit({"v": "1"})
    shutil.copytree(frame.home, origin.repository_path(DEP))
    daemon = caching()
    machine().via(daemon, f"{CLONE}; git clone -q {DEP}")
    daemon.stop()
    assert len(site.objects("cache/files/")) == 2  # One pack, and its index.
    site.admin.mirror("remove", DEP)
    site.admin.mirror("gc", "--grace", "0")
    assert machine().via(site.daemon(), CLONE) == "1"


def test_a_removal_in_an_outage_outlasts_a_restart(site, origin, caching):
    origin.put(URL, b"old", FRESH)
    daemon = caching()
    daemon.read(URL)
    daemon.stop()
    daemon = caching(node=daemon.machine)
    daemon.machine.gateway.cut()
    daemon.open(URL, method="POST", body=b"x").close()
    daemon.stop()
    assert "yet to reach the bucket" in daemon.log()
    daemon.machine.gateway.mend()
    caching(node=daemon.machine)
    eventually(lambda: site.objects("cache/records/") == [])


def test_responses_with_no_body_count_against_the_buckets_limit(site, origin, caching):
    origin.put(URL, b"", FRESH)
    daemon = caching("--bucket-max-size", "40KiB")
    for number in range(30):
        daemon.read(f"{URL}{number}")
    eventually(
        lambda: daemon.machine.gateway.count("PUT", "records") >= 30 and len(site.objects("cache/records/")) <= 10
    )


def test_a_package_that_was_built_again_is_doubted_by_every_daemon(site, origin, caching):
    page, package = "http://files.test/simple/a/", "http://files.test/simple/a/a-1-py3-none-any.whl"

    def publish(summary):
        content = wheel("a", "1", metadata=f"Summary: {summary}")[1]
        origin.put(page, f'<a href="{package}#sha256={sha256(content)}">a</a>'.encode(), HTML | FRESH)
        origin.put(package, content, FRESH)
        return content

    old, first = publish("first"), caching()
    assert [first.read(url) for url in (page, package)][1] == old
    site.await_shared(package)
    new = publish("rebuilt")
    first.read(page, {"Cache-Control": "no-cache"})
    first.stop()
    second = caching()
    assert (sha256(new).encode() in second.read(page), second.read(package)) == (True, new)


def test_a_public_model_is_shared_and_a_gated_one_never_reaches_the_bucket(site, origin, caching):
    hub, secret = Hub(origin), random_bytes(100_000, 9)
    hub.add(TINY, FILES)
    hub.add("acme/gated", FILES | {WEIGHTS: secret}, gated=True)
    daemon = caching()
    assert ask(daemon, file_url(WEIGHTS)).body == FILES[WEIGHTS]
    assert ask(daemon, file_url(WEIGHTS).replace(TINY, "acme/gated"), APPROVED).body == secret
    daemon.stop()
    assert secret in [path.read_bytes() for path in copies_on(daemon.machine)]
    objects = b"".join(site.s3.read(site.url, key) for key in site.objects())
    assert (secret in objects, APPROVED.encode() in objects) == (False, False)
    origin.stop()
    assert ask(caching(), file_url(WEIGHTS)).body == FILES[WEIGHTS]


def test_a_restart_keeps_what_was_fetched_twice(site, origin, caching):
    origin.put(URL, b"same", FRESH)
    daemon = caching()
    daemon.machine.gateway.before = lambda line: "prefix=" in line and "records" in line  # It never catches up.
    daemon.read(URL)
    site.await_shared(URL)
    daemon.read(URL, {"Cache-Control": "no-cache"})
    daemon.stop()
    daemon.machine.gateway.mend()
    caching(node=daemon.machine).stop()
    assert site.daemon().read(URL) == b"same"


def test_a_daemon_that_was_cut_off_does_not_roll_a_repository_back(site, caching, repository, machine):
    frame = repository(FRAME)
    frame.commit({"v": "1"})
    late, other = caching(), caching()
    late.machine.gateway.cut()
    machine().via(late, CLONE)
    late.stop()
    time.sleep(1.1)  # The times are in seconds.
    frame.commit({"v": "2"})
    machine().via(other, CLONE)
    other.stop()
    late.machine.gateway.mend()
    caching(node=late.machine).stop()
    assert [machine().via(daemon, CLONE) for daemon in (site.daemon(), site.daemon(node=late.machine))] == ["2", "2"]
