"""Bundles that carry the program. The one under test may be linked either way, so most tests give it stand-ins."""

import io
import json
import platform
import shutil
import struct
import tarfile

import pytest
from machines import PROGRAMS, Daemon
from samples import URL, entry, flip_byte, members_of, random_bytes, sha256, with_index
from test_api import api
from test_signatures import passes_with_stock_tools

MACHINES = {"linux-x86_64": 62, "linux-aarch64": 183}
OWN = f"linux-{platform.machine()}"
OTHER = next(name for name in MACHINES if name != OWN)
LOAD, INTERP = 1, 3
BODY = random_bytes(30_000)


def elf(target, segment=LOAD):
    """The headers of a program, and 600 kB that would compress well."""
    size = 600_000
    header = struct.pack(
        "<4s3B9xHHIQQQI6H", b"\x7fELF", 2, 1, 1, 2, MACHINES[target], 1, 120, 64, 0, 0, 64, 56, 1, 0, 0, 0
    )
    return (header + struct.pack("<II6Q", segment, 5, 0, 0, 0, size, size, 4096)).ljust(size, b"\0")


@pytest.fixture
def is_static(far):
    return "INTERP" not in far.run("readelf", "--program-headers", PROGRAMS / "mirror")


@pytest.fixture
def packer(near, origin):
    """Runs a copy of the program that is installed under ~/opt, with a stand-in for each machine."""
    origin.put(URL, BODY)
    near.write("demo.toml", entry("file", url=URL, sha256=sha256(BODY)))
    near.write(f"opt/bin/mirror-{OWN}", elf(OWN))
    near.write(f"opt/lib/mirror/mirror-{OTHER}", elf(OTHER))
    shutil.copy(PROGRAMS / "mirror", near.home / "opt/bin")
    (near.home / "link").symlink_to("opt/bin/mirror")
    yield lambda *words, **options: near.run("./link", *words, **options)
    (near.home / "opt/bin/mirror").unlink()  # With sanitizers it is large.


@pytest.fixture
def carrying(packer, near):
    packer("pack", "demo.toml", "--with-tool", "--platform", OTHER)
    return near.home / "demo.mirror"


def programs_of(bundle):
    return {name: content for name, content in members_of(bundle).items() if name.startswith("mirror")}


def tar_with_modes(members, mode=0o755):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size, info.mode = len(content), mode if name.startswith("mirror") else 0o644
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "flags", [["-o", "demo.mirror"], ["-o", "a b:c.mirror"], ["-o", "demo.mirror", "--split", "400k"]]
)
def test_the_closing_message_is_all_that_the_far_side_needs(packer, near, far, is_static, flags):
    command = packer("pack", "demo.toml", "--with-tool", "--platform", OWN, *flags).splitlines()[-1].strip()
    if len(flags) == 2 and flags[1] == "demo.mirror":
        assert command == "tar xf demo.mirror mirror && ./mirror run demo.mirror -- ./install.sh"
    for path in near.home.glob("*.mirror*"):
        shutil.move(path, far.home)
    far.env["PATH"] = "/usr/bin:/bin"
    far.write("install.sh", f"#!/bin/sh\ncurl -fsS -o got {URL}").chmod(0o755)
    taking, running = command.split(" && ")
    far.run("sh", "-ec", taking)
    assert far.read("mirror") == ((PROGRAMS / "mirror").read_bytes() if is_static else elf(OWN))
    assert (far.home / "mirror").stat().st_mode & 0o7700 == 0o700
    if not is_static:
        shutil.copy(PROGRAMS / "mirror", far.home)
    far.run("sh", "-ec", running)
    assert far.read("got") == BODY


def test_the_platforms_choose_the_programs(packer, near, is_static):
    own = (PROGRAMS / "mirror").read_bytes() if is_static else elf(OWN)

    def programs(*words):
        packer(*words, *([] if words[0] == "record" else ["-o", "out.mirror", "--with-tool"]))
        return programs_of(near.home / "out.mirror")

    both = {"mirror": own, f"mirror-{OTHER}": elf(OTHER)}
    assert programs("pack", "demo.toml") == both
    assert f"Or on {OTHER}:\n  tar xf out.mirror mirror-{OTHER} && ./mirror-{OTHER} run out.mirror --" in near.stdout
    assert programs("record", "-o", "out.mirror", "--with-tool", "--", "curl", "-fsSO", URL) == both
    assert programs("pack", "demo.toml", "--platform", "windows-x86_64") == {"mirror": own}
    assert programs("pack", "demo.toml", "--platform", OTHER, "--platform", OWN, "--platform", OTHER) == {
        "mirror": elf(OTHER),
        f"mirror-{OWN}": own,
    }
    assert programs("pack", "demo.toml", "--platform", OTHER) == {"mirror": elf(OTHER)}
    assert programs("export", "demo") == {"mirror": elf(OTHER)}
    assert programs("export", "demo", "--platform", OWN) == {"mirror": own}
    assert programs("export", "out") == both
    (near.home / f"opt/lib/mirror/mirror-{OTHER}").unlink()
    assert programs("export", "out") == {"mirror": own}


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (None, "is not there"),
        (b"#!/bin/sh\n" * 20, "is not an ELF program"),
        (elf(OWN), "is for another machine"),
        (elf(OTHER, INTERP), "is linked dynamically"),
        (elf(OTHER)[:-1], "is cut short"),
    ],
    ids=range(5),
)
def test_without_a_static_program_nothing_is_downloaded(packer, near, origin, content, fault):
    path = near.home / f"opt/lib/mirror/mirror-{OTHER}"
    path.unlink()
    if content:
        path.write_bytes(content)
    message = packer("pack", "demo.toml", "--with-tool", "--platform", OWN, "--platform", OTHER, status=1)
    assert f"{path} {fault}" in message
    assert "scripts/release" in message
    assert (origin.seen, list(near.home.glob("*.mirror*"))) == ([], [])


def test_mistakes_on_the_command_line(carrying, packer):
    assert "linux-aarch64" in packer("export", "demo", "--with-tool", "--platform", "linux-arm64", status=2)
    assert "Add --with-tool" in packer("export", "demo", "--platform", OWN, status=2)
    assert "overwrite the bundle" in packer("export", "demo", "--with-tool", "-o", "mirror", status=2)


def test_programs_are_shown_and_checked_but_never_installed(carrying, far):
    program = {"name": "mirror", "platform": OTHER, "sha256": sha256(elf(OTHER)), "size": len(elf(OTHER))}
    index = json.loads(far.mirror("inspect", carrying, "--json"))
    assert (index["format"], index["members"][0]) == (3, program)
    assert f"for {OTHER}, sha256 {program['sha256']}" in far.mirror("inspect", carrying)
    assert json.loads(far.mirror("verify", carrying, "--json"))["programs"] == [program]
    assert f"mirror itself, for {OTHER}" in far.mirror("verify", carrying)
    far.mirror("import", carrying)
    assert [path for path in far.home.rglob("*") if path.is_file() and path.read_bytes() == elf(OTHER)] == []
    far.mirror("export", "demo")
    assert json.loads(members_of(far.home / "demo.mirror")["index.json"])["format"] == 1
    assert programs_of(far.home / "demo.mirror") == {}


def test_a_changed_missing_or_added_program_is_refused(carrying, far):
    members = members_of(carrying)
    far.mirror("verify", far.write("same.mirror", tar_with_modes(members)))
    older = members_of(far.write("older.tar", with_index(members, lambda index: index.update(format=2))))
    without = {name: content for name, content in members.items() if name != "mirror"}
    flip_byte(carrying, carrying.read_bytes().index(b"\x7fELF") + 5000)
    for content, reason in (
        (carrying.read_bytes(), 'damaged in the program "mirror"'),
        (tar_with_modes(members | {"mirror": elf(OTHER) + b"x"}), 'damaged in the program "mirror"'),
        (tar_with_modes(members, 0o4755), "has the mode 4755"),
        (tar_with_modes(without), 'lacks the program "mirror"'),
        (tar_with_modes(members | {f"mirror-{OWN}": elf(OWN)}), f'does not account for the member "mirror-{OWN}"'),
        (tar_with_modes(older), 'the member "mirror", which no bundle may have'),
    ):
        bad = far.write("bad.mirror", content)
        assert reason in far.mirror("verify", bad, status=1)
        assert reason in far.mirror("import", bad, status=1)
    assert far.held() == ("", [])


def test_headers_that_another_tar_would_read_otherwise_are_refused(carrying, far):
    whole = carrying.read_bytes()
    with tarfile.open(carrying) as tar:
        last = tar.getmembers()[-1]

    def before_last(header, replaced=0):
        return far.write("odd.mirror", whole[: last.offset] + header + whole[last.offset + replaced :])

    last.pax_headers = {"size": str(last.size)}
    far.mirror("verify", before_last(last.tobuf(tarfile.PAX_FORMAT), 512))
    last.pax_headers["comment"] = "x"
    assert "tar might extract" in far.mirror("verify", before_last(last.tobuf(tarfile.PAX_FORMAT), 512), status=1)

    renaming = before_last(tarfile.TarInfo.create_pax_global_header({"path": "mirror"}))
    assert far.run("tar", "tf", renaming).split().count("mirror") == 2
    assert "tar might extract" in far.mirror("verify", renaming, status=1)
    assert "tar might extract" in far.mirror("import", renaming, status=1)


@pytest.mark.parametrize("within", [1, 511])
def test_a_header_may_lie_across_two_parts(carrying, far, within):
    whole = carrying.read_bytes()
    with tarfile.open(carrying) as tar:
        cut = tar.getmembers()[-1].offset + within
    far.write("cut.mirror.002", whole[cut:])
    far.mirror("verify", far.write("cut.mirror.001", whole[:cut]))


def test_a_signed_delta_through_a_pipe(carrying, packer, near, far):
    near.mirror("keygen", "site")
    near.run("sh", "-ec", "./link export demo --with-tool --since demo.mirror --sign site.key -o - >delta.mirror")
    assert "tar xf BUNDLE mirror && ./mirror run EARLIER.mirror BUNDLE --" in near.stderr
    delta = near.home / "delta.mirror"
    assert list(members_of(delta)) == ["index.json", "index.json.sig", "mirror"]
    far.mirror("import", carrying)
    far.run("sh", "-ec", 'cat "$0" | mirror import /dev/stdin --trust "$1"', delta, near.home / "site.pub")
    assert json.loads(packer("export", "demo", "--since", delta, "-o", "next.mirror", "--json"))["delta"]


def test_stock_tools_check_the_program_before_it_runs(carrying, packer, near, machine):
    near.mirror("keygen", "site")
    packer("export", "demo", "--with-tool", "--sign", "site.key")
    members = members_of(carrying)

    def passes(content):
        return passes_with_stock_tools(machine(), {"site.pub": near.read("site.pub"), "frame.mirror": content})

    assert passes(carrying.read_bytes())
    assert passes(tar_with_modes(members))
    assert not passes(tar_with_modes(members | {"mirror": elf(OWN)}))
    assert not passes(tar_with_modes(members, 0o4755))


def test_a_daemon_offers_its_static_programs(serve, packer, near, is_static):
    if not is_static:
        bare = serve()
        status, _, body = bare.get("/mirror")
        assert (status, b"no static program" in body, api(bare, "programs")["programs"]) == (404, True, [])
    near.env["PATH"] = f"{near.home}/opt/bin:{near.env['PATH']}"
    own = near.read("opt/bin/mirror") if is_static else elf(OWN)
    daemon = Daemon(near)
    try:
        offered = {item["platform"]: (item["download"], item["sha256"]) for item in api(daemon, "programs")["programs"]}
        assert offered == {OWN: ("/mirror", sha256(own)), OTHER: (f"/mirror-{OTHER}", sha256(elf(OTHER)))}
        assert [daemon.get(f"/mirror{end}")[2] for end in ("", f"-{OWN}", f"-{OTHER}")] == [own, own, elf(OTHER)]
        assert daemon.get("/mirror-linux-riscv64")[0] == 404
    finally:
        daemon.stop()
