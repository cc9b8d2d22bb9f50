import fcntl
import json
import shutil
import subprocess

import pytest
from machines import eventually, needs_root
from samples import FRAME, URL, entry, flip_byte, members_of, random_bytes, sha256, tar_of, with_index

TEXT = b"a line that compresses well\n" * 10_000
FILES = {URL: random_bytes(50_000), "https://files.test/text": TEXT, "https://files.test/empty": b""}


def test_stock_tools_open_and_check_a_bundle(pack_files, far):
    bundle = pack_files(FILES)
    assert far.run("tar", "xvf", bundle).splitlines()[0] == "index.json"
    index = json.loads(far.read("index.json"))
    far.write("sums", "".join(f"{member['sha256']}  {member['name']}\n" for member in index["members"]))
    assert far.run("sha256sum", "--check", "sums").count("OK") == 3
    assert far.run("sh", "-c", "head -n -2 index.json | sha256sum").split()[0] == index["checksum"]
    assert far.run("zstd", "-dc", f"blobs/sha256/{sha256(TEXT)}.zst").encode() == TEXT


def test_an_export_on_the_far_side_gives_the_same_bundle(pack_files, far):
    bundle = pack_files(FILES)
    far.run("sh", "-c", 'cat "$0" | mirror import /dev/stdin', bundle)
    far.mirror("export", "demo", "-o", "again.mirror")
    assert far.read("again.mirror") == bundle.read_bytes()
    assert far.mirror("get", "https://files.test/text").encode() == TEXT
    assert far.store.stat().st_mode & 0o777 == 0o700


def damaged_forms(bundle):
    whole, members = bundle.read_bytes(), members_of(bundle)
    blob = f"blobs/sha256/{sha256(FILES[URL])}"
    for size in (0, 100, 600, len(whole) // 2, len(whole) - 1024, len(whole) - 1):
        yield whole[:size]
    for content in members.values():
        if content:
            at = whole.index(content) + len(content) // 2
            yield whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
    yield whole.replace(b"files.test/a.bin", b"files.test/b.bin")
    yield whole + whole
    yield tar_of(members | {"../escape": b"x"})
    yield tar_of({name: content for name, content in members.items() if name != blob})
    yield tar_of(dict(reversed(members.items())))


def test_every_kind_of_damage_is_refused_and_changes_nothing(pack_files, far):
    far.mirror("import", pack_files({"https://files.test/kept": b"kept"}, name="kept"))
    bundle = pack_files(FILES)
    before = far.held()
    for content in damaged_forms(bundle):
        far.write("bad.mirror", content)
        assert far.mirror("verify", "bad.mirror", status=1).startswith("mirror: error: bad.mirror: ")
        assert len(far.mirror("import", bundle, "bad.mirror", status=1).splitlines()) == 2
    far.mirror("run", "bad.mirror", "--", "true", status=125)
    assert far.held() == before
    assert list((far.store / "tmp").iterdir()) == []


def test_a_pack_that_lacks_history_is_refused(repository, pack, far):
    frame = repository(FRAME)
    frame.commit()
    frame.commit()
    members = members_of(pack(entry("git", url=FRAME, shallow=True)))
    far.write("cut.mirror", with_index(members, lambda index: index["repositories"][0]["shallow"].clear()))
    assert f"{FRAME}: git rev-list failed" in far.mirror("import", "cut.mirror", status=1)


def test_an_import_killed_part_way_leaves_only_harmless_leftovers(pack_files, far):
    bundle = pack_files({URL: random_bytes(9_000_000)})
    with far.start("mirror", "import", "/dev/stdin", stdin=subprocess.PIPE) as process:
        process.stdin.buffer.write(bundle.read_bytes()[:7_000_000])
        eventually(lambda: any(path.stat().st_size > 1_000_000 for path in far.store.glob("tmp/*/*")))
        process.kill()
    assert "Harmless leftovers" in far.mirror("check", "--deep")
    assert far.held() == ("", [])
    far.mirror("import", bundle)
    assert "leftovers" not in far.mirror("check", "--deep")


def test_imports_and_gc_run_at_once(repository, pack, origin, far):
    frame = repository(FRAME)
    origin.put(URL, b"shared")
    bundles = []
    for n in range(4):
        frame.commit({"v": str(n)}, tag=f"v{n}")
        bundles.append(pack(entry("git", url=FRAME, refs=[f"v{n}"]) + entry("file", url=URL), name=f"s{n}"))
    processes = [far.start("mirror", *words) for bundle in bundles for words in (["import", bundle], ["gc"])]
    assert [(process.communicate()[1], process.returncode)[1] for process in processes] == [0] * 8
    assert "4 snapshots" in far.mirror("check", "--deep")


def test_rot_is_never_served_exported_or_copied_out_and_an_import_mends_it(pack_files, far, serve):
    bundle = pack_files(FILES)
    daemon = serve(bundle)
    assert daemon.get(URL)[2] == FILES[URL]
    flip_byte(far.store / "blobs/sha256" / sha256(FILES[URL]), 100)
    assert daemon.get(URL)[0] == 500
    for words in (["get", URL, "-o", "out"], ["export", "demo", "-o", "out"]):
        assert f"{URL} is damaged" in far.mirror(*words, status=1)
    assert not (far.home / "out").exists()
    far.mirror("check", "--deep", "--json", status=1)
    assert [damage["url"] for damage in json.loads(far.stdout)["damage"]] == [URL]
    far.mirror("import", bundle)
    assert daemon.get(URL)[2] == FILES[URL]


def test_a_snapshot_is_replaced_and_removed_under_a_running_daemon(pack_files, far, serve):
    daemon = serve(pack_files({URL: b"one", f"{URL}2": b"gone"}))
    far.mirror("import", pack_files({URL: b"two"}))
    assert (daemon.get(URL)[2], daemon.get(f"{URL}2")[0]) == (b"two", 404)
    assert [snapshot["name"] for snapshot in json.loads(far.mirror("list", "--json"))["snapshots"]] == ["demo"]
    assert "It has: demo." in far.mirror("remove", "demo", "dmeo", status=1)
    far.mirror("remove", "demo")
    assert daemon.get(URL)[0] == 404
    far.mirror("gc")
    assert far.held() == ("", [])


def test_the_store_is_chosen_by_flag_then_variable_then_xdg(far):
    def store(*flags):
        return json.loads(far.mirror(*flags, "list", "--json"))["store"]

    far.env["XDG_DATA_HOME"] = str(far.home / "data")
    assert store() == str(far.home / "data/mirror")
    far.env["MIRROR_STORE"] = "variable/"
    assert store() == str(far.home / "variable")
    assert store("--store", "flag") == str(far.home / "flag")


@needs_root
def test_an_import_by_root_leaves_the_store_to_its_owner(repository, pack, origin, far):
    repository(FRAME).commit()
    origin.put(URL, b"a")
    far.store.mkdir(parents=True)
    shutil.chown(far.store, 4321, 4321)
    far.mirror("import", pack(entry("git", url=FRAME) + entry("file", url=URL)))
    far.mirror("ca")
    assert {path.lstat().st_uid for path in far.store.rglob("*")} == {4321}


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_a_bundle_on_standard_output_stands_alone(pack_files, near, name):
    bundle = pack_files(FILES)
    near.run("sh", "-ec", f"mirror export demo -o {name} | cat > piped; mirror export demo -o {name} > redirected")
    assert near.read("piped") == near.read("redirected") == bundle.read_bytes()


def test_an_emptied_index_does_not_make_garbage_of_the_content(pack_files, far):
    far.mirror("import", pack_files({URL: b"a"}))
    (far.store / "index.db").write_bytes(b"")
    for command in ("check", "gc"):
        assert "restore its index.db" in far.mirror(command, status=1)
    assert (far.store / "blobs/sha256" / sha256(b"a")).exists()


def test_gc_says_when_it_waits(far):
    far.mirror("list")
    with (far.store / "content.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        process = far.start("mirror", "gc")
        assert "waiting" in process.stderr.readline()
    assert process.communicate()[0].startswith("Freed")
