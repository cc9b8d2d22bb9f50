"""Holds one process at a file-system call, and replaces and collects the snapshot under it."""

import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from faults import Fault, Start, sample
from machines import Daemon, eventually
from operations import FILE, PAGE, Command

BLOBS, PACKS = "*/store/blobs/sha256/*", "*/store/git/*"


class Race:
    """`other` stays as it is throughout, and shares a repository with `demo`."""

    def __init__(self, world, step):
        self.world, self.step = world, step
        world.machine.mirror("import", world.other_bundle(), world.bundle(world.old))
        world.machine.mirror("ca")
        self.bundle = world.bundle(world.new)
        self.start = Start(world.disk)

    def at_each(self, glob, run):
        """`run` takes a fault."""
        run(Fault("stop", 0, glob))
        count = sum(map(Fault("stop", 0, glob).applies_to, self.world.injector.calls()))
        held = 0
        for number in range(1, count + 1, self.step) if self.step else sample(range(1, count + 1), 4):
            self.start.restore()
            run(Fault("stop", number, glob))
            held += bool(self.world.injector.struck())
        assert held > 0

    def overtake(self, process, work, collects=True):
        """Returns what `work` does, which waits for `process`."""
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(work)
            try:
                eventually(lambda: result.done() or self.world.injector.struck())
                if not result.done():
                    self.world.machine.mirror("import", self.bundle)
                    if collects:
                        self.world.machine.mirror("gc")
            finally:
                process.send_signal(signal.SIGUSR1)
            return result.result()

    def command(self, *words, collects=True):
        def run(fault):
            with Command(self.world, words, {}, {}).start(fault) as process:
                output = self.overtake(process, process.communicate, collects)
            assert process.returncode == 0, f"{self.world.injector.struck()}\n{output}"

        return run

    def serving(self, client):
        def run(fault):
            machine, words = self.world.machine, self.world.injector.words(fault)
            watched = SimpleNamespace(
                home=machine.home, start=lambda *rest, **options: machine.start(*words, *rest, **options)
            )
            daemon = Daemon(watched)
            try:
                self.overtake(daemon.process, lambda: client(daemon))
            except AssertionError as error:
                raise AssertionError(f"{fault}, at {self.world.injector.struck()}:\n{daemon.log()}") from error
            finally:
                daemon.stop()

        return run


@pytest.fixture
def race(world, fault_step):
    return Race(world, fault_step)


def test_a_download_gets_the_old_file_or_the_new(race):
    def download(daemon):
        assert daemon.get(FILE)[::2] in [(200, race.world.old.file), (200, race.world.new.file)]

    race.at_each(BLOBS, race.serving(download))


def test_a_package_that_goes_is_a_miss_and_not_damage(race):
    def download(daemon):
        status, _, body = daemon.get(PAGE + race.world.old.wheel_name)
        assert status == 404 or (status, body) == (200, race.world.old.wheel)

    race.at_each(BLOBS, race.serving(download))


@pytest.mark.parametrize("version", [0, 2])
def test_a_clone_outlasts_the_repacking_of_its_objects(race, version):
    def clone(daemon):
        flags = ["--config", f"protocol.version={version}", "--single-branch", "--branch=side"]
        assert race.world.clone(daemon.url, *flags) == {"side": race.world.other["side"]}

    race.at_each(PACKS, race.serving(clone))


def test_check_takes_no_import_for_damage(race):
    race.at_each(PACKS, race.command("check", "--deep", collects=False))


def test_export_writes_the_old_snapshot_or_the_new(race):
    race.command("export", "demo", "-o", "out")(Fault("stop", 1, "lock */content.lock"))
    assert race.world.injector.struck()
    race.world.machine.mirror("verify", "out")


def test_get_writes_the_old_file_or_the_new(race):
    race.at_each(BLOBS, race.command("get", FILE, "-o", "out"))
    assert race.world.machine.read("out") in (race.world.old.file, race.world.new.file)
