"""Hits over HTTP and HTTPS, against nginx and Squid."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from bench import bundles, clients, files
from bench.context import GIB, KIB, MIB, Context, random_file
from bench.origin import Origin, Upstream
from bench.processes import require
from bench.servers import mirror, nginx, squid
from bench.servers.server import Server
from bench.table import Row, compared

PEERS = {"nginx": nginx.cache, "Squid": squid.cache}
SMALL_TARGET = {"nginx": 1.25}


def start_caches(context: Context, origin: Upstream, *peers: str) -> dict[str, Server]:
    """mirror and those peers, all with the TLS version and cipher that mirror chose."""
    servers = {"mirror": mirror.cache(context, origin)}
    cipher = servers["mirror"].cipher(origin.ports["https"])
    for name in peers:
        servers[name] = PEERS[name](context, origin, cipher)
        require(servers[name].cipher(origin.ports["https"]) == cipher, f"{name} did not negotiate {cipher}")
    return servers


def warm_caches(context: Context, origin: Origin, contents: Mapping[str, Path], *peers: str) -> dict[str, Server]:
    servers = start_caches(context, origin, *peers)
    for server in servers.values():
        clients.warm(server, contents)
    return servers


def small(context: Context) -> list[Row]:
    """4 KiB keep-alive hits, from the cache, a snapshot and a bundle in place"""
    origin = Origin(context)
    many = files.publish(origin, context.size(3000, 100), 4 * KIB)
    contents = many.contents()
    servers = warm_caches(context, origin, contents, *PEERS)
    bundle = bundles.write(context, contents.items())
    sources = {
        "the cache": servers.pop("mirror"),
        "a snapshot": mirror.serve(context, mirror.imported(context, bundle)),
        "a bundle in place": mirror.in_place(context, bundle),
    }
    for server in sources.values():
        clients.require_hits(server, contents)

    def compare(pattern: str, own: Mapping[str, Server], trial: Callable[[Server], float]) -> list[Row]:
        trials = {name: partial(trial, server) for name, server in {**own, **servers}.items()}
        with origin.unasked():
            rates = context.medians(trials, repeats=3)
        peers = {name: rates[name] for name in PEERS}
        return [
            compared(f"4 KiB hits from {name}, {pattern}", "per CPU s", rates[name], peers, SMALL_TARGET, is_rate=True)
            for name in own
        ]

    # This comes first, so that nothing which the other requests leave in a server's memory can affect it.
    repeated = compare(
        "one request repeated",
        {name: sources[name] for name in ("the cache", "a snapshot")},
        partial(clients.hit_rate, files=many.with_numbers(range(1))),
    )
    unrepeated = partial(clients.warm_hit_rate, files=many, unique=True)
    return compare(f"{len(contents):,} files, no request twice", sources, unrepeated) + repeated


def _large(context: Context, scheme: str, target: float) -> list[Row]:
    origin = Origin(context)
    size = context.size(256, 8) * MIB
    url, content = origin.url("large", scheme), random_file(origin.folder / "large", size)
    servers = warm_caches(context, origin, {url: content}, *PEERS)

    def trial(name: str) -> float:
        times = 1 if name == "Squid" else 4  # Squid is slow, and no target is set by it.
        return servers[name].cost(lambda: clients.download(servers[name], url, content, times)) * GIB / (times * size)

    with origin.unasked():
        costs = context.medians({name: partial(trial, name) for name in servers})
    return [
        compared(f"{size // MIB} MiB hit, {scheme.upper()}", "CPU s/GiB", costs.pop("mirror"), costs, {"nginx": target})
    ]


def http(context: Context) -> list[Row]:
    """a 256 MiB hit over HTTP"""
    return _large(context, "http", 0.9)


def https(context: Context) -> list[Row]:
    """a 256 MiB hit over HTTPS"""
    return _large(context, "https", 1.25)


def handshake(context: Context) -> list[Row]:
    """a new CONNECT, a full TLS handshake and one tiny hit"""
    origin = Origin(context)
    url, content = origin.url("tiny", "https"), random_file(origin.folder / "tiny", 16)
    servers = warm_caches(context, origin, {url: content}, "Squid")
    times = context.size(200, 10)

    def trial(server: Server) -> float:
        return server.cost(lambda: clients.download(server, url, content, times, reconnect=True)) * 1000 / times

    with origin.unasked():
        costs = context.medians({name: partial(trial, server) for name, server in servers.items()}, repeats=3)
    return [compared("New CONNECT and TLS handshake", "CPU ms", costs.pop("mirror"), costs, {"Squid": 1.25})]
