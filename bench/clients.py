"""wrk, curl and Python's own client, with every answer checked."""

import contextlib
import filecmp
import http.client
import random
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from bench.context import memory_folder
from bench.files import Files
from bench.processes import CLIENT_CORE, Command, require, run
from bench.servers.server import Server

AT_ONCE = 16

# A URL, the body that it should have, and headers to send.
Request = tuple[str, bytes, Mapping[str, str]]


def hit_rate(server: Server, files: Files, *, unique: bool = False) -> float:
    """Keep-alive hits on random URLs, for each CPU-second of the server's. A unique request has a header of its own."""
    command: Command = ["wrk", "-t1", "-c64", "-d1s", "-s", Path(__file__).with_name("hits.lua")]
    arguments: Command = [files.url, len(files.numbers), files.numbers.step, files.folder, files.different]
    arguments = [*arguments, server.hit_header, server.hit_value, *([random.getrandbits(48)] if unique else [])]
    before = server.cpu()
    output = run(*command, f"http://127.0.0.1:{server.port}", "--", *arguments, cores=CLIENT_CORE)
    cost = server.cpu() - before
    answers, wrong = map(int, output.split()[-2:])
    require(answers and not wrong, f"{wrong} of {answers} answers for {files.url} were not correct hits")
    return answers / cost


def warm_hit_rate(server: Server, files: Files, *, unique: bool) -> float:
    """After a pass of the same kind, since a server may have forgotten things during the others' turns."""
    hit_rate(server, files, unique=unique)
    return hit_rate(server, files, unique=unique)


def curl(server: Server, url: str) -> Command:
    """The command, without the URL."""
    command: Command = ["curl", "-q", "-sS", "--fail", "--http1.1", "--max-time", 120, "--cacert", server.ca]
    if server.tls_port:
        return [*command, "--connect-to", f"::127.0.0.1:{server.tls_port if url.startswith('https') else server.port}"]
    return [*command, "--proxy", f"http://127.0.0.1:{server.port}"]


def fetch(server: Server, contents: Mapping[str, Path]) -> tuple[float, int]:
    """Gets URLs of one scheme, several at once. Returns the wall seconds, and how many were hits."""
    with memory_folder() as folder:
        copies = {url: folder / str(number) for number, url in enumerate(contents)}
        config = folder / "config"
        config.write_text("".join(f'url = "{url}"\noutput = "{copy}"\n' for url, copy in copies.items()))
        command: Command = [*curl(server, next(iter(contents))), "--config", config]
        parallel: Command = ["--parallel", "--parallel-immediate", "--parallel-max", AT_ONCE]
        start = time.perf_counter()
        statuses = run(*command, *parallel, "-w", f"%header{{{server.hit_header}}}\n", cores=CLIENT_CORE)
        seconds = time.perf_counter() - start
        for url, copy in copies.items():
            require(filecmp.cmp(copy, contents[url], shallow=False), f"{url} came with the wrong bytes")
    return seconds, sum(status.startswith(server.hit_value) for status in statuses.splitlines())


def require_hits(server: Server, contents: Mapping[str, Path]) -> None:
    _, hits = fetch(server, contents)
    require(hits == len(contents), f"only {hits} of {len(contents)} URLs like {next(iter(contents))} were hits")


def warm(server: Server, contents: Mapping[str, Path]) -> None:
    fetch(server, contents)
    require_hits(server, contents)


def download(server: Server, url: str, content: Path, times: int, *, reconnect: bool = False) -> None:
    report = f"%{{num_connects}} %{{http_code}} %{{size_download}} %header{{{server.hit_header}}}\n"
    flags = ["--no-sessionid", "-H", "Connection: close"] if reconnect else []
    output = run(*curl(server, url), *flags, "-w", report, *["-o", "/dev/null", url] * times, cores=CLIENT_CORE)
    require(len(output.splitlines()) == times, f"curl did not get {url} {times} times")
    for line in output.splitlines():
        connects, _, answer = line.partition(" ")
        require(answer.startswith(f"200 {content.stat().st_size} {server.hit_value}"), f"not a hit: {url}: {answer}")
        require(connects == "1" or not reconnect, f"a connection for {url} was reused")


def connect(server: Server) -> contextlib.closing[http.client.HTTPConnection]:
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60))


def require_hit(server: Server, response: http.client.HTTPResponse, size: int) -> None:
    status = response.getheader(server.hit_header, "")
    is_hit = response.status == 200 and response.length == size and status.startswith(server.hit_value)
    require(is_hit, f"not a correct hit: {response.status} {response.length} {status}")


def hit(server: Server, connection: http.client.HTTPConnection, request: Request) -> None:
    url, content, headers = request
    connection.request("GET", url, headers=headers)
    response = connection.getresponse()
    require_hit(server, response, len(content))
    require(response.read() == content, f"{url} came with the wrong bytes")


def latencies(server: Server, requests: Iterator[Request], seconds: float) -> list[float]:
    """The milliseconds that each hit takes, one after another with a pause between."""
    waits: list[float] = []
    deadline = time.perf_counter() + seconds
    with connect(server) as connection:
        while (start := time.perf_counter()) < deadline or len(waits) < 2:
            hit(server, connection, next(requests))
            waits.append((time.perf_counter() - start) * 1000)
            time.sleep(0.003)
    return waits
