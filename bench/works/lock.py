"""The wall time of packing a lock file."""

import io
import os
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.context import KIB, Context, digest
from bench.origin import Origin
from bench.processes import require, run, timed
from bench.servers import nginx
from bench.table import Row, compared

WHEEL_SIZE = 16 * KIB
ROUND_TRIP = 0.02
# Packing may take half as long again as the bare downloads.
TARGET = 0.667


def _write_wheel(folder: Path, name: str) -> Path:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(f"{name}/data.bin", os.urandom(WHEEL_SIZE))
        archive.writestr(f"{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    path = folder / f"{name}-1.0-py3-none-any.whl"
    path.write_bytes(content.getvalue())
    return path


def _uv_lock(site: str, digests: dict[str, str]) -> str:
    names = [filename.partition("-")[0] for filename in digests]
    needs = ", ".join(f'{{ name = "{name}" }}' for name in names)
    text = 'version = 1\nrequires-python = ">=3.9"\n\n[[package]]\nname = "app"\nsource = { virtual = "." }\n'
    text += f"dependencies = [{needs}]\n"
    for name, (filename, sha256) in zip(names, digests.items(), strict=True):
        text += f'\n[[package]]\nname = "{name}"\nversion = "1.0"\nsource = {{ registry = "{site}simple" }}\n'
        text += f'wheels = [{{ url = "{site}{filename}", hash = "sha256:{sha256}" }}]\n'
    return text


def _compare(context: Context, origin: Origin, site: str, digests: dict[str, str], work: str) -> Row:
    project = context.folder("project")
    (project / "uv.lock").write_text(_uv_lock(site, digests))
    (project / "urls").write_text("".join(f'url = "{site}{filename}"\n' for filename in digests))

    def own(folder: Path) -> float:
        bundle = folder / "lock.mirror"
        # Pack asks python3 for its version, and a version manager's shim would take a while to answer.
        settings = [f"SSL_CERT_FILE={origin.ca}", "PATH=/usr/bin:/bin"]
        seconds = timed("env", *settings, context.program, "pack", project, "--store", folder / "store", "-o", bundle)
        with tarfile.open(bundle) as members:
            held = {Path(name).name for name in members.getnames()} - {"index.json"}
        require(held == set(digests.values()), "the bundle has the wrong files")
        return seconds

    def curl(folder: Path) -> float:
        options: list[str | Path] = ["--cacert", origin.ca, "--remote-name-all", "--output-dir", folder]
        seconds = timed("curl", "-Z", "-fsS", *options, "--config", project / "urls")
        require({path.name: digest(path) for path in folder.iterdir()} == digests, "curl got the wrong files")
        return seconds

    def trial(action: Callable[[Path], float]) -> float:
        folder = context.folder("target")
        run("sync", "--file-system", folder)
        return action(folder)  # The folder stays, since ext4 is slow to make files just after many are deleted.

    times = context.medians({"mirror": partial(trial, own), "curl -Z": partial(trial, curl)}, repeats=3)
    return compared(work, "s", times.pop("mirror"), times, {"curl -Z": TARGET})


def lock(context: Context) -> list[Row]:
    """packing a uv.lock of 2,000 small wheels, against curl -Z"""
    origin, count = Origin(context), context.size(2000, 20)
    wheels = [_write_wheel(origin.folder, f"p{number}") for number in range(count)]
    digests = {path.name: digest(path) for path in wheels}
    origin.file_delay = ROUND_TRIP
    work = f"Pack a lock of {count:,} wheels"
    return [
        _compare(context, origin, origin.address("", "https"), digests, f"{work}, {ROUND_TRIP * 1000:.0f} ms away"),
        _compare(context, origin, nginx.static_site(context, origin), digests, f"{work}, from nginx with no delay"),
    ]
