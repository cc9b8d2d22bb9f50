"""Hundreds of refs cost no more processes or files than a few."""

import subprocess

import pytest
from samples import DEP, FRAME, entry, index_of

COUNT = 150
MOST_GITS = 40
CLONE = f"git clone -q {FRAME} c; git -C c show-ref --tags -d"


def add_tags(published, numbers, changes=lambda n: ""):
    """A commit for each number, with a tag that is annotated if the number is odd."""
    person = "Test <test@example.com> 1700000000 +0000"
    stream = f"reset refs/heads/main\nfrom {published.git('rev-parse', 'main')}\n"
    for n in numbers:
        stream += (
            f"commit refs/heads/main\ncommitter {person}\ndata 0\nM 644 inline v\ndata <<.\n{n}\n.\n{changes(n)}\n"
        )
        target = "from refs/heads/main\n"
        stream += f"tag t{n}\n{target}tagger {person}\ndata 0\n" if n % 2 else f"reset refs/tags/t{n}\n{target}\n"
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, text=True, cwd=published.home, check=True)


def tags_of(published):
    return published.git("show-ref", "--tags", "-d") + "\n"


@pytest.fixture
def frame(repository):
    published = repository(FRAME)
    published.commit()
    add_tags(published, range(COUNT))
    return published


@pytest.mark.parametrize("way", ["v2", "v0", "shallow"])
def test_they_are_packed_in_one_fetch(frame, origin, pack, near, far, git_log, way):
    origin.takes_commit_ids = way != "v0"
    gits = git_log(near)
    bundle = pack(entry("git", url=FRAME, refs="*", head="main", shallow=way == "shallow"))
    ran = gits()
    assert len(ran) < MOST_GITS
    assert ["--stdin" in line for line in ran if " fetch " in line] == [True]
    assert far.under(bundle, CLONE) == tags_of(frame)


def test_they_are_recorded_in_one_fetch(frame, record, near, far, git_log):
    gits = git_log(near)
    bundle = record(CLONE)
    assert near.stdout.startswith(tags_of(frame))
    assert ["--stdin" in line for line in gits() if " fetch " in line] == [True]
    assert far.under(bundle, CLONE) == tags_of(frame)


def test_the_cache_writes_no_file_for_each_and_follows_their_changes(frame, origin, cache, far, machine):
    daemon = cache()
    for step in range(3):
        if step == 1:
            add_tags(frame, range(COUNT, 2 * COUNT))
        elif step == 2:
            frame.git("tag", "-d", *[f"t{n}" for n in range(COUNT)])
        assert machine().via(daemon, CLONE) == tags_of(frame)
        assert list(far.store.glob("cache/git/*/refs/tags/*")) == []
    origin.stop()
    assert machine().via(daemon, CLONE) == tags_of(frame)
    far.mirror("check", "--deep")


def test_they_come_in_steps_after_failures(frame, origin, pack, far):
    failures = iter([True, True])
    origin.on(
        FRAME, lambda r: r.send(503) if len(r.body) > 1000 and next(failures, 0) else r.send(*origin.git_answer(r))
    )
    bundle = pack(entry("git", url=FRAME, refs="*", head="main"))
    assert list(failures) == []
    assert far.under(bundle, f"{CLONE}; git -C c rev-list --count HEAD") == f"{tags_of(frame)}{COUNT + 1}\n"


def test_they_come_from_a_plain_file_server(frame, origin, pack, cache, far, machine):
    frame.git("update-server-info")

    def send_file(request):
        path = frame.home / ".git" / request.url.removeprefix(f"{FRAME}/").partition("?")[0]
        request.send(*((200, path.read_bytes(), {"Content-Type": "text/plain"}) if path.is_file() else (404,)))

    origin.on(FRAME, send_file)
    daemon = cache()
    assert [machine().via(daemon, CLONE) for _ in range(2)] == [tags_of(frame)] * 2
    far.mirror("check", "--deep")
    assert machine().under(pack(entry("git", url=FRAME, refs="*", head="main")), CLONE) == tags_of(frame)


def test_a_branch_may_move_on_at_a_server_that_takes_no_ids(frame, origin, pack):
    origin.takes_commit_ids = False
    listed = frame.commit()

    def move_after_listing(request):
        answer = origin.git_answer(request)
        if len(origin.seen) == 1:
            frame.commit()
        request.send(*answer)

    origin.on(FRAME, move_after_listing)
    refs = index_of(pack(entry("git", url=FRAME, refs="*", head="main")))["repositories"][0]["refs"]
    assert (refs["refs/heads/main"], len(refs)) == (listed, COUNT + 1)


def test_each_of_their_submodule_pins_is_found_with_a_few_processes(repository, pack, near, git_log):
    dep, frame = repository(DEP), repository(FRAME)
    pins = [dep.commit({"v": str(n)}) for n in range(8)]
    frame.commit(submodules={"a/dep": ("../dep", pins[0], "ignore = all"), "b": ("../dep", pins[0])})
    changes = {
        10: f"M 160000 {pins[1]} a/dep\n",
        11: f"M 160000 {pins[2]} a/dep\n",
        20: f"D b\nM 160000 {pins[3]} unlisted\n",
        30: "D a\nM 644 inline a\ndata 0\n",
        40: f"M 160000 {pins[4]} b\n",
        50: f"D .gitmodules\nM 160000 {pins[5]} b\n",
        60: 'M 644 inline .gitmodules\ndata <<.\n[submodule "c"]\npath = c\nurl = ../dep\n.\n'
        + f"M 160000 {pins[6]} c\n",
    }
    add_tags(frame, range(COUNT), lambda n: changes.get(n, ""))
    gits = git_log(near)
    bundle = pack(entry("git", url=FRAME, refs="*", head="main"))
    assert set(index_of(bundle)["repositories"][1]["pins"]) == {pins[n] for n in (0, 1, 2, 4, 6)}
    assert len(gits()) < 2 * MOST_GITS
