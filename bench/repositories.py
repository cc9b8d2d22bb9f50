"""Generates git repositories, and packs them."""

import hashlib
import json
import random
import struct
import subprocess
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from bench.context import Context
from bench.origin import Origin
from bench.processes import ENVIRONMENT, Command, run


def _commit(number: int, changes: Iterable[str]) -> str:
    return (
        f"commit refs/heads/main\ncommitter A <a@bench.test> {1700000000 + number} +0000\ndata 0\n{''.join(changes)}\n"
    )


def _file(name: str, text: str) -> str:
    return f"M 100644 inline {name}\ndata {len(text)}\n{text}\n"


def _create(path: Path, stream: str) -> str:
    run("git", "init", "--quiet", "--bare", "--initial-branch=main", path)
    command = ["git", "-C", str(path), "fast-import", "--quiet"]
    subprocess.run(command, input=stream.encode(), env=ENVIRONMENT, check=True, timeout=300)
    run("git", "-C", path, "repack", "-adfq", "--write-bitmap-index")
    return head(path)


def head(path: Path) -> str:
    return run("git", "-C", path, "rev-parse", "HEAD").strip()


def generate(path: Path, files: int, commits: int, branches: int = 0) -> str:
    """Text files with a history of small edits, and a branch bN at each early commit. Returns the head."""
    chance = random.Random(path.name)
    words = [chance.randbytes(chance.randint(1, 5)).hex() for _ in range(500)]

    def line() -> str:
        return " ".join(chance.choices(words, k=6)) + "\n"

    tree = {f"src/{number % 40}/{number}.txt": [line() for _ in range(100)] for number in range(files)}
    changed = list(tree)
    stream = []
    for number in range(commits):
        stream.append(_commit(number, (_file(name, "".join(tree[name])) for name in changed)))
        if number < branches:
            stream.append(f"reset refs/heads/b{number}\nfrom refs/heads/main\n\n")
        changed = chance.sample(list(tree), 3)
        for name in changed:
            tree[name][chance.randrange(100)] = line()
    return _create(path, "".join(stream))


def tagged(path: Path, tags: int, commits: int, annotated: bool) -> None:
    """A history of one-line changes, with the tags spread evenly over it."""
    _create(path, "".join(_commit(n, [_file(f"src/{n % 10}/{n % 100}.txt", f"{n}\n")]) for n in range(commits)))
    history = run("git", "-C", path, "rev-list", "--reverse", "main").split()
    ids = [history[n % commits] for n in range(tags)]
    if annotated:
        ids = _tag_objects(path, ids)
    # Git would write a file for each.
    (path / "packed-refs").write_text("".join(f"{id_} refs/tags/v{n}\n" for n, id_ in enumerate(ids)))
    run("git", "-C", path, "repack", "-adq", "--write-bitmap-index")


def _tag_objects(path: Path, commits: list[str]) -> list[str]:
    """Adds a pack with a tag for each commit, and returns their ids."""
    texts = [
        f"object {commit}\ntype commit\ntag v{n}\ntagger A <a@bench.test> {1700000000 + n} +0000\n\n".encode()
        for n, commit in enumerate(commits)
    ]
    # Each object starts with its type, 4, and its size in two bytes.
    objects = (bytes([0xC0 | len(text) & 15, len(text) >> 4]) + zlib.compress(text) for text in texts)
    pack = b"PACK" + struct.pack(">II", 2, len(texts)) + b"".join(objects)
    (file := path / "objects/pack/pack-tags.pack").write_bytes(pack + hashlib.sha1(pack).digest())
    run("git", "-C", path, "index-pack", file)
    return [hashlib.sha1(b"tag %d\0%s" % (len(text), text)).hexdigest() for text in texts]


def superproject(path: Path, submodules: Mapping[str, str]) -> str:
    """Takes the commit to pin by the name of each repository beside it."""
    modules = "".join(f'[submodule "{name}"]\npath = {name}\nurl = ../{name}.git\n' for name in submodules)
    links = [f"M 160000 {commit} {name}\n" for name, commit in submodules.items()]
    return _create(path, _commit(0, [_file(".gitmodules", modules), *links]))


def pack_command(context: Context, origin: Origin, name: str, refs: str = "main") -> tuple[Command, Path]:
    """The command that packs it with an empty store, and the bundle that it will write."""
    folder = context.folder("pack")
    manifest, bundle = folder / "bench.toml", folder / "bench.mirror"
    manifest.write_text(
        f'[[git]]\nurl = "{origin.url(name)}"\nrefs = {json.dumps(refs)}\nhead = "main"\n'
        f'[rewrite]\n"{origin.url("")}" = "{origin.address("")}"\n'
    )
    return [context.program, "pack", "--store", folder / "store", "-o", bundle, manifest], bundle
