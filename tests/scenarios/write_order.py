"""Follows a trace, knowing at each call what a power cut could lose, and finds the steps taken too early."""

import re
from pathlib import PurePath

# What each database names. A cached repository's refs are in its row, so only git's objects count.
CONTENT = {
    "index.db": re.compile(r"store/(blobs/sha256/[^/]+|partial/[^/]+|git/\w+/pack/[^/]+)$"),
    "cache.db": re.compile(r"store/cache/(files/\w+|git/\w+/objects/(pack/pack-\w+\.(pack|idx)|\w\w/[0-9a-f]{38}))$"),
}
OUTPUT = re.compile(r"store/ca/[^/]+$|store/snapshots/\d+$|^[^/.][^/]*\.mirror[^/]*$")


def is_within(path, folder):
    return path == folder or path.startswith(folder + "/")


def database_of(path):
    return next((name for name, pattern in CONTENT.items() if pattern.search(path)), None)


def folder_of(path):
    return str(PurePath(path).parent)


class Disk:
    def __init__(self):
        self.unsynced_bytes, self.unsynced_names, self.made = set(), set(), set()
        # The threads that have handled content, whose next commit may name it.
        self.handlers = set()
        # The databases whose last commit is known to be durable. Another process may have died just before that.
        self.settled = set()
        self.written, self.committed = set(), set()
        self.breaches = []

    def follow(self, call):
        if call.fault:
            self.handlers.clear()  # Their work is given up, and a later commit of theirs is about something else.
            return
        if database_of(call.path) or database_of(call.target) or call.path.endswith("/objects/pack"):
            self.handlers.add(call.thread)
        match call.verb:
            case "create" | "mkdir" if not call.existed:
                self.add_name(call.path)
            case "write":
                self.unsynced_bytes.add(call.path)
                self.written.add(call.path)
            case "sync":
                self.sync(call.path)
            case "rename" | "link":
                self.give_name(call.path, call.target, keeps_old=call.verb == "link")
            case "delete" if call.existed:
                self.delete(call)

    def add_name(self, path):
        self.unsynced_names.add(path)
        self.made.add(path)

    def sync(self, path):
        self.unsynced_bytes.discard(path)
        self.unsynced_names -= {name for name in self.unsynced_names if folder_of(name) == path}
        self.settled |= {name for name, end in (("index.db", "/store"), ("cache.db", "/cache")) if path.endswith(end)}

    def give_name(self, old, new, keeps_old):
        for paths in (self.unsynced_bytes, self.unsynced_names, self.made):
            moved = {path for path in paths if is_within(path, old)}
            paths -= {new} | (set() if keeps_old else moved)
            paths |= {new + path.removeprefix(old) for path in moved}
        self.add_name(new)
        for path in self.unsynced_bytes:
            if is_within(path, new) and (OUTPUT.search(path) or database_of(path)):
                self.breaches.append(f"{path} got its name before its bytes were synced")

    def delete(self, call):
        name = PurePath(call.path).name
        if name in CONTENT:  # A temporary store, on which nothing relies any longer.
            self.committed.discard(name)
        elif (database := name.removesuffix("-journal")) in CONTENT:
            self.commit(database, call)
        elif (database := database_of(call.path)) and call.path not in self.made:
            if name.startswith("pack-"):
                self.require_durable(
                    lambda path: folder_of(path) == folder_of(call.path) and database_of(path), f"{name} was deleted"
                )
            if database not in self.settled:
                self.breaches.append(f"{call.path} was deleted before {database} was durable")
        for paths in (self.unsynced_bytes, self.unsynced_names, self.made):
            paths.discard(call.path)

    def commit(self, database, call):
        """SQLite commits by deleting its journal. If the database is unchanged, that was a rehearsal."""
        file = call.path.removesuffix("-journal")
        if file not in self.written:
            return
        self.written.remove(file)
        self.committed.add(database)
        self.settled.discard(database)
        if file in self.unsynced_bytes:
            self.breaches.append(f"{database} was committed before its bytes were synced")
        if call.thread in self.handlers:
            self.handlers.remove(call.thread)
            self.require_durable(CONTENT[database].search, f"{database} was committed")

    def require_durable(self, is_needed, event):
        for path in sorted(filter(is_needed, self.made | self.unsynced_bytes)):
            if path in self.unsynced_bytes:
                self.breaches.append(f"{event} before the bytes of {path} were synced")
            for name in sorted(self.unsynced_names):
                if is_within(path, name):
                    self.breaches.append(f"{event} before the name {name} was synced")


def breaches(calls, earlier=()):
    """`calls` are those of a command that succeeded; `earlier`, of one that failed just before it."""
    disk = Disk()
    for call in earlier:
        disk.follow(call)
    disk.committed.clear()
    for call in calls:
        disk.follow(call)
    disk.require_durable(OUTPUT.search, "it ended")
    unsettled = disk.committed - disk.settled
    return disk.breaches + [f"it ended before {name} was durable" for name in sorted(unsettled)]
