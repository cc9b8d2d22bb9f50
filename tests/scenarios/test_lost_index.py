"""A damaged or lost index.db is refused by every command, and costs no snapshot."""

import contextlib
import json
import shutil
import sqlite3

import pytest
from kept import BYTES, FILES, FIXTURES, assert_serves_all_three, lay_out_store, snapshots_of
from machines import eventually
from samples import flip_byte, random_bytes, sha256

REMEDY = "mirror check --repair"
ALL = ["first", "delta", "recorded"]
FIRST = FIXTURES / "format1.mirror"
PAGE = 4096


def query(index, sql):
    with contextlib.closing(sqlite3.connect(index)) as database, database:
        return database.execute(sql).fetchall()


def overwrite(index, position, content):
    with index.open("r+b") as file:
        file.seek(position)
        file.write(content)


def spoil_page_of(table, index):
    [(page,)] = query(index, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    overwrite(index, (page - 1) * PAGE, random_bytes(PAGE))


def rot_inside_a_row(index):
    """The row stays valid, and names a file that gc would not spare the real one for."""
    digest = sha256(b"recorded\n").encode()
    index.write_bytes(index.read_bytes().replace(digest, b"0" + digest[1:]))


def replace_with_another_database(index):
    index.unlink()
    query(index, "CREATE TABLE other (a)")


DAMAGE = {
    "deleted": lambda index: index.unlink(),
    "emptied": lambda index: index.write_bytes(b""),
    "one byte": lambda index: index.write_bytes(b"S"),  # Which SQLite takes for a new database.
    "truncated": lambda index: index.write_bytes(index.read_bytes()[: 3 * PAGE + 100]),
    "garbage": lambda index: index.write_bytes(random_bytes(index.stat().st_size)),
    "format": lambda index: overwrite(index, 60, b"\x70"),
    "foreign": replace_with_another_database,
    "page": lambda index: spoil_page_of("file_keys", index),
    "row": rot_inside_a_row,
}


@pytest.fixture
def index(far):
    """Of a store that an older mirror wrote, and that this one has opened once."""
    lay_out_store(far, "format2")
    far.mirror("list")
    return far.store / "index.db"


def content_of(machine):
    folders = ("blobs", "git", "snapshots", "cache/files")
    return {path: path.read_bytes() for name in folders for path in (machine.store / name).rglob("*") if path.is_file()}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_refused_and_the_snapshots_are_rebuilt(far, index, serve, damage):
    listing, content = far.mirror("list", "--json"), content_of(far)
    DAMAGE[damage](index)
    damaged = index.read_bytes() if index.exists() else None
    commands = [["gc"], ["check"]]
    if damage != "row":
        commands += [["import", FIRST], ["remove", "first"], ["serve", "--listen", "127.0.0.1:0"]]
        commands += [["get", f"{FILES}/a.bin"]]
    if damage not in ("row", "page"):
        commands += [["list"], ["misses"], ["export", "first"], ["inventory", "-o", "have.json"]]
    for words in commands:
        assert REMEDY in far.mirror(*words, status=1), words
    far.mirror("check", "--json", status=1)
    assert [(item["part"], item["url"]) for item in json.loads(far.stdout)["damage"]] == [("index", str(index))]

    assert "rebuilt with 3 snapshots" in far.mirror("check", "--repair")
    assert [path.read_bytes() for path in far.store.glob("index.db.*")] == ([] if damaged is None else [damaged])
    assert (far.mirror("list", "--json"), content_of(far)) == (listing, content)
    assert query(index, "PRAGMA user_version") == [(3,)]
    if damage in ("row", "page"):
        assert f"{FILES}/missed" in far.mirror("misses")
    if damage in ("deleted", "row"):
        far.mirror("gc")
        assert_serves_all_three(far, serve())


def test_no_single_page_costs_a_snapshot(far, index):
    query(index, "VACUUM")  # The migration leaves free pages, and damage to those is none.
    listing, sound = far.mirror("list", "--json"), index.read_bytes()
    content = content_of(far)
    for start in range(0, len(sound), PAGE):
        index.write_bytes(sound[:start] + bytes(PAGE) + sound[start + PAGE :])
        assert REMEDY in far.mirror("gc", status=1), start
        far.mirror("check", "--repair")
        assert (far.mirror("list", "--json"), content_of(far)) == (listing, content), start


@pytest.mark.parametrize("damage", ["deleted", "emptied", "garbage"])
def test_a_running_daemon_says_so_and_follows_the_repair(far, index, serve, damage):
    daemon = serve()
    assert_serves_all_three(far, daemon)
    DAMAGE[damage](index)
    status, _, body = daemon.get(f"{FILES}/never-asked")
    assert (status, REMEDY in body.decode()) == (500, True)
    far.mirror("check", "--repair")
    assert_serves_all_three(far, daemon)
    far.mirror("remove", "recorded")
    assert daemon.get(f"{FILES}/new")[0] == 404
    eventually(lambda: f"{FILES}/new" in far.mirror("misses"))


def test_removed_and_replaced_snapshots_stay_so(far, index):
    far.mirror("remove", "recorded")
    far.mirror("import", FIRST)
    far.mirror("run", FIXTURES / "format2-recorded.mirror", "--", "true")
    index.unlink()
    far.mirror("check", "--repair")
    assert snapshots_of(far) == ["delta", "first"]
    assert far.mirror("get", f"{FILES}/text", "-o", "-").startswith("a line")


def test_an_index_from_a_backup_is_not_believed(far, index):
    backup = index.read_bytes()
    far.mirror("remove", "recorded")
    far.mirror("import", FIRST)
    index.write_bytes(backup)
    assert "older than the store's snapshots" in far.mirror("gc", status=1)
    far.mirror("check", "--repair")
    assert snapshots_of(far) == ["delta", "first"]


def test_what_an_older_mirror_imported_is_caught_up_with(far, index):
    (far.store / "snapshots/3").unlink()
    far.mirror("list")
    index.unlink()
    far.mirror("check", "--repair")
    assert snapshots_of(far) == ALL


def test_an_index_that_lacks_a_described_snapshot_is_not_believed(far, index):
    content = content_of(far)
    with contextlib.closing(sqlite3.connect(index)) as database:
        database.executescript("PRAGMA foreign_keys = ON; DELETE FROM snapshots WHERE slot = 'delta'")
    for command in ("list", "gc"):
        assert REMEDY in far.mirror(command, status=1)
    far.mirror("check", "--repair")
    assert (snapshots_of(far), content_of(far)) == (ALL, content)


@pytest.mark.parametrize(("is_lost", "expected"), [(False, ALL), (True, ["delta", "recorded", "first"])])
def test_an_import_that_died_before_its_commit_is_wholly_there_or_absent(far, index, is_lost, expected):
    folder = far.store / "snapshots"
    before, description = index.read_bytes(), (folder / "1").read_bytes()
    far.mirror("import", FIRST)
    (folder / "4").rename(folder / "4.new")
    (folder / "1.old").write_bytes(description)
    index.write_bytes(b"" if is_lost else before)
    far.mirror("check", "--repair")
    assert snapshots_of(far) == expected
    assert [path.suffix for path in folder.iterdir()] == [""] * 3


def test_a_repair_that_died_is_run_again(far, index):
    index.rename(far.store / "index.db.damaged-1")
    for name in ("index.db.new", "index.db.new-journal", "index.db-journal"):
        (far.store / name).write_bytes(random_bytes(2 * PAGE))
    assert REMEDY in far.mirror("gc", status=1)
    far.mirror("check", "--repair")
    assert snapshots_of(far) == ALL


def test_a_damaged_description_is_written_again(far, index):
    description = far.store / "snapshots/2"
    sound = description.read_bytes()
    flip_byte(description, 300)
    assert REMEDY in far.mirror("check", status=1)
    assert f"Damaged: {description} (in delta)" in far.stdout
    far.mirror("check", "--repair")
    assert (description.read_bytes(), list(far.store.glob(f"{index.name}.*"))) == (sound, [])


def test_the_index_and_the_descriptions_make_up_for_each_other(far, index):
    flip_byte(far.store / "snapshots/2", 300)
    spoil_page_of("files_by_snapshot", index)
    assert "3 snapshots with 8 files" in far.mirror("check", "--repair")


def test_a_row_that_rot_made_up_is_no_lost_snapshot(far, index):
    query(index, "INSERT INTO snapshots VALUES (9, '', '')")
    spoil_page_of("misses", index)
    assert "3 snapshots with 8 files and 5 repositories, and the cache: all sound" in far.mirror("check", "--repair")


def test_a_snapshot_that_is_lost_twice_over_is_named(far, index):
    flip_byte(far.store / "snapshots/2", 300)
    index.unlink()
    assert "mirror import" in far.mirror("check", "--repair", status=1)
    assert "(in delta): the snapshot is lost" in far.stdout
    assert snapshots_of(far) == ["first", "recorded"]

    content = content_of(far)
    far.mirror("gc")
    assert content_of(far) == content
    far.mirror("check", status=1)
    far.mirror("import", FIXTURES / "format2-delta.mirror")
    far.mirror("remove", "delta")
    far.mirror("check", "--deep")


@pytest.mark.parametrize("table", ["misses", "file_keys", "sqlite_autoindex_snapshots_1"])
def test_an_older_store_that_arrives_damaged_is_rebuilt_from_its_other_pages(far, table):
    lay_out_store(far, "format2")
    spoil_page_of(table, far.store / "index.db")
    assert REMEDY in far.mirror("list", status=1)
    assert "3 snapshots with 8 files and 5 repositories" in far.mirror("check", "--repair")


@pytest.mark.parametrize("damage", ["deleted", "one byte", "garbage"])
def test_with_nothing_to_rebuild_from_the_content_is_left_alone(far, damage):
    lay_out_store(far, "format1")
    DAMAGE[damage](far.store / "index.db")
    assert "estore it" in far.mirror("check", "--repair", status=1)
    far.mirror("gc", status=1)
    assert (far.store / "blobs/sha256" / sha256(BYTES)).exists()


def test_a_folder_that_is_no_store_is_not_made_one(far):
    kept = [far.write(f"work/{name}/1", "mine") for name in ("tmp", "snapshots")]
    for words in (["check", "--repair"], ["gc"]):
        assert "Choose an empty folder" in far.mirror(*words, "--store", "work", status=1)
    assert [path.read_text() for path in kept] == ["mine", "mine"]


def test_lost_descriptions_are_made_again(far, index):
    content = content_of(far)
    shutil.rmtree(far.store / "snapshots")
    far.mirror("check")
    assert (content_of(far), index.exists()) == (content, True)
