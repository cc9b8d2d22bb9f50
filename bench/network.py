"""Machines made of network namespaces, on one bridge. It needs root."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.context import Context
from bench.processes import Command, require, run, started, wait_until

LINK = "eth0"


@dataclass(frozen=True)
class Machine:
    address: str
    # Put before a command, it runs that on the machine.
    enter: Command = ()

    def run(self, *command: str | int | Path) -> str:
        return run(*self.enter, *command)


LOOPBACK = Machine("127.0.0.1")


class Network:
    """Each namespace is nameless and ends with its last process, so nothing is added to the host's, or left behind."""

    def __init__(self, context: Context) -> None:
        require(os.geteuid() == 0, "network namespaces need root")
        self._context = context
        self._ports: dict[str, str] = {}
        self._switch = Machine("", self._enter(self._namespace()))
        self._switch.run("ip", "link", "add", "name", "bridge", "up", "type", "bridge")

    def add(self) -> Machine:
        number, pid = len(self._ports), self._namespace()
        machine = Machine(f"10.77.{number // 250}.{number % 250 + 1}", self._enter(pid))
        port = self._ports[machine.address] = f"port{number}"
        peer: Command = ["peer", "name", LINK, "address", _hardware_address(machine), "netns", pid]
        self._switch.run("ip", "link", "add", "name", port, "master", "bridge", "up", "type", "veth", *peer)
        machine.run("ip", "address", "add", f"{machine.address}/16", "dev", LINK)
        for link in ("lo", LINK):
            machine.run("ip", "link", "set", link, "up")
        return machine

    @contextlib.contextmanager
    def cut_off(self, machine: Machine, callers: list[Machine]) -> Iterator[None]:
        """Drops its packets in silence."""
        for caller in callers:  # A failed ARP request would tell the caller at once.
            entry = [machine.address, "lladdr", _hardware_address(machine), "dev", LINK, "nud", "permanent"]
            caller.run("ip", "neighbour", "replace", *entry)
        self._switch.run("ip", "link", "set", self._ports[machine.address], "nomaster")
        try:
            yield
        finally:
            self._switch.run("ip", "link", "set", self._ports[machine.address], "master", "bridge")

    def _namespace(self) -> int:
        """Returns the id of the process that holds it."""
        pid = self._context.cleanup.enter_context(started(["unshare", "--net", "sleep", "infinity"])).pid
        own = os.readlink("/proc/self/ns/net")

        def is_made() -> bool:
            return os.readlink(f"/proc/{pid}/ns/net") != own

        wait_until(is_made, "a network namespace")
        return pid

    @staticmethod
    def _enter(pid: int) -> Command:
        return ("nsenter", f"--net=/proc/{pid}/ns/net")


def shape(machine: Machine, megabits: int) -> None:
    """Limits what it sends each second."""
    limit = ["rate", f"{megabits}mbit", "burst", "1mb", "latency", "20ms"]
    machine.run("tc", "qdisc", "replace", "dev", LINK, "root", "tbf", *limit)


def _hardware_address(machine: Machine) -> str:
    return "02:00:" + ":".join(f"{int(part):02x}" for part in machine.address.split("."))
