"""Fails each operation at one file-system call after another, and looks at what is left.

By default it takes a few calls of each; `--fault-step 1` takes them all.
"""

import itertools
import json
import shutil

import pytest
from faults import KILLED, KINDS, Fault, Injector, Start, contents_of, sample
from operations import OPERATIONS
from samples import sha256
from write_order import breaches

pytestmark = pytest.mark.fault_sweep

MOST_FAILURES = 20


class Sweep:
    def __init__(self, operation):
        self.operation, self.world = operation, operation.world
        self.world.remember_git_answers()
        self.start = Start(self.world.disk)
        # Many faults leave the same bytes behind, and those are examined once.
        self.served_from = {}

    def sample(self):
        """A kill among the scratch files, and each kind of fault at another place outside them."""
        self.operation.repeat()
        calls = self.world.injector.calls()

        def numbers(kind, in_scratch):
            numbered = enumerate(filter(Fault(kind).applies_to, calls), 1)
            return [number for number, call in numbered if ("/tmp/" in call.path) == in_scratch]

        faults = [Fault("kill", number) for number in sample(numbers("kill", True), 1)]
        return faults + [Fault(kind, sample(numbers(kind, False), len(KINDS))[n]) for n, kind in enumerate(KINDS)]

    def run(self, faults):
        """Stops at the first fault that comes too late. Returns how many struck, and what went wrong."""
        struck, failures = 0, []
        for fault in faults:
            try:
                if not self.strike(fault):
                    break
            except AssertionError as error:
                failures.append(f"{fault}, at {self.struck}:\n{error}")
            struck += 1
            if len(failures) == MOST_FAILURES:
                break
        return struck, failures

    def strike(self, fault):
        """Returns the outcome, or None if the operation ended before that call."""
        self.start.restore()
        try:
            outcome = self.operation.perform(fault)
        finally:
            self.struck = self.world.injector.struck()
        if not self.struck:
            assert outcome.is_done, outcome.words
            return None
        self.judge(fault, outcome)
        return outcome

    def judge(self, fault, outcome):
        if fault.kind == "kill":
            assert outcome.status == KILLED
        else:
            assert outcome.status == 0 or (outcome.status == 1 and "mirror: error: " in outcome.words)
        left = hash(contents_of(self.world.disk)), outcome.is_done
        if left not in self.served_from:
            self.operation.check_output(outcome)
            self.served_from[left] = self.examine_and_repeat()
        assert not outcome.is_done or self.served_from[left] == self.operation.after

    def examine_and_repeat(self):
        operation, mirror = self.operation, self.world.machine.mirror
        left, spoilt = Start(self.world.disk, "left"), self.world.injector.calls()
        mirror("check", "--deep")
        served = self.world.served()
        assert served in (operation.before, operation.after)

        left.restore()  # Looking has tidied it.
        if operation.repeat(served):
            # What the first run left unsynced, the second may have come to rely on.
            found = breaches(self.world.injector.calls(), earlier=spoilt)
            assert not found, "\n".join(found)
        if (repeated := hash(contents_of(self.world.store))) not in self.served_from:
            assert json.loads(mirror("gc", "--json"))["warnings"] == []
            assert json.loads(mirror("check", "--deep", "--json"))["leftover_bytes"] == 0
            assert self.world.served() == operation.after
            self.served_from[repeated] = operation.after
        return served


@pytest.fixture
def sweep_of(world):
    return lambda name: Sweep(OPERATIONS[name](world))


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        metafunc.parametrize("kind", KINDS if metafunc.config.getoption("--fault-step") else ["sample"])


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_fault_leaves_the_state_before_or_after(sweep_of, name, kind, fault_step, capsys):
    sweep = sweep_of(name)
    if fault_step:
        struck, failures = sweep.run(Fault(kind, number) for number in itertools.count(1, fault_step))
        with capsys.disabled():
            print(f"\n{name}, {kind}: {struck} points, {len(failures)} failures")
    else:
        struck, failures = sweep.run(sweep.sample())
    assert not failures, "\n\n".join(failures)
    assert struck > 0


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        # A commit that fails in its last sync stands, so its content must stay.
        ("refill_file", Fault("EIO", glob="sync */store/cache")),
        ("fill_repository", Fault("EIO", glob="sync */store/cache")),
        ("repack", Fault("EIO", glob="sync */store/cache")),
        # SQLite goes on without that sync.
        ("refill_file", Fault("unreadable", glob="open */store/cache")),
        # It leaves an empty database with a journal.
        ("fill_file", Fault("kill", glob="sync */cache.db-journal")),
        # The rerun only rolls the commit back.
        ("refill_repository", Fault("kill", glob="write */cache.db")),
        # The rerun finds the folder made, but not synced.
        ("import", Fault("kill", glob="sync */store/git")),
        ("import", Fault("kill", glob="sync */store/blobs")),
        # The next copy starts from refs without their objects.
        ("evict_repository", Fault("kill", glob="delete */objects/pack")),
        # Git refuses to write over what it left.
        ("refill_repository", Fault("kill", glob="rename */packed-refs.new*")),
        # Git passes over a ref that it cannot read.
        ("refill_repository", Fault("unreadable", glob="read */refs/tags/v1")),
    ],
    ids=str,
)
def test_the_narrow_places(sweep_of, name, fault):
    struck, failures = sweep_of(name).run(fault._replace(number=number) for number in itertools.count(1))
    assert not failures, "\n\n".join(failures)
    assert struck > 0


@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        ("remove", Fault("unreadable", 3, "read */index.db"), "index.db: Input/output error"),
        ("import", Fault("EIO", 1, "write *.idx"), "Input/output error\n  Check that disk"),
        # Only git's trace tells whether a fetch took credentials.
        ("pack_repository", Fault("ENOSPC", 1, "create */headers.trace"), "No space left"),
    ],
)
def test_the_disk_gets_the_blame(sweep_of, name, fault, cause):
    outcome = sweep_of(name).strike(fault)
    assert outcome.status == 1
    assert cause in outcome.words


def test_the_sweep_catches_a_deletion_before_the_commit(sweep_of):
    sweep = sweep_of("remove")
    blob = sweep.world.store / "blobs/sha256" / sha256(sweep.world.old.file)
    sweep.operation.program = ["sh", "-c", 'rm -f "$0" && exec mirror "$@"', blob]
    struck, failures = sweep.run([Fault("kill", 1), Fault("kill", 2)])
    assert struck == 2
    assert "was deleted before index.db was durable" in failures[0]
    assert "missing from the store" in failures[1]


def test_one_count_covers_threads_and_children_with_no_environment(far):
    injector = Injector(far.home.resolve() / "disk")
    script = """if True:
        import os, subprocess, threading
        os.system("mkdir disk/a")
        thread = threading.Thread(target=os.mkdir, args=["disk/b"])
        thread.start()
        thread.join()
        subprocess.run(["/bin/mkdir", "disk/c"], env={})
    """
    for number, left in enumerate(["abc", "bc", "ac", "ab", "abc"]):
        shutil.rmtree(injector.folder, ignore_errors=True)
        injector.folder.mkdir()
        far.run(*injector.words(Fault("ENOSPC", number)), "python3", "-c", script)
        assert "".join(sorted(path.name for path in injector.folder.iterdir())) == left
        assert ("No space left" in far.stderr) == bool(injector.struck()) == (left != "abc")
