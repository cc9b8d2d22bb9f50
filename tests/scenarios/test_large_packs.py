"""Packing and importing much: connections, room, resuming and progress."""

import itertools
import re
import subprocess
import threading

import pytest
from machines import eventually, needs_namespaces
from origin import RangedFile
from samples import (
    FRAME,
    MIB,
    URL,
    compressible_bytes,
    entry,
    members_of,
    random_bytes,
    sha256,
    size_of,
    spoil,
)
from terminal import Terminal

BODY = random_bytes(24 * MIB)


def holds(bundle, content):
    return members_of(bundle).get(f"blobs/sha256/{sha256(content)}") == content


def start_slowly(request, body, size, release):
    """Sends the start of the whole body, and the rest once it is released."""
    request.send(200, body[:size], {"Content-Length": len(body), "ETag": '"1"', "Accept-Ranges": "bytes"})
    release.wait(30)
    request.wfile.write(body[size:])
    return True


@pytest.mark.parametrize("pins", [{}, {"sha256": sha256(BODY)}])
def test_a_large_file_comes_over_several_connections(origin, pack, pins):
    together, met = threading.Barrier(3), threading.Event()

    def wait_for_others(request, first):
        if first == 0:
            return start_slowly(request, BODY, MIB, met)
        if not met.is_set():
            together.wait(30)
            met.set()
        return False

    RangedFile(origin, URL, BODY, before=wait_for_others)
    assert holds(pack(entry("file", url=URL, **pins)), BODY)
    assert met.is_set()


def test_one_job_means_one_connection(origin, pack):
    served = RangedFile(origin, URL, BODY)
    assert holds(pack(entry("file", url=URL), "-j1"), BODY)
    assert len(served.ranges) == 1


@pytest.mark.parametrize("status", [200, 403, 416, 503])
def test_a_server_that_takes_only_the_first_request_is_enough(origin, pack, near, status):
    def refuse(request, first):
        if first > 0:
            request.send(status, BODY if status == 200 else b"")
        return first > 0

    served = RangedFile(origin, URL, BODY, before=refuse)
    assert holds(pack(entry("file", url=URL)), BODY)
    assert ("retrying" in near.stderr, [first for first, _ in served.ranges].count(0)) == (False, 1)


def test_a_server_that_keeps_other_connections_waiting_is_not_waited_for(origin, pack):
    release, outcomes = threading.Event(), []
    RangedFile(origin, URL, BODY, before=lambda request, first: first > 0 and not outcomes.append(release.wait(30)))
    assert holds(pack(entry("file", url=URL)), BODY)
    assert outcomes == []
    release.set()


def test_a_segment_is_taken_from_a_connection_that_gets_no_answer(origin, pack):
    release, outcomes, turns = threading.Event(), [], itertools.count()

    def stall_one(request, first):
        if first == 0:
            request.send(200, BODY, {"ETag": '"1"', "Accept-Ranges": "bytes"}, cut_after=MIB)
        elif next(turns) == 0:
            outcomes.append(release.wait(30))
        return first == 0

    RangedFile(origin, URL, BODY, before=stall_one)
    assert holds(pack(entry("file", url=URL)), BODY)
    assert outcomes == []
    release.set()


def test_a_server_that_caps_its_ranges_causes_no_retry(origin, pack, near):
    def cap(request, first):
        if first == 0:
            request.send(200, BODY, {"ETag": '"1"', "Accept-Ranges": "bytes"}, cut_after=MIB)
        else:
            served.send(request, first, min(first + MIB, len(BODY)) - 1, True)
        return True

    served = RangedFile(origin, URL, BODY, before=cap)
    assert holds(pack(entry("file", url=URL)), BODY)
    assert "retrying" not in near.stderr


def test_connections_that_keep_breaking_lose_nothing(origin, pack):
    served = RangedFile(origin, URL, BODY)
    served.most = 3 * MIB
    assert holds(pack(entry("file", url=URL)), BODY)
    assert [first for first, _ in served.ranges].count(0) == 1


def test_a_file_that_changes_meanwhile_is_never_mixed(origin, pack):
    changed = random_bytes(len(BODY), 2)

    def change(request, first):
        if len(served.ranges) == 1:
            served.body, served.etag = changed, '"2"'
            request.send(200, BODY, {"ETag": '"1"', "Accept-Ranges": "bytes"}, cut_after=5 * MIB)
        return len(served.ranges) == 1 or request.close_connection

    served = RangedFile(origin, URL, BODY, before=change)
    assert holds(pack(entry("file", url=URL)), changed)


@pytest.mark.parametrize("flags", [[], ["--no-store"]])
def test_a_killed_pack_goes_on_from_its_segments(origin, near, pack, flags):
    release = threading.Event()
    served = RangedFile(
        origin, URL, BODY, before=lambda request, first: first == 0 and start_slowly(request, BODY, MIB, release)
    )
    gaps = f'"gaps":[{{"offset":{MIB},"size":{3 * MIB}}}]'
    with near.start("mirror", "pack", near.write("demo.toml", entry("file", url=URL)), *flags) as process:
        eventually(lambda: any(gaps in notes.read_text() for notes in near.home.rglob("*.notes")))
        process.kill()
    # An older release takes any state that is JSON, and would ignore the gaps.
    assert all(" with gaps {" in line for notes in near.home.rglob("*.notes") for line in notes.open() if gaps in line)
    release.set()
    served.ranges.clear()
    assert holds(pack(entry("file", url=URL), *flags), BODY)
    assert served.ranges == [(MIB, 4 * MIB - 1)]
    assert (list(near.home.glob(".demo*")), near.store.exists()) == ([], not flags)


def test_a_killed_import_goes_on_from_what_it_copied(pack_files, far):
    bundle = pack_files({f"{URL}0": b"small", URL: BODY})
    with far.start("mirror", "import", "/dev/stdin", stdin=subprocess.PIPE) as process:
        process.stdin.buffer.write(bundle.read_bytes()[: 20 * MIB])
        eventually(lambda: size_of(far.store) > 9 * MIB)
        process.kill()
    # So the import passes only if it does not need these again.
    spoil(bundle, b"small")
    spoil(bundle, BODY, 8 * MIB)
    far.mirror("import", bundle)
    assert "leftovers" not in far.mirror("check", "--deep")


@needs_namespaces
@pytest.mark.parametrize("flags", ["", "--split 5MiB"])
def test_no_store_needs_little_more_than_the_bundle(origin, repository, near, flags):
    repository(FRAME).commit({"v": "1"})
    RangedFile(origin, URL, BODY)
    near.write("demo.toml", entry("file", url=URL) + entry("git", url=FRAME))
    script = f"mirror pack demo.toml --no-store -o stick/ {flags} >&2; mirror verify stick/demo.mirror; ls -A stick"
    output = near.with_mounts("mkdir stick; mount -t tmpfs -o size=26m none stick", script)
    assert ("is whole" in output, ".packing" in output, near.store.exists()) == (True, False, False)


@needs_namespaces
def test_compressing_takes_no_room(origin, near):
    origin.put(URL, compressible_bytes(20 * MIB))
    near.with_mounts("mkdir .local; mount -t tmpfs -o size=21m none .local", f"mirror pack {URL}")
    assert (near.home / "a.bin.mirror").stat().st_size < 12 * MIB


@needs_namespaces
def test_room_is_checked_before_the_download(origin, near):
    mounts = "mkdir -p small; mount -t tmpfs -o size=8m none small"
    wheel = f'url = "https://files.test/a-1-py3-none-any.whl"\nsize = {9 * MIB}\nhashes.sha256 = "{"0" * 64}"'
    near.write("pylock.toml", f'lock-version = "1.0"\n[[packages]]\nname = "a"\n[[packages.wheels]]\n{wheel}')
    assert "needs 9.0 MiB of space" in near.with_mounts(mounts, "mirror pack pylock.toml --store small/s", status=1)
    assert origin.seen == []
    assert "unless it compresses" in near.with_mounts(mounts, "mirror pack pylock.toml -o small/", status=1)

    never = threading.Event()
    origin.on(URL, lambda request: start_slowly(request, BODY, 100, never))
    assert "needs 24.0 MiB of space" in near.with_mounts(mounts, f"mirror pack {URL} --store small/s", status=1)
    never.set()
    error = near.with_mounts(mounts, f"mirror pack {URL} -o small/", status=1)
    assert ("needs 24.0 MiB of space" in error, "Nothing needs fetching again" in error) == (True, True)


def test_progress_has_the_rate_the_time_left_and_a_total(origin, near):
    release = threading.Event()

    def trickle(request):
        request.send(200, b"", {"Content-Length": 4 * MIB})
        for sent in range(0, 4 * MIB, 4096):
            request.wfile.write(BODY[sent : sent + 4096])
            release.wait(0.02)

    origin.on(URL, trickle)
    with Terminal(near, "mirror", "pack", f"{URL}1", f"{URL}2", "-o", "out") as terminal:
        for label, total in (("a.bin1", "4.0"), ("in all, 0 of 2 done", "8.0")):
            pattern = rf"{label} .*% of {total} MiB, [\d.]+ \w+/s, \w+ left"
            eventually(lambda pattern=pattern: re.search(pattern, terminal.text))
        release.set()
        assert terminal.finish() == 0


def test_long_lists_are_summarised(pack, near, far):
    manifest = "".join(entry("file", url=f"{URL}{n}", path="f") for n in range(300))
    for name in ("old", "new"):
        near.write("f", name)
        far.mirror("import", pack(manifest, name=name))
    assert (len(near.stderr.splitlines()), "and 100 more" in near.stderr) == (201, True)
    assert (far.stderr.count("the later import wins"), "and 290 more" in far.stderr) == (10, True)
