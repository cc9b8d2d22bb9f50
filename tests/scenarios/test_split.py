import json

import pytest
from samples import URL, flip_byte, random_bytes

FILES = {f"{URL}{n}": random_bytes(70_000, n) for n in range(5)}
# A foreign first part brings its own index, which has the last URL.
FETCH_ALL = "; ".join(f"curl -fsS -o got {url}" for url in [*FILES, f"{URL}x"])


def names_in(machine):
    return sorted(path.name for path in machine.home.iterdir() if "mirror" in path.name)


@pytest.fixture
def parts(pack_files, near):
    pack_files(FILES)
    report = json.loads(near.mirror("export", "demo", "--split", "100kB", "--json"))
    return [near.home / name for name in report["parts"]]


def test_parts_join_into_the_bundle_and_any_name_finds_them(parts, near, far):
    assert [part.stat().st_size for part in parts[:-1]] == [100_000] * 3
    assert near.run("sha256sum", "-c", "demo.mirror.sha256").count("OK") == 4
    assert near.run("sh", "-c", "cat demo.mirror.0* | tar t").startswith("index.json\n")
    near.mirror("export", "demo", "-o", "whole")
    assert b"".join(part.read_bytes() for part in parts) == near.read("whole")
    for name in ("demo.mirror", "demo.mirror.001", "demo.mirror.003", "demo.mirror.sha256"):
        assert "is whole" in near.mirror("verify", name)
    assert far.mirror("import", *parts).count("Imported") == 1
    (near.home / "demo.mirror.sha256").unlink()
    far.under(parts[2], f"curl -fsS -o got {URL}3")
    assert far.read("got") == FILES[f"{URL}3"]


@pytest.mark.parametrize("has_sums", [True, False])
def test_a_missing_cut_damaged_or_foreign_part_is_named(parts, pack_files, near, far, has_sums):
    pack_files({f"{URL}x": random_bytes(330_000, 9)}, name="other")
    near.mirror("export", "other", "--split", "100kB")
    commands = [["import"], ["verify"], ["inspect"], ["pack", URL, "--since"]]
    if not has_sums:
        (near.home / "demo.mirror.sha256").unlink()
        commands.remove(["inspect"])
    for part in parts:
        good = part.read_bytes()
        damaged = good[:2000] + bytes([good[2000] ^ 1]) + good[2001:]
        for content in (None, good[:-700], damaged, near.read("other.mirror" + part.suffix)):
            part.unlink() if content is None else part.write_bytes(content)
            for command in commands:
                error = far.mirror(*command, parts[0], status=1)
                assert part.name in error.replace(f"{parts[0]}: ", "", part != parts[0])
            if content is None or len(content) < len(good):
                assert part.name in far.mirror("run", parts[0], "--", "true", status=125)
            else:  # That shows when the part is read.
                error = far.run("sh", "-c", f'! mirror run "$0" -- sh -c "{FETCH_ALL}" 2>&1', parts[0])
                assert part.name in error
        part.write_bytes(good)
    assert far.held() == ("", [])


def test_packing_again_leaves_nothing_stale_and_spares_the_rest(parts, near):
    others = ["demo.mirror.0012", "demo.mirror.001.bak", "demo.mirror.txt", "other.mirror.004"]
    for name in others:
        near.write(name, "mine")
    parts[2].unlink()
    near.mirror("export", "demo", "--split", "fat32")
    assert names_in(near) == sorted([*others, "demo.mirror.001", "demo.mirror.sha256"])
    near.mirror("export", "demo")
    assert names_in(near) == sorted([*others, "demo.mirror"])
    near.write("backup.001", "mine")
    near.mirror("export", "demo", "-o", "backup")
    assert near.read("backup.001") == b"mine"


def test_a_failure_leaves_the_old_parts(parts, near):
    before = names_in(near)
    assert "999" in near.mirror("export", "demo", "--split", "300", status=1)
    flip_byte(max((near.store / "blobs/sha256").iterdir()), 5)
    assert "damaged" in near.mirror("export", "demo", "--split", "2k", status=1)
    assert names_in(near) == before
    near.mirror("verify", parts[0])


def test_hundreds_of_parts_need_few_descriptors(pack_files, near):
    pack_files(FILES)
    near.run("sh", "-ec", "ulimit -n 64; mirror export demo --split 1k; mirror verify demo.mirror.001")
    assert len(names_in(near)) > 340


def test_a_whole_bundle_may_be_named_like_a_part(pack_files, near):
    pack_files(FILES)
    for name in ("build.001", "build.002"):
        near.mirror("export", "demo", "-o", name)
    assert near.mirror("verify", "build.001").startswith("build.001 is whole")
    assert near.mirror("verify", "build.002").startswith("build.002 is whole")


@pytest.mark.parametrize("flags", [["0"], ["big"], [""], ["dvd", "-o", "-"]])
def test_a_bad_split_is_refused_before_any_download(near, origin, flags):
    assert "--split" in near.mirror("pack", URL, "--split", *flags, status=2)
    assert origin.seen == []
