"""Numbered URLs, and the random files that they hold."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from bench.context import random_file
from bench.origin import Upstream


@dataclass(frozen=True)
class Files:
    # It has a %d for each of the numbers, which start at 0.
    url: str
    numbers: range
    # It holds this many different files, named by number. Any further URLs go round them again.
    folder: Path
    different: int

    def with_numbers(self, numbers: range) -> "Files":
        return dataclasses.replace(self, numbers=numbers)

    def contents(self) -> dict[str, Path]:
        """By URL."""
        paths = [self.folder / str(number) for number in range(self.different)]
        return {self.url % number: paths[number % self.different] for number in self.numbers}


def generate(folder: Path, url: str, count: int, size: int) -> Files:
    for number in range(count):
        random_file(folder / str(number), size)
    return Files(url, range(count), folder, count)


def publish(origin: Upstream, count: int, size: int) -> Files:
    """New URLs with new bytes, since a store that is addressed by content would not write old bytes again."""
    folder = origin.new_folder()
    return generate(folder, origin.url(f"{folder.name}/%d"), count, size)
