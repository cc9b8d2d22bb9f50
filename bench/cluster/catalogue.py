"""Which snapshots clients may ask for, and which releases of each are a right answer."""

import contextlib
import math
import random
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from bench.cluster.releases import Release

# Daemons promise to see an import or a removal this soon.
NOTICE_SECONDS = 10


@dataclass
class Version:
    release: Release
    # From when no daemon should serve it.
    expires: float = math.inf


@dataclass
class Offer:
    name: str
    opens: float
    versions: list[Version] = field(default_factory=list)
    users: int = 0


class Catalogue:
    def __init__(self) -> None:
        self._offers: list[Offer] = []
        self._lock = threading.Lock()

    def add(self, release: Release, delay: float) -> Offer:
        offer = Offer(release.name, time.monotonic() + delay, [Version(release)])
        with self._lock:
            self._offers.append(offer)
        return offer

    def withdraw(self, offer: Offer) -> None:
        """Its users go on until they have finished."""
        with self._lock:
            offer.opens = math.inf

    @contextlib.contextmanager
    def choose(self) -> Iterator[Offer]:
        with self._lock:
            offer = random.choice([offer for offer in self._offers if offer.opens <= time.monotonic()])
            offer.users += 1
        try:
            yield offer
        finally:
            with self._lock:
                offer.users -= 1
