"""Imports, replaces, removes and collects, while the clients work."""

import itertools
import json
import time
from functools import partial
from pathlib import Path

from bench.cluster import releases
from bench.cluster.catalogue import NOTICE_SECONDS, Catalogue, Offer, Version
from bench.cluster.ledger import Failed, Ledger
from bench.cluster.releases import Release
from bench.context import MIB, Context
from bench.network import Machine
from bench.origin import Origin
from bench.processes import require
from bench.servers.bucket import Bucket

FILE_SIZE = 4 * MIB
PAUSE = 5
# How many of the new snapshots are on offer at once.
KEPT = 2


class Administrator:
    def __init__(
        self, context: Context, origin: Origin, bucket: Bucket, machine: Machine, ledger: Ledger, catalogue: Catalogue
    ) -> None:
        self._context, self._origin, self._bucket, self._machine = context, origin, bucket, machine
        self._ledger, self._catalogue = ledger, catalogue
        # Each command has a store of its own, so that no local lock keeps them apart.
        self._stores = context.folder("administrator")

    def mirror(self, command: str, *arguments: str | Path) -> str:
        words = [self._context.program, command, "--store", self._stores / command, *self._bucket.flags, *arguments]
        return self._ledger.run([*self._machine.enter, *words], self._bucket.environment)

    def prepare(self, name: str, file_size: int) -> Release:
        release = releases.make(self._context, self._origin, name, 1, file_size)
        require(self._import("import", release), f"{name} could not be imported")
        return release

    def keep_replacing(self, offer: Offer) -> None:
        while not self._ledger.finished.wait(2 * PAUSE):
            old, size = offer.versions[-1], offer.versions[0].release.file.stat().st_size
            release = releases.make(self._context, self._origin, offer.name, len(offer.versions) + 1, size)
            # A daemon may serve it before the import has returned.
            offer.versions.append(Version(release))
            if self._import("replace", release):
                old.expires = time.monotonic() + NOTICE_SECONDS

    def keep_importing(self) -> None:
        offers: list[Offer] = []
        removed: list[Release] = []
        for turn in itertools.count():
            # Importing what was just removed needs content that gc may have marked.
            if removed and turn % 3 == 0:
                kind, release = "import again", removed.pop()
            else:
                kind, release = "import", releases.make(self._context, self._origin, f"new{turn}", 1, FILE_SIZE)
            if self._import(kind, release):
                offers.append(self._catalogue.add(release, NOTICE_SECONDS))
            for offer in offers[:-KEPT]:
                self._catalogue.withdraw(offer)
            if self._ledger.finished.wait(PAUSE):
                return
            for offer in offers[:-KEPT]:
                if offer.users == 0 and self._remove(offer.name):
                    offers.remove(offer)
                    removed.append(offer.versions[0].release)
            if self._ledger.finished.wait(PAUSE):
                return

    def keep_collecting(self) -> None:
        while not self._ledger.finished.wait(PAUSE):
            self._ledger.perform("gc", "of the bucket", partial(self.mirror, "gc", "--grace", "5s"))

    def _import(self, kind: str, release: Release) -> bool:
        return self._ledger.perform(kind, f"of {release.name}", partial(self.mirror, "import", release.bundle))

    def _remove(self, name: str) -> bool:
        attempts = itertools.count()

        def is_listed() -> bool:
            return any(each["name"] == name for each in json.loads(self.mirror("list", "--json"))["snapshots"])

        def attempt() -> None:
            # An attempt that failed may have lost only the bucket's answer.
            if next(attempts) == 0 or is_listed():
                self.mirror("remove", name)
                if is_listed():
                    raise Failed("it is still listed")

        return self._ledger.perform("remove", f"of {name}", attempt)
