"""A daemon on a bucket, which can be killed and started again with an empty store."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

from bench.context import Context
from bench.network import Machine
from bench.processes import BOTH_CORES, Command, Failure, Process, require, started, wait_until
from bench.servers.bucket import Bucket

PORT = 3143


def is_healthy(asker: Machine, url: str) -> bool:
    try:
        return asker.run("curl", "-q", "-fsS", "--max-time", 5, f"{url}/healthz") == "ok\n"
    except Failure:
        return False


class Node:
    def __init__(
        self,
        context: Context,
        bucket: Bucket,
        machine: Machine,
        log: Path,
        flags: Command = (),
        *,
        port: int = PORT,
        cores: set[int] = BOTH_CORES,
    ) -> None:
        self.machine, self.log, self.url = machine, log, f"http://{machine.address}:{port}"
        self._store = context.folder("node") / "store"
        self._command: Command = [
            *(*machine.enter, context.program, "serve", "--store", self._store, *bucket.flags),
            *("--listen", f"{machine.address}:{port}", *flags),
        ]
        self._environment, self._cores = bucket.environment, cores
        self._running = context.cleanup.enter_context(contextlib.ExitStack())
        self._process: Process | None = None

    def start(self) -> None:
        with self.log.open("ab") as output:
            self._process = self._running.enter_context(
                started(self._command, self._cores, output=output, environment=self._environment)
            )
        wait_until(lambda: not self.is_running() or is_healthy(self.machine, self.url), "a daemon to start", 120)
        require(self.is_running(), f"a daemon did not start: {self.log.read_text()[-800:]}")

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def destroy(self) -> None:
        """As if its machine were lost: SIGKILL for it and its children, and no store."""
        if self._process is None or not self.is_running():
            raise Failure(f"a daemon ended by itself: {self.log.read_text()[-800:]}")
        os.killpg(self._process.pid, signal.SIGKILL)
        self._running.close()
        shutil.rmtree(self._store)
