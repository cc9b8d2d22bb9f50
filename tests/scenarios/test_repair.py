"""What `check` says of damaged content, and what `--repair` does about it under a running daemon."""

import base64
import json
import shutil

import pytest
from kept import BYTES, FILES, FIXTURES, GIT, assert_serves_all_three, clone, lay_out_store
from samples import FRAME, FRESH, entry, flip_byte, random_bytes, sha256

REMEDY = "mirror check --repair"
FIRST = FIXTURES / "format1.mirror"
URL = f"{FILES}/noise"
NOISE = random_bytes(100_000)


@pytest.fixture
def store(far):
    lay_out_store(far, "format2")
    return far.store


def check(machine, *flags, status):
    machine.mirror("check", "--json", *flags, status=status)
    report = json.loads(machine.stdout)
    assert report["ok"] == (status == 0)
    return report


def places(items):
    return [(item["url"], item["snapshot"]) for item in items]


def rot_noise_in(packs):
    [pack] = [path for path in packs if NOISE[1000:1016] in path.read_bytes()]
    flip_byte(pack, pack.read_bytes().index(NOISE[1000:1016]))
    return pack


def test_a_sound_store_is_left_as_it_is(far, store):
    leftover = far.write(store / "blobs/sha256" / sha256(b"orphan"), "orphan")
    report = check(far, "--repair", status=0)
    assert (report["damage"], report["repaired"], report["leftover_bytes"]) == ([], [], 6)
    assert leftover.exists()


def test_a_rotten_file_is_set_aside_until_an_import_mends_it(far, store, serve):
    daemon, url = serve(), f"{FILES}/a.bin"
    assert daemon.read(url) == BYTES
    flip_byte(blob := store / "blobs/sha256" / sha256(BYTES), 100)
    damage = check(far, "--deep", status=1)["damage"]
    assert places(damage) == [(url, "first"), (url, "delta")]
    assert damage[0]["mirrors"] == ["https://cdn.test/a.bin"]
    assert "`mirror import` of the bundle of first" in far.stderr

    report = check(far, "--repair", status=1)
    assert places(report["repaired"]) == places(report["damage"]) == places(damage)
    assert (blob.exists(), daemon.get(url)[0]) == (False, 500)
    assert REMEDY not in far.mirror("check", status=1)
    far.mirror("gc")
    assert (aside := blob.with_suffix(".damaged")).stat().st_size == len(BYTES)

    far.mirror("import", FIRST)
    assert daemon.read(url) == BYTES
    assert check(far, "--deep", status=0)["leftover_bytes"] == len(BYTES)
    far.mirror("gc")
    assert not aside.exists()


def test_another_snapshot_does_not_answer_in_the_place_of_a_damaged_file(far, store, serve):
    flip_byte(store / "blobs/sha256" / sha256(b"the later text\n"), 0)
    check(far, "--repair", status=1)
    assert serve().get(f"{FILES}/text")[0] == 500


def test_a_rotten_pack_is_taken_out_of_use_and_what_is_whole_is_saved(far, repository, pack, serve):
    frame = repository(FRAME)
    frame.commit({"v": "1"}, tag="v1")
    frame.commit({"noise": NOISE}, tag="v2")
    new, old = (pack(entry("git", url=FRAME, refs=[tag]), name=tag) for tag in ("v2", "v1"))
    daemon = serve(new, old)
    rotten = rot_noise_in(far.store.glob("git/*/pack/*.pack"))
    far.via(daemon, f"git clone {FRAME} c", status=128)
    assert places(check(far, "--deep", status=1)["damage"]) == [(FRAME, "v2"), (FRAME, "v1")]

    assert places(check(far, "--repair", status=1)["damage"]) == [(FRAME, "v2")]
    status, _, body = daemon.get(f"{FRAME}/info/refs?service=git-upload-pack")
    assert (status, b"Import its bundle again" in body) == (500, True)
    assert clone(far, serve(flags=["--snapshot", "v1"]), FRAME, "cat v") == "1"
    far.mirror("gc")
    assert (rotten.exists(), rotten.with_suffix(".idx").exists()) == (True, False)

    far.mirror("import", new)
    check(far, "--deep", status=0)
    assert clone(far, daemon, FRAME, "sha256sum noise").startswith(sha256(NOISE))


@pytest.mark.parametrize("damage", ["rot", "loss"])
def test_the_index_of_a_pack_is_made_again(far, store, serve, damage):
    daemon = serve()
    for table in list(store.glob("git/*/pack/*.idx")):
        flip_byte(table, 1040) if damage == "rot" else table.unlink()
    assert REMEDY in far.mirror("check", "--deep", status=1)
    check(far, "--repair", status=0)
    assert_serves_all_three(far, daemon)


def test_a_damaged_pack_that_nothing_needs_is_dropped(far, store):
    pack = next(store.glob("git/*/pack/*.pack"))
    for ending in (".pack", ".idx"):
        shutil.copy(pack.with_suffix(ending), pack.with_name(f"pack-{'0' * 40}{ending}"))
    flip_byte(spare := pack.with_name(f"pack-{'0' * 40}.pack"), 30)
    assert "mirror import" not in far.mirror("check", "--deep", status=1)
    check(far, "--repair", status=0)
    assert not spare.exists()


@pytest.mark.parametrize("words", [["check", "--repair"], ["gc"]])
def test_a_bundle_that_an_older_run_unpacked_is_dropped(far, words):
    lay_out_store(far, "unpacked3")
    flip_byte(blob := far.store / "blobs/sha256" / sha256(BYTES), 100)
    assert places(check(far, "--deep", status=1)["damage"]) == [(f"{FILES}/a.bin", "first, unpacked by run")]
    assert far.under(FIRST, f"curl -fsS {FILES}/a.bin | sha256sum").startswith(sha256(BYTES))
    far.mirror(*words)
    assert (check(far, "--deep", status=0)["snapshots"], blob.exists()) == (0, False)


def test_a_cached_copys_broken_ref_is_no_damage(far, repository, cache):
    frame = repository(FRAME)
    frame.commit()
    daemon = cache()
    clone(far, daemon, FRAME, "true")
    next(far.store.glob("cache/git/*/refs/heads")).joinpath("main").write_text("1" * 40 + "\n")
    check(far, "--deep", status=0)
    head = frame.commit()
    assert far.via(daemon, f"git clone -q {FRAME} d; git -C d rev-parse HEAD").strip() == head


def test_damage_in_the_cache_is_dropped_and_fetched_again(far, origin, repository, cache):
    origin.put(URL, NOISE, FRESH)
    repository(FRAME).commit({"noise": NOISE})
    daemon = cache("--git-ttl", "3600")
    daemon.read(URL)
    clone(far, daemon, FRAME, "true")
    daemon.settle()
    flip_byte(next((far.store / "cache/files").iterdir()), 100)
    rot_noise_in(far.store.glob("cache/git/*/objects/pack/*.pack"))
    far.via(daemon, f"git clone --bare --single-branch {FRAME} d", status=128)
    expected = [(URL, "the cache"), (FRAME, "the cache")]
    assert places(check(far, "--deep", status=1)["damage"]) == expected

    report = check(far, "--repair", status=0)
    assert (places(report["repaired"]), report["cache"]["bytes"]) == (expected, 0)
    assert daemon.read(URL) == NOISE
    for _ in range(2):
        far.via(daemon, f"rm -rf d; git clone --bare --single-branch {FRAME} d; git -C d fsck")
    held = check(far, "--deep", status=0)["cache"]
    assert (held["responses"], held["repositories"]) == (1, 1)


CACHE_DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "garbage": lambda path: path.write_bytes(random_bytes(20_000)),
    "pages": lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\xff")),
}


@pytest.mark.parametrize("damage", CACHE_DAMAGE)
def test_a_damaged_cache_database_costs_no_snapshot(far, store, serve, damage):
    CACHE_DAMAGE[damage](store / "cache/cache.db")
    daemon = serve()
    assert_serves_all_three(far, daemon)
    assert daemon.get(f"{FILES}/cached")[0] == 404
    for command in ("list", "gc", "misses"):
        far.mirror(command)
        assert damage == "deleted" or REMEDY in far.stderr
    if damage != "deleted":
        assert REMEDY in daemon.log()
        assert REMEDY in far.mirror("export", "--cache", status=1)
    assert [item["part"] for item in check(far, status=1)["damage"]] == ["cache_index"]
    report = check(far, "--repair", status=0)
    assert (report["snapshots"], report["leftover_bytes"], report["cache"]["bytes"]) == (3, 0, 0)


@pytest.mark.parametrize(("damage", "is_running"), [("garbage", False), ("garbage", True), ("deleted", True)])
@pytest.mark.usefixtures("store")
def test_a_caching_daemon_delivers_without_its_database_and_follows_the_repair(far, origin, cache, damage, is_running):
    origin.put(URL, NOISE, FRESH)
    daemon = cache() if is_running else None
    CACHE_DAMAGE[damage](far.store / "cache/cache.db")
    daemon = daemon or cache()
    assert (daemon.read(URL), daemon.read(f"{FILES}/a.bin")) == (NOISE, BYTES)
    assert clone(far, daemon, f"-b v1 {GIT}/app", "cat v") == "1\n"
    assert REMEDY in daemon.log()
    check(far, "--repair", status=0)
    assert daemon.read(URL) == NOISE
    assert check(far, "--deep", status=0)["cache"]["responses"] == 1


def rot_pem(path, position):
    first, *lines, last = path.read_text().splitlines()
    der = bytearray(base64.b64decode("".join(lines)))
    der[position] ^= 1
    path.write_text(f"{first}\n{base64.encodebytes(der).decode()}{last}\n")


AUTHORITY_DAMAGE = {
    "no key": lambda folder: (folder / "ca.key").unlink(),
    "garbage": lambda folder: (folder / "ca.pem").write_bytes(random_bytes(500)),
    "signature": lambda folder: rot_pem(folder / "ca.pem", -5),
    "secret": lambda folder: rot_pem(folder / "ca.key", 50),
}


@pytest.mark.parametrize("damage", AUTHORITY_DAMAGE)
def test_a_damaged_authority_is_replaced(far, serve, damage):
    fingerprint = far.mirror("ca")
    assert check(far, "--repair", status=0)["repaired"] == []
    AUTHORITY_DAMAGE[damage](far.store / "ca")
    assert [item["part"] for item in check(far, status=1)["damage"]] == ["authority"]
    assert "set each client up again" in far.mirror("check", "--repair")
    assert far.mirror("ca") != fingerprint
    assert len(list(far.store.glob("ca.damaged-*/ca.pem"))) == 1
    assert far.via(serve(FIRST), f"curl -fsS {FILES}/a.bin | sha256sum").startswith(sha256(BYTES))


def test_a_damaged_trusted_key_is_named_and_never_dropped(far, store):
    key = far.write(store / "trusted/site.pub", (FIXTURES / "signer.pub").read_bytes()[:50])
    [damage] = check(far, "--repair", status=1)["damage"]
    assert (damage["part"], str(key) in damage["problem"], key.exists()) == ("trusted_keys", True, True)
