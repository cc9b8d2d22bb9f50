"""The operations that change a store: what each starts from, and what the store must serve before and after."""

import contextlib
import http.client
import json
import re
import shutil
from typing import NamedTuple

from faults import KILLED, NO_FAULT, Injector
from machines import LISTENING, PROGRAMS, Daemon, Machine, Repository, eventually
from origin import RangedFile
from samples import FRESH, MIB, entry, random_bytes, sha256, spoil, wheel

FILE = "http://files.test/changing.bin"
SHARED = "http://files.test/shared.bin"
PAGE = "http://index.test/simple/alpha/"
PROJECT = "http://git.test:8080/acme/project"  # With a port, https is not tried first.
SHARED_BYTES = random_bytes(500)
LONG_FILE = random_bytes(2 * MIB + 500)
ALL = ("files", "repository")


class Outcome(NamedTuple):
    status: int
    words: str
    # Whether it promised that the change was made.
    is_done: bool


class Release:
    """One version of the snapshot `demo`. Each rewrites the history, so the one before it becomes garbage."""

    def __init__(self, number, upstream):
        self.tag = f"v{number}"
        self.file = f"release {number}\n".encode() * 1000
        self.wheel_name, self.wheel = wheel("alpha", f"{number}.0")
        upstream.git("checkout", "--orphan", f"line-{number}")
        self.history = [upstream.commit({"v": "start"}), upstream.commit({"v": self.tag}, tag=self.tag)][::-1]

    def manifest(self, parts):
        entries = {
            "files": entry("file", url=FILE)  # With no pin, nothing else would catch a bad resumption.
            + entry("file", url=SHARED, sha256=sha256(SHARED_BYTES))
            + entry("file", url=f"http://files.test/{self.wheel_name}", sha256=sha256(self.wheel)),
            "repository": entry("git", url=PROJECT, refs=[self.tag]),
        }
        return "".join(entries[part] for part in parts)

    def served(self, parts=ALL):
        answers = {
            "files": {FILE: sha256(self.file), SHARED: sha256(SHARED_BYTES), self.wheel_name: sha256(self.wheel)},
            "repository": {self.tag: self.history},
        }
        return {"demo": "listed"} | {key: value for part in parts for key, value in answers[part].items()}


class World:
    """An origin with two releases, and a machine whose store and output lie on a watched `disk`."""

    def __init__(self, origin, home):
        self.origin, self.machine = origin, Machine(home)
        self.disk = home.resolve() / "disk"
        self.disk.mkdir()
        self.store = self.disk / "data/store"
        self.injector = Injector(self.disk)
        self.machine.env |= origin.variables | {"MIRROR_STORE": str(self.store)}
        self.upstream = Repository(origin.repository_path(PROJECT), PROJECT)
        self.upstream.commit({"v": "below the boundary"})
        side = self.upstream.commit({"v": "side"}, tag="side")
        # A bystander, which shares a file and, shallow, the repository.
        self.other = {"other": "listed", SHARED: sha256(SHARED_BYTES), "side": [side]}
        self.old, self.new = Release(1, self.upstream), Release(2, self.upstream)
        origin.put(SHARED, SHARED_BYTES)

    def remember_git_answers(self):
        """Spares the origin its git, once upstream has stopped changing."""
        answers = {}

        def answer(request):
            question = request.url, request.headers["Git-Protocol"], request.body
            if question not in answers:
                answers[question] = self.origin.git_answer(request)
            request.send(*answers[question])

        self.origin.on(PROJECT, answer)

    def manifest(self, release, parts=ALL):
        self.origin.on(FILE, lambda request: request.send_ranged(release.file, etag=f'"{release.tag}"'))
        self.origin.put(f"http://files.test/{release.wheel_name}", release.wheel)
        return self.machine.write("demo.toml", release.manifest(parts))

    def bundle(self, release):
        return self.pack_elsewhere(self.manifest(release), release.tag)

    def other_bundle(self):
        text = entry("file", url=SHARED) + entry("git", url=PROJECT, refs=["side"], shallow=True)
        return self.pack_elsewhere(self.machine.write("other.toml", text), "other")

    def pack_elsewhere(self, manifest, name):
        self.machine.mirror("pack", "--store", "elsewhere", manifest, "-o", f"{name}.mirror")
        return self.machine.home / f"{name}.mirror"

    def served(self):
        """All that a new offline daemon gives for the URLs above."""
        found = {each["name"]: "listed" for each in json.loads(self.machine.mirror("list", "--json"))["snapshots"]}
        daemon = Daemon(self.machine)
        try:
            wheels = {name: PAGE + name for name in re.findall(r">([^<>]+\.whl)<", daemon.get(PAGE)[2].decode())}
            for name, url in ({FILE: FILE, SHARED: SHARED} | wheels).items():
                status, _, body = daemon.get(url)
                if status != 404:
                    found[name] = sha256(body) if status == 200 else body
            if daemon.get(f"{PROJECT}/info/refs?service=git-upload-pack")[0] != 404:
                found |= self.clone(daemon.url)
        finally:
            daemon.stop()
        return found

    def clone(self, proxy, *flags):
        """The history under each tag. Git checks every object that it is sent."""
        shutil.rmtree(self.machine.home / "clone", ignore_errors=True)
        self.machine.run("git", "-c", f"http.proxy={proxy}", "clone", "--bare", "--template=", *flags, PROJECT, "clone")
        return self.histories()

    def histories(self):
        tags = re.findall(r"refs/tags/(.+)", self.machine.read("clone/packed-refs").decode())
        return {tag: self.machine.run("git", "-C", "clone", "rev-list", tag).split() for tag in tags}


class Operation:
    """Making one prepares the store. `before` and `after` are what `World.served` must return."""

    def __init__(self, world, before, after):
        self.world, self.machine, self.before, self.after = world, world.machine, before, after

    def check_output(self, outcome):
        """Checks what it wrote outside the store."""

    def repeat(self, served=None):
        """Returns whether there was anything left to do."""
        outcome = self.perform()
        assert outcome.is_done, outcome.words
        return True


class Command(Operation):
    def __init__(self, world, words, before, after):
        super().__init__(world, before, after)
        self.program, self.words = [PROGRAMS / "mirror"], words

    def start(self, fault):
        return self.machine.start(*self.world.injector.words(fault), *self.program, *self.words)

    def perform(self, fault=NO_FAULT):
        with self.start(fault) as process:
            try:
                words = process.communicate(timeout=120)[1]
            finally:
                process.kill()
        return Outcome(process.returncode, words, process.returncode == 0)


class Remove(Command):
    def repeat(self, served=None):
        if served != self.after:
            return super().repeat()
        assert re.search("has no snapshot named|does not hold", self.perform().words)
        return False


class Pack(Command):
    def __init__(self, world, part):
        world.machine.mirror("import", world.bundle(world.old))
        manifest, self.output = world.manifest(world.new, [part]), world.disk / "demo.mirror"
        self.expected = self.describe(world, world.pack_elsewhere(manifest, "expected"))
        self.output.write_bytes(b"an older bundle")
        super().__init__(
            world, ["pack", manifest, "-j1", "-o", self.output], world.old.served(), world.new.served([part])
        )

    @staticmethod
    def describe(world, bundle):
        world.machine.mirror("verify", bundle)
        described = json.loads(world.machine.mirror("inspect", "--json", bundle))
        kept = ("url", "sha256", "python", "refs", "head", "shallow", "credentials")
        return [{key: item.get(key) for key in kept} for item in described["files"] + described["repositories"]]

    def check_output(self, outcome):
        if outcome.is_done or self.output.read_bytes() != b"an older bundle":
            assert self.describe(self.world, self.output) == self.expected


class PackWithoutStore(Pack):
    def __init__(self, world):
        super().__init__(world, "files")
        self.words.append("--no-store")
        self.after = self.before

    def repeat(self, served=None):
        super().repeat()
        assert list(self.world.disk.glob(".*.packing")) == []
        return True


class Salvage(Command):
    """It serves nothing new. Its work shows in how little the second trip then has to carry."""

    def __init__(self, world):
        world.new.file = LONG_FILE
        damaged = world.bundle(world.new)
        spoil(damaged, LONG_FILE, MIB + 5)
        super().__init__(world, ["import", "--salvage", damaged], {}, {})

    def perform(self, fault=NO_FAULT):
        status, words, _ = super().perform(fault)
        return Outcome(0 if status == 3 else status or -1, words, status == 3)

    def repeat(self, served=None):
        super().repeat()
        assert self.pack_the_rest().stat().st_size < MIB + 20_000
        return True

    def pack_the_rest(self):
        self.machine.mirror("inventory", "-o", "have.json")
        self.machine.mirror("export", "demo", "--store", "elsewhere", "--since", "have.json", "-o", "rest.mirror")
        return self.machine.home / "rest.mirror"


class RunInPlace(Command):
    """A clone and a download from a bundle, which leave the store serving nothing."""

    def __init__(self, world):
        world.new.file = LONG_FILE
        fetch = f"rm -rf got; git clone -q -b v2 {PROJECT} got; curl -fsS -o got/file {FILE}"
        super().__init__(world, ["run", world.bundle(world.new), "--", "sh", "-ec", fetch], {}, {})

    def perform(self, fault=NO_FAULT):
        outcome = super().perform(fault)
        if outcome.is_done:
            assert (self.machine.read("got/v"), self.machine.read("got/file")) == (b"v2", LONG_FILE)
        elif outcome.status != KILLED:  # The client has failed, or `run` itself, and either must say why.
            assert re.search("mirror: (error|warning): |fatal: ", outcome.words)
            return Outcome(1, "mirror: error: ", False)
        return outcome


class Fill(Operation):
    """A caching daemon's whole life, with one client. `ask` returns whether that was served what upstream has."""

    def perform(self, fault=NO_FAULT):
        log = self.machine.write("fill.log", "")
        words = [*self.world.injector.words(fault), PROGRAMS / "mirror", "serve", "--listen", "127.0.0.1:0"]
        with (
            log.open("w") as output,
            self.machine.start(*words, *self.world.origin.cache_flags, stderr=output, stdout=output) as self.daemon,
        ):
            try:
                self.await_daemon(lambda: LISTENING.search(log.read_text()))
                port = LISTENING.search(log.read_text())
                is_served = bool(port) and self.ask(int(port[1]))
                self.daemon.terminate()
                status = self.daemon.wait(60)
            finally:
                self.daemon.kill()
        # A client may be served though nothing could be kept.
        return Outcome(status, log.read_text(), is_served and not self.world.injector.struck())

    def await_daemon(self, condition):
        eventually(lambda: condition() or self.daemon.poll() is not None)


class FillFile(Fill):
    def __init__(self, world, replaces):
        super().__init__(world, {FILE: sha256(world.old.file)} if replaces else {}, {FILE: sha256(world.new.file)})
        self.bodies = []
        for release in [world.old, world.new] if replaces else [world.new]:
            if self.bodies:
                self.repeat()
            self.bodies.append(release.file)
            world.origin.put(FILE, release.file, FRESH)

    def ask(self, port):
        try:
            body = self.get(port, FILE)
        except (ConnectionError, http.client.IncompleteRead):
            return False
        assert body in (self.bodies[-1], None)
        return body is not None

    @staticmethod
    def get(port, url):
        """None for a visible error."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as link:
            link.request("GET", url, headers={"Cache-Control": "no-cache"})
            response = link.getresponse()
            body = response.read()
        assert response.status >= 500 or response.status == 200
        return body if response.status == 200 else None


class FillTwice(FillFile):
    """The second download replaces the first, and shares its commit with another file's."""

    def __init__(self, world):
        super().__init__(world, replaces=False)
        world.origin.put(f"{FILE}.other", b"other", FRESH)

    def ask(self, port):
        is_served = super().ask(port)
        with contextlib.suppress(ConnectionError, http.client.IncompleteRead):
            assert self.get(port, f"{FILE}.other") in (b"other", None)
        return super().ask(port) and is_served


class FillRepository(Fill):
    """With `packs`, the cache has a copy in so many, and upstream has since moved a tag and dropped a branch."""

    def __init__(self, world, packs=0):
        upstream = world.upstream
        tags = {tag: upstream.git("rev-list", tag).split() for tag in ("side", "v1", "v2")}
        super().__init__(world, {}, tags)
        if packs:
            self.repeat()
            (folder,) = world.store.glob("cache/git/*/objects/pack")
            for n in range(1, packs):
                blob = upstream.git("hash-object", "-w", upstream.write("filler", str(n)))
                upstream.run("sh", "-c", 'echo $0 | git pack-objects -q "$1/pack"', blob, folder)
            upstream.git("branch", "--delete", "--force", "line-1")
            upstream.commit({"v": "moved"}, tag="v1")
            self.before, self.after = tags, tags | {"v1": upstream.git("rev-list", "v1").split()}

    def ask(self, port):
        shutil.rmtree(self.machine.home / "clone", ignore_errors=True)
        words = ["-c", f"http.proxy=127.0.0.1:{port}", "clone", "--quiet", "--bare", "--template=", PROJECT, "clone"]
        with self.machine.start("git", *words) as client:
            complaint = client.communicate(timeout=120)[1]
        if client.returncode != 0:
            assert complaint
            return False
        cloned = self.world.histories()
        assert cloned in (self.after, self.before or self.after)
        return cloned == self.after


class Repack(FillRepository):
    """The refresh brings one pack too many."""

    def __init__(self, world):
        self.is_due = False
        super().__init__(world, packs=20)
        self.is_due = True

    def repeat(self, served=None):
        was_due = self.is_due
        self.is_due &= served != self.after
        try:
            return super().repeat()
        finally:
            self.is_due = was_due

    def ask(self, port):
        def has_ended():
            packs = list(self.world.store.glob("cache/git/*/objects/pack/*.pack"))
            return len(packs) == 1 or "warning" in self.machine.read("fill.log").decode()

        is_served = super().ask(port)
        if is_served and self.is_due:
            self.await_daemon(has_ended)
        return is_served


def import_fresh(world):
    return Command(world, ["import", world.bundle(world.new)], {}, world.new.served())


def import_replacing(world):
    world.machine.mirror("import", world.other_bundle(), world.bundle(world.old))
    states = (world.other | release.served() for release in (world.old, world.new))
    return Command(world, ["import", world.bundle(world.new)], *states)


def import_rest(world):
    salvage = Salvage(world)
    salvage.repeat()
    return Command(world, ["import", salvage.pack_the_rest()], {}, world.new.served())


def pack_in_segments(world):
    world.new.file = LONG_FILE * 8
    pack = Pack(world, "files")
    RangedFile(world.origin, FILE, world.new.file)
    pack.words.remove("-j1")
    return pack


def fill_long_file(world):
    world.new.file = LONG_FILE
    return FillFile(world, replaces=False)


def remove(world):
    world.machine.mirror("import", world.other_bundle(), world.bundle(world.old))
    return Remove(world, ["remove", "demo"], world.other | world.old.served(), world.other)


def gc(world):
    replacing = import_replacing(world)
    replacing.repeat()
    return Command(world, ["gc"], replacing.after, replacing.after)


def remove_cached(world):
    fill = FillRepository(world)
    fill.repeat()
    return Remove(world, ["remove", PROJECT], fill.after, {})


OPERATIONS = {
    "import": import_fresh,
    "replace": import_replacing,
    "pack_files": lambda world: Pack(world, "files"),
    "pack_repository": lambda world: Pack(world, "repository"),
    "pack_in_segments": pack_in_segments,
    "pack_without_store": PackWithoutStore,
    "salvage": Salvage,
    "import_rest": import_rest,
    "run_in_place": RunInPlace,
    "remove": remove,
    "gc": gc,
    "fill_file": lambda world: FillFile(world, replaces=False),
    "fill_group": FillTwice,
    "fill_long_file": fill_long_file,
    "refill_file": lambda world: FillFile(world, replaces=True),
    "fill_repository": FillRepository,
    "refill_repository": lambda world: FillRepository(world, packs=1),
    "repack": Repack,
    "evict_repository": remove_cached,
}
