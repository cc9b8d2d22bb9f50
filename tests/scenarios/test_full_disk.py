"""`gc` and `remove` on a real file system with no blocks or no inodes left."""

import errno
import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from faults import KILLED, Fault, Injector
from machines import PROGRAMS, Daemon, eventually, needs_namespaces
from samples import FRAME, FRESH, URL, entry, random_bytes
from test_history import sent

pytestmark = needs_namespaces

LARGE = random_bytes(1 << 20)
OTHER = "https://files.test/other"


class SmallDisk:
    """A tmpfs in a namespace of its own, which takes a copy of the machine's store."""

    def __init__(self, machine, lack):
        self.machine, self.lack, self.mount = machine, lack, machine.home.resolve() / "disk"
        self.mount.mkdir()
        script = "mount -t tmpfs -o size=8m,nr_inodes=300 none disk; echo; read end"
        self.holder = machine.start("unshare", "-Urm", "sh", "-ec", script, stdin=subprocess.PIPE)
        self.holder.stdout.readline()
        self.path = Path(f"/proc/{self.holder.pid}/root{self.mount}")
        self.store = self.path / "store"
        self.enter = ["nsenter", "--preserve-credentials", "-U", "-m", "-t", self.holder.pid]

    def load_and_fill(self):
        for folder in list(self.path.iterdir()):
            shutil.rmtree(folder)
        shutil.copytree(self.machine.store, self.store)
        (self.path / "filler").mkdir()
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            self.fill()

    def fill(self):
        for number in itertools.count():
            (self.path / f"filler/{number}").write_bytes(LARGE if self.lack == "blocks" else b"")

    def empty(self):
        shutil.rmtree(self.path / "filler")

    def words(self, *words, before=()):
        return [*self.enter, *before, PROGRAMS / "mirror", "--store", self.mount / "store", *words]

    def mirror(self, *words, **options):
        output = self.machine.run(*self.words(*words), **options)
        assert "mirror gc" not in self.machine.stderr
        return output

    def snapshots(self):
        return [snapshot["name"] for snapshot in json.loads(self.mirror("list", "--json"))["snapshots"]]

    def holds_large(self):
        return any(path.stat().st_size >= len(LARGE) for path in self.store.rglob("*"))

    def require_sound(self):
        self.empty()
        self.mirror("check", "--deep")
        assert list(self.store.glob("snapshots/*.*")) == []


@pytest.fixture(params=["blocks", "inodes"])
def disk(request, far):
    small = SmallDisk(far, request.param)
    yield small
    small.holder.communicate("\n")


def test_remove_frees_the_space_at_once(disk, far, pack_files):
    far.mirror("import", pack_files({URL: LARGE, OTHER: b"b"}), pack_files({OTHER: b"b"}, name="other"))
    disk.load_and_fill()
    assert "The disk was full, so 1.0 MiB was freed" in disk.mirror("remove", "demo")
    assert (disk.holds_large(), disk.snapshots(), disk.mirror("get", OTHER)) == (False, ["other"], "b")
    disk.require_sound()


def test_remove_spares_the_downloads_of_a_failed_pack_and_gc_does_not(disk, far, origin, pack_files):
    far.mirror("import", pack_files({OTHER: LARGE + b"!"}))
    origin.put(URL, LARGE)
    far.env |= origin.variables
    manifest = entry("file", url=URL) + entry("file", url="https://files.test/dead")
    far.mirror("pack", "-j1", far.write("failed.toml", manifest), status=1)
    disk.load_and_fill()
    disk.mirror("remove", "demo")
    assert disk.holds_large()
    disk.mirror("gc")
    assert not disk.holds_large()


def test_gc_frees_an_unpacked_bundle_and_leftovers(disk, far, pack_files):
    far.mirror("import", pack_files({OTHER: LARGE + b"!"}, name="other"))
    far.mirror("remove", "other")
    far.under(pack_files({URL: LARGE}), "true")
    disk.load_and_fill()
    assert json.loads(disk.mirror("gc", "--json"))["warnings"] == []
    assert not disk.holds_large()
    disk.require_sound()


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_removal_that_frees_too_little_for_the_index_still_holds(disk, far, pack_files, is_rebuilt):
    far.mirror("import", *(pack_files({URL: LARGE}, name=name) for name in ("a", "b", "c")))
    disk.load_and_fill()
    disk.mirror("remove", "a")
    disk.mirror("remove", "b")
    assert (disk.snapshots(), len(list(disk.store.glob("snapshots/*.gone")))) == (["c"], 2)
    assert "has no snapshot named" in disk.mirror("remove", "a", status=1)
    if is_rebuilt:
        (disk.store / "index.db").unlink()
        shutil.rmtree(disk.path / "filler")
        (disk.path / "filler").mkdir()
        disk.mirror("check", "--repair")
    disk.require_sound()
    assert (disk.snapshots(), disk.holds_large()) == (["c"], True)


def test_a_kill_leaves_the_snapshot_wholly_present_or_absent(disk, far, pack_files):
    far.mirror("import", pack_files({URL: LARGE, OTHER: b"b"}))
    injector, seen = Injector(disk.mount), set()
    for number in itertools.count(1):
        disk.load_and_fill()
        fault = Fault("kill", number, "[dr]e[ln]*")  # Each deletion and rename.
        with far.start(*disk.words("remove", "demo", before=injector.words(fault))) as process:
            process.communicate()
        if process.returncode != KILLED:
            break
        seen.add(is_present := disk.snapshots() == ["demo"])
        assert not is_present or disk.mirror("get", OTHER) == "b"
        disk.mirror(*(["remove", "demo"] if is_present else ["gc"]))
        assert not disk.holds_large()
        disk.require_sound()
    assert (process.returncode, seen) == (0, {False, True})


def test_a_pack_that_no_snapshot_needs_goes_without_room_to_repack(disk, far, repository, pack):
    frame = repository(FRAME)
    frame.commit({"kept": random_bytes(100_000, 2)}, tag="v1")
    frame.commit({"large": LARGE}, tag="v2")
    for tag in ("v1", "v2"):
        far.mirror("import", pack(entry("git", url=FRAME, refs=[tag]), name=tag))
    disk.load_and_fill()
    far.env["TMPDIR"] = str(disk.mount)
    disk.mirror("remove", "v2")
    assert not disk.holds_large()
    disk.require_sound()


@pytest.mark.parametrize(("body", "has_reserve"), [(b"small", True), (LARGE, False)], ids=["small", "no reserve"])
def test_remove_takes_from_the_cache(disk, far, origin, repository, cache, body, has_reserve):
    origin.put(URL, body, FRESH)
    repository(FRAME).commit({"f": body})
    daemon = cache()
    far.via(daemon, f"curl -fsS -o a {URL}; git clone -q {FRAME}")
    daemon.stop()
    if not has_reserve:
        (far.store / "cache/reserve").unlink()
    for url, left in ((URL, (0, 1)), (FRAME, (1, 0))):
        disk.load_and_fill()
        disk.mirror("remove", url)
        held = json.loads(disk.mirror("list", "--json"))["cache"]
        assert (held["responses"], held["repositories"]) == left
        assert tuple(len(list(disk.store.glob(f"cache/{kind}/*"))) for kind in ("files", "git")) == left
        disk.require_sound()


def test_a_cached_file_goes_even_if_its_row_cannot(disk, far, origin, cache):
    origin.put(URL, b"small", FRESH)
    daemon = cache()
    far.via(daemon, f"curl -fsS {URL}")
    daemon.stop()
    (far.store / "cache/reserve").unlink()
    disk.load_and_fill()
    disk.mirror("remove", URL)
    assert list(disk.store.glob("cache/files/*")) == []
    assert ("mirror check --repair" in far.stderr) == (disk.lack == "blocks")
    disk.empty()
    disk.mirror("check", "--repair")
    assert json.loads(disk.mirror("list", "--json"))["cache"]["responses"] == 0


def test_where_nothing_can_be_done_the_advice_is_not_to_run_gc(disk, far):
    far.store.mkdir(parents=True)
    disk.load_and_fill()
    for words in (["gc"], ["remove", "demo"]):
        assert "Delete or move other files" in disk.mirror(*words, status=1)


def test_a_quota_counts_as_a_full_disk(far, pack_files):
    far.mirror("import", pack_files({URL: b"a"}))
    injector = Injector(far.home.resolve() / ".local")
    fault = Fault("EDQUOT", 1, "write */index.db-journal")
    assert "The disk was full" in far.run(*injector.words(fault), "mirror", "remove", "demo")
    assert list(far.store.glob("blobs/sha256/*")) == []


def test_a_daemon_keeps_its_history_until_there_is_room(disk, far, pack_files, serve):
    far.mirror("import", pack_files({URL: b"12345"}))
    serve().stop()
    disk.load_and_fill()
    disk.empty()
    daemon = Daemon(far, "--store", disk.mount / "store", launcher=disk.enter)
    try:
        (disk.path / "filler").mkdir()
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            disk.fill()
        daemon.get(URL)
        eventually(lambda: "the traffic history cannot be saved" in daemon.log())
        assert daemon.get(URL)[2] == b"12345"
        disk.empty()
    finally:
        daemon.stop()
    shutil.copy(disk.store / "traffic.db", far.store)
    assert sent(serve()) == 10
