"""A small hit's latency while other files are committed to a slow disk."""

import itertools
import sys
import threading
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import clients, files
from bench.context import KIB, Context
from bench.processes import require, run
from bench.servers import mirror, nginx
from bench.servers.server import Server
from bench.slow_syncs import SlowSyncs
from bench.table import Row, figure
from bench.works.scale import PROMPT_MS, percentile_99

SYNC_DELAY = 0.1
# One client fetches new files of each size, with this pause after each file.
COLD_SIZES = [4 * KIB, 4 * KIB, 64 * KIB, 512 * KIB]
COLD_PAUSE = 0.05


def _fetch_until(done: threading.Event, server: Server, contents: Mapping[str, Path]) -> dict[str, Path]:
    """Returns those that it got."""
    fetched = {}
    with clients.connect(server) as connection:
        for url, path in contents.items():
            connection.request("GET", url)
            response = connection.getresponse()
            require(response.status == 200 and response.read() == path.read_bytes(), f"{url} came wrong")
            fetched[url] = path
            if done.wait(COLD_PAUSE):
                break
    return fetched


def commits(context: Context) -> list[Row]:
    """a small hit's latency while new files are committed, each sync taking 100 ms"""
    origin, seconds = nginx.FastOrigin(context), context.size(4, 2)
    # Otherwise Python would keep the timed thread waiting for 5 ms whenever another runs.
    context.cleanup.callback(sys.setswitchinterval, sys.getswitchinterval())
    sys.setswitchinterval(0.0002)
    syncs = SlowSyncs(lambda: mirror.cache(context, origin))
    server, held = syncs.server, files.publish(origin, context.size(300, 20), 4 * KIB).contents()
    clients.warm(server, held)
    bodies = [(url, path.read_bytes()) for url, path in held.items()]
    requests = ((url, body, {"X-Request-Id": uuid.uuid4().hex}) for url, body in itertools.cycle(bodies))

    def trial() -> list[float]:
        batches = [files.publish(origin, int(seconds / COLD_PAUSE), size).contents() for size in COLD_SIZES]
        run("sync", "--file-system", context.scratch)
        done = threading.Event()
        syncs.delay, before = SYNC_DELAY, syncs.count
        with ThreadPoolExecutor(len(batches)) as pool:
            fetchers = [pool.submit(_fetch_until, done, server, batch) for batch in batches]
            try:
                waits = clients.latencies(server, requests, seconds)
                require(syncs.count > before, "nothing was synced while the hits were timed")
            finally:
                syncs.delay = 0
                done.set()
        for fetcher in fetchers:
            clients.require_hits(server, fetcher.result())
        return waits

    # The rounds are pooled, since a median would hide a rare stall.
    waits = [wait for _ in range(context.rounds) for wait in trial()]
    work = f"4 KiB hit beside commits with {SYNC_DELAY * 1000:.0f} ms syncs"
    return [
        Row(f"{work}, {name}", f"{figure(wait)} ms", target=f"under {PROMPT_MS} ms", reached=wait < PROMPT_MS)
        for name, wait in [("99th percentile", percentile_99(waits)), ("maximum", max(waits))]
    ]
