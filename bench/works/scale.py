"""Many entries, many downloads, and a small hit among large ones."""

import contextlib
import dataclasses
import http.client
import socket
import ssl
import statistics
import time
from functools import partial
from pathlib import Path

from bench import bundles, clients
from bench.context import KIB, MIB, Context, random_file
from bench.origin import HOST, Origin
from bench.processes import peak_memory, require, started
from bench.servers import mirror
from bench.servers.server import Server
from bench.table import Row, compared, figure
from bench.works.hits import warm_caches

# What counts as the same cost, and as not held up.
SAME = 0.9
PROMPT_MS = 10


def _connection(server: Server) -> contextlib.closing[http.client.HTTPConnection]:
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60))


def _require_hit(server: Server, response: http.client.HTTPResponse, size: int) -> None:
    status = response.getheader(server.hit_header, "")
    is_hit = response.status == 200 and response.length == size and status.startswith(server.hit_value)
    require(is_hit, f"not a correct hit: {response.status} {response.length} {status}")


def _hit(server: Server, connection: http.client.HTTPConnection, url: str, content: bytes) -> None:
    connection.request("GET", url)
    response = connection.getresponse()
    _require_hit(server, response, len(content))
    require(response.read() == content, f"{url} came with the wrong bytes")


def entries(context: Context) -> list[Row]:
    """a hit's cost and the start-up time with 1,000 and 1,000,000 entries"""
    few, many = context.size(1000, 100), context.size(1_000_000, 2000)
    url, content = f"http://{HOST}/files/%d", random_file(context.scratch / "content", 4 * KIB)
    stores = {
        f"{count:,} entries": mirror.imported(
            context, bundles.write(context, ((url % n, content) for n in range(count)))
        )
        for count in (few, many)
    }
    small, large = stores

    def start_up(store: Path) -> float:
        with contextlib.ExitStack() as cleanup:
            start = time.perf_counter()
            server = mirror.serve(dataclasses.replace(context, cleanup=cleanup), store)
            with _connection(server) as connection:
                _hit(server, connection, url % 0, content.read_bytes())
            return (time.perf_counter() - start) * 1000

    starts = context.medians({name: partial(start_up, store) for name, store in stores.items()})
    rows = [Row(f"Start to first hit, {large}", f"{figure(starts[large])} ms", f"{small} {figure(starts[small])}")]
    rows[0].target, rows[0].reached = "under 1 s", starts[large] < 1000
    servers = {name: mirror.serve(context, store) for name, store in stores.items()}
    patterns = {
        f"the same {few:,} URLs": (False, {small: few, large: few}),
        "any URL, no request twice": (True, {small: few, large: many}),
    }
    for pattern, (unique, spreads) in patterns.items():
        trials = {
            name: partial(clients.hit_rate, servers[name], url, content, spreads[name], unique) for name in servers
        }
        rates = context.medians(trials, repeats=3)
        rows.append(
            compared(
                f"4 KiB hits among {large}, {pattern}",
                "per CPU s",
                rates.pop(large),
                rates,
                {small: SAME},
                is_rate=True,
            )
        )
    return rows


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
                _require_hit(server, response, len(content))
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
    servers = warm_caches(context, origin, url, small, "nginx")
    for server in servers.values():
        for large_url in large_urls:
            clients.warm(context, server, large_url, large)

    def trial(server: Server) -> float:
        with contextlib.ExitStack() as running:
            # Niced, so that the small hit's client does not wait for the core that it shares with them.
            transfers = [
                running.enter_context(
                    started(["nice", "-n19", *clients.curl(server, each), *["-o", "/dev/null", each] * 1000])
                )
                for each in large_urls * context.size(4, 1)
            ]
            connection = running.enter_context(_connection(server))
            time.sleep(0.3)
            waits: list[float] = []
            deadline = time.perf_counter() + (0.2 if context.quick else 2)
            while (start := time.perf_counter()) < deadline or len(waits) < 2:
                _hit(server, connection, url, content)
                waits.append((time.perf_counter() - start) * 1000)
                time.sleep(0.003)
            require(all(each.poll() is None for each in transfers), "a large transfer ended early")
        return statistics.quantiles(waits, n=100, method="inclusive")[-1]

    with origin.unasked():
        waits = context.medians({name: partial(trial, server) for name, server in servers.items()})
    own = waits.pop("mirror")
    row = compared("4 KiB hit beside large transfers, 99th percentile", "ms", own, waits, {"nginx": 1})
    row.target += f", or under {PROMPT_MS} ms"
    row.reached = row.reached or own < PROMPT_MS
    return [row]
