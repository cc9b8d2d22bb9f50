"""Daemons that serve snapshots from a bucket."""

import http.client
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from bucket_site import copies_on
from machines import eventually, needs_namespaces
from python_index import INDEX, INSTALL, PythonIndex
from samples import DEP, FRAME, MIB, URL, compressible_bytes, entry, flip_byte, random_bytes, sha256, size_of

pytestmark = pytest.mark.threads

BIG = random_bytes(40 * MIB + 5)
CLONE = f"rm -rf c; git clone -q --recursive {FRAME} c; git -C c fsck; cat c/v c/dep/v"


@pytest.fixture
def frame(repository, pack):
    dep = repository(DEP).commit({"v": "dep"})
    repository(FRAME).commit({"v": "frame", "data": random_bytes(2 * MIB)}, {"dep": (DEP, dep)})
    return pack(entry("git", url=FRAME), name="frame")


def status_of(daemon, url):
    return daemon.get(url)[0]


def bytes_from_bucket(daemon):
    return int(daemon.read("/metrics").decode().split("\nmirror_bucket_read_bytes_total ")[1].split()[0])


def test_running_and_new_daemons_follow_imports_replacements_and_removals(site, pack_files, frame, machine):
    early = site.daemon()
    files = {URL: compressible_bytes(20 * MIB), f"{URL}.empty": b"", f"{URL}.small": b"small"}
    site.admin.mirror("import", pack_files(files), frame)
    eventually(
        lambda: status_of(early, URL) == 200 and early.get(f"{FRAME}/info/refs?service=git-upload-pack")[0] == 200
    )
    for daemon in (early, site.daemon()):
        assert {url: daemon.read(url) for url in files} == files
        assert machine().via(daemon, CLONE) == "framedep"
    site.admin.mirror("import", pack_files({URL: b"new"}))
    eventually(lambda: early.read(URL) == b"new")
    site.admin.mirror("remove", "demo")
    eventually(lambda: status_of(early, URL) == 404)
    assert (site.names(), copies_on(site.admin)) == (["frame"], [])


def test_pip_installs_from_an_empty_disk(site, origin, pack, machine):
    index = PythonIndex(origin)
    index.wheel("top", "1.0", "leaf")
    index.wheel("leaf")
    site.admin.mirror("import", pack(entry("pip", requirements=["top"], index=INDEX)))
    script = f"{INSTALL} -i {INDEX} top; PYTHONPATH=site python3 -c 'import leaf'"
    assert machine().via(site.daemon(), script) == "leaf 1.0\n"


def test_a_range_costs_only_its_chunks_and_a_head_costs_nothing(site, pack_files):
    site.admin.mirror("import", pack_files({URL: BIG}))
    daemon = site.daemon()
    assert daemon.get(URL, method="HEAD")[0] == 200
    assert daemon.machine.gateway.count("blobs/") == 0
    for first, last in [(30 * MIB - 3, 30 * MIB + 3), (len(BIG) - 2, len(BIG) - 1), (0, 0), (30 * MIB, 30 * MIB)]:
        assert daemon.read(URL, {"Range": f"bytes={first}-{last}"}) == BIG[first : last + 1]
    assert 3 * MIB < bytes_from_bucket(daemon) < 4 * MIB
    assert daemon.read(URL) == BIG
    assert [path.name for path in copies_on(daemon.machine)] == [sha256(BIG)]


def test_a_crowd_reads_the_bucket_once_and_a_restart_does_not_read_it_again(site, pack_files):
    site.admin.mirror("import", pack_files({URL: BIG}))
    daemon = site.daemon()
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: sha256(daemon.read(URL)), range(8))) == {sha256(BIG)}
    assert bytes_from_bucket(daemon) < len(BIG) + MIB
    daemon.stop()
    daemon.machine.gateway.seen.clear()
    assert site.daemon(node=daemon.machine).read(URL) == BIG
    assert daemon.machine.gateway.count("blobs/") == 0


def test_local_copies_stay_within_their_size_and_the_least_used_go_first(site, pack_files):
    files = {f"{URL}{n}": random_bytes(3 * MIB, n) for n in range(8)}
    site.admin.mirror("import", pack_files(files | {URL: BIG, f"{URL}.hot": b"hot"}))
    daemon = site.daemon("--max-size", "10MiB")
    for url, body in files.items():
        assert (daemon.read(f"{URL}.hot"), daemon.read(f"{URL}0"), daemon.read(url)) == (b"hot", files[f"{URL}0"], body)
        assert size_of(daemon.machine.store) < 11 * MIB
    with ThreadPoolExecutor(3) as pool:  # It is larger than the limit, so it passes through memory.
        assert set(pool.map(lambda _: sha256(daemon.read(URL)), range(3))) == {sha256(BIG)}
    kept = {b"hot", *(files[f"{URL}{n}"] for n in (0, 6, 7))}
    assert {path.name for path in copies_on(daemon.machine)} == set(map(sha256, kept))
    daemon.stop()
    site.daemon("--max-size", "4MiB", node=daemon.machine)
    eventually(lambda: size_of(daemon.machine.store) < 5 * MIB)


def test_a_repository_larger_than_the_limit_is_served_and_then_evicted(site, frame, machine):
    site.admin.mirror("import", frame)
    daemon = site.daemon("--max-size", "1MiB")
    for _ in range(2):
        assert machine().via(daemon, CLONE) == "framedep"
        eventually(lambda: size_of(daemon.machine.store) < MIB)


@pytest.mark.parametrize("outage", ["cut", "silence"])
def test_an_outage_leaves_local_copies_and_a_clear_503(site, pack_files, frame, machine, outage):
    site.admin.mirror("import", pack_files({URL: BIG, f"{URL}.far": b"far"}), frame)
    warm, cold = site.daemon(), site.daemon()
    assert (warm.read(URL), machine().via(warm, CLONE)) == (BIG, "framedep")
    for daemon in (warm, cold):
        getattr(daemon.machine.gateway, outage)()
    status, head, body = warm.get(f"{URL}.far")
    assert (status, "Retry-After" in head, b"bucket" in body) == (503, True, True)
    assert "503" in machine().via(cold, CLONE, status=128)
    eventually(lambda: b"\nmirror_bucket_up 0" in warm.read("/metrics"))
    assert json.loads(warm.read("/api/v1/status"))["bucket"]["up"] is False
    assert "only its local copies" in machine().via(warm, "mirror doctor || true")
    warm.stop()
    warm = site.daemon(node=warm.machine)
    assert (warm.read(URL), machine().via(warm, CLONE), status_of(warm, "/healthz")) == (BIG, "framedep", 200)
    assert (status_of(warm, f"{URL}.far"), warm.log().count("only local copies are served")) == (503, 1)
    warm.machine.gateway.mend()
    eventually(lambda: warm.read(f"{URL}.far") == b"far")


def test_a_daemon_that_has_never_seen_its_bucket_does_not_start_without_it(site):
    site.admin.gateway.cut()
    assert site.url in site.admin.mirror("serve", "--listen", "127.0.0.1:0", status=1)


@pytest.mark.parametrize("limit", ["1GiB", "1MiB"])
def test_damage_in_the_bucket_reaches_no_client_and_an_import_mends_it(site, pack_files, limit):
    bundle = pack_files({URL: BIG, f"{URL}.small": b"small", f"{URL}.lost": b"lost"})
    site.admin.mirror("import", bundle)
    site.spoil(f"blobs/sha256/{sha256(BIG)}", 35 * MIB)
    site.spoil(f"blobs/sha256/{sha256(b'small')}")
    site.s3.delete(site.url, f"blobs/sha256/{sha256(b'lost')}")
    daemon = site.daemon("--max-size", limit)
    with pytest.raises(http.client.IncompleteRead) as cut:
        daemon.read(URL)
    assert BIG[: 35 * MIB].startswith(cut.value.partial)
    for url in (f"{URL}.small", f"{URL}.lost"):
        status, _, body = daemon.get(url)
        assert (status, f"{url} is damaged" in body.decode()) == (500, True)
    site.admin.mirror("import", bundle)
    assert [daemon.read(URL + ending) for ending in ("", ".small", ".lost")] == [BIG, b"small", b"lost"]


def test_a_file_is_served_without_its_chunk_digests(site, pack_files):
    site.admin.mirror("import", pack_files({URL: BIG[: 3 * MIB]}))
    site.spoil(site.objects("chunks/")[0], -1)
    assert site.daemon().read(URL) == BIG[: 3 * MIB]


@pytest.mark.parametrize("harm", ["flip", "delete"])
def test_a_damaged_local_copy_is_replaced_unnoticed(site, pack_files, frame, machine, harm):
    site.admin.mirror("import", pack_files({URL: BIG[: 5 * MIB]}), frame)
    daemon = site.daemon()
    for _ in range(2):
        assert (daemon.read(URL), machine().via(daemon, f"{CLONE}; git -C c log -1 --format=")) == (
            BIG[: 5 * MIB],
            "framedep",
        )
        for path in copies_on(daemon.machine):
            flip_byte(path, path.stat().st_size // 2) if harm == "flip" else path.unlink()


@pytest.mark.parametrize("database", ["index.db", "cache/cache.db"])
def test_a_damaged_local_database_is_made_again(site, pack_files, database):
    site.admin.mirror("import", pack_files({URL: b"kept"}))
    with next(site.admin.store.glob(f"buckets/*/{database}")).open("r+b") as file:
        file.seek(4096)
        file.write(random_bytes(20_000))
    assert site.daemon(node=site.admin).read(URL) == b"kept"


def test_imports_at_once_end_in_one_order_for_every_daemon(site, origin, pack):
    bundles = []
    for n in range(6):
        origin.put(URL, b"%d" % n)
        bundles.append(pack(entry("file", url=URL), name=f"b{n}"))
    late, early = site.node(), site.daemon()
    reached, release = late.gateway.hold("PUT", "/snapshots/")
    with ThreadPoolExecutor(6) as pool:  # The first takes its place in the order, but lands last.
        first = pool.submit(late.mirror, "import", bundles[0])
        assert reached.wait(60)
        list(pool.map(lambda bundle: site.node().mirror("import", bundle), bundles[1:]))
        site.admin.mirror("import", bundles[1])
        eventually(lambda: early.read(URL) == b"1")
        release.set()
        first.result()
    names = site.names()
    assert (sorted(names), names[-1]) == ([f"b{n}" for n in range(6)], "b1")

    def names_on(daemon):
        return [snapshot["name"] for snapshot in json.loads(daemon.read("/api/v1/snapshots"))["snapshots"]]

    for daemon in (early, site.daemon()):
        eventually(lambda daemon=daemon: names_on(daemon) == names)
        assert daemon.read(URL) == b"1"


def test_misses_of_all_daemons_make_one_list_that_outlasts_them(site, pack_files):
    first, second = site.daemon(), site.daemon()
    for daemon, url in [(first, URL), (second, URL), (second, f"{URL}2")]:
        assert status_of(daemon, url) == 404
    second.stop()
    shutil.rmtree(second.machine.store)

    def counts():
        return {miss["url"]: miss["count"] for miss in site.report("misses")["misses"]}

    eventually(lambda: counts() == {URL: 2, f"{URL}2": 1})
    assert len(json.loads(first.read("/api/v1/misses"))["misses"]) == 2
    site.admin.mirror("import", pack_files({f"{URL}2": b"found"}))
    assert counts() == {URL: 2}
    site.admin.mirror("misses", "--clear")
    first.get(f"{URL}3")
    eventually(lambda: counts() == {f"{URL}3": 1})


def test_a_daemon_with_keys_that_only_read_serves_all_and_warns_once(site, pack_files, frame, machine):
    site.admin.mirror("import", pack_files({URL: b"read"}), frame)
    node = site.node()
    node.env["AWS_ACCESS_KEY_ID"] = site.s3.reader_variables["AWS_ACCESS_KEY_ID"]
    daemon = site.daemon(node=node)
    assert (daemon.read(URL), machine().via(daemon, CLONE), status_of(daemon, f"{URL}2")) == (b"read", "framedep", 404)
    eventually(lambda: "misses was not updated" in daemon.log())
    time.sleep(1)
    assert daemon.log().count("misses was not updated") == 1


def test_the_store_keeps_its_own_snapshots_and_its_authority(site, pack_files):
    node = site.admin
    node.mirror("import", "--bucket", "", pack_files({URL: b"own"}))
    daemon = site.daemon(node=node)
    assert (status_of(daemon, URL), "mirror push" in daemon.log()) == (404, True)
    assert daemon.read("/ca.pem") == (node.store / "ca/ca.pem").read_bytes()
    node.mirror("gc", "--bucket", "")
    assert site.daemon("--bucket", "", node=node).read(URL) == b"own"


def test_a_shared_folder_serves_as_a_bucket(far, serve, pack_files, frame, machine, tmp_path):
    (tmp_path / "shared").mkdir()
    flags = ["--bucket", f"file://{tmp_path}/shared"]
    machine().mirror("import", *flags, pack_files({URL: BIG}), frame)
    daemon = serve(flags=flags)
    assert (daemon.read(URL), machine().via(daemon, CLONE)) == (BIG, "framedep")
    assert "all sound" in far.mirror("check", "--deep", *flags)


def test_only_the_packs_of_the_snapshots_that_are_served_are_needed(site, repository, pack, machine):
    published = repository(FRAME)
    published.commit({"v": "1"})
    site.admin.mirror("import", pack(entry("git", url=FRAME), name="first"))
    published.commit({"v": "2"})
    site.admin.mirror("import", pack(entry("git", url=FRAME), name="second"))
    daemon, node = site.daemon("--snapshot", "first"), site.node()
    assert machine().via(daemon, f"git clone -q {FRAME} c; cat c/v") == "1"
    node.mirror("export", "first")
    assert [one.gateway.count("GET", "blobs/") for one in (daemon.machine, node)] == [2, 2]


@needs_namespaces
def test_a_disk_that_is_smaller_than_the_limit_never_fills(site, pack_files, frame, machine):
    files = {f"{URL}{n}": random_bytes(3 * MIB, n) for n in range(8)}
    site.admin.mirror("import", pack_files(files | {URL: BIG}), frame)
    script = 'mkdir small; mount -t tmpfs -o size=16m tmpfs small; exec "$@" --store small/store'
    daemon = site.daemon(launcher=["unshare", "-Urm", "sh", "-ec", script, "sh"])
    assert ({url: daemon.read(url) for url in files}, daemon.read(URL)) == (files, BIG)
    assert machine().via(daemon, CLONE) == "framedep"
    site.admin.mirror("import", pack_files({URL: b"new"}))
    eventually(lambda: daemon.read(URL) == b"new")


def test_a_daemon_whose_copy_is_wiped_under_it_fails_its_health_check(site, pack_files):
    site.admin.mirror("import", pack_files({URL: b"a"}))
    daemon = site.daemon()
    shutil.rmtree(daemon.machine.store / "buckets")
    eventually(lambda: status_of(daemon, "/healthz") == 503)
    daemon.stop()
    assert site.daemon(node=daemon.machine).read(URL) == b"a"


def test_a_bucket_that_is_slow_to_answer_is_waited_for(site, pack_files):
    site.admin.mirror("import", pack_files({URL: b"slow"}))
    daemon = site.daemon()
    daemon.machine.gateway.before = lambda line: "blobs/" in line and time.sleep(3.5)
    assert daemon.read(URL) == b"slow"


def test_neither_a_failed_request_nor_an_oversized_repository_evicts_a_copy(site, pack_files, frame, machine):
    files = {f"{URL}{n}": random_bytes(400_000, n) for n in range(4)}
    site.admin.mirror("import", pack_files(files), frame)
    daemon = site.daemon("--max-size", "1MiB")
    near = dict(list(files.items())[:2])
    assert ({url: daemon.read(url) for url in near}, machine().via(daemon, CLONE)) == (near, "framedep")
    daemon.machine.gateway.cut()
    assert [status_of(daemon, url) for url in reversed(files)] == [503, 503, 200, 200]
    assert set(map(sha256, near.values())) <= {path.name for path in copies_on(daemon.machine)}


def test_a_pack_that_is_restored_is_served_again(site, frame, machine):
    site.admin.mirror("import", frame)
    saved = {key: site.s3.read(site.url, key) for key in site.objects("blobs/")}
    for key in saved:
        site.s3.delete(site.url, key)
    daemon = site.daemon()
    assert "is damaged" in machine().via(daemon, CLONE, status=128)
    for key, content in saved.items():
        site.s3.write(site.url, key, content)
    eventually(lambda: status_of(daemon, f"{FRAME}/info/refs?service=git-upload-pack") == 200)
    assert machine().via(daemon, CLONE) == "framedep"
