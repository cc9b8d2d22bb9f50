"""The command line: runs the chosen works one after another, and prints their table."""

import argparse
import contextlib
import http.client
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench import table
from bench.context import Context
from bench.processes import CLIENT_CORE, ENVIRONMENT, Failure
from bench.works import (
    bucket,
    cluster,
    cold,
    commands,
    commits,
    git,
    growth,
    herd,
    hits,
    install,
    large,
    lock,
    scale,
    tags,
)

Work = Callable[[Context], list[table.Row]]

WORKS: dict[str, Work] = {
    "small": hits.small,
    "http": hits.http,
    "https": hits.https,
    "handshake": hits.handshake,
    "cold": cold.cold,
    "install": install.install,
    "clone": git.clone,
    "first-clone": git.first_clone,
    "cached-clone": git.cached_clone,
    "tags": tags.tags,
    "import": commands.verified_import,
    "submodules": git.submodules,
    "lock": lock.lock,
    "pack": large.pack_large,
    "many": large.pack_many,
    "in-place": large.in_place,
    "growth": growth.growth,
    "herd": herd.herd,
    "run": commands.second_run,
    "entries": scale.entries,
    "memory": scale.memory,
    "crowd": git.crowd,
    "latency": scale.latency,
    "commits": commits.commits,
    "bucket": bucket.bucket,
    "cluster": cluster.cluster,
}
ONLY_WHEN_NAMED = {"cluster"}

NOTES = """
Servers run on one core and clients on another; import, pack and run get both.
CPU time is the server's with its children's. A ratio over 1 is in mirror's
favour. Scratch files go under TMPDIR: a few GiB, or 30 for in-place, on a real disk.
Downloads go to /dev/shm, which needs room for 512 MiB.
The exit status is 1 if a work failed, and 0 even if a target was missed.
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Measures mirror against nginx, Squid, devpi and git on loopback, and prints a table.",
        epilog="works:\n" + "".join(f"  {name:<12} {work.__doc__}\n" for name, work in WORKS.items()) + NOTES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    built = Path(__file__).parent.parent / "build/bin/mirror"
    parser.add_argument("works", nargs="*", metavar="WORK", help="what to measure [all but cluster]")
    parser.add_argument("--program", type=Path, default=built, metavar="PATH", help="measure this, and build nothing")
    parser.add_argument("--rounds", type=int, metavar="N", help="take the median of this many [3, or 1 if quick]")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try the harness; ignore the figures")
    parser.add_argument("--clients", type=int, metavar="N", help="how many the cluster has [60, or 8 if quick]")
    parser.add_argument("--seconds", type=int, metavar="N", help="how long they work [300, or 60 if quick]")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.works if name not in WORKS]:
        parser.error(f"there is no work named {unknown[0]}; choose from {', '.join(WORKS)}")
    for option, full, quick, least in (("rounds", 3, 1, 1), ("clients", 60, 8, 1), ("seconds", 300, 60, 60)):
        if getattr(arguments, option) is None:
            setattr(arguments, option, quick if arguments.quick else full)
        if getattr(arguments, option) < least:
            parser.error(f"--{option} must be at least {least}")
    if not (arguments.program.is_file() and os.access(arguments.program, os.X_OK)):
        parser.error(f"{arguments.program} is not a program")
    return arguments


def perform(work: Work, arguments: argparse.Namespace) -> list[table.Row]:
    with tempfile.TemporaryDirectory(prefix="mirror-bench-") as scratch, contextlib.ExitStack() as cleanup:
        os.chmod(scratch, 0o711)  # Squid may run as another user.
        ENVIRONMENT.update(HOME=scratch, TMPDIR=scratch)
        options = arguments.rounds, arguments.quick, arguments.clients, arguments.seconds
        return work(Context(arguments.program.resolve(), *options, Path(scratch), cleanup))


def stop(number: int, _frame: object) -> None:
    """Unwinds, and lets no second signal cut the cleaning short."""
    for other in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(other, signal.SIG_IGN)
    sys.exit(128 + number)


def main() -> int:
    arguments = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, stop)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.sched_setaffinity(0, CLIENT_CORE)
    rows: list[table.Row] = []
    for name in arguments.works or [name for name in WORKS if name not in ONLY_WHEN_NAMED]:
        start = time.monotonic()
        try:
            rows += perform(WORKS[name], arguments)
            print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
        except (Failure, OSError, subprocess.SubprocessError, http.client.HTTPException) as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            rows.append(table.Row(name, "failed", reached=False, fails=True))
    sizes = ", at sizes too small to mean anything" if arguments.quick else ""
    method = "" if arguments.works == ["cluster"] else f"Medians of {arguments.rounds} rounds{sizes}. "
    print(f"{table.render(rows)}\n\n{method}{table.hardware()}")
    return int(any(row.fails for row in rows))


sys.exit(main())
