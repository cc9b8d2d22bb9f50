"""What a bucket costs: hits on local copies, and a file that must first come from the bucket."""

import filecmp
import json
import os
import statistics
import sys
from functools import partial
from pathlib import Path

from bench import bundles, clients, files
from bench.context import GIB, KIB, MIB, Context, digest, random_file
from bench.network import LOOPBACK, Machine, Network, shape
from bench.processes import BOTH_CORES, CLIENT_CORE, Command, Failure, require, run, wait_until
from bench.servers import mirror
from bench.servers.bucket import Bucket
from bench.servers.node import Node
from bench.servers.server import Server, free_port
from bench.table import Row, compared

SITE = "http://files.test"
LARGE_URL = f"{SITE}/large"
PLAIN = "no bucket"
DIRECT = "signed GET"
MEGABITS = (1000, 2500, 5000)


def bucket(context: Context) -> list[Row]:
    """hits with and without --bucket, and a cold 1 GiB file from SeaweedFS"""
    large = random_file(context.folder("large") / "large", context.size(1024, 16) * MIB)
    bundle = bundles.write(context, [(LARGE_URL, large)])
    near = Bucket(context, LOOPBACK)
    near.add(bundle)
    cold = _cold(context, near, LOOPBACK, large, "on loopback")
    # This adds thousands of files, which the cold daemons should not be reading about while they are timed.
    return _warm(context, near, large, bundle) + cold + _shaped(context, large, bundle)


def _warm(context: Context, bucket: Bucket, large: Path, large_bundle: Path) -> list[Row]:
    small = files.generate(context.folder("small"), f"{SITE}/small/%d", context.size(3000, 100), 4 * KIB)
    medium = files.generate(context.folder("medium"), f"{SITE}/medium/%d", 1, MIB)
    contents = small.contents() | medium.contents()
    bundle = bundles.write(context, contents.items(), "small")
    bucket.add(bundle)
    servers = {
        "mirror": mirror.serve(context, context.folder("store"), *bucket.flags, environment=bucket.environment),
        PLAIN: mirror.serve(context, mirror.imported(context, bundle, large_bundle)),
    }
    for server in servers.values():
        _wait_for_snapshots(LOOPBACK, f"http://127.0.0.1:{server.port}", 2)
        clients.warm(server, contents)
        _require_content(context, LOOPBACK, [*clients.curl(server, LARGE_URL), LARGE_URL], large)
    run("sync", "--file-system", context.scratch)

    def cost(server: Server, url: str, content: Path, times: int) -> float:
        return server.cost(lambda: clients.download(server, url, content, times)) * GIB / times / content.stat().st_size

    ((medium_url, medium_file),) = medium.contents().items()
    unrepeated = partial(clients.warm_hit_rate, files=small, unique=True)
    repeated = partial(clients.hit_rate, files=small.with_numbers(range(1)))
    rate, per_gib = "per CPU s", "CPU s/GiB"
    trials = {
        f"4 KiB hits on {len(small.numbers):,} files, no request twice": (rate, unrepeated),
        "4 KiB hits, one request repeated": (rate, repeated),
        "1 MiB hit": (per_gib, partial(cost, url=medium_url, content=medium_file, times=context.size(1000, 20))),
        f"{large.stat().st_size // MIB:,} MiB hit": (per_gib, partial(cost, url=LARGE_URL, content=large, times=1)),
    }
    rows = []
    for work, (unit, trial) in trials.items():
        figures = context.medians({name: partial(trial, server) for name, server in servers.items()}, repeats=3)
        rows.append(compared(f"{work}, with a bucket", unit, figures.pop("mirror"), figures, {}, is_rate=unit == rate))
    return rows


def _shaped(context: Context, large: Path, bundle: Path) -> list[Row]:
    try:
        require(os.geteuid() == 0, "they need root")
        network = Network(context)
        far, near = network.add(), network.add()
        shape(far, MEGABITS[0])
    except (Failure, OSError) as error:
        print(f"bucket skips the shaped links: {error}", file=sys.stderr)
        return []
    bucket = Bucket(context, far)
    bucket.add(bundle)
    rows = []
    for megabits in MEGABITS:
        shape(far, megabits)
        rows += _cold(context, bucket, near, large, f"at {megabits / 1000:g} Gbit/s")
    return rows


def _cold(context: Context, bucket: Bucket, machine: Machine, large: Path, where: str) -> list[Row]:
    size = large.stat().st_size
    signed: Command = [*bucket.curl, bucket.blob_url(digest(large))]
    node = Node(context, bucket, machine, context.folder("output") / "log", port=free_port(), cores=BOTH_CORES)
    proxied: Command = ["curl", "-q", "-sS", "--fail", "--proxy", node.url, LARGE_URL]

    def start_empty() -> None:
        node.start()
        _wait_for_snapshots(machine, node.url, 1)

    def measure(curl: Command) -> tuple[float, float]:
        """MB/s, and the milliseconds to the first byte."""
        run("sync", "--file-system", context.scratch)
        _touch_free_memory(context, size)
        report = "%{http_code} %{size_download} %{time_total} %{time_starttransfer}"
        status, got, total, first = run(
            *machine.enter, *curl, "-o", os.devnull, "-w", report, cores=CLIENT_CORE
        ).split()
        require((status, int(got)) == ("200", size), f"{curl[-1]} gave status {status} and {got} bytes")
        return size / 1e6 / float(total), float(first) * 1000

    def through_daemon() -> tuple[float, float]:
        start_empty()
        result = measure(proxied)
        node.destroy()
        return result

    # The timed rounds keep no bytes, so this checks them. It also warms the bucket's server for both.
    start_empty()
    _require_content(context, machine, proxied, large)
    node.destroy()
    results = context.interleave({"mirror": through_daemon, DIRECT: lambda: measure(signed)})
    rates = {name: statistics.median(rate for rate, _ in rounds) for name, rounds in results.items()}
    waits = {name: statistics.median(wait for _, wait in rounds) for name, rounds in results.items()}
    work = f"Cold {size // MIB:,} MiB file from a bucket {where}"
    return [
        compared(work, "MB/s", rates.pop("mirror"), rates, {DIRECT: 0.8}, is_rate=True),
        compared(f"{work}, to the first byte", "ms", waits.pop("mirror"), waits, {}),
    ]


def _touch_free_memory(context: Context, size: int) -> None:
    """A virtual machine may hand its free pages back to its host, and then takes seconds to get a GiB of them again."""
    filler = context.folder("filler") / "zeros"
    with filler.open("wb") as file:
        for _ in range(size // MIB):
            file.write(bytes(MIB))
    filler.unlink()


def _wait_for_snapshots(machine: Machine, url: str, count: int) -> None:
    """Asks for no file, which might start its download."""

    def are_known() -> bool:
        return len(json.loads(machine.run("curl", "-q", "-fsS", f"{url}/api/v1/snapshots"))["snapshots"]) >= count

    wait_until(are_known, "a daemon to see the bucket's snapshots")


def _require_content(context: Context, machine: Machine, curl: Command, content: Path) -> None:
    copy = context.folder("copy") / "file"
    machine.run(*curl, "-o", copy)
    require(filecmp.cmp(copy, content, shallow=False), f"{curl[-1]} came with the wrong bytes")
    copy.unlink()
