"""Bundles the size of models: running one in place, packing one, and mending one."""

import shutil
import tarfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.context import GIB, MIB, Context, digest, random_file
from bench.origin import HOST, Origin
from bench.processes import BOTH_CORES, require, run, started, timed
from bench.servers import nginx
from bench.table import Row, compared, figure

SECTOR = 4096


def _size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _pack_model(context: Context, size: int) -> tuple[Path, Path]:
    """Returns the packer's store, and a bundle of two random files of this size together."""
    folder, store = context.folder("model"), context.folder("store")
    manifest = ""
    for number in range(2):
        random_file(folder / str(number), size // 2)
        manifest += f'[[file]]\nurl = "http://{HOST}/{number}"\npath = "{number}"\n'
    (folder / "model.toml").write_text(manifest)
    bundle = context.folder("bundle") / "model.mirror"
    run(context.program, "pack", folder / "model.toml", "--store", store, "-o", bundle)
    shutil.rmtree(folder)
    return store, bundle


def _drop_from_memory(path: Path) -> None:
    run("dd", f"if={path}", "iflag=nocache", "count=0")


def _first_byte(context: Context, bundle: Path, rooms: list[int]) -> float:
    """From starting `run` with a new store until its command has the first byte of the whole second file."""
    store = context.folder("store")
    _drop_from_memory(bundle)
    start = time.perf_counter()
    script = f"curl -fsS http://{HOST}/1 2>/dev/null | head -c 1 | wc -c"
    with started([context.program, "run", "--store", store, bundle, "--", "sh", "-c", script], BOTH_CORES) as process:
        require(process.stdout is not None and process.stdout.readline() == b"1\n", "no byte came")
        seconds = time.perf_counter() - start
        process.wait(60)
    rooms.append(_size_of(store))
    return seconds


def _second_trip(context: Context, store: Path, bundle: Path) -> int:
    """Zeroes a sector that lies across two chunks, and returns the size of what mends that."""
    with tarfile.open(bundle) as tar:
        member = tar.getmembers()[1]
    with bundle.open("r+b") as file:
        file.seek(member.offset_data + member.size // 2 // MIB * MIB - SECTOR // 2)
        file.write(bytes(SECTOR))
    far, folder = context.folder("store"), context.folder("trip")
    with started([context.program, "import", "--salvage", "--store", far, bundle], BOTH_CORES) as process:
        process.communicate(timeout=600)
        require(process.returncode == 3, "nothing was salvaged")
    run(context.program, "inventory", "--store", far, "-o", folder / "have.json")
    run(context.program, "export", "model", "--store", store, "--since", folder / "have.json", "-o", folder / "rest")
    run(context.program, "import", "--store", far, folder / "rest")
    require(digest(far / member.name) == Path(member.name).name, "the mended file is wrong")
    return (folder / "rest").stat().st_size


def in_place(context: Context) -> list[Row]:
    """the first `mirror run` of 10 GiB, and the second trip after a bad sector"""
    size = context.size(10 * GIB, 8 * MIB)
    store, bundle = _pack_model(context, size)
    rooms: list[int] = []
    seconds = context.medians({"run": partial(_first_byte, context, bundle, rooms)})["run"]
    share = max(rooms) / bundle.stat().st_size
    rest = _second_trip(context, store, bundle) / MIB
    name = f"{figure(size / GIB)} GiB"
    return [
        Row(
            f"First `mirror run` of {name}, to the first byte",
            f"{figure(seconds * 1000)} ms",
            target="under 200 ms",
            reached=seconds < 0.2,
        ),
        Row("Room that it takes in the store", f"{max(rooms):,} bytes", target="under 2%", reached=share < 0.02),
        Row(
            f"Second trip after a bad sector in {name}", f"{figure(rest)} MiB", target="under 20 MiB", reached=rest < 20
        ),
    ]


def pack_large(context: Context) -> list[Row]:
    """packing 512 MiB from nginx, against curl | tee | openssl sha256"""
    origin, size = Origin(context), context.size(512, 20)
    expected = digest(random_file(origin.folder / "weights", size * MIB))
    url = nginx.static_site(context, origin) + "weights"

    def own(folder: Path, *flags: str | Path) -> float:
        seconds = timed("env", f"SSL_CERT_FILE={origin.ca}", context.program, "pack", url, *flags, "-o", folder / "w")
        with tarfile.open(folder / "w") as tar:
            require(Path(tar.getnames()[1]).name == expected, "the bundle has the wrong file")
        return seconds

    def by_hand(folder: Path) -> float:
        script = 'curl -fsS --cacert "$1" "$2" | tee "$3/w" | openssl sha256 >"$3/sum"'
        seconds = timed("sh", "-c", script, "sh", origin.ca, url, folder)
        require((folder / "sum").read_text().split()[-1] == expected, "curl got the wrong file")
        return seconds

    peer = "curl, tee and openssl"
    actions: dict[str, Callable[[Path], float]] = {
        "": lambda folder: own(folder, "--store", folder / "store"),
        ", `--no-store`": lambda folder: own(folder, "--no-store"),
        peer: by_hand,
    }
    times = context.medians(
        {name: partial(context.in_fresh_folder, action) for name, action in actions.items()}, repeats=3
    )
    peers = {peer: times.pop(peer)}
    return [
        compared(f"Pack {size} MiB from nginx{how}", "s", own_time, peers, {peer: 0.8})
        for how, own_time in times.items()
    ]


def pack_many(context: Context) -> list[Row]:
    """the memory that packing 100,000 files takes"""
    origin, count, folder = Origin(context), context.size(100_000, 100), context.folder("many")
    site = nginx.static_site(context, origin)
    clips = origin.folder / "datasets/acme/speech-corpus/data/train/clips"
    clips.mkdir(parents=True)
    with (folder / "many.toml").open("w") as manifest:
        for number in range(count):
            path = random_file(clips / f"{number:06}.flac", 200)
            manifest.write(f'[[file]]\nurl = "{site}{path.relative_to(origin.folder)}"\nsha256 = "{digest(path)}"\n')
    words: list[str | Path] = ["pack", folder / "many.toml", "--store", folder / "store", "-o", folder / "many.mirror"]
    run("env", f"SSL_CERT_FILE={origin.ca}", "time", "-f", "%M", "-o", folder / "peak", context.program, *words)
    peak = int((folder / "peak").read_text()) / 1024
    return [Row(f"Pack {count:,} files", f"{figure(peak)} MiB resident", target="under 250 MiB", reached=peak < 250)]
