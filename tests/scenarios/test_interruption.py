"""SIGINT, SIGTERM and SIGHUP in the middle of each command."""

import contextlib
import itertools
import json
import os
import signal
import termios
import threading
from pathlib import Path

import pytest
from faults import Fault, Start, sample
from machines import eventually
from operations import FILE, Command
from samples import FRAME, URL, entry, flip_byte, random_bytes, sha256, wheel
from terminal import Terminal

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
# The tests themselves may have been started with some of those ignored.
MIRROR = ["env", "--default-signal", "mirror"]
OLDER = b"an older output"
BIG = random_bytes(3_000_000)
COMMANDS = {
    "pack": "pack demo.toml -j1 -o disk/out/older",
    "record": f"record -o disk/out/older -- curl -fsS {FILE}",
    "export": "export demo -o disk/out/older",
    "split": "export demo -o disk/out/parts.mirror --split 1KiB --sign site.key",
    "import": "import v2.mirror",
    "verify": "verify v2.mirror",
    "run": f"run v2.mirror -- curl -fsS {FILE}",
    "get": f"get {FILE} -o disk/out/older",
    "gc": "gc",
    "repair": "check --repair",
    "keygen": "keygen disk/out/new",
    "inventory": "inventory -o disk/out/older",
    "scan": "scan tree -o disk/out/older",
    "misses": "misses -o disk/out/older",
}


def processes_of(machine):
    """The command lines of those that run in its home folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(machine.home.resolve()):
                found.append((process / "cmdline").read_text())
    return found


def scratch_in(store):
    return list(store.glob("tmp/mirror-*"))


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def prepare(world, name):
    machine = world.machine
    machine.env["TMPDIR"] = str(world.disk / "tmp")
    (world.disk / "tmp").mkdir()
    machine.write("disk/out/older", OLDER)
    machine.write("tree/get.sh", f"wget {FILE}")
    machine.mirror("keygen", "site")
    machine.mirror("import", world.other_bundle(), world.bundle(world.old))
    newer = world.bundle(world.new)
    if name == "split":
        machine.mirror("export", "demo", "-o", "disk/out/parts.mirror", "--split", "700")
    elif name == "gc":
        machine.mirror("import", newer)
    elif name == "repair":
        flip_byte(world.store / "index.db", 0)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_signal_at_any_call_leaves_the_old_output_or_the_new_and_nothing_else(world, fault_step, name):
    prepare(world, name)
    machine, out = world.machine, world.disk / "out"
    command = Command(world, COMMANDS[name].split(), {}, {})
    command.program = MIRROR
    start, before = Start(world.disk), files_in(out)
    assert command.perform(Fault("stop", 0)).is_done
    after, calls = files_in(out), world.injector.calls()
    numbers = range(1, len(calls) + 1)
    renames = [number for number in numbers if calls[number - 1].verb == "rename"]
    chosen = numbers[::fault_step] if fault_step else sample(numbers, 5) + sample(renames, 2)

    statuses = []
    for number, which in zip(chosen, itertools.cycle(SIGNALS)):
        start.restore()
        with command.start(Fault("stop", number)) as injector:
            eventually(lambda: world.injector.struck() or injector.poll() is not None)
            for children in Path(f"/proc/{injector.pid}/task").glob("*/children"):
                for child in children.read_text().split():
                    os.kill(int(child), which)
            injector.send_signal(signal.SIGUSR1)
            errors = injector.communicate(timeout=60)[1]
        where = f"{which.name} at {world.injector.struck()}: {errors}"
        # Once their command has ended, these two finish their work.
        may_finish = name in ("run", "record") or not world.injector.struck()
        assert injector.returncode in (128 + which, 0 if may_finish else None), where
        statuses.append(injector.returncode)

        left = files_in(out)
        assert set(left) in (set(before), set(after)), where
        if left != before and name in ("pack", "record"):
            machine.mirror("verify", out / "older")
        elif left != before and name in ("keygen", "misses"):  # What they write differs each time.
            assert {key: len(left[key]) for key in left} == {key: len(after[key]) for key in after}, where
        elif left != before and name == "inventory":  # It says when it was taken.
            assert json.loads(left["older"]) | {"created": ""} == json.loads(after["older"]) | {"created": ""}, where
        else:
            assert left in (before, after), where
        assert scratch_in(world.store) + list((world.disk / "tmp").iterdir()) == [], where
        machine.mirror("check", "--repair" if name == "repair" else "--deep")
    assert any(statuses)


class Stall:
    """Answers with half of a body, and then keeps the connection open."""

    def __init__(self):
        self.reached, self.over = threading.Event(), threading.Event()

    def half_of(self, request, status, body, headers):
        request.send(status, body[: len(body) // 2], headers | {"Content-Length": len(body)})
        self.reached.set()
        self.over.wait(120)
        request.hang_up()


@pytest.fixture
def stall():
    stalled = Stall()
    yield stalled
    stalled.over.set()


def stalling_manifest(kind, origin, repository, stall):
    if kind == "file":
        origin.on(URL, lambda request: stall.half_of(request, 200, BIG, {"ETag": '"1"'}))
        return entry("file", url=URL, sha256=sha256(BIG))
    if kind == "git":

        def stall_the_pack(request):
            answer = origin.git_answer(request)
            return stall.half_of(request, *answer) if len(answer[1]) > len(BIG) else request.send(*answer)

        repository(FRAME).commit({"big": BIG})
        origin.on(FRAME, stall_the_pack)
        return entry("git", url=FRAME)
    name, body = wheel("alpha", "1.0")
    origin.put("https://index.test/simple/alpha/", f'<a href="/{name}">a</a>'.encode(), {"Content-Type": "text/html"})
    origin.on(f"https://index.test/{name}", lambda request: stall.half_of(request, 200, body, {}))
    return entry("pip", requirements=["alpha"], index="https://index.test/simple")


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM"])
@pytest.mark.parametrize("kind", ["file", "git", "pip"])
def test_an_interrupted_pack_ends_its_children_and_clears_its_bars(origin, repository, near, stall, kind, how):
    near.write("demo.toml", stalling_manifest(kind, origin, repository, stall))
    near.write("out/demo.mirror", OLDER)
    near.env |= {"TERM": "xterm", "TMPDIR": str(near.home / "tmp")}
    (near.home / "tmp").mkdir()
    with Terminal(near, *MIRROR, "pack", "demo.toml", "--keep-going", "-o", "out") as terminal:
        assert stall.reached.wait(60)
        assert (len(processes_of(near)) > 1) == (kind != "file")
        if how == "Ctrl-C":
            terminal.type("\x03")
        else:
            terminal.process.terminate()
        assert terminal.process.wait(30) == -(signal.SIGINT if how == "Ctrl-C" else signal.SIGTERM)
        assert processes_of(near) == []
        terminal.finish()
    assert terminal.text.rpartition("\x1b[1A\r\x1b[J")[2].splitlines() == [
        "mirror: the same command will go on from what was downloaded",
        "mirror: interrupted",
    ]
    assert files_in(near.home / "out") == {"demo.mirror": OLDER}
    assert scratch_in(near.store) + list((near.home / "tmp").iterdir()) == []
    near.mirror("check", "--deep")
    origin.scripts.pop(FRAME, None)
    origin.on(URL, lambda request: request.send_ranged(BIG, '"1"'))
    origin.put("https://index.test/alpha-", wheel("alpha", "1.0")[1])
    origin.scripts.pop(f"https://index.test/{wheel('alpha', '1.0')[0]}", None)
    near.mirror("pack", "demo.toml")


def test_what_was_downloaded_is_not_fetched_again(origin, near, stall):
    origin.put(FILE, b"whole")
    whole = entry("file", url=FILE, sha256=sha256(b"whole"))
    near.write("demo.toml", whole + stalling_manifest("file", origin, None, stall))
    with near.start(*MIRROR, "pack", "demo.toml", "-j1") as process:
        eventually(lambda: len(BIG) // 2 in [path.stat().st_size for path in near.store.glob("tmp/resume-*/*")])
        process.send_signal(signal.SIGINT)
    origin.seen.clear()
    origin.on(URL, lambda request: request.send_ranged(BIG, '"1"'))
    near.mirror("pack", "demo.toml")
    assert [(url, headers["Range"]) for url, headers in origin.seen] == [(URL, f"bytes={len(BIG) // 2}-")]


def test_a_child_that_ignores_sigterm_is_killed(near):
    near.write("bin/python3", "#!/bin/sh\ntrap '' TERM\nsleep 100 &\ntouch started\nwait").chmod(0o755)
    near.env["PATH"] = f"{near.home}/bin:{near.env['PATH']}"
    with near.start(*MIRROR, "pack", near.write("demo.toml", entry("pip", requirements=["alpha"]))) as process:
        eventually((near.home / "started").exists)
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
    assert processes_of(near) == []


def test_a_hang_up_is_ignored_under_nohup(origin, near, stall):
    near.write("demo.toml", stalling_manifest("file", origin, None, stall))
    with near.start("nohup", "mirror", "pack", "demo.toml") as process:
        assert stall.reached.wait(60)
        process.send_signal(signal.SIGHUP)
        origin.on(URL, lambda request: request.send_ranged(BIG, '"1"'))
        stall.over.set()
        assert process.wait(60) == 0


def test_a_terminal_that_is_stopped_does_not_hold_a_signal_back(pack_files, far):
    bundle = pack_files({URL: b"a"})
    far.env["TERM"] = "xterm"
    master, terminal = os.openpty()
    with open(master, "rb"), open(terminal, "wb"):
        termios.tcflow(terminal, termios.TCOOFF)
        with far.start(*MIRROR, "import", bundle, stderr=terminal) as process:
            try:
                eventually(lambda: Path(f"/proc/{process.pid}/syscall").read_text().split()[1:2] == ["0x2"])
                process.terminate()
                assert process.wait(30) == -signal.SIGTERM
            finally:
                process.kill()
