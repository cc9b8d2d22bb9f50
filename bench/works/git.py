"""Serving clones, and packing submodules."""

import contextlib
import dataclasses
import json
import shutil
import statistics
import time
from collections.abc import Callable
from functools import partial

from bench import repositories
from bench.context import Context
from bench.origin import Origin
from bench.processes import CLIENT_CORE, Command, children_faults, descendants, finish, require, run, started, timed
from bench.servers import mirror
from bench.servers.git_backend import GitBackend
from bench.servers.server import Server
from bench.table import Row, compared, figure

MOST_GIT_PROCESSES = 32


def _serve(context: Context, origin: Origin, name: str) -> tuple[Server, Command]:
    """mirror with a snapshot of the repository, and the arguments that clone it from there."""
    command, bundle = repositories.pack_command(context, origin, name, "*")
    run(*command)
    server = mirror.serve(context, mirror.imported(context, bundle))
    return server, ["-c", f"http.proxy=http://127.0.0.1:{server.port}", origin.url(name)]


def clone(context: Context) -> list[Row]:
    """a repeated clone, full and at depth 1"""
    origin = Origin(context)
    head = repositories.generate(origin.folder / "small.git", context.size(2000, 20), context.size(3000, 10))
    server, source = _serve(context, origin, "small.git")
    backend = GitBackend(context, origin.folder)
    target = context.scratch / "clone"

    def trial(cpu: Callable[[], float], arguments: Command, times: int) -> float:
        before = cpu()
        for _ in range(times):
            # git checks every object that arrives, so the right head means the right content.
            run("git", "clone", "--quiet", "--bare", *arguments, target, cores=CLIENT_CORE)
            require(repositories.head(target) == head, "a clone has the wrong head")
            require((target / "shallow").exists() == ("--depth=1" in arguments), "a clone has the wrong depth")
            shutil.rmtree(target)
        return (cpu() - before) * 1000 / times

    rows = []
    for kind, flags in [("full", []), ("depth 1", ["--depth=1"])]:
        trials = {
            "mirror": partial(trial, server.cpu, [*flags, *source]),
            "git-http-backend": partial(trial, backend.cpu, [*flags, f"http://127.0.0.1:{backend.port}/small.git"]),
        }
        with origin.unasked():
            for first in trials.values():
                first(1)
            costs = context.medians({name: partial(each, context.size(5, 2)) for name, each in trials.items()})
        rows.append(compared(f"Repeated clone, {kind}", "CPU ms", costs.pop("mirror"), costs, {"git-http-backend": 20}))
    return rows


def _clone_costs(context: Context, cpu: Callable[[], float], source: Command, head: str) -> tuple[float, float]:
    """The server's CPU and the wall time of one clone, in milliseconds."""
    target = context.scratch / "clone"
    before, start = cpu(), time.perf_counter()
    run("git", "clone", "--quiet", "--bare", *source, target, cores=CLIENT_CORE)
    wall = time.perf_counter() - start
    require(repositories.head(target) == head, "a clone has the wrong head")
    shutil.rmtree(target)
    return (cpu() - before) * 1000, wall * 1000


def first_clone(context: Context) -> list[Row]:
    """a new daemon's first clone of an imported repository"""
    origin = Origin(context)
    head = repositories.generate(origin.folder / "small.git", context.size(2000, 20), context.size(3000, 10))
    command, bundle = repositories.pack_command(context, origin, "small.git", "*")
    run(*command)
    store = mirror.imported(context, bundle)
    backend = GitBackend(context, origin.folder)

    def fresh() -> tuple[float, float]:
        with contextlib.ExitStack() as running:
            server = mirror.serve(dataclasses.replace(context, cleanup=running), store)
            source = ["-c", f"http.proxy=http://127.0.0.1:{server.port}", origin.url("small.git")]
            return _clone_costs(context, server.cpu, source, head)

    def peer() -> tuple[float, float]:
        return _clone_costs(context, backend.cpu, [f"http://127.0.0.1:{backend.port}/small.git"], head)

    with origin.unasked():
        results = context.interleave({"mirror": fresh, "git-http-backend": peer}, repeats=5)
    rows = []
    for column, (work, unit) in enumerate([("First clone", "CPU ms"), ("First clone, wall time", "ms")]):
        costs = {name: statistics.median(each[column] for each in pairs) for name, pairs in results.items()}
        rows.append(compared(work, unit, costs.pop("mirror"), costs, {"git-http-backend": 1}))
    return rows


def cached_clone(context: Context) -> list[Row]:
    """a repeated clone from the cache, which asks upstream for its refs each time"""
    origin = Origin(context)
    head = repositories.generate(origin.folder / "small.git", context.size(2000, 20), context.size(3000, 10))
    server = mirror.cache(context, origin, "--git-ttl", 0)
    source = ["-c", f"http.proxy=http://127.0.0.1:{server.port}", origin.url("small.git")]
    for _ in range(2):
        _clone_costs(context, server.cpu, source, head)
    times, with_process = context.size(5, 2) * context.rounds, 0
    asked, cpu = len(origin.requests), server.cpu()
    for _ in range(times):
        faults = children_faults(server.pid)
        _clone_costs(context, server.cpu, source, head)
        with_process += children_faults(server.pid) != faults
    cost = (server.cpu() - cpu) * 1000 / times
    require(len(origin.requests) - asked >= times, "a clone did not ask upstream")
    shown = f"{figure(cost)} CPU ms; {with_process} of {times} started a process"
    return [Row("Repeated clone from the cache, `--git-ttl 0`", shown, target="no process", reached=with_process == 0)]


def crowd(context: Context) -> list[Row]:
    """the most git processes at once under 100 different clones"""
    origin = Origin(context)
    count = context.size(100, 6)
    repositories.generate(origin.folder / "wide.git", context.size(300, 20), count, branches=count)
    heads = run("git", "-C", origin.folder / "wide.git", "rev-parse", *[f"b{n}" for n in range(count)]).split()
    server, source = _serve(context, origin, "wide.git")
    folder = context.folder("clones")
    most = 0
    with origin.unasked(), contextlib.ExitStack() as running:
        # Niced, so that the counting is not starved on the clients' core.
        command: Command = ["nice", "-n19", "git", "clone", "--quiet", "--bare", "--depth=1", *source]
        clones = [running.enter_context(started([*command, f"--branch=b{n}", folder / str(n)])) for n in range(count)]
        deadline = time.monotonic() + 180
        while any(each.poll() is None for each in clones):
            require(time.monotonic() < deadline, "the clones did not finish")
            most = max(most, sum(name.startswith("git") for name in descendants(server.pid).values()))
            time.sleep(0.03)
        for each in clones:
            finish(each)
    require([repositories.head(folder / str(n)) for n in range(count)] == heads, "a clone has the wrong head")
    row = Row(f"{count} different clones at once", f"{most} git processes")
    row.target, row.reached = f"bounded: at most {MOST_GIT_PROCESSES}", most <= MOST_GIT_PROCESSES
    return [row]


def submodules(context: Context) -> list[Row]:
    """packing 30 submodules, with 100 ms added to each reply"""
    origin = Origin(context)
    count = context.size(30, 3)
    pins = {f"part{n}": repositories.generate(origin.folder / f"part{n}.git", 10, 5) for n in range(count)}
    head = repositories.superproject(origin.folder / "top.git", pins)

    def pack() -> float:
        command, bundle = repositories.pack_command(context, origin, "top.git")
        seconds = timed(*command)
        packed = json.loads(run("tar", "-xOf", bundle, "index.json"))["repositories"]
        require({each["head"] for each in packed} == {head, *pins.values()}, "the bundle has the wrong commits")
        return seconds

    def recursive(*flags: str) -> float:
        folder = context.folder("clone")
        seconds = timed("git", "clone", "--quiet", "--recursive", *flags, origin.address("top.git"), folder)
        require(all(repositories.head(folder / name) == pins[name] for name in pins), "the clone has the wrong commits")
        return seconds

    pack()  # These two fill the origin's memory of replies.
    recursive("-j8")
    origin.git_delay = 0.1
    times = context.medians({"mirror": pack, "git clone --recursive": recursive, "-j8": partial(recursive, "-j8")})
    return [
        compared(f"Pack {count} submodules", "s", times.pop("mirror"), times, {"git clone --recursive": 3, "-j8": 1})
    ]
