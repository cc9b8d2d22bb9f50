"""Bundles that are served where they lie, and content that is checked as it is served."""

import http.client
import itertools
import json
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from machines import eventually, needs_namespaces
from samples import (
    FRAME,
    FRESH,
    MIB,
    URL,
    compressible_bytes,
    entry,
    flip_byte,
    members_of,
    random_bytes,
    sha256,
    size_of,
    spoil,
    tar_of,
    without_chunks,
)

TEXT, SMALL = "https://files.test/text", "https://files.test/small"
FILES = {URL: random_bytes(20 * MIB + 5), TEXT: compressible_bytes(5 * MIB), SMALL: b"small", f"{SMALL}-none": b""}
RANGES = [(0, 0), (MIB - 3, MIB + 3), (3 * MIB, 5 * MIB - 1)]


@pytest.fixture
def bundle(pack_files):
    return pack_files(FILES)


def ranged(daemon, url, first, last):
    return daemon.get(url, f"Range: bytes={first}-{last}")


def assert_serves_all(daemon):
    for url in (URL, TEXT):
        for first, last in RANGES:
            assert ranged(daemon, url, first, last)[2] == FILES[url][first : last + 1]
    for url, content in FILES.items():
        assert sha256(daemon.read(url)) == sha256(content)


@pytest.mark.parametrize("form", ["whole", "split", "by another tar", "bad header", "older"])
def test_a_bundle_is_served_without_a_copy(bundle, near, far, serve, form):
    if form == "split":
        near.mirror("export", "demo", "--split", "700kB")
    elif form == "by another tar":
        members = members_of(bundle)
        bundle.write_bytes(tar_of({"index.json": members.pop("index.json")} | dict(reversed(members.items()))))
    elif form == "bad header":
        spoil(bundle, FILES[URL], -500)
    elif form == "older":
        bundle.write_bytes(without_chunks(bundle))
    daemon = serve(flags=["--bundle", bundle])
    assert_serves_all(daemon)
    # An older bundle's compressed member can only be read from its start.
    assert size_of(far.store) < 200_000 + (len(FILES[TEXT]) if form == "older" else 0)
    assert (far.mirror("list"), "sound" in far.mirror("check")) == ("", True)
    assert json.loads(daemon.get("/api/v1/snapshots")[2])["snapshots"][0]["counts"]["files"] == len(FILES)
    assert [file["url"] for file in json.loads(daemon.get("/api/v1/files?q=text")[2])["files"]] == [TEXT]


def test_a_piped_bundle_is_run(bundle, far):
    assert far.run("sh", "-c", f'cat "$0" | mirror run /dev/stdin -- curl -fsS {SMALL}', bundle) == "small"
    assert list((far.store / "tmp").iterdir()) == []


@pytest.fixture(params=["bundle", "store", "cache"])
def source(request, bundle, far, origin, serve, cache):
    """A daemon that has checked nothing yet, and the file and offset where it has the large file."""
    if request.param == "bundle":
        with tarfile.open(bundle) as tar:
            offset = tar.getmember(f"blobs/sha256/{sha256(FILES[URL])}").offset_data
        return serve(flags=["--bundle", bundle]), bundle, offset
    if request.param == "store":
        return serve(bundle), far.store / "blobs/sha256" / sha256(FILES[URL]), 0
    filling = cache()
    for url, content in FILES.items():
        origin.put(url, content, FRESH)
        filling.read(url)
    filling.stop()
    return serve(), max((far.store / "cache/files").iterdir(), key=lambda path: path.stat().st_size), 0


def test_a_head_reads_nothing_and_a_chunk_is_checked_once(source):
    daemon, size = source[0], len(FILES[URL])
    before = daemon.bytes_read()
    for url in (URL, TEXT):
        assert f"Content-Length: {len(FILES[url])}" in daemon.get(url, method="HEAD")[1]
    assert daemon.bytes_read() - before < MIB / 4
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: sha256(daemon.read(URL)), range(4))) == {sha256(FILES[URL])}
    assert 5 * size <= daemon.bytes_read() - before < 5 * size + MIB


def test_a_range_costs_only_its_own_frames(bundle, serve):
    daemon = serve(flags=["--bundle", bundle])
    before = daemon.bytes_read()
    assert ranged(daemon, TEXT, 4 * MIB, 4 * MIB + 9)[2] == FILES[TEXT][4 * MIB :][:10]
    assert daemon.bytes_read() - before < 0.7 * MIB


@pytest.mark.parametrize("is_checked_before", [False, True])
def test_damage_fails_its_own_file_and_no_wrong_byte_is_sent(source, is_checked_before):
    daemon, path, offset = source
    if is_checked_before:
        assert_serves_all(daemon)
    flip_byte(path, offset + 19 * MIB)
    with pytest.raises(http.client.IncompleteRead) as cut:
        daemon.read(URL)
    assert FILES[URL].startswith(cut.value.partial)
    for status, _, body in (daemon.get(URL), ranged(daemon, URL, 19 * MIB + 9, 19 * MIB + 9)):
        assert (status, f"{URL} is damaged" in body.decode()) == (500, True)
    eventually(lambda: f"{URL} is damaged" in daemon.log())
    assert (daemon.read(TEXT), daemon.read(SMALL)) == (FILES[TEXT], b"small")


def test_a_change_during_a_download_fails_it(source):
    daemon, path, offset = source
    assert_serves_all(daemon)
    with daemon.open(URL) as response:
        response.read(10)
        path.chmod(0o644)
        with path.open("r+b") as file:
            file.seek(offset + 19 * MIB)
            file.write(b"rot")
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_a_cache_fetches_a_file_again_whose_end_is_damaged(origin, cache, far):
    origin.put(URL, FILES[URL], FRESH)
    daemon = cache()
    daemon.read(URL)
    daemon.settle()
    flip_byte(next((far.store / "cache/files").iterdir()), -1)
    with pytest.raises(http.client.IncompleteRead):
        daemon.read(URL)
    assert daemon.read(URL) == FILES[URL]
    daemon.settle()
    assert len(list((far.store / "cache/chunks").iterdir())) == 1


@pytest.mark.parametrize("is_older", [False, True])
def test_a_damaged_frame_is_an_error_that_names_the_bundle(bundle, far, is_older):
    if is_older:
        bundle.write_bytes(without_chunks(bundle))
    spoil(bundle, FILES[TEXT], 1000)
    error = far.under(bundle, f"curl -fsS {SMALL}; curl -fsS {TEXT}", status=22)
    assert (far.stdout, f"{TEXT} is damaged" in error, str(bundle) in error) == ("small", True, True)


def test_an_older_store_gains_chunk_digests(bundle, far, serve):
    far.mirror("import", bundle)
    shutil.rmtree(far.store / "chunks")
    assert_serves_all(serve())
    assert len(list((far.store / "chunks").iterdir())) == 2
    flip_byte(far.store / "chunks" / sha256(FILES[URL]), 100)
    (far.store / "chunks" / sha256(FILES[TEXT])).unlink()
    far.mirror("check", "--deep")
    daemon = serve()
    before = daemon.bytes_read()
    assert [ranged(daemon, url, 0, 0)[0] for url in (URL, TEXT)] == [206, 206]
    assert daemon.bytes_read() - before < 3 * MIB
    far.mirror("remove", "demo")
    far.mirror("gc")
    assert list((far.store / "chunks").iterdir()) == []


def test_git_is_unpacked_when_it_is_first_asked_for(repository, origin, pack, far):
    repository(FRAME).commit({"big": random_bytes(MIB), "v": "1"})
    origin.put(SMALL, b"small")
    bundle = pack(entry("git", url=FRAME) + entry("file", url=SMALL))
    far.under(bundle, f"curl -fsS {SMALL}")
    assert size_of(far.store) < MIB / 4
    assert far.under(bundle, f"git clone -q {FRAME} a; mirror gc >&2; git clone -q {FRAME} b; cat b/v") == "1"
    (pack_file,) = far.store.glob("unpacked/*/objects/pack/*.pack")
    flip_byte(pack_file, 1000)
    assert far.under(bundle, f"git clone -q {FRAME} c; cat c/v") == "1"
    far.mirror("gc")
    assert size_of(far.store) < MIB / 4

    flip_byte(bundle, bundle.read_bytes().index(b"PACK") + 1000)
    assert f"{FRAME} is damaged" in far.under(bundle, f"curl -fsS {SMALL}; git clone -q {FRAME} d", status=128)
    assert far.stdout == "small"


@needs_namespaces
def test_a_split_bundle_on_read_only_media_serves_a_home_with_no_room(repository, origin, pack, near, far):
    repository(FRAME).commit({"big": random_bytes(3 * MIB), "v": "1"})
    origin.put(URL, FILES[URL])
    pack(entry("git", url=FRAME) + entry("file", url=URL), "--split", "3MiB")
    mounts = f"""mkdir stick .local; mount --bind '{near.home}' stick; mount -o remount,bind,ro stick
        mount -t tmpfs -o size=1m none .local"""
    script = f"mirror run stick/demo.mirror -- sh -ec 'git clone -q {FRAME} c; cat c/v; curl -fsS {URL} | sha256sum'"
    assert far.with_mounts(mounts, script) == f"1{sha256(FILES[URL])}  -\n"


def test_a_daemon_takes_bundles_from_its_configuration_and_checks_their_signer(pack_files, near, far, serve):
    near.mirror("keygen", "site")
    unsigned = pack_files({SMALL: b"one"}, name="one")
    pack_files({SMALL: b"two"}, name="two")
    far.mirror("import", pack_files({URL: b"stored"}, name="stored"))
    trust = ["--trust", near.home / "site.pub"]
    assert "no signature" in far.mirror("serve", "--bundle", unsigned, *trust, status=1)
    assert "none is named" in far.mirror("serve", *trust, status=2)

    near.mirror("export", "one", "--sign", "site.key", "-o", far.home / "etc.mirror")
    daemon = serve(flags=["--config", far.write("etc/mirror.toml", 'bundle = ["../etc.mirror"]'), *trust])
    assert (daemon.read(SMALL), daemon.get(URL)[0]) == (b"one", 404)
    near.mirror("export", "two", "-o", far.home / "etc.mirror")
    assert ("not reloaded" in daemon.reload(), daemon.read(SMALL)) == (True, b"one")
    near.mirror("export", "two", "--sign", "site.key", "-o", far.home / "etc.mirror")
    far.write("etc/mirror.toml", 'bundle = ["../etc.mirror"]\nsnapshot = ["stored"]')
    daemon.reload()
    assert (daemon.read(SMALL), daemon.read(URL)) == (b"two", b"stored")


def test_a_cache_serves_a_bundle_and_fetches_the_rest(bundle, origin, cache):
    origin.put(SMALL, b"changed")
    origin.put("https://files.test/new", b"new")
    daemon = cache("--bundle", bundle)
    assert (daemon.read(SMALL), daemon.read("https://files.test/new")) == (b"small", b"new")


def test_no_request_is_lost_while_reloads_replace_the_bundle(repository, origin, pack, far, serve):
    repository(FRAME).commit({"v": "1"})
    origin.put(SMALL, b"small")
    entries = entry("git", url=FRAME) + entry("file", url=SMALL)
    bundles = [pack(entries, name=name).read_bytes() for name in ("one", "two")]
    daemon = serve(flags=["--bundle", far.write("served.mirror", bundles[0])])
    statuses, is_done = set(), False

    def ask(url):
        for number in itertools.takewhile(lambda _: not is_done, itertools.count()):
            with daemon.open(url, {"X-Number": str(number)}) as response:
                statuses.add(response.status)

    with ThreadPoolExecutor(6) as pool:
        clients = [pool.submit(ask, url) for url in [SMALL, f"{FRAME}/info/refs?service=git-upload-pack"] * 3]
        for turn in range(1, 21):
            far.write("next.mirror", bundles[turn % 2]).replace(far.home / "served.mirror")
            daemon.reload()
        is_done = True
    assert ([client.result() for client in clients], statuses) == ([None] * 6, {200})
    eventually(lambda: "served.mirror (deleted)" not in daemon.open_files())
    assert "served.mirror" in daemon.open_files()


@pytest.mark.parametrize("spare", ["bundle", "store"])
def test_damage_does_not_fail_another_file_with_the_same_content(bundle, pack_files, far, serve, spare):
    other = pack_files({f"{URL}-too": FILES[URL], f"{TEXT}-too": FILES[TEXT]}, name="other")
    spoil(bundle, FILES[URL], 18 * MIB)
    spoil(bundle, FILES[TEXT], 900)
    flags = ["--bundle", other] if spare == "bundle" else ["--snapshot", "other"]
    daemon = serve(*[other][: spare == "store"], flags=[*flags, "--bundle", bundle])
    for url in (URL, TEXT):
        assert sha256(daemon.read(f"{url}-too")) == sha256(FILES[url])


def test_another_copy_does_not_excuse_bytes_that_changed_as_they_went(bundle, serve):
    daemon = serve(bundle, flags=["--bundle", bundle])
    with tarfile.open(bundle) as tar:
        offset = tar.getmember(f"blobs/sha256/{sha256(FILES[URL])}").offset_data
    with daemon.open(URL) as response:
        response.read(10)
        with bundle.open("r+b") as file:
            file.seek(offset + 8 * MIB - 9)
            file.write(b"rot")
        with pytest.raises(http.client.IncompleteRead):
            response.read()
    assert sha256(daemon.read(URL)) == sha256(FILES[URL])


def test_a_damaged_copy_neither_hides_damage_nor_fails_a_sound_bundle(bundle, far, serve):
    daemon = serve(bundle, flags=["--bundle", bundle])
    (far.store / "blobs/sha256" / sha256(FILES[SMALL])).unlink()
    (far.store / "blobs/sha256" / sha256(FILES[SMALL])).mkdir()
    flip_byte(far.store / "blobs/sha256" / sha256(FILES[URL]), 5 * MIB)
    spoil(bundle, FILES[URL], 5 * MIB)
    assert (daemon.get(URL)[0], daemon.read(SMALL)) == (500, FILES[SMALL])


def test_a_cache_fetches_a_file_again_for_a_damaged_range(origin, cache, far):
    origin.put(URL, FILES[URL], FRESH)
    daemon = cache()
    daemon.read(URL)
    daemon.settle()
    flip_byte(next((far.store / "cache/files").iterdir()), 19 * MIB)
    assert ranged(daemon, URL, 19 * MIB, 19 * MIB + 9)[::2] == (206, FILES[URL][19 * MIB :][:10])


def test_a_damaged_copy_of_an_older_member_is_unpacked_again(bundle, far):
    bundle.write_bytes(without_chunks(bundle))
    for _ in range(3):
        assert far.under(bundle, f"curl -fsS {TEXT} | sha256sum").split()[0] == sha256(FILES[TEXT])
        flip_byte(next(far.store.glob("unpacked/*/content")), 3 * MIB)
