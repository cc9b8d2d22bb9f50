"""What every work is given: the options, a scratch folder, and interleaved rounds."""

import contextlib
import hashlib
import os
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from bench.processes import run

T = TypeVar("T")
KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30


@dataclass
class Context:
    program: Path
    rounds: int
    quick: bool
    # Of the cluster trial.
    clients: int
    seconds: int
    scratch: Path
    # Closed when the work ends, however it ends.
    cleanup: contextlib.ExitStack

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.scratch))

    def in_fresh_folder(self, action: Callable[[Path], T]) -> T:
        """Starts with nothing left to write to the disk, and leaves no file behind."""
        folder = self.folder("target")
        run("sync", "--file-system", folder)
        result = action(folder)
        shutil.rmtree(folder)
        return result

    def interleave(self, trials: Mapping[str, Callable[[], T]], repeats: int = 1) -> dict[str, list[T]]:
        """Each round starts with another contender, so that drift favours none."""
        names = list(trials)
        results: dict[str, list[T]] = {name: [] for name in names}
        for turn in range(self.rounds * self.size(repeats, 1)):
            first = turn % len(names)
            for name in names[first:] + names[:first]:
                results[name].append(trials[name]())
        return results

    def medians(self, trials: Mapping[str, Callable[[], float]], repeats: int = 1) -> dict[str, float]:
        """Short trials are noisy, so they may be repeated within each round."""
        return {name: statistics.median(values) for name, values in self.interleave(trials, repeats).items()}


@contextlib.contextmanager
def memory_folder() -> Iterator[Path]:
    """For a client's writes, which on the disk would hold up the server's."""
    with tempfile.TemporaryDirectory(prefix="mirror-bench-", dir="/dev/shm") as folder:
        yield Path(folder)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def random_file(path: Path, size: int) -> Path:
    with path.open("wb") as file:
        for start in range(0, size, MIB):
            file.write(os.urandom(min(MIB, size - start)))
    return path
