"""Many processes on one store at once. `test_races.py` arranges the narrow cases that this meets only by luck."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from machines import Repository, eventually
from operations import FILE, PROJECT, SHARED, SHARED_BYTES
from samples import FRESH, entry, random_bytes, size_of

pytestmark = pytest.mark.threads

ROUNDS, LONG_ROUNDS = 4, 50
CACHED_FILES = {f"http://cdn.test/{n}": random_bytes(100_000, n) for n in range(8)}
CACHED_REPOSITORIES = [f"http://git.test/cached/{n}" for n in range(2)]
LIMIT = 400_000


def run_together(rounds, *jobs):
    """Repeats each job in a thread of its own, until the slowest has had its rounds or one fails."""
    counts, failed = [0] * len(jobs), threading.Event()

    def repeat(position):
        try:
            while min(counts) < rounds and not failed.is_set():
                jobs[position](counts[position])
                counts[position] += 1
        except BaseException:
            failed.set()
            raise

    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(repeat, range(len(jobs))))


def test_import_remove_gc_check_eviction_and_serving_at_once(origin, world, far, machine, serve, cache, fault_step):
    releases = [world.bundle(world.old), world.bundle(world.new)]
    text = entry("file", url=SHARED) + entry("git", url=PROJECT, refs=["line-1"], mirrors=[f"{PROJECT}-copy"])
    passing = world.pack_elsewhere(world.machine.write("passing.toml", text), "passing")
    for url, body in CACHED_FILES.items():
        origin.put(url, body, FRESH)
    heads = {
        url: Repository(origin.repository_path(url), url).commit({"data": random_bytes(100_000, url)})
        for url in CACHED_REPOSITORIES
    }
    offline = serve(world.other_bundle(), releases[0])
    caching = [cache("--max-size", LIMIT) for _ in range(2)]
    cloner = machine()

    def import_and_remove(_):
        far.mirror("import", passing)
        far.mirror("remove", "passing")

    def download(n):
        for daemon in (offline, caching[n % 2]):
            assert daemon.get(FILE)[::2] in [(200, world.old.file), (200, world.new.file)]
            assert daemon.get(SHARED)[::2] == (200, SHARED_BYTES)

    def download_through_caches(_):
        for (url, body), daemon in itertools.product(CACHED_FILES.items(), caching):
            assert daemon.read(url) == body

    def clone(_):
        assert world.clone(offline.url, "--single-branch", "--branch=side") == {"side": world.other["side"]}

    def clone_through_caches(n):
        url, daemon = CACHED_REPOSITORIES[n % 2], caching[n // 2 % 2]
        script = f"rm -rf c; git -c http.proxy={daemon.url} clone -q {url} c; git -C c rev-parse HEAD"
        assert cloner.run("sh", "-ec", script).strip() == heads[url]

    def collect(_):
        assert json.loads(far.mirror("gc", "--json"))["warnings"] == []

    run_together(
        LONG_ROUNDS if fault_step else ROUNDS,
        lambda n: far.mirror("import", releases[n % 2]),
        import_and_remove,
        collect,
        lambda _: far.mirror("check", "--deep"),
        download,
        download_through_caches,
        clone,
        clone_through_caches,
    )
    eventually(lambda: size_of(far.store / "cache/files") + size_of(far.store / "cache/git") <= LIMIT)
    far.mirror("check", "--deep")
    assert [line for daemon in (offline, *caching) for line in daemon.log().splitlines() if "warning" in line] == []
