"""Many clients that want one slow file which is not yet held."""

import contextlib
import http.client
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.context import Context, random_file
from bench.origin import SLOW_PIECE, Origin
from bench.processes import require
from bench.servers import mirror, nginx
from bench.servers.server import Server
from bench.table import Row, figure


def _first_byte(server: Server, url: str, content: bytes, together: threading.Barrier) -> float:
    """When the first byte of the body came."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
        connection.connect()
        together.wait(30)
        connection.request("GET", url)
        response = connection.getresponse()
        first = response.read(1)
        arrival = time.perf_counter()
        require(response.status == 200 and first + response.read() == content, f"{url} came wrong")
        return arrival


def herd(context: Context) -> list[Row]:
    """50 clients on one cold slow file"""
    origin = Origin(context)
    count = context.size(50, 5)
    content = random_file(origin.folder / "file", context.size(32, 4) * SLOW_PIECE).read_bytes()
    own = mirror.cache(context, origin)
    servers = {"mirror": own, "nginx": nginx.cache(context, origin, own.cipher(origin.ports["https"]))}

    def trial(server: Server) -> tuple[int, float]:
        before = len(origin.requests)
        client = partial(_first_byte, server, origin.url(f"file?slow={before}"), content, threading.Barrier(count))
        with ThreadPoolExecutor(count) as pool:
            arrivals = [each.result() for each in [pool.submit(client) for _ in range(count)]]
        return len(origin.requests) - before, (max(arrivals) - min(arrivals)) * 1000

    results = context.interleave({name: partial(trial, server) for name, server in servers.items()})
    fetches = {name: max(each[0] for each in rounds) for name, rounds in results.items()}
    spreads = {name: statistics.median(each[1] for each in rounds) for name, rounds in results.items()}
    cells = {name: f"{fetches[name]} fetched, first bytes within {figure(spreads[name])} ms" for name in servers}
    row = Row(f"{count} clients, one cold slow file", cells["mirror"], f"nginx {cells['nginx']}")
    row.target, row.reached = "1 fetched, within 50 ms", fetches["mirror"] == 1 and spreads["mirror"] <= 50
    return [row]
