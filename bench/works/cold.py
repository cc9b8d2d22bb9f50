"""The wall time of fetching through a cache what it has never seen."""

import shutil
import statistics
import time
from functools import partial

from bench import clients, files
from bench.context import KIB, MIB, Context
from bench.processes import require, run
from bench.servers import nginx
from bench.servers.server import Server
from bench.table import Row, compared
from bench.works.hits import start_caches

TARGET = 0.8
SAMPLE = 50
COMMIT_SECONDS = 1


def cold(context: Context) -> list[Row]:
    """1,000 cold 4 KiB files, and one of 256 MiB, from a fast origin"""
    origin = nginx.FastOrigin(context)
    servers = start_caches(context, origin, "nginx")

    def trial(server: Server, count: int, size: int) -> tuple[float, float]:
        """Wall seconds, and the server's CPU seconds with its commit."""
        new = files.publish(origin, count, size)
        run("sync", "--file-system", context.scratch)
        before = server.cpu()
        seconds, hits = clients.fetch(server, new.contents())
        time.sleep(COMMIT_SECONDS)
        cpu = server.cpu() - before
        require(hits == 0, f"{hits} new URLs were hits")
        clients.require_hits(server, new.with_numbers(new.numbers[:: max(1, count // SAMPLE)]).contents())
        if count == 1:  # Small files stay, since ext4 is slow to make files just after many are deleted.
            shutil.rmtree(new.folder)
        return seconds, cpu

    def compare(work: str, count: int, size: int, repeats: int) -> list[Row]:
        trials = {name: partial(trial, server, count, size) for name, server in servers.items()}
        results = context.interleave(trials, repeats)
        times = {name: statistics.median(wall for wall, _ in rounds) for name, rounds in results.items()}
        costs = {name: statistics.median(cpu for _, cpu in rounds) for name, rounds in results.items()}
        return [
            compared(work, "s", times.pop("mirror"), times, {"nginx": TARGET}),
            compared(f"{work}, with the commit afterwards", "CPU s", costs.pop("mirror"), costs, {}),
        ]

    count, large = context.size(1000, 40), context.size(256, 8)
    return [
        *compare(f"{count:,} cold 4 KiB files, {clients.AT_ONCE} at a time", count, 4 * KIB, repeats=5),
        *compare(f"One cold {large} MiB file", 1, large * MIB, repeats=1),
    ]
