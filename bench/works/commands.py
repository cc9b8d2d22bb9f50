"""The wall time of import and run."""

import shutil
from functools import partial
from pathlib import Path

from bench import bundles
from bench.context import KIB, MIB, Context, digest, random_file
from bench.origin import HOST
from bench.processes import require, timed
from bench.table import Row, compared, figure

# What counts as near a bare copy.
NEAR = 0.67


def _bundle(context: Context, count: int, size: int) -> tuple[Path, set[str]]:
    """A bundle of different random files, and their digests."""
    folder = context.folder("files")
    files = [random_file(folder / str(number), size) for number in range(count)]
    bundle = bundles.write(context, ((f"https://{HOST}/{path.name}", path) for path in files))
    digests = set(map(digest, files))
    shutil.rmtree(folder)
    return bundle, digests


def verified_import(context: Context) -> list[Row]:
    """importing 512 MiB, against tar with sha256sum and against a copy"""
    size = context.size(512, 8)
    bundle, digests = _bundle(context, 4, size * MIB // 4)

    def own(folder: Path) -> float:
        seconds = timed(context.program, "import", "--store", folder, bundle)
        require(set(map(digest, (folder / "blobs/sha256").iterdir())) == digests, "the store has the wrong files")
        return seconds

    # The peers sync only their own files, so that nobody else's writes count against them.
    def by_hand(folder: Path) -> float:
        script = 'cd "$2" && tar -xf "$1" && sha256sum blobs/sha256/* >sums && sync blobs/sha256/* blobs/sha256'
        seconds = timed("sh", "-c", script, "sh", bundle, folder)
        require(set((folder / "sums").read_text().split()[::2]) == digests, "tar gave the wrong files")
        return seconds

    def copy(folder: Path) -> float:
        return timed("sh", "-c", 'cp --reflink=never "$1" "$2/copy" && sync "$2/copy" "$2"', "sh", bundle, folder)

    actions = {"mirror": own, "tar + sha256sum": by_hand, "copy": copy}
    times = context.medians({name: partial(context.in_fresh_folder, action) for name, action in actions.items()})
    targets = {"tar + sha256sum": 3, "copy": NEAR}
    return [compared(f"Verified import of {size} MiB, synced", "s", times.pop("mirror"), times, targets)]


def second_run(context: Context) -> list[Row]:
    """`mirror run BUNDLE -- true` again: small, large and many files"""
    size, count = context.size(512, 8), context.size(10_000, 100)
    shapes = {"one small file": (1, 4 * KIB), f"{size} MiB": (4, size * MIB // 4), f"{count:,} files": (count, 256)}
    trials = {}
    for name, shape in shapes.items():
        bundle = _bundle(context, *shape)[0]
        trials[name] = partial(timed, context.program, "run", "--store", context.folder("store"), bundle, "--", "true")
        trials[name]()
    return [
        Row(
            f"Second `mirror run`, {name}", f"{figure(seconds * 1000)} ms", target="under 100 ms", reached=seconds < 0.1
        )
        for name, seconds in context.medians(trials).items()
    ]
