"""Many entries, many downloads, and a small hit among large ones."""

import contextlib
import dataclasses
import http.client
import itertools
import math
import socket
import ssl
import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from bench import bundles, clients, files
from bench.context import KIB, MIB, Context, random_file
from bench.files import Files
from bench.origin import HOST, Origin
from bench.processes import peak_memory, require, started
from bench.servers import mirror
from bench.servers.server import Server
from bench.table import Row, compared, figure
from bench.works.hits import warm_caches

# What counts as the same cost, and as not held up.
SAME = 0.9
PROMPT_MS = 10


def percentile_99(values: list[float]) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[-1]


def _start_up(context: Context, start: Callable[[Context], Server], held: Files) -> tuple[float, float]:
    """The milliseconds to the first hit, and the peak MiB resident by then."""
    [(url, path)] = held.with_numbers(range(1)).contents().items()
    with contextlib.ExitStack() as cleanup:
        began = time.perf_counter()
        server = start(dataclasses.replace(context, cleanup=cleanup))
        with clients.connect(server) as connection:
            clients.hit(server, connection, (url, path.read_bytes(), {}))
        return (time.perf_counter() - began) * 1000, peak_memory(server.pid) / MIB


def _start_up_rows(context: Context, held: Files, stores: Mapping[str, Path], bundle: Path) -> list[Row]:
    """Takes the small store and the large one, and the bundle of the large one."""
    small, large = stores
    starts = {name: partial(mirror.serve, store=store) for name, store in stores.items()}
    starts["in place"] = partial(mirror.in_place, bundle=bundle)
    results = context.interleave({name: partial(_start_up, context, start, held) for name, start in starts.items()})
    times = {name: statistics.median(each[0] for each in rounds) for name, rounds in results.items()}
    peak = max(each[1] for each in results["in place"])
    work = f"Start to first hit, {large}"
    imported = Row(work, f"{figure(times[large])} ms", f"{small} {figure(times[small])}")
    imported.target, imported.reached = "under 1 s", times[large] < 1000
    return [imported, Row(f"{work} served in place", f"{figure(times['in place'])} ms, {figure(peak)} MiB resident")]


def entries(context: Context) -> list[Row]:
    """a hit's cost, start-up time and memory with 3,000 and 1,000,000 entries"""
    count, total, repeated = context.size(3000, 100), context.size(1_000_000, 2000), context.size(1000, 50)
    few = files.generate(context.folder("files"), f"http://{HOST}/files/%d", count, 4 * KIB)
    many = few.with_numbers(range(total))
    # Scattered over the index, by a step that comes to each different file once.
    step = next(step for step in range(total // count, 0, -1) if math.gcd(step, count) == 1)
    scattered = few.with_numbers(range(0, count * step, step))
    small, large = f"{count:,} entries", f"{total:,} entries"
    packed = {name: bundles.write(context, held.contents().items()) for name, held in [(small, few), (large, many)]}
    stores = {name: mirror.imported(context, bundle) for name, bundle in packed.items()}
    rows = _start_up_rows(context, few, stores, packed[large])
    servers = {name: mirror.serve(context, store) for name, store in stores.items()}

    def compare(pattern: str, among_few: Files, among_many: Files, *, unique: bool) -> Row:
        trials = {
            name: partial(clients.warm_hit_rate, servers[name], asked, unique=unique)
            for name, asked in [(small, among_few), (large, among_many)]
        }
        rates = context.medians(trials, repeats=3)
        work = f"4 KiB hits among {large}, {pattern}"
        return compared(work, "per CPU s", rates.pop(large), rates, {small: SAME}, is_rate=True)

    same = few.with_numbers(range(repeated))
    return [
        *rows,
        compare(f"the same {repeated:,} requests repeated", same, same, unique=False),
        compare(f"{count:,} files, no request twice", few, scattered, unique=True),
        compare("any URL, no request twice", few, many, unique=True),
        Row("Peak memory after those hits", f"{figure(peak_memory(servers[large].pid) / MIB)} MiB resident"),
    ]


def _slow_download(
    cleanup: contextlib.ExitStack, server: Server, tls: ssl.SSLContext | None
) -> http.client.HTTPResponse:
    connection = cleanup.enter_context(socket.socket())
    # With loopback's own sizes the kernel would buffer megabytes for each.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 * KIB)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1460)
    connection.settimeout(60)
    connection.connect(("127.0.0.1", server.port))
    if tls:
        connection = cleanup.enter_context(server.secure(connection, 443, tls))
    connection.sendall(f"GET {'' if tls else f'http://{HOST}'}/large HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode())
    response = cleanup.enter_context(http.client.HTTPResponse(connection))
    response.begin()
    return response


def memory(context: Context) -> list[Row]:
    """the peak RSS with 2,000 slow downloads, HTTP and HTTPS"""
    count, piece = context.size(2000, 20), 32 * KIB
    path = random_file(context.scratch / "large", context.size(64, 8) * MIB)
    content = path.read_bytes()
    store = mirror.imported(context, bundles.write(context, [(f"https://{HOST}/large", path)]))
    rows = []
    for scheme in ("HTTP", "HTTPS"):
        with contextlib.ExitStack() as cleanup:
            server = mirror.serve(dataclasses.replace(context, cleanup=cleanup), store)
            tls = ssl.create_default_context(cafile=server.ca) if scheme == "HTTPS" else None
            responses = [_slow_download(cleanup, server, tls) for _ in range(count)]
            for response in responses:
                clients.require_hit(server, response, len(content))
            for start in range(0, 4 * piece, piece):
                expected = content[start : start + piece]
                require(all(each.read(piece) == expected for each in responses), "a download has the wrong bytes")
            peak = peak_memory(server.pid) / MIB
        work = f"{count:,} slow downloads, {scheme}"
        rows.append(Row(work, f"{figure(peak)} MiB resident", target="200 MiB", reached=peak <= 200))
    return rows


def latency(context: Context) -> list[Row]:
    """a small hit's latency beside 8 large transfers, half of them HTTPS"""
    origin = Origin(context)
    small = random_file(origin.folder / "small", 4 * KIB)
    large = random_file(origin.folder / "large", context.size(256, 8) * MIB)
    url, content = origin.url("small"), small.read_bytes()
    large_urls = [origin.url("large", scheme) for scheme in origin.ports]
    servers = warm_caches(context, origin, {url: small}, "nginx")
    for server in servers.values():
        for large_url in large_urls:
            clients.warm(server, {large_url: large})

    def trial(server: Server) -> float:
        with contextlib.ExitStack() as running:
            # Niced, so that the small hit's client does not wait for the core that it shares with them.
            transfers = [
                running.enter_context(
                    started(["nice", "-n19", *clients.curl(server, each), *["-o", "/dev/null", each] * 1000])
                )
                for each in large_urls * context.size(4, 1)
            ]
            time.sleep(0.3)
            waits = clients.latencies(server, itertools.repeat((url, content, {})), 0.2 if context.quick else 2)
            require(all(each.poll() is None for each in transfers), "a large transfer ended early")
        return percentile_99(waits)

    with origin.unasked():
        waits = context.medians({name: partial(trial, server) for name, server in servers.items()})
    own = waits.pop("mirror")
    row = compared("4 KiB hit beside large transfers, 99th percentile", "ms", own, waits, {"nginx": 1})
    row.target += f", or under {PROMPT_MS} ms"
    row.reached = row.reached or own < PROMPT_MS
    return [row]
