"""A user's machine, which installs, clones and pulls, and compares each result with its source."""

import os
import pwd
import random
import re
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.cluster.catalogue import Catalogue, Offer
from bench.cluster.ledger import Failed, Ledger, Wrong
from bench.cluster.releases import SITE, Release, file_url, image_name, repository_url, tree_of
from bench.context import MIB, Context
from bench.network import Machine
from bench.processes import Command

MOST_PAUSE = 15
# How git and skopeo refuse wrong bytes. Pip's refusal is not here, because it says the same of a download cut short.
DAMAGE = re.compile("inflate: data stream error|pack has bad object|pack is corrupted|Digest did not match")

# Whether what came is that release's.
Matcher = Callable[[Release], bool]


class Client:
    def __init__(self, context: Context, machine: Machine, ledger: Ledger) -> None:
        self._ledger, self._address = ledger, machine.address
        # As root, skopeo would write outside its home.
        user, home = pwd.getpwnam("nobody"), context.folder("home")
        os.chown(home, user.pw_uid, user.pw_gid)
        self._target = home / "target"
        self._enter: Command = [*machine.enter, f"--setuid={user.pw_uid}", f"--setgid={user.pw_gid}"]
        self._enter = [*self._enter, f"--wd={home}", "nice"]
        self._environment = dict.fromkeys(("HOME", "TMPDIR", "XDG_RUNTIME_DIR"), str(home))

    def work(self, balancer: str, catalogue: Catalogue) -> None:
        if not self._ledger.perform("env.sh", f"by {self._address}", partial(self._set_up, balancer)):
            return
        kinds = {"pip": self._pip, "git": self._git, "skopeo": self._skopeo, "file": self._file, "range": self._range}
        turns = random.sample(list(kinds), len(kinds))
        while not self._ledger.finished.wait(random.uniform(0, MOST_PAUSE)):
            turns.append(kind := turns.pop(0))
            with catalogue.choose() as offer:
                attempt = partial(self._attempt, kinds[kind], offer)
                self._ledger.perform(kind, f"of {offer.name} by {self._address}", attempt)

    def _run(self, *command: str | int | Path) -> str:
        return self._ledger.run([*self._enter, *command], self._environment)

    def _set_up(self, balancer: str) -> None:
        script = 'script=$(curl -fsS "$1/env.sh") && eval "$script" && env -0'
        variables = dict(line.split("=", 1) for line in self._run("sh", "-c", script, "sh", balancer).split("\0")[:-1])
        if variables.get("https_proxy") != balancer:
            raise Wrong(f"env.sh names the proxy {variables.get('https_proxy')}")
        self._environment = variables

    def _attempt(self, fetch: Callable[[Offer], Matcher], offer: Offer) -> None:
        start = time.monotonic()
        try:
            matches = fetch(offer)
            found = [version for version in offer.versions if matches(version.release)]
        except Failed as error:
            if DAMAGE.search(str(error)):
                raise Wrong(str(error)) from None
            raise
        finally:
            if self._target.is_dir():
                shutil.rmtree(self._target)
            self._target.unlink(missing_ok=True)
        if not found:
            raise Wrong("it differs from the source")
        if all(version.expires < start for version in found):
            raise Failed("got a release that was replaced too long ago")

    def _pip(self, offer: Offer) -> Matcher:
        flags = ["--quiet", "--no-cache-dir", "--no-compile", "--disable-pip-version-check", "--timeout", "60"]
        self._run("pip3", "install", *flags, "--index-url", f"{SITE}/simple/", "--target", self._target, offer.name)
        tree = tree_of(self._target, {"INSTALLER", "RECORD", "REQUESTED"})
        return lambda release: tree == release.installed

    def _git(self, offer: Offer) -> Matcher:
        self._run("git", "clone", "--quiet", "--recursive", repository_url(offer.name), self._target)
        folders = [self._target, *(link.parent for link in self._target.glob("*/.git"))]
        commits = [self._run("git", "-C", folder, "rev-parse", "HEAD").strip() for folder in folders]
        tree = tree_of(self._target, {".git"})
        return lambda release: (tree, commits) == (release.checked_out, release.commits)

    def _skopeo(self, offer: Offer) -> Matcher:
        source = f"docker://{image_name(offer.name)}"
        self._run("skopeo", "--insecure-policy", "copy", "--quiet", source, f"dir:{self._target}")
        tree = tree_of(self._target, {"version"})
        return lambda release: tree == release.image

    def _file(self, offer: Offer) -> Matcher:
        # Slowly, so that each fault finds downloads under way.
        return self._download(offer, 0, offer.versions[0].release.file.stat().st_size, "--limit-rate", "4M")

    def _range(self, offer: Offer) -> Matcher:
        size = offer.versions[0].release.file.stat().st_size
        first = random.randrange(size)
        length = random.randint(1, min(4 * MIB, size - first))
        return self._download(offer, first, length, "--range", f"{first}-{first + length - 1}")

    def _download(self, offer: Offer, first: int, length: int, *flags: str) -> Matcher:
        def is_start_of(release: Release) -> bool:
            with self._target.open("rb") as copy, release.file.open("rb") as source:
                source.seek(first)
                return all(piece == source.read(len(piece)) for piece in iter(partial(copy.read, MIB), b""))

        try:
            self._run("curl", "-fsS", *flags, "-o", self._target, file_url(offer.name))
        except Failed:
            # A user may resume from what came before the break.
            if self._target.exists() and not any(is_start_of(version.release) for version in offer.versions):
                raise Wrong("the part that came differs from the source") from None
            raise
        return lambda release: self._target.stat().st_size == length and is_start_of(release)
