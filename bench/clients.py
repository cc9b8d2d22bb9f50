"""wrk and curl, with every answer checked."""

from pathlib import Path

from bench.context import Context, digest
from bench.processes import CLIENT_CORE, Command, require, run
from bench.servers.server import Server


def hit_rate(server: Server, url: str, content: Path, spread: int = 0, unique: bool = False) -> float:
    """Keep-alive hits for each CPU-second of the server's. With a spread, the URL has a %d for numbers below it."""
    command: Command = ["wrk", "-t1", "-c64", "-d1s", "-s", Path(__file__).with_name("hits.lua")]
    arguments: Command = [url, content, server.hit_header, server.hit_value, spread, int(unique)]
    before = server.cpu()
    output = run(*command, f"http://127.0.0.1:{server.port}", "--", *arguments, cores=CLIENT_CORE)
    cost = server.cpu() - before
    answers, wrong = map(int, output.split()[-2:])
    require(answers and not wrong, f"{wrong} of {answers} answers for {url} were not correct hits")
    return answers / cost


def curl(server: Server, url: str) -> Command:
    """The command, without the URL."""
    command: Command = ["curl", "-q", "-sS", "--fail", "--http1.1", "--max-time", 120, "--cacert", server.ca]
    if server.tls_port:
        return [*command, "--connect-to", f"::127.0.0.1:{server.tls_port if url.startswith('https') else server.port}"]
    return [*command, "--proxy", f"http://127.0.0.1:{server.port}"]


def warm(context: Context, server: Server, url: str, content: Path) -> None:
    """Fills the cache, and checks the bytes of a hit."""
    copy = context.scratch / "download"
    for _ in range(2):
        run(*curl(server, url), "-o", copy, url)
    require(digest(copy) == digest(content), f"{url} came with the wrong bytes")
    copy.unlink()


def download(server: Server, url: str, content: Path, times: int, *, reconnect: bool = False) -> None:
    report = f"%{{num_connects}} %{{http_code}} %{{size_download}} %header{{{server.hit_header}}}\n"
    flags = ["--no-sessionid", "-H", "Connection: close"] if reconnect else []
    output = run(*curl(server, url), *flags, "-w", report, *["-o", "/dev/null", url] * times, cores=CLIENT_CORE)
    require(len(output.splitlines()) == times, f"curl did not get {url} {times} times")
    for line in output.splitlines():
        connects, _, answer = line.partition(" ")
        require(answer.startswith(f"200 {content.stat().st_size} {server.hit_value}"), f"not a hit: {url}: {answer}")
        require(connects == "1" or not reconnect, f"a connection for {url} was reused")
