"""A full clone gets the stored packs as they are, but only if they hold just what it may have."""

import pytest
from machines import eventually
from samples import FRAME, entry, flip_byte, random_bytes

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


@pytest.fixture
def frame(repository):
    published = repository(FRAME)
    for n in range(1, 4):
        published.commit({"data": random_bytes(200_000, n), "text": "a line\n" * 100 + str(n)}, tag=f"v{n}")
    return published


@pytest.fixture
def clone(machine):
    """Returns the ids of all the objects that a clone got, and whether git made the pack."""

    def run(daemon, flags="", version=2):
        client = machine()
        git = f"git -c protocol.version={version} -c transfer.fsckObjects=true"
        client.via(daemon, f"{git} clone --progress --bare {flags} {FRAME} c")
        by_git = "remote: Total" in client.stderr
        ids = client.run("git", "-C", "c", "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        return set(ids.split()), by_git

    return run


def reached(frame, *arguments):
    return {line[:40] for line in frame.git("rev-list", "--objects", *arguments).splitlines()}


def replace_packs(far, frame, ids, *flags):
    folder = next(far.store.glob("git/*/pack"))
    for file in folder.iterdir():
        file.unlink()
    with frame.write("ids", "".join(f"{one}\n" for one in ids)).open() as listing:
        frame.run("git", "pack-objects", *flags, folder / "pack", stdin=listing)


def note_of(far):
    return next(far.store.glob("git/*/exact"))


@pytest.mark.parametrize("version", [0, 2])
@pytest.mark.parametrize("flags", ["", "--single-branch"])
def test_a_first_clone_gets_the_stored_pack(frame, pack, serve, clone, flags, version):
    daemon = serve(pack(entry("git", url=FRAME, refs="*", head="main")))
    assert clone(daemon, flags, version) == (reached(frame, "--all"), False)


def test_the_packs_of_several_snapshots_are_joined(frame, pack, serve, far, clone):
    daemon = serve(*[pack(entry("git", url=FRAME, refs=[f"v{n}"]), name=f"s{n}") for n in (1, 2, 3)])
    assert len(list(far.store.glob("git/*/pack/*.pack"))) == 3
    assert clone(daemon) == (reached(frame, "--all"), False)


def test_a_bundle_in_place_is_served_so_too(frame, pack, serve, clone):
    daemon = serve(flags=["--bundle", pack(entry("git", url=FRAME, refs=["v2"]))])
    assert clone(daemon) == (reached(frame, "v2"), False)


def test_a_clone_that_wants_less_gets_less(frame, pack, serve, clone):
    daemon = serve(pack(entry("git", url=FRAME, refs=["main", "v1"])))
    assert clone(daemon, "--single-branch -b v1") == (reached(frame, "v1"), True)
    assert clone(daemon, "--depth 1") == (reached(frame, "--no-walk", "main"), True)


def test_a_tag_is_not_sent_to_a_client_that_takes_none(frame, pack, far):
    bundle = pack(entry("git", url=FRAME, refs=["main", "v1"]))
    fetch = f"git init -q c; cd c; git fetch -q --no-tags {FRAME} main; git cat-file --batch-all-objects --batch-check"
    assert {line[:40] for line in far.under(bundle, fetch).splitlines()} == reached(frame, "main")


def test_another_snapshots_objects_are_not_sent(frame, pack, serve, far, clone):
    far.mirror("import", pack(entry("git", url=FRAME, refs=["v3"]), name="new"))
    old = pack(entry("git", url=FRAME, refs=["v1"]), name="old")
    assert clone(serve(old, flags=["--snapshot", "old"])) == (reached(frame, "v1"), True)
    far.mirror("remove", "new")
    assert clone(serve())[0] == reached(frame, "v1")
    far.mirror("gc")
    assert clone(serve()) == (reached(frame, "v1"), False)


@pytest.mark.parametrize("damage", ["rot", "loss"])
def test_git_answers_without_a_sound_note_until_gc_makes_one(frame, pack, serve, far, clone, damage):
    far.mirror("import", pack(entry("git", url=FRAME)))
    flip_byte(note_of(far), 5) if damage == "rot" else note_of(far).unlink()
    assert clone(serve()) == (reached(frame, "main"), True)
    far.mirror("check", "--deep")
    far.mirror("gc")
    assert clone(serve()) == (reached(frame, "main"), False)


def test_a_pack_with_the_right_count_but_a_wrong_object_is_never_exact(frame, pack, serve, far, machine):
    far.mirror("import", pack(entry("git", url=FRAME, refs=["v1"])))
    replace_packs(far, frame, reached(frame, "v1") ^ {frame.git("rev-parse", f"{tag}:data") for tag in ("v1", "v2")})
    far.mirror("check", "--deep", status=1)
    far.mirror("gc")
    assert "corruption on the remote side" in machine().via(serve(), f"git clone {FRAME} c", status=128)


@pytest.mark.usefixtures("frame")
@pytest.mark.parametrize("damage", ["rot", "cut", "loss"])
def test_a_damaged_pack_among_several_fails_the_clone(pack, serve, far, machine, damage):
    far.mirror("import", pack(entry("git", url=FRAME, refs=["v1"]), name="old"))
    stored = next(far.store.glob("git/*/pack/*.pack"))
    daemon = serve(pack(entry("git", url=FRAME, refs=["v3"]), name="new"))
    machine().via(daemon, f"git ls-remote {FRAME}")
    stored.chmod(0o644)
    if damage == "rot":
        flip_byte(stored, 100_000)
    else:
        stored.write_bytes(stored.read_bytes()[:100_000]) if damage == "cut" else stored.unlink()
    machine().via(daemon, f"git clone {FRAME} c", status=128)
    if damage == "rot":  # The warning follows the cut.
        eventually(lambda: f"{stored.name} does not match its checksum" in daemon.log())


@pytest.mark.parametrize("index_version", [1, 2])
@pytest.mark.parametrize("in_its_place", ["itself", "nothing", "a stray"])
def test_the_empty_tree_counts_only_if_a_pack_holds_it(
    repository, pack, serve, far, clone, git_log, in_its_place, index_version
):
    frame = repository(FRAME)
    frame.commit()
    frame.commit({str(n): str(n) for n in range(20)})
    far.mirror("import", pack(entry("git", url=FRAME)))
    ids = reached(frame, "main")
    assert EMPTY_TREE in ids
    stray = frame.git("hash-object", "-w", frame.write("stray", "secret"))
    others = {"itself": {EMPTY_TREE}, "nothing": set(), "a stray": {stray}}[in_its_place]
    replace_packs(far, frame, (ids - {EMPTY_TREE}) | others, f"--index-version={index_version}")
    gits = git_log(far)
    far.mirror("gc")
    assert any("pack-objects" in line for line in gits()) == (in_its_place != "itself")
    assert clone(serve()) == (ids, False)


@pytest.mark.usefixtures("frame")
def test_an_import_into_inexact_packs_walks_only_its_own_history(pack, far, git_log):
    far.mirror("import", pack(entry("git", url=FRAME, refs=["v3"]), name="new"))
    far.mirror("remove", "new")
    old, gits = pack(entry("git", url=FRAME, refs=["v1"]), name="old"), git_log(far)
    for _ in range(2):  # The first adds a tag, and the second nothing.
        far.mirror("import", old)
        assert len([line for line in gits() if "rev-list" in line]) == 1


def test_an_import_that_adds_only_refs_keeps_the_packs_exact(frame, pack, serve, clone):
    frame.git("branch", "old", "v1")
    daemon = serve(*[pack(entry("git", url=FRAME, refs=[ref]), name=ref) for ref in ("main", "old")])
    assert clone(daemon) == (reached(frame, "main"), False)


@pytest.mark.parametrize("command", ["import", "gc"])
def test_a_link_in_the_place_of_the_note_is_replaced_and_not_followed(frame, pack, serve, far, clone, command):
    bundle = pack(entry("git", url=FRAME, refs=["v1"]))
    far.mirror("import", bundle)
    note, other = note_of(far), far.write("other", "untouched")
    note.unlink()
    note.symlink_to(other)
    if command == "import":
        for file in far.store.glob("git/*/pack/*"):  # So that it has to bring packs, and a note for them.
            file.unlink()
        far.mirror("import", bundle)
    else:
        far.mirror("gc")
    assert (other.read_text(), note.is_symlink()) == ("untouched", False)
    assert clone(serve()) == (reached(frame, "v1"), False)
