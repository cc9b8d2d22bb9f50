"""Hundreds of refs cost no more processes or files than a few."""

import gzip
import hashlib
import itertools
import subprocess

import pytest
from machines import eventually
from samples import DEP, FRAME, URL, entry, flip_byte, index_of, random_bytes, sha256

COUNT = 150
MOST_GITS = 40
CLONE = f"git clone -q {FRAME} c; git -C c show-ref --tags -d"
ALL_REFS = entry("git", url=FRAME, refs="*", head="main")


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
    bundle = pack(ALL_REFS)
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
    assert machine().under(pack(ALL_REFS), CLONE) == tags_of(frame)


def commit_with_id_like(published, start):
    tree, parent = published.git("rev-parse", "main^{tree}", "main").split()
    for n in itertools.count():
        text = f"tree {tree}\nparent {parent}\nauthor a <a@b> 1 +0000\ncommitter a <a@b> 1 +0000\n\n{n}\n"
        if hashlib.sha1(f"commit {len(text)}\0{text}".encode()).hexdigest().startswith(start):
            break
    commit = published.git("hash-object", "-w", "-t", "commit", published.write(".git/made", text))
    published.git("update-ref", "refs/heads/main", commit)
    return commit


def asks_for_objects(request):
    return b"want " in (gzip.decompress(request.body) if request.headers["Content-Encoding"] else request.body)


def fail_first_fetch(origin, fail):
    """Returns a list that is emptied by the failure."""
    pending = [fail]
    origin.on(FRAME, lambda r: pending.pop()(r) if pending and asks_for_objects(r) else r.send(*origin.git_answer(r)))
    return pending


def git_error(message):
    line = f"{len(message) + 8:04x}ERR {message}".encode()
    return lambda request: request.send(200, line, {"Content-Type": "application/x-git-upload-pack-result"})


REFUSALS = {
    "jgit": git_error(f"want {'a' * 40} not valid"),
    "not found": git_error("object not found"),
    "digits": git_error("error: 429 wants are too many, 407 at most"),
    "hangs up": lambda request: request.hang_up(),
    **{str(status): lambda request, status=status: request.send(status) for status in (403, 411, 413, 500)},
}


@pytest.mark.parametrize("refusal", REFUSALS)
def test_they_are_asked_for_by_name_however_the_ids_are_refused(frame, origin, pack, near, far, git_log, refusal):
    def refuse_ids(request):
        if asks_for_objects(request) and "--stdin" in near.read("git.log").decode().split(" fetch ")[-1]:
            REFUSALS[refusal](request)
        else:
            request.send(*origin.git_answer(request))

    gits = git_log(near)
    origin.on(FRAME, refuse_ids)
    bundle = pack(ALL_REFS)
    assert ["--stdin" in line for line in gits() if " fetch " in line] == [True, False]
    assert far.under(bundle, CLONE) == tags_of(frame)


def test_the_cache_asks_by_name_too(frame, origin, cache, machine):
    pending = fail_first_fetch(origin, REFUSALS["413"])
    daemon = cache()
    assert (machine().via(daemon, CLONE), pending) == (tags_of(frame), [])
    assert "cannot refresh" not in daemon.log()


@pytest.mark.usefixtures("frame")
@pytest.mark.parametrize("failure", [429, 503, "cut before the pack", "cut in the pack"])
def test_a_rate_limit_or_a_lost_connection_is_retried_by_id(origin, pack, near, git_log, failure):
    def fail(request):
        if failure in (429, 503):
            request.send(failure)
        else:
            status, body, headers = origin.git_answer(request)
            request.send(status, body, headers, body.index(b"PACK") + (1000 if failure == "cut in the pack" else -10))

    gits = git_log(near)
    fail_first_fetch(origin, fail)
    pack(ALL_REFS)
    assert ["--stdin" in line for line in gits() if " fetch " in line] == [True, True]


@pytest.fixture
def interrupted(frame, origin, pack, near):
    """A pack fails after it has fetched the repository. Returns a function that runs it again."""
    frame.commit({"big": random_bytes(1_000_000)})
    manifest = ALL_REFS + entry("file", url=URL, sha256=sha256(b"x"))

    def fail_once_fetched(request):
        eventually(lambda: any("refs/fetched/" in file.read_text() for file in near.store.glob("tmp/*/*/packed-refs")))
        request.send(404)

    origin.on(URL, fail_once_fetched)
    pack(manifest, status=1)
    origin.put(URL, b"x")
    return lambda: pack(manifest)


@pytest.mark.parametrize("upstream", ["same", "moved"])
def test_a_resumed_pack_does_not_fetch_them_again(frame, origin, interrupted, far, upstream):
    if upstream == "moved":
        frame.commit({"v": "new"})
    with origin.counting_git_bytes() as sizes:
        bundle = interrupted()
    assert sum(sizes) < 100_000
    assert far.under(bundle, CLONE) == tags_of(frame)


@pytest.mark.parametrize("damage", ["commit", "blob", "index", "loss", "no refs"])
def test_a_resumed_pack_replaces_what_was_damaged(frame, interrupted, near, far, damage):
    (kept,) = near.store.glob("tmp/resume-*/*/objects/pack/*.pack")
    file = kept.with_suffix(".idx") if damage == "index" else kept
    file.chmod(0o644)
    if damage == "loss":
        file.unlink()
    else:
        flip_byte(file, {"blob": 500_000, "index": 2000}.get(damage, 20))
    if damage == "no refs":
        (kept.parents[2] / "packed-refs").unlink()
    assert far.under(interrupted(), f"{CLONE}; git -C c fsck") == tags_of(frame)


@pytest.mark.parametrize("id_start", ["a", "407"])  # Git's refusal quotes the id, which is no HTTP status.
def test_a_branch_may_move_on_at_a_server_that_takes_no_ids(frame, origin, pack, id_start):
    origin.takes_commit_ids = False
    listed = commit_with_id_like(frame, id_start)

    def move_after_listing(request):
        answer = origin.git_answer(request)
        if len(origin.seen) == 1:
            frame.commit()
        request.send(*answer)

    origin.on(FRAME, move_after_listing)
    refs = index_of(pack(ALL_REFS))["repositories"][0]["refs"]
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
    bundle = pack(ALL_REFS)
    assert set(index_of(bundle)["repositories"][1]["pins"]) == {pins[n] for n in (0, 1, 2, 4, 6)}
    assert len(gits()) < 2 * MOST_GITS
