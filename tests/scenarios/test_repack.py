"""`mirror repack`, as its systemd unit runs it."""

import re
import shlex
from pathlib import Path

import pytest
from machines import PROGRAMS
from samples import URL, entry

UNITS = Path(__file__).parents[2] / "systemd"
OTHER = "https://files.test/other.bin"


@pytest.fixture
def run_unit(near):
    places = {"/usr/bin/mirror": PROGRAMS / "mirror", "/etc/mirror/manifests": "the lab", "/var/lib/mirror": near.store}
    [line] = re.findall(r"^ExecStart=(.*)", (UNITS / "mirror-repack.service").read_text(), re.M)
    return lambda status=0: near.run(*(places.get(word, word) for word in shlex.split(line)), status=status)


def test_a_failure_keeps_its_snapshot_and_stops_no_other(origin, near, run_unit):
    for url, name in ((URL, "a course"), (OTHER, "z")):
        origin.put(url, b"1")
        near.write(f"the lab/{name}.toml", entry("file", url=url))
    for name in (".#z.toml", "z.toml~", "parts/common.toml"):
        near.write(f"the lab/{name}", "not a manifest")
    assert run_unit().count("Packed ") == 2

    origin.put(URL, b"", status=404)
    origin.put(OTHER, b"2")
    near.write("the lab/bad.toml", "[[file]\n")
    errors = run_unit(status=1)
    assert "2 of 3 manifests failed" in errors
    assert "the lab/a course.toml:1" in errors
    assert f"Replaced the earlier z: 1 changed.\n    ! {OTHER}" in near.stdout
    assert [near.mirror("get", url, "-o", "-") for url in (URL, OTHER)] == ["1", "2"]
    assert list(near.home.rglob("*.mirror")) == []


def test_an_empty_folder_is_fine_and_a_mistyped_one_is_not(near, run_unit):
    assert "not a folder" in run_unit(status=2)
    (near.home / "the lab").mkdir()
    run_unit()
    assert "no manifests" in near.stderr
    assert "not a folder" in near.mirror("repack", near.write("a.toml", ""), status=2)


def test_two_manifests_do_not_take_turns_at_one_name(origin, near, run_unit):
    for url, name in ((URL, "a"), (OTHER, "b")):
        origin.put(url, b"1")
        near.write(f"the lab/{name}.toml", 'name = "lab"\n' + entry("file", url=url))
    assert "a.toml makes the snapshot lab too" in run_unit(status=1)
    assert near.mirror("get", URL, "-o", "-") == "1"


def test_systemd_accepts_the_units(far):
    names = ["mirror-repack.service", "mirror-repack.timer"]
    for name in names:
        far.write(name, (UNITS / name).read_text().replace("/usr/bin/mirror", f'"{PROGRAMS}/mirror"'))
    far.run("systemd-analyze", "verify", *(f"./{name}" for name in names))
    assert "mirror-repack" not in far.stdout + far.stderr
