"""Retries each operation until it passes, and keeps what happened."""

import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bench.processes import BOTH_CORES, Command, started

ATTEMPT_SECONDS = 120
GIVE_UP_SECONDS = 300
RETRY_PAUSE = 2


class Failed(Exception):
    """An attempt that may be made again."""


class Wrong(Exception):
    """A result that differs from the source."""


class Aborted(Exception):
    """The trial is being cleaned up."""


@dataclass
class Setback:
    start: float
    end: float
    reason: str


@dataclass
class Operation:
    kind: str
    seconds: float = 0
    attempts: int = 0
    passed: bool = False
    wrong: bool = False
    setbacks: list[Setback] = field(default_factory=list)


class Ledger:
    def __init__(self, log: Path) -> None:
        self.operations: list[Operation] = []
        # After the first, no operation starts. After the second, those under way end too.
        self.finished, self.aborted = threading.Event(), threading.Event()
        self._log = log

    def note(self, text: str) -> None:
        """The time is written as in a daemon's log."""
        with self._log.open("a") as log:
            log.write(f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {text}\n")

    def perform(self, kind: str, subject: str, attempt: Callable[[], object]) -> bool:
        operation, first = Operation(kind), time.monotonic()
        while not (operation.passed or operation.wrong) and time.monotonic() < first + GIVE_UP_SECONDS:
            if self.aborted.wait(RETRY_PAUSE if operation.attempts else 0):
                raise Aborted
            start = time.monotonic()
            operation.attempts += 1
            try:
                attempt()
                operation.passed = True
            except Failed as error:
                operation.setbacks.append(Setback(start, time.monotonic(), str(error)))
                self.note(f"failed: {kind} {subject}, attempt {operation.attempts}: {error}")
            except Wrong as error:
                operation.wrong = True
                self.note(f"WRONG: {kind} {subject}: {error}")
        operation.seconds = time.monotonic() - first
        self.operations.append(operation)
        self.note(f"{'passed' if operation.passed else 'gave up'}: {kind} {subject}, {operation.seconds:.1f} s")
        return operation.passed

    def run(self, command: Command, environment: Mapping[str, str] | None = None) -> str:
        """Returns its output, or raises Failed with its errors."""
        deadline = time.monotonic() + ATTEMPT_SECONDS
        with started(command, BOTH_CORES, environment=environment) as process:
            while time.monotonic() < deadline:
                try:
                    output, errors = process.communicate(timeout=1)
                except subprocess.TimeoutExpired:
                    if self.aborted.is_set():
                        raise Aborted from None
                    continue
                if process.returncode:
                    raise Failed(errors.decode(errors="replace").strip() or f"status {process.returncode}")
                return output.decode()
        raise Failed(f"no result in {ATTEMPT_SECONDS} s")
