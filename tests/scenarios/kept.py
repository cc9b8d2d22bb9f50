"""The files in tests/fixtures, and what each must serve."""

import json
from pathlib import Path

from samples import sha256

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = "https://files.test"
GIT = "https://git.test/acme"
BYTES = bytes(range(256))
WHEEL = "alpha-1.0-py3-none-any.whl"
WHEEL_SHA256 = "728c46323a90a439e711ced52c49664417b5d2dc23441592e025697598b8d870"
V1 = "bb7eb302f75f6316a99f239d4069e15f9cb633fc"
V2 = "5241b81b6e3bb6d09d3f72406360ab364af2ee61"


def lay_out_store(machine, name):
    machine.store.mkdir(parents=True)
    machine.run("tar", "-xzf", FIXTURES / f"{name}-store.tar.gz", "-C", machine.store)


def snapshots_of(machine):
    return [snapshot["name"] for snapshot in json.loads(machine.mirror("list", "--json"))["snapshots"]]


def clone(machine, daemon, words, then):
    return machine.via(daemon, f"rm -rf c; git clone -q {words} c; cd c; git fsck --no-dangling; {then}")


def assert_serves_first(machine, daemon, text=b"a line that compresses well\n" * 400):
    status, head, body = daemon.get(f"{FILES}/a.bin")
    assert (status, body) == (200, BYTES)
    assert "Content-Type: application/x-sample" in head
    assert daemon.read("https://cdn.test/a.bin") == BYTES
    assert daemon.read(f"{FILES}/text") == text
    assert f"{WHEEL}#sha256={WHEEL_SHA256}".encode() in daemon.read("https://index.test/simple/alpha/")
    assert sha256(daemon.read(f"https://index.test/files/{WHEEL}")) == WHEEL_SHA256
    shown = clone(machine, daemon, f"--recursive -b v1 {GIT}/app", "git rev-parse HEAD; cat v dep/d")
    assert shown == f"{V1}\n1\ndep 1\n"
    assert clone(machine, daemon, f"{GIT}/tip", "git rev-list --count HEAD; cat t") == "1\ntip\n"


def assert_serves_all_three(machine, daemon):
    """The later import wins for the text and for the repository's HEAD."""
    assert_serves_first(machine, daemon, text=b"the later text\n")
    assert clone(machine, daemon, f"{GIT}/app", "git rev-parse HEAD; git tag; cat v") == f"{V2}\nv1\nv2\n2\n"
    status, head, _ = daemon.get(f"{FILES}/old")
    assert status == 301
    assert "Location: /new" in head
    status, head, body = daemon.get(f"{FILES}/new")
    assert (status, body) == (200, b"recorded\n")
    assert {'ETag: "own"', "X-Build: 7"} <= set(head.split("\r\n"))
    assert daemon.get(f"{FILES}/gone")[::2] == (410, b"sorry\n")
