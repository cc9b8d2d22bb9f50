"""HAProxy, with the configuration that administrators are given."""

from collections.abc import Sequence
from pathlib import Path

from bench.context import Context
from bench.network import Machine
from bench.processes import BOTH_CORES, Command, require, started, wait_until
from bench.servers.node import PORT, is_healthy

EXAMPLE = Path(__file__).parents[2] / "systemd/haproxy.cfg"
EXAMPLE_DAEMONS = ("10.0.0.11", "10.0.0.12", "10.0.0.13")
EXAMPLE_SOCKET = "/run/haproxy/admin.sock"


def start(context: Context, machine: Machine, daemons: Sequence[Machine], log: Path) -> str:
    """Returns its URL."""
    folder = context.folder("haproxy")
    addresses = {old: new.address for old, new in zip(EXAMPLE_DAEMONS, daemons, strict=True)}
    text = EXAMPLE.read_text()
    for old, new in (addresses | {EXAMPLE_SOCKET: str(folder / "admin.sock")}).items():
        require(text.count(old) == 1, f"{EXAMPLE} does not name {old} once")
        text = text.replace(old, new)
    (folder / EXAMPLE.name).write_text(text)
    command: Command = [*machine.enter, "haproxy", "-db", "-f", folder / EXAMPLE.name]
    with log.open("wb") as output:
        process = context.cleanup.enter_context(started(command, BOTH_CORES, output=output))
    url = f"http://{machine.address}:{PORT}"
    wait_until(lambda: process.poll() is not None or is_healthy(machine, url), "HAProxy to start")
    require(process.returncode is None, f"HAProxy did not start: {log.read_text()[-800:]}")
    return url
