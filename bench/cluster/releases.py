"""Generates and packs releases: two wheels, a repository with a submodule, an image and a file."""

import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from bench import repositories
from bench.context import KIB, MIB, Context, digest, random_file
from bench.origin import Origin
from bench.processes import BOTH_CORES, Command, finish, run, started

SITE = "https://lab.test"
REGISTRY = "images.test"
OCI = "application/vnd.oci.image"

# Digests by path.
Tree = dict[str, str]


@dataclass(frozen=True)
class Release:
    """Those of one name have the same URLs, apart from the wheels and the submodule, and replace each other."""

    name: str
    bundle: Path
    file: Path
    installed: Tree
    checked_out: Tree
    commits: list[str]
    image: Tree


def file_url(name: str) -> str:
    return f"{SITE}/{name}/weights.bin"


def repository_url(name: str) -> str:
    return f"{SITE}/{name}/top.git"


def image_name(name: str) -> str:
    return f"{REGISTRY}/lab/{name}:latest"


def tree_of(folder: Path, ignored: set[str]) -> Tree:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(path): digest(folder / path) for path in paths if ignored.isdisjoint(path.parts)}


def make(context: Context, origin: Origin, name: str, version: int, file_size: int) -> Release:
    folder = origin.new_folder()
    file = random_file(folder / "weights.bin", file_size)
    installed = _wheel(folder, f"{name}_core", version, "")
    installed |= _wheel(folder, name, version, f"Requires-Dist: {name}_core=={version}\n")
    checked_out, commits = _repository(folder, f"{name}-{version}")
    image = _image(folder / "v2/lab" / name)
    return Release(name, _pack(context, origin, folder, name), file, installed, checked_out, commits, image)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _wheel(folder: Path, name: str, version: int, requirements: str) -> Tree:
    info = f"{name}-{version}.dist-info"
    files = {f"{name}/part{n}.py": f'KEY = "{os.urandom(KIB).hex()}"\n'.encode() for n in range(10)}
    files[f"{name}/kernels.bin"] = os.urandom(1500 * KIB)
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requirements}".encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, content in (files | {f"{info}/RECORD": b""}).items():
            wheel.writestr(path, content)
    return {path: _sha256(content) for path, content in files.items()}


def _repository(folder: Path, submodule: str) -> tuple[Tree, list[str]]:
    pinned = repositories.generate(folder / f"{submodule}.git", 60, 30)
    head = repositories.superproject(folder / "top.git", {submodule: pinned})
    clone = folder / "clone"
    run("git", "-c", "protocol.file.allow=always", "clone", "--quiet", "--recursive", folder / "top.git", clone)
    tree = tree_of(clone, {".git"})
    shutil.rmtree(clone)
    return tree, [head, pinned]


def _image(folder: Path) -> Tree:
    """Lays it out as a registry's URLs, and returns what skopeo's dir: should hold."""
    tree: Tree = {}
    for part in ("blobs", "manifests"):
        (folder / part).mkdir(parents=True)

    def blob(kind: str, content: bytes) -> dict[str, object]:
        name = _sha256(content)
        tree[name] = name
        (folder / f"blobs/sha256:{name}").write_bytes(content)
        return {"mediaType": f"{OCI}.{kind}", "digest": f"sha256:{name}", "size": len(content)}

    tars = [_layer(size) for size in (3 * MIB, 100 * KIB)]
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{_sha256(tar)}" for tar in tars]}
    config = blob("config.v1+json", json.dumps({"architecture": "amd64", "os": "linux", "rootfs": rootfs}).encode())
    layers = [blob("layer.v1.tar+gzip", gzip.compress(tar, 0)) for tar in tars]
    fields = {"schemaVersion": 2, "mediaType": f"{OCI}.manifest.v1+json", "config": config, "layers": layers}
    manifest = json.dumps(fields).encode()
    for reference in ("latest", f"sha256:{_sha256(manifest)}"):
        (folder / "manifests" / reference).write_bytes(manifest)
    return tree | {"manifest.json": _sha256(manifest)}


def _layer(size: int) -> bytes:
    buffer, member = io.BytesIO(), tarfile.TarInfo("data")
    member.size = size
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        tar.addfile(member, io.BytesIO(os.urandom(size)))
    return buffer.getvalue()


def _pack(context: Context, origin: Origin, source: Path, name: str) -> Path:
    folder = context.folder("pack")
    manifest, bundle = folder / f"{name}.toml", folder / f"{name}.mirror"
    urls = [file_url(name), *(f"{SITE}/{name}/{wheel.name}" for wheel in source.glob("*.whl"))]
    address = origin.address(f"{source.name}/", "https")
    manifest.write_text(
        "".join(f'[[file]]\nurl = "{url}"\n' for url in urls)
        + f'[[git]]\nurl = "{repository_url(name)}"\n[[image]]\nname = "{image_name(name)}"\n'
        + f'[rewrite]\n"{SITE}/{name}/" = "{address}"\n"https://{REGISTRY}/" = "{address}"\n'
    )
    command: Command = [context.program, "pack", "--store", folder / "store", "-o", bundle, manifest]
    trust = dict.fromkeys(("SSL_CERT_FILE", "GIT_SSL_CAINFO"), str(origin.ca))
    with started([*command, "--platform", "linux-x86_64"], BOTH_CORES, environment=trust) as process:
        finish(process)
    shutil.rmtree(folder / "store")
    return bundle
