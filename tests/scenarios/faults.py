"""Runs the program under `fault_injector`, which lists its file-system calls and can spoil one."""

import contextlib
import fnmatch
import os
import re
import shutil
import sqlite3
from pathlib import Path
from typing import NamedTuple

from machines import PROGRAMS

KINDS = ["kill", "ENOSPC", "EIO", "unreadable"]
KILLED = 137
TIME = re.compile(r"\b(\d{16}|\d{10})\b|\d\d:\d\d:\d\d")
READING = {"open", "read", "list", "stat", "lock"}


class Call(NamedTuple):
    """Its paths are relative to the watched folder."""

    verb: str
    path: str
    target: str = ""
    existed: bool = True
    thread: str = ""
    fault: str = ""

    def __str__(self):
        return f"{self.verb} {self.path} {self.target}".strip()


class Fault(NamedTuple):
    """Strikes the `number`th call that it can apply to and whose "VERB PATH" matches `glob`."""

    kind: str = "EIO"
    number: int = 0
    glob: str = "*"

    def applies_to(self, call):
        is_of_kind = self.kind == "stop" or (call.verb in READING) == (self.kind == "unreadable")
        return is_of_kind and fnmatch.fnmatchcase(str(call), self.glob)


NO_FAULT = Fault()


class Injector:
    def __init__(self, folder):
        self.folder, self.trace = folder, folder.with_suffix(".trace")

    def words(self, fault):
        """What goes before a command."""
        self.trace.write_text("")
        return [PROGRAMS / "fault_injector", self.folder, self.trace, *fault]

    def calls(self):
        def relative(path):
            return path and os.path.normpath("." + path.removeprefix(str(self.folder)))

        lines = self.trace.read_text().split("\n")[:-1]
        return [
            Call(verb, relative(path), relative(target), existed == "1", thread, fault)
            for verb, path, target, existed, thread, fault in (line.split("\t") for line in lines)
        ]

    def struck(self):
        """The call that was spoilt, if the command got so far."""
        return next((call for call in self.calls() if call.fault), None)


class Start:
    """What a folder holds now, to go back to."""

    def __init__(self, folder, name="start"):
        self.folder, self.copy = folder, folder.with_suffix(f".{name}")
        shutil.rmtree(self.copy, ignore_errors=True)
        shutil.copytree(folder, self.copy, symlinks=True)

    def restore(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self.copy, self.folder, symlinks=True)


def sample(items, size):
    """Evenly spread, and always the same."""
    return list(dict.fromkeys(items[len(items) * (2 * n + 1) // (2 * size)] for n in range(size if items else 0)))


def content_of(path):
    if path.is_symlink():
        return bytes(path.readlink())
    if path.suffix == ".db" and not path.with_suffix(".db-journal").exists():
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            return TIME.sub("", "".join(database.iterdump())).encode()
    return path.read_bytes()


def contents_of(folder: Path):
    """All under a folder, but for times in the databases and the inside of scratch, which nothing reads again."""
    found = []
    for parent, folders, files in os.walk(folder):
        name = os.path.relpath(parent, folder)
        if "tmp/mirror-" in name:
            found.append(("scratch", b"owned" if "owner.lock" in files else b""))
            folders.clear()
            continue
        found.append((name, b""))
        for path in (Path(parent, file) for file in files):
            found.append((f"{name}/{path.name}", content_of(path)))
    return tuple(sorted(found))
