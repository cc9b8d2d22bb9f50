"""What mirror and its peers have in common."""

import socket
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.context import Context
from bench.origin import HOST
from bench.processes import SERVER_CORE, Command, family_cpu, require, started, wait_until


@dataclass
class Server:
    pid: int
    port: int
    # The header that tells a hit, and how its value then starts.
    hit_header: str
    hit_value: str
    ca: Path
    # A reverse proxy takes TLS here. The others take CONNECT.
    tls_port: int | None = None

    def cpu(self) -> float:
        return family_cpu(self.pid)

    def cost(self, action: Callable[[], object]) -> float:
        """The CPU seconds that the server spends while the action runs."""
        before = self.cpu()
        action()
        return self.cpu() - before

    def secure(self, connection: socket.socket, port: int, tls: ssl.SSLContext) -> ssl.SSLSocket:
        """Starts TLS as if with that port of the origin."""
        if not self.tls_port:
            connection.sendall(f"CONNECT {HOST}:{port} HTTP/1.1\r\nHost: {HOST}:{port}\r\n\r\n".encode())
            require(connection.recv(4096).startswith(b"HTTP/1.1 200"), "CONNECT was refused")
        return tls.wrap_socket(connection, server_hostname=HOST)

    def cipher(self, port: int) -> tuple[str, str]:
        """The TLS version and cipher that OpenSSL's client gets."""
        with (
            socket.create_connection(("127.0.0.1", self.tls_port or self.port), 30) as connection,
            self.secure(connection, port, ssl.create_default_context(cafile=self.ca)) as secured,
        ):
            name, version, _ = secured.cipher() or ("", "", 0)
            return version, name


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def launch(
    context: Context,
    command: Command,
    is_ready: Callable[[], bool],
    *,
    cores: set[int] = SERVER_CORE,
    environment: Mapping[str, str] | None = None,
    user: str | None = None,
) -> int:
    """Starts a server, with its output going to a file, and returns its process id."""
    log = context.folder("output") / "log"
    with log.open("wb") as output:
        process = context.cleanup.enter_context(
            started(command, cores, output=output, environment=environment, user=user)
        )
    wait_until(lambda: process.poll() is not None or is_ready(), f"{command[0]} to start")
    require(process.returncode is None, f"{command[0]} did not start: {log.read_text()[-800:]}")
    return process.pid
