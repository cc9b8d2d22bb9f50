"""Many clients of every kind against a bad origin. SOAK_SECONDS and SOAK_CLIENTS make it a long run."""

import contextlib
import http.client
import os
import random
import shutil
import ssl
import statistics
import threading
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from machines import eventually
from samples import DEP, FRAME, FRESH, entry, random_bytes, size_of

pytestmark = pytest.mark.threads

SECONDS = int(os.environ.get("SOAK_SECONDS", 8))
CLIENTS = int(os.environ.get("SOAK_CLIENTS", 20))
SOURCE = random_bytes(3_000_000)
ROOM = 48 << 20
STALL = 3
# Each of two threads keeps 32 idle connections to upstream, for 30 s.
POOLED, POOL_SECONDS = 64, 30


def content_of(url):
    chance = random.Random(zlib.crc32(url.encode()))
    start = chance.randrange(1_000_000)
    return SOURCE[start : start + chance.choice([100, 4096, 70_000, 300_000, 2_000_000])]


def answer(request):
    """What the path says: whole, cut where it can or cannot be resumed, or stalled."""
    kind, body = request.url.split("/")[3], content_of(request.url)
    if kind == "resumable":
        request.send_ranged(body, '"1"', most=len(body) // 2 + 1)
    elif kind == "cut" and random.random() < 0.7:
        request.send(200, body, FRESH, cut_after=len(body) // 2)
    elif kind == "stalled":
        request.send(200, body[:50], FRESH | {"Content-Length": len(body)})
        time.sleep(random.choice([STALL / 10, STALL + 1]))
        request.wfile.write(body[50:])
    else:
        request.send(200, body, FRESH)


class Client:
    def __init__(self, daemon, trust, machine, heads, seed):
        self.daemon, self.trust, self.machine, self.heads = daemon, trust, machine, heads
        self.chance = random.Random(seed)
        self.counts = Counter()

    def work_until(self, stopped):
        weights = {"packed": 20, "hot": 35, "cold": 20, "resumable": 6, "cut": 6, "stalled": 3, "clone": 1}
        while not stopped.wait(self.chance.random() * CLIENTS / 200):
            [kind] = self.chance.choices(list(weights), list(weights.values()))
            self.counts[f"{kind}: {self.clone() if kind == 'clone' else self.download(kind)}"] += 1
        return self.counts

    def clone(self):
        url, flags = self.chance.choice([FRAME, DEP]), self.chance.choice(["", "--depth=1"])
        script = f"if git clone -q --bare {flags} {url} c; then git -C c rev-parse HEAD; fi"
        head = self.machine.via(self.daemon, script).strip()
        shutil.rmtree(self.machine.home / "c", ignore_errors=True)
        assert not head or head in self.heads[url]
        return "whole" if head else "error"

    def download(self, kind):
        scheme = self.chance.choice(["http", "https"])
        path = f"/{kind}/{self.chance.randrange({'packed': 4, 'hot': 20}.get(kind, 300))}"
        wanted, headers = content_of(f"{scheme}://files.test{path}"), {}
        if self.chance.random() < 0.2:
            start = self.chance.randrange(len(wanted))
            wanted, headers = wanted[start:], {"Range": f"bytes={start}-"}
        if scheme == "https":
            link = http.client.HTTPSConnection("127.0.0.1", self.daemon.port, timeout=120, context=self.trust)
            link.set_tunnel("files.test")
        else:
            link = http.client.HTTPConnection("127.0.0.1", self.daemon.port, timeout=120)
        with contextlib.closing(link):
            link.request("GET", path if scheme == "https" else f"http://files.test{path}", headers=headers)
            with link.getresponse() as response:
                return self.judge(response, wanted, 206 if headers else 200)

    def judge(self, response, wanted, status):
        if response.status in (502, 504):
            return "error"
        assert response.status == status, response.read()[:500]
        if self.chance.random() < 0.1:
            assert wanted.startswith(response.read1(1000))
            return "left early"
        try:
            received, is_cut = response.read(), False
        except http.client.IncompleteRead as cut:
            received, is_cut = cut.partial, True
        is_right = wanted.startswith(received) if is_cut else received == wanted
        assert is_right
        return "error" if is_cut else "whole"


def footprint(pid):
    """Resident MiB, descriptors and child processes."""
    process = Path(f"/proc/{pid}")
    resident = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20
    children = 0
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            children += status.read_text().rpartition(")")[2].split()[1] == str(pid)
    return resident, len(os.listdir(process / "fd")), children


def test_no_wrong_byte_and_no_leak(origin, repository, pack, cache, far, machine):
    for scheme in ("http", "https"):
        origin.on(f"{scheme}://files.test/", answer)
    repositories = {url: repository(url) for url in (FRAME, DEP)}
    heads = {url: {each.commit({"data": random_bytes(300_000)})} for url, each in repositories.items()}
    packed = [f"{scheme}://files.test/packed/{number}" for scheme in ("http", "https") for number in range(4)]
    far.mirror("import", pack("".join(entry("file", url=url) for url in packed)))
    daemon = cache("--max-size", ROOM, "--stall-timeout", STALL, "--threads", 2)
    trust = ssl.create_default_context(cafile=far.store / "ca/ca.pem")
    clients = [Client(daemon, trust, machine(), heads, seed) for seed in range(CLIENTS)]
    for _ in range(2):  # Each thread opens its event queue for its first connection.
        assert daemon.get("/healthz")[0] == 200
    before, samples, stopped = footprint(daemon.process.pid), [], threading.Event()

    with ThreadPoolExecutor(CLIENTS) as pool:
        results = pool.map(lambda client: client.work_until(stopped), clients)
        try:
            end = time.monotonic() + SECONDS
            while time.monotonic() < end or len(samples) < 4:
                time.sleep(1)
                samples.append(footprint(daemon.process.pid))
                frame = repositories[FRAME]
                commit = frame.git("commit-tree", "-p", "HEAD", "-m", "Change", "HEAD^{tree}")
                heads[FRAME].add(commit)
                frame.git("update-ref", "HEAD", commit)
        finally:
            stopped.set()
        counts = sum(results, Counter())

    quarters = [samples[len(samples) * n // 4 : len(samples) * (n + 1) // 4] for n in range(4)]
    medians = [[statistics.median(column) for column in zip(*quarter, strict=True)] for quarter in quarters]
    is_long = SECONDS >= 120  # A short run is all warming up.
    time.sleep(POOL_SECONDS if is_long else 0)
    at_rest = before[1] + (0 if is_long else POOLED)
    print(f"\n{counts.total()} requests", *sorted(counts.items()), sep="\n")
    print("MiB, descriptors, children: before", before, "by quarter", medians, "after", footprint(daemon.process.pid))

    assert counts["packed: whole"] > 0
    assert counts["packed: error"] == 0
    assert counts["cold: whole"] > counts["cold: error"]
    assert not is_long or medians[3][0] <= medians[1][0] * 1.1
    eventually(lambda: (now := footprint(daemon.process.pid))[1] <= at_rest and now[2] == 0)
    eventually(lambda: size_of(far.store / "cache/files") <= ROOM)
    far.mirror("check", "--deep")
