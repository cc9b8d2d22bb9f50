"""Generates git repositories, and packs them."""

import json
import random
import subprocess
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
