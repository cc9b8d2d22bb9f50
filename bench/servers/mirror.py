"""mirror, with its default settings."""

from collections.abc import Mapping
from pathlib import Path

from bench.context import Context
from bench.origin import Upstream
from bench.processes import run
from bench.servers.server import Server, free_port, is_listening, launch


def serve(
    context: Context, store: Path, *flags: str | int | Path, environment: Mapping[str, str] | None = None
) -> Server:
    port = free_port()
    command: list[str | int | Path] = [context.program, "serve", "--store", store, "--listen", f"127.0.0.1:{port}"]
    pid = launch(context, [*command, *flags], lambda: is_listening(port), environment=environment)
    return Server(pid, port, "Cache-Status", "mirror; hit", store / "ca/ca.pem")


def imported(context: Context, *bundles: Path) -> Path:
    store = context.folder("store")
    run(context.program, "import", "--store", store, *bundles)
    return store


def in_place(context: Context, bundle: Path) -> Server:
    return serve(context, context.folder("store"), "--bundle", bundle)


def cache(context: Context, origin: Upstream, *more: str | int) -> Server:
    flags: list[str | int | Path] = ["--mode", "cache", "--allow-upstream", "127.0.0.1", "--upstream-ca", origin.ca]
    for scheme in origin.ports:
        flags += ["--rewrite", f"{origin.url('', scheme)}={origin.address('', scheme)}"]
    return serve(context, context.folder("store"), *flags, *more, "--connect-port", origin.ports["https"])
