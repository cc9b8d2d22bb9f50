"""Loses a daemon, and cuts off the bucket."""

import filecmp
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.cluster.ledger import Failed, Ledger
from bench.cluster.releases import Release, file_url
from bench.context import Context
from bench.network import Machine, Network
from bench.processes import Command, require
from bench.servers.bucket import Bucket
from bench.servers.node import Node, is_healthy
from bench.table import Row


@dataclass
class Fault:
    name: str
    start: float
    end: float


def lose(node: Node, seconds: float, ledger: Ledger) -> Fault:
    start = time.monotonic()
    ledger.note(f"killing {node.url}")
    node.destroy()
    time.sleep(seconds)
    node.start()
    ledger.note(f"{node.url} is back")
    return Fault("the kill", start, time.monotonic())


@dataclass
class Outage:
    context: Context
    network: Network
    bucket: Bucket
    nodes: list[Node]
    administrator: Machine
    ledger: Ledger
    ca: Path

    def cause(self, seconds: float, unread: Release) -> tuple[Fault, Row]:
        """Meanwhile it asks each daemon for a file that none has been asked for, and so none holds."""
        callers = [self.administrator, *(node.machine for node in self.nodes)]
        start = time.monotonic()
        self.ledger.note("cutting off the bucket")
        with ThreadPoolExecutor(len(self.nodes)) as pool, self.network.cut_off(self.bucket.machine, callers):
            end = time.monotonic() + seconds
            asked = [pool.submit(self._ask, node, unread) for node in self.nodes]
            self._require_silence()
            time.sleep(max(0, end - time.monotonic() - 1))
            healthy = sum(is_healthy(self.administrator, node.url) for node in self.nodes)
            time.sleep(max(0, end - time.monotonic()))
        self.ledger.note("the bucket is back")
        answers = [each.result() for each in asked]
        text = "; ".join(f"{status} in {wait:.1f} s" for status, wait in answers) + f"; {healthy} healthy at its end"
        reached = healthy == len(self.nodes) and all(status == "503" for status, _ in answers)
        wrong = any(status == "WRONG" for status, _ in answers)
        work = "Each daemon's answer in the cut, for a file that it lacks"
        return Fault("the cut", start, end), Row(work, text, target="503; all healthy", reached=reached, fails=wrong)

    def _require_silence(self) -> None:
        reason = "it answered"
        try:
            self.ledger.run([*self.administrator.enter, "curl", "-sS", "--max-time", 4, self.bucket.endpoint])
        except Failed as error:
            reason = str(error)
        require(reason.startswith("curl: (28)"), f"the bucket was not cut off in silence: {reason}")

    def _ask(self, node: Node, release: Release) -> tuple[str, float]:
        copy, start = self.context.folder("copy") / "file", time.monotonic()
        curl: Command = ["curl", "-sS", "--proxy", node.url, "--cacert", self.ca, "-o", copy, "-w", "%{http_code}"]
        try:
            status = self.ledger.run([*self.administrator.enter, *curl, file_url(release.name)])
        except Failed:
            status = "broken"
        if status == "200" and not filecmp.cmp(copy, release.file, shallow=False):
            status = "WRONG"
        return status, time.monotonic() - start
