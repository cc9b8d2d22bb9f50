"""What is kept to make a repeat cheap must never change an answer."""

import contextlib
import email.utils
import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from machines import eventually
from samples import FRAME, FRESH, URL, entry, flip_byte, members_of, random_bytes, sha256, size_of, with_index

pytestmark = pytest.mark.threads


@pytest.fixture
def git_runs(far, git_log):
    """Counts how often the far machine has started `git upload-pack`."""
    git_log(far)
    return lambda: far.read("git.log").count(b"upload-pack")


def header(daemon, name):
    return re.search(f"\n{name}: ([^\r]*)", daemon.get(URL)[1])[1]


def test_a_change_by_another_process_shows_at_once_under_load(pack_files, serve, far):
    first, second = pack_files({URL: b"first"}, name="a"), pack_files({URL: b"second"}, name="b")
    daemon = serve(first)
    seen, is_running = set(), True

    def keep_asking():
        while is_running:
            status, _, body = daemon.get(URL)
            seen.add(body if status == 200 else status)

    with ThreadPoolExecutor(3) as pool:
        others = [pool.submit(keep_asking) for _ in range(3)]
        try:
            assert daemon.get(URL)[2] == b"first"
            far.mirror("import", "--replace", second)
            assert daemon.get(URL)[2] == b"second"
            far.mirror("remove", "b")
            assert daemon.get(URL)[2] == b"first"
            far.mirror("remove", "a")
            assert daemon.get(URL)[0] == 404
        finally:
            is_running = False
    assert [each.exception() for each in others] == [None] * 3
    assert seen <= {b"first", b"second", 404}


def test_damage_to_a_file_that_was_just_served_is_an_error(pack_files, serve, far):
    daemon = serve(pack_files({URL: b"content"}))
    assert [daemon.get(URL)[2] for _ in range(3)] == [b"content"] * 3
    flip_byte(far.store / "blobs/sha256" / sha256(b"content"), 0)
    assert daemon.get(URL)[0] == 500


def test_a_repeated_reply_has_the_current_date(pack_files, serve):
    daemon = serve(pack_files({URL: b"a"}))
    first = email.utils.parsedate_to_datetime(header(daemon, "Date"))
    later = eventually(lambda: (date := email.utils.parsedate_to_datetime(header(daemon, "Date"))) != first and date)
    assert later > first


def test_a_repeated_reply_ages_and_is_not_served_once_stale(origin, cache):
    origin.put(URL, b"old", {"Cache-Control": "max-age=3"})
    daemon = cache()
    assert daemon.get(URL)[2] == b"old"
    origin.put(URL, b"new", FRESH)
    ages = set()

    def is_renewed():
        _, head, body = daemon.get(URL)
        if body == b"old":
            ages.add(int(re.search(r"\nAge: (\d+)", head)[1]))
        return body == b"new"

    eventually(is_renewed)
    assert ages <= {0, 1, 2}
    before = int(header(daemon, "Age"))
    eventually(lambda: int(header(daemon, "Age")) > before)


def test_a_removed_cache_entry_is_not_repeated(origin, cache, far):
    origin.put(URL, b"old", FRESH)
    daemon = cache()
    assert [daemon.get(URL)[2] for _ in range(3)] == [b"old"] * 3
    origin.put(URL, b"new", FRESH)
    far.mirror("remove", URL)
    assert daemon.get(URL)[2] == b"new"


@pytest.mark.parametrize("version", [0, 2])
def test_a_repeated_clone_starts_no_git_and_is_never_stale(repository, pack, git_runs, serve, far, machine, version):
    frame = repository(FRAME)
    frame.commit({"v": "0"})
    frame.commit({"v": "1"})
    daemon = serve(pack(entry("git", url=FRAME)))

    def clone(flags=""):
        script = f"git -c protocol.version={version} clone -q {flags} {FRAME} c; cat c/v; git -C c rev-list --count @"
        return machine().via(daemon, script).strip()

    assert (clone(), clone("--depth=1")) == ("12", "11")
    runs = git_runs()
    assert runs > 0
    assert (clone(), clone("--depth=1"), git_runs()) == ("12", "11", runs)
    frame.commit({"v": "2"})
    far.mirror("import", pack(entry("git", url=FRAME)))
    assert (clone(), clone("--depth=1")) == ("23", "21")


@pytest.mark.parametrize("room", [0, 700_000])
def test_kept_answers_stay_within_their_room(repository, pack, git_runs, serve, far, machine, room):
    frame = repository(FRAME)
    for number in range(4):
        frame.commit({"data": random_bytes(300_000, number)}, tag=f"v{number}")
    daemon = serve(pack(entry("git", url=FRAME, refs=["v*"])), flags=["--pack-cache", room])
    for number in (0, 1, 2, 3, 0):
        runs, client = git_runs(), machine()
        client.via(daemon, f"git clone -q --depth=1 -b v{number} {FRAME} c")
        assert client.read("c/data") == random_bytes(300_000, number)
        assert git_runs() > runs
    eventually(lambda: size_of(far.store / "tmp") < room + 20_000)


@pytest.mark.parametrize(("flags", "packs"), [("", 0), ("--depth=1", 1)])
def test_a_crowd_of_clones_shares_one_git(repository, pack, git_runs, serve, machine, flags, packs):
    repository(FRAME).commit({"data": random_bytes(2_000_000)})
    daemon = serve(pack(entry("git", url=FRAME)))
    clients = [machine() for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda client: client.via(daemon, f"git clone -q {flags} {FRAME} c"), clients))
    assert {client.read("c/data") for client in clients} == {random_bytes(2_000_000)}
    assert git_runs() == 2 + packs  # The capabilities, the refs, and any pack but the stored one.


def upload_request(commit, capabilities):
    want = f"want {commit} {capabilities}\n"
    body = f"{len(want) + 4:04x}{want}00000009done\n"
    return f"POST {FRAME}/git-upload-pack HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def test_an_odd_request_cannot_spoil_the_answer_for_others(repository, pack, serve):
    commit = repository(FRAME).commit()
    daemon = serve(pack(entry("git", url=FRAME)))
    daemon.exchange(upload_request(commit, "agent=a\0 side-band-64k"))  # Git reads no further than a NUL.
    assert b"\x01PACK" in daemon.exchange(upload_request(commit, "agent=b side-band-64k"))


def test_clients_that_stall_on_unkept_answers_hold_up_no_other_clone(repository, pack, git_runs, serve, machine):
    commit = repository(FRAME).commit({"data": random_bytes(12_000_000)})
    daemon = serve(pack(entry("git", url=FRAME)), flags=["--pack-cache", 0])
    with contextlib.ExitStack() as stalled:
        for number in range(8):
            link = stalled.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
            link.sendall(upload_request(commit, f"side-band-64k unlike-{number}"))
        eventually(lambda: git_runs() == 8)
        assert machine().via(daemon, f"git clone -q {FRAME} c; git -C c rev-parse HEAD").strip() == commit


def test_a_commit_that_is_wanted_by_id_is_looked_for_once(repository, pack, git_runs, serve, far):
    frame = repository(FRAME)
    older = frame.commit()
    frame.commit()
    daemon = serve(pack(entry("git", url=FRAME)))
    walks = []
    for number in range(3):
        assert b"PACK" in daemon.exchange(upload_request(older, f"unlike-{number}"))
        walks.append(far.read("git.log").count(b"rev-list"))
    assert walks == [walks[0]] * 3


def test_more_different_small_hits_than_can_be_kept_are_all_right(pack_files, serve):
    body = random_bytes(250_000)
    daemon = serve(pack_files({URL: body}))
    assert {daemon.get(URL, f"User-Agent: {number % 150}")[2] for number in range(300)} == {body}


def test_a_bundle_of_many_files_is_read_again_once_it_changes_or_is_collected(pack_files, far):
    def multiply(index):
        index["files"] = [index["files"][0] | {"url": f"http://files.test/{number}"} for number in range(1001)]

    def bundle_of(content):
        return with_index(members_of(pack_files({URL: content})), multiply)

    path = far.write("many.mirror", bundle_of(b"one"))
    script = "curl -fsS http://files.test/1000"
    assert [far.under(path, script) for _ in range(2)] == ["one", "one"]
    far.mirror("gc")
    assert far.under(path, script) == "one"
    before = path.stat()
    path.write_bytes(bundle_of(b"two"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert far.under(path, script) == "two"


@pytest.mark.parametrize(("offer", "chosen"), [("P-384:P-256", "256"), ("P-384", "384"), ("X25519:P-256", "253")])
def test_a_cheap_curve_is_chosen_where_one_is_offered(serve, far, offer, chosen):
    connect = ["-proxy", f"127.0.0.1:{serve().port}", "-connect", "files.test:443", "-groups", offer]
    assert re.search(r"Temp Key: .* (\d+) bits", far.run("openssl", "s_client", *connect))[1] == chosen
