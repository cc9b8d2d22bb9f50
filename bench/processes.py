"""Starts processes on chosen cores, reads what they cost, and ends them."""

import contextlib
import os
import resource
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

Command = Sequence[str | int | Path]
Process = subprocess.Popen[bytes]

_cores = sorted(os.sched_getaffinity(0))
SERVER_CORE = {_cores[-1]}
CLIENT_CORE = {_cores[0]}
BOTH_CORES = SERVER_CORE | CLIENT_CORE

# Nothing is inherited, so that no proxy variable or git setting can send a client off this machine.
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C", "GIT_CONFIG_NOSYSTEM": "1"}


class Failure(Exception):
    """A wrong answer or a broken program: the work has no figure."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


def wait_until(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        require(time.monotonic() < deadline, f"waited {seconds} s for {what}")
        time.sleep(0.002)


@contextlib.contextmanager
def started(
    command: Command,
    cores: set[int] = CLIENT_CORE,
    *,
    output: int | IO[bytes] = subprocess.PIPE,
    environment: Mapping[str, str] | None = None,
    user: str | None = None,
) -> Iterator[Process]:
    """Runs it in a process group of its own, which ends with the block."""
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)  # Inherited, so that no taskset adds to a command's time.
    try:
        process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**ENVIRONMENT, **(environment or {})},
            user=user,
            start_new_session=True,
        )
    finally:
        os.sched_setaffinity(0, own)
    with process:
        try:
            yield process
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGTERM)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(8)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def finish(process: Process) -> str:
    output, errors = process.communicate(timeout=600)
    require(process.returncode == 0, f"{str(process.args)[:300]} failed: {errors.decode(errors='replace')[-800:]}")
    return output.decode()


def run(*command: str | int | Path, cores: set[int] = BOTH_CORES) -> str:
    with started(command, cores) as process:
        return finish(process)


def timed(*command: str | int | Path) -> float:
    """Wall seconds, with both cores."""
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def cpu_of(*command: str | int | Path) -> float:
    """CPU seconds, with its children's."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(*command)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def _stat(pid: int) -> tuple[str, list[str]]:
    """The name, and the fields that follow it."""
    name, _, rest = Path(f"/proc/{pid}/stat").read_text().partition("(")[2].rpartition(")")
    return name, rest.split()


def descendants(pid: int) -> dict[int, str]:
    """Names by process id."""
    children: dict[int, dict[int, str]] = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            name, fields = _stat(int(entry))
            children.setdefault(int(fields[1]), {})[int(entry)] = name
    found: dict[int, str] = {}
    parents = [pid]
    while parents:
        below = children.pop(parents.pop(), {})
        found |= below
        parents += below
    return found


def own_cpu(pid: int) -> float:
    """Seconds used by all its threads, ended ones too. The clock is the one that clock_getcpuclockid gives."""
    return time.clock_gettime((~pid << 3) | 2)


def family_cpu(pid: int) -> float:
    """With its children's. Only the sum for those already reaped comes in ticks."""
    total = 0.0
    for member in [pid, *descendants(pid)]:
        with contextlib.suppress(OSError):
            fields = _stat(member)[1]
            total += own_cpu(member) + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return total


def children_faults(pid: int) -> int:
    """The page faults of its reaped children. Every program has some, however little CPU it takes."""
    return int(_stat(pid)[1][8])


def peak_memory(pid: int) -> int:
    """The most bytes that it has had resident."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
