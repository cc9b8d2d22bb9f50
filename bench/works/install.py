"""One whole job: many clients that install real wheels with uv from a warm cache."""

import contextlib
import dataclasses
import time
from functools import partial
from pathlib import Path

from bench.context import Context, memory_folder
from bench.processes import Command, family_cpu, finish, require, started
from bench.servers import devpi
from bench.servers.python_index import PythonIndex
from bench.table import Row, compared
from bench.works.hits import start_caches

# bench/run fills these.
PROGRAMS = Path(__file__).parents[2] / "build-bench/venv/bin"
WHEELS = Path(__file__).parents[2] / "build-bench/wheels"


@dataclasses.dataclass
class Cache:
    pid: int
    index_url: str
    environment: dict[str, str]


def _install(index: PythonIndex, requirements: Path, cache: Cache, clients: int) -> float:
    """The wall seconds until all of them have finished. uv checks each wheel against its hash."""
    command: Command = [PROGRAMS / "uv", "pip", "install", "--quiet", "--no-config", "--no-cache", "--no-deps"]
    command = [*command, "--no-python-downloads", "--python", PROGRAMS / "python", "--default-index", cache.index_url]
    command = [*command, "--require-hashes", "--requirement", requirements]
    with memory_folder() as folder, contextlib.ExitStack() as running:
        targets = [folder / str(number) for number in range(clients)]
        environment = cache.environment | {"TMPDIR": str(folder)}
        start = time.perf_counter()
        processes = [
            running.enter_context(started([*command, "--target", target], environment=environment))
            for target in targets
        ]
        for process in processes:
            finish(process)
        seconds = time.perf_counter() - start
        for target in targets:
            installed = {path.name for path in target.glob("*.dist-info")}
            require(installed == {wheel.info for wheel in index.wheels}, "uv installed the wrong packages")
    return seconds


def install(context: Context) -> list[Row]:
    """50 installs of 100 real wheels with uv, against devpi and nginx; always one round"""
    index = PythonIndex(context, sorted(WHEELS.glob("*.whl"))[: context.size(100, 5)])
    requirements = context.scratch / "requirements.txt"
    requirements.write_text("".join(f"{w.project}=={w.version} --hash=sha256:{w.sha256}\n" for w in index.wheels))
    caches = {
        name: Cache(server.pid, index.url("simple/"), {"HTTP_PROXY": f"http://127.0.0.1:{server.port}"})
        for name, server in start_caches(context, index, "nginx").items()
    }
    caches["devpi"] = Cache(*devpi.cache(context, PROGRAMS, index.address("simple/")), {})
    for name, cache in caches.items():
        before = len(index.file_requests())
        _install(index, requirements, cache, 1)
        require(len(index.file_requests()) - before >= len(index.wheels), f"{name} did not fetch every wheel")
        _install(index, requirements, cache, 1)
    waves, at_once = context.size(5, 1), context.size(10, 2)

    def trial(cache: Cache) -> tuple[float, float]:
        asked, cpu = len(index.file_requests()), family_cpu(cache.pid)
        seconds = _install(index, requirements, cache, at_once)
        cpu = family_cpu(cache.pid) - cpu
        missed = index.file_requests()[asked:]
        require(not missed, f"a request for a file reached the origin: {missed[:3]}")
        return seconds, cpu

    # Unpacking takes so long that there is one round, in which the servers take turns by waves of clients.
    trials = {name: partial(trial, cache) for name, cache in caches.items()}
    results = dataclasses.replace(context, rounds=waves).interleave(trials)
    work, rows = f"{waves * at_once} installs of {len(index.wheels)} wheels", []
    for column, (measure, unit) in enumerate([("wall time", "s"), ("server CPU", "CPU s")]):
        costs = {name: sum(wave[column] for wave in measured) for name, measured in results.items()}
        rows.append(compared(f"{work}, {measure}", unit, costs.pop("mirror"), costs, {}))
    return rows
