"""devpi, as a caching mirror of one index."""

import json
from pathlib import Path

from bench.context import Context
from bench.processes import Command, run
from bench.servers.server import free_port, is_listening, launch


def cache(context: Context, programs: Path, upstream: str) -> tuple[int, str]:
    """Returns the process id, and the URL of its index."""
    folder, port = context.folder("devpi"), free_port()
    # By default it would make a mirror of the public index, and contact that.
    run(programs / "devpi-init", "--serverdir", folder, "--no-root-pypi")
    command: Command = [programs / "devpi-server", "--serverdir", folder, "--listen", f"127.0.0.1:{port}"]
    # Room for every client's connections, and metadata files as the other servers have them.
    flags: Command = ["--connection-limit", 1000, "--enable-core-metadata"]
    pid = launch(context, [*command, *flags], lambda: is_listening(port))
    index = f"http://127.0.0.1:{port}/root/bench"
    settings = json.dumps({"type": "mirror", "mirror_url": upstream})
    run("curl", "-q", "-fsS", "--user", "root:", "-X", "PUT", "--json", settings, index)
    return pid, f"{index}/+simple/"
