"""Commands on a bucket, also side by side and killed."""

import itertools
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from machines import Daemon, eventually, needs_root
from samples import FRAME, FRESH, MIB, URL, compressible_bytes, entry, index_of, random_bytes, sha256, spoil

BODY = random_bytes(3 * MIB)
CLONE = f"rm -rf c; git clone -q {FRAME} c; git -C c fsck; cat c/v"


@pytest.fixture
def frame(repository):
    published = repository(FRAME)
    published.commit({"v": "1", "data": random_bytes(300_000, 5)})
    return published


@pytest.fixture
def both(frame, origin, pack):
    """Packs the repository as it is now, and a file."""
    origin.put(URL, BODY)
    return lambda *flags, **options: pack(entry("git", url=FRAME) + entry("file", url=URL), *flags, **options)


def test_an_export_is_the_bundle_that_a_store_would_give(site, origin, frame, pack, machine):
    origin.put(URL, compressible_bytes(20 * MIB))
    origin.put(f"{URL}.empty", b"")
    bundle = pack(entry("git", url=FRAME) + entry("file", url=URL) + entry("file", url=f"{URL}.empty"))
    with bundle.open("rb") as source, subprocess.Popen(["cat"], stdin=source, stdout=subprocess.PIPE) as pipe:
        site.admin.mirror("import", "/dev/stdin", stdin=pipe.stdout)
    node = site.node()
    node.mirror("export", "demo", "-o", "again.mirror")
    assert node.read("again.mirror") == bundle.read_bytes()


def test_deltas_build_on_the_buckets_inventory_and_their_packs_are_joined_in_time(site, frame, both, machine):
    site.admin.mirror("import", both())
    daemon = site.daemon()
    for version in range(2, 19):
        node = site.admin if version > 2 else site.node()
        node.mirror("inventory", "-o", "have.json")
        frame.commit({"v": str(version)})
        delta = both("--since", node.home / "have.json")
        assert delta.stat().st_size < 20_000
        node.mirror("import", delta)
    site.admin.mirror("gc", "--grace", "0")
    assert len(site.objects("blobs/")) == 5  # The file, and two packs with their indexes.
    eventually(lambda: machine().via(daemon, f"{CLONE} || true".replace(";", " &&")) == "18")
    assert daemon.read(URL) == BODY
    assert "lacks what it leaves out" in site.admin.mirror("import", "--bucket", site.s3.new_bucket(), delta, status=1)


def test_an_import_keeps_the_rules_of_a_store(site, pack_files, pack, origin, near):
    site.admin.mirror("import", pack_files({URL: b"pinned"}))
    rival = pack_files({URL: b"rival"}, name="rival")
    assert "--replace" in site.admin.mirror("import", rival, status=1)
    assert [clash["what"] for clash in site.report("import", "--replace", rival)["clashes"]] == [URL]
    damaged = pack_files({f"{URL}2": BODY}, name="damaged")
    spoil(damaged, BODY, 2 * MIB)
    assert f"{URL}2 is damaged" in site.admin.mirror("import", damaged, status=1)
    assert "mirror push" in site.admin.mirror("import", "--salvage", damaged, status=2)
    near.mirror("keygen", "site")
    site.admin.write(".local/share/mirror/trusted/site.pub", near.read("site.pub"))
    assert "no signature" in site.admin.mirror("import", pack_files({f"{URL}3": b""}, name="unsigned"), status=1)
    assert (site.names(), site.has(BODY)) == (["demo", "rival"], False)
    assert "rival" in site.admin.mirror("remove", "demo", "rivl", status=1)
    assert site.names() == ["demo", "rival"]


@pytest.mark.parametrize("command", ["import", "remove"])
def test_a_command_that_is_killed_before_any_write_leaves_one_whole_version_or_none(site, origin, frame, both, command):
    site.admin.mirror("import", both())
    frame.commit({"v": "2"})
    words = ["import", both()] if command == "import" else ["remove", "demo"]
    if command == "remove":  # A killed replacement leaves the old description too.
        old = site.objects("snapshots/")[0]
        text = site.s3.read(site.url, old)
        site.admin.mirror("import", both())
        site.s3.write(site.url, old, text)
    heads = []
    for survived in itertools.count():
        node, writes = site.node(), itertools.count()
        process = None

        def before(line, writes=writes, survived=survived):
            is_fatal = not line.startswith("GET") and next(writes) >= survived
            if is_fatal:
                eventually(lambda: process).kill()  # noqa: B023
            return is_fatal

        node.gateway.before = before
        process = node.start("mirror", *words)
        process.communicate(timeout=120)
        assert site.report("check", "--deep")["ok"]
        if site.names():
            site.admin.mirror("export", "demo", "-o", "now.mirror")
            heads.append(index_of(site.admin.home / "now.mirror")["repositories"][0]["head"])
        if process.returncode == 0:
            break
    new, previous = frame.git("rev-parse", "HEAD", "HEAD^").split()
    assert survived > 1
    assert [head for head, _ in itertools.groupby(heads)] == ([previous, new] if command == "import" else [new])


def test_gc_marks_first_and_deletes_after_the_grace(site, pack_files):
    site.admin.mirror(
        "import", pack_files({URL: BODY, f"{URL}2": b"shared"}), pack_files({URL + "3": b"shared"}, name="kept")
    )
    site.s3.write(site.url, "blobs/sha256/notes.txt", b"someone else's")
    site.admin.mirror("remove", "demo")
    for _ in range(2):
        report = site.report("gc")
        assert (report["freed_bytes"], report["marked_bytes"] >= len(BODY), site.has(BODY)) == (0, True, True)
    time.sleep(3)
    assert site.report("gc", "--grace", "1s")["freed_bytes"] == report["marked_bytes"]
    others = [key for key in site.objects() if not key.startswith("snapshots/")]
    assert others == sorted([f"blobs/sha256/{sha256(b'shared')}", "blobs/sha256/notes.txt", "format"])


def test_content_that_is_needed_again_gets_a_whole_grace_period(site, pack_files):
    bundle = pack_files({URL: BODY})
    for words in (["import", bundle], ["remove", "demo"], ["gc"]):
        site.admin.mirror(*words)
    time.sleep(5)
    for words in (["import", bundle], ["remove", "demo"], ["gc", "--grace", "3s"]):
        site.admin.mirror(*words)
    assert site.has(BODY)


def test_gc_spares_what_an_unfinished_import_has_sent_or_reused(site, pack_files):
    site.admin.mirror("import", pack_files({URL: b"reused"}))
    site.admin.mirror("remove", "demo")
    site.admin.mirror("gc")
    node = site.node()
    reached, release = node.gateway.hold("PUT", "/snapshots/")
    with ThreadPoolExecutor() as pool:
        importing = pool.submit(node.mirror, "import", pack_files({URL: b"reused", f"{URL}2": BODY}))
        assert reached.wait(60)
        assert site.report("gc", "--grace", "0")["freed_bytes"] == 0
        release.set()
        importing.result()
    assert site.report("check", "--deep")["files"] == 2
    assert node.gateway.count("PUT", sha256(b"reused")) == 0


def test_an_import_waits_for_a_gc_that_has_decided_to_delete_its_content(site, pack_files):
    bundle = pack_files({URL: BODY})
    site.admin.mirror("import", bundle)
    site.admin.mirror("remove", "demo")
    collector, importer = site.node(), site.node()
    reached, release = collector.gateway.hold("DELETE", "/blobs/")
    with ThreadPoolExecutor() as pool:
        collecting = pool.submit(collector.mirror, "gc", "--grace", "0")
        assert reached.wait(60)
        importing = pool.submit(importer.mirror, "import", bundle)
        eventually(lambda: importer.gateway.count("prefix=", "sweeps/") > 1)
        release.set()
        collecting.result(), importing.result()
    assert (site.report("check", "--deep")["files"], "waiting for a gc" in importer.stderr) == (1, True)


def test_check_names_damage_by_url_and_an_import_mends_it(site, both, pack_files):
    bundles = [both(), pack_files({f"{URL}.lost": b"lost", f"{URL}.short": b"short"}, name="more")]
    site.admin.mirror("import", *bundles)
    assert site.daemon(node=site.admin).read(URL) == BODY  # A sound local copy must hide nothing.
    site.spoil(f"blobs/sha256/{sha256(BODY)}", 2 * MIB)
    site.spoil(f"blobs/sha256/{index_of(bundles[0])['repositories'][0]['pack']}", 1000)
    site.s3.delete(site.url, f"blobs/sha256/{sha256(b'lost')}")
    site.s3.write(site.url, f"blobs/sha256/{sha256(b'short')}", b"sh")

    def damaged(*flags):
        return {(item["url"], item["snapshot"]) for item in site.report("check", *flags, status=1)["damage"]}

    by_size = {(f"{URL}.lost", "more"), (f"{URL}.short", "more")}
    assert damaged() == by_size
    assert damaged("--deep") == damaged("--repair") == by_size | {(URL, "demo"), (FRAME, "demo")}
    site.admin.mirror("inventory", "-o", "have.json")
    listed = json.loads(site.admin.read("have.json"))
    assert (listed["files"], listed["repositories"]) == ([], [])
    site.node().mirror("import", *bundles)
    assert site.report("check", "--deep")["ok"]


@pytest.mark.parametrize("remedy", ["import", "remove"])
def test_a_damaged_description_gives_errors_for_its_own_urls_and_stops_gc(site, origin, pack, pack_files, remedy):
    origin.put(URL, b"older")
    other = pack(entry("file", url=URL) + entry("file", url=f"{URL}2"), name="other")
    bundle = pack_files({URL: BODY})
    site.admin.mirror("import", other, bundle)
    site.spoil(site.objects("snapshots/")[1], -5)
    daemon = site.daemon()
    assert (daemon.read(f"{URL}2"), daemon.get(URL)[0]) == (b"older", 500)
    eventually(lambda: "remove demo" in daemon.log())
    assert [item["snapshot"] for item in site.report("check", status=1)["damage"]] == ["demo"]
    for words in (["pull"], ["export", "demo"]):
        assert "description of demo" in site.node().mirror(*words, status=1)
    assert "remove demo" in site.admin.mirror("gc", "--grace", "0", status=1)
    assert site.has(BODY)
    site.node().mirror(remedy, bundle if remedy == "import" else "demo")
    site.admin.mirror("gc", "--grace", "0")
    assert (site.report("check", "--deep")["ok"], site.has(BODY)) == (True, remedy == "import")


def test_a_snapshot_whose_name_is_lost_can_be_removed(site, pack_files):
    site.admin.mirror("import", pack_files({URL: b"a"}))
    site.s3.write(site.url, site.objects("snapshots/")[0], b"")
    (name,) = site.names()
    assert f"remove {name}" in site.admin.mirror("check", status=1)
    site.admin.mirror("remove", name)
    assert site.names() == []


def test_a_store_moves_into_a_bucket_and_back_out(site, origin, frame, both, pack, repository, machine):
    old, new = site.node(), site.node()
    origin.put(f"{URL}.cached", BODY[: 2 * MIB], FRESH)
    repository(f"{FRAME}2").commit({"v": "cached"})
    bundles = [both(name="z first")]
    frame.commit({"v": "2"})
    old.mirror("import", "--bucket", "", *bundles, both(name="a later"))
    script = f"{CLONE}; rm -rf d; git clone -q {FRAME}2 d; cat d/v; curl -fsS {URL} {URL}.cached | sha256sum"
    expected = f"2cached{sha256(BODY + BODY[: 2 * MIB])}  -\n"
    caching = Daemon(old, "--bucket", "", *origin.cache_flags)
    assert machine().via(caching, script) == expected
    caching.stop()
    origin.stop()
    pushed = json.loads(old.mirror("push", "--json"))
    assert pushed["cache"]["responses"] == 1
    assert machine().via(site.daemon(), script) == expected
    assert json.loads(new.mirror("pull", "--json")) == pushed
    assert "all sound" in new.mirror("check", "--deep", "--bucket", "")
    new.gateway.cut()
    assert machine().via(site.daemon("--bucket", "", node=new), script) == expected
    one = site.node()
    one.mirror("pull", pushed["snapshots"][0]["name"])
    assert len(json.loads(one.mirror("list", "--json", "--bucket", ""))["snapshots"]) == 1


@pytest.mark.parametrize("command", [["list"], ["serve", "--listen", "127.0.0.1:0"]])
def test_each_mistake_is_named(site, command):
    node = site.node()
    assert "does not exist" in node.mirror(*command, "--bucket", "s3://absent/x", status=1)
    assert "s3://NAME/PREFIX" in node.mirror(*command, "--bucket", "lab/mirror", status=2)
    site.s3.write(site.url, "format", b"mirror bucket 2\n")
    assert "newer format" in node.mirror(*command, status=1)
    node.env["AWS_SECRET_ACCESS_KEY"] = "not the secret"
    error = node.mirror(*command, status=1)
    assert ("keys" in error, "not the secret" in error) == (True, False)


def test_gc_leaves_a_prefix_that_mirror_has_never_written_to(site):
    site.s3.write(site.url, f"blobs/sha256/{sha256(b'theirs')}", b"theirs")
    site.admin.mirror("gc", "--grace", "0")
    assert site.objects() == [f"blobs/sha256/{sha256(b'theirs')}"]


def test_pushing_one_snapshot_leaves_the_others_commits_behind(site, frame, both, machine):
    first = both(name="first")
    frame.commit({"v": "2", "more": random_bytes(MIB, 7)})
    site.admin.mirror("import", "--bucket", "", both(name="second"), first)
    site.admin.mirror("push", "first")
    assert sum(len(site.s3.read(site.url, key)) for key in site.objects()) < len(BODY) + MIB / 2
    assert machine().via(site.daemon(), CLONE) == "1"


def test_gc_makes_one_list_of_the_misses_of_past_daemons(far, serve, tmp_path):
    flags = ["--bucket", f"file://{tmp_path}"]
    for _ in range(3):
        daemon = serve(flags=flags)
        daemon.get(URL)
        daemon.stop()
    for path in (tmp_path / "misses").iterdir():
        os.utime(path, (time.time() - 2 * 86400,) * 2)
    far.mirror("gc", *flags)
    counts = [miss["count"] for miss in json.loads(far.mirror("misses", "--json", *flags))["misses"]]
    assert (len(list((tmp_path / "misses").iterdir())), counts) == (1, [3])


def test_a_backup_and_its_restore_take_snapshots_that_clash_and_fail_on_a_wrong_prefix(site, pack_files):
    site.admin.mirror("import", "--replace", pack_files({URL: b"old"}, name="old"), pack_files({URL: b"new"}))
    backup, restored = site.node(), site.s3.new_bucket()
    assert "nothing to copy" in backup.mirror("pull", "--bucket", restored, status=1)
    for words in (["pull"], ["pull"], ["push", "--bucket", restored]):
        backup.mirror(*words)
    assert (backup.mirror("get", URL), site.daemon("--bucket", restored).read(URL)) == ("new", b"new")
    site.admin.mirror("import", "--bucket", "", pack_files({URL: b"rival"}, name="rival"))
    assert "--replace" in site.admin.mirror("push", status=1)


@needs_root
def test_root_leaves_the_store_and_its_local_copy_to_their_owner(site, origin, both, repository, machine):
    repository(f"{FRAME}2").commit({"v": "cached"})
    origin.put(f"{URL}2", BODY, FRESH)
    daemon = site.daemon(*origin.cache_flags)
    machine().via(daemon, f"git clone -q {FRAME}2; curl -fsS {URL}2 -o file")
    daemon.stop()
    node = site.node()
    node.store.mkdir(parents=True)
    shutil.chown(node.store, 4321, 4321)
    for words in (["import", both()], ["pull"], ["misses"], ["gc"], ["export", "demo"]):
        node.mirror(*words)
    assert [path for path in node.store.rglob("*") if path.lstat().st_uid != 4321] == []


@pytest.mark.parametrize("words", [["export", "demo"], ["inventory", "-o", "have.json"]])
def test_small_files_are_read_once_each(site, pack_files, words):
    site.admin.mirror("import", pack_files({f"{URL}{n}": b"%d" % n for n in range(30)}))
    node = site.node()
    node.mirror(*words)
    assert node.gateway.count("blobs/") == 30


def test_the_export_of_a_delta_reads_nothing_that_it_leaves_out(site, pack_files):
    bundle = pack_files({URL: b"held"})
    site.admin.mirror("import", bundle)
    node = site.node()
    node.mirror("export", "demo", "--since", bundle)
    assert node.gateway.count("blobs/") == 0
