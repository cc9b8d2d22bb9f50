import base64
import json
import shutil
import socket

import pytest
from samples import DEP, FRAME, entry, flip_byte, random_bytes, size_of


def depth_of(far, daemon, ref):
    return int(
        far.via(daemon, f"rm -rf c; git clone -q -b {ref} {FRAME} c; git -C c fsck >&2; git -C c rev-list --count HEAD")
    )


@pytest.fixture
def releases(repository):
    """Tags v1 to v4, each with 100 kB of its own."""
    frame = repository(FRAME)
    for n in range(1, 5):
        frame.commit({"data": random_bytes(100_000, n), "version": str(n)}, tag=f"v{n}")
    return frame


@pytest.mark.parametrize("flags", ["-c protocol.version=0 clone", "clone", "clone --depth 1 --shallow-submodules"])
def test_a_recursive_clone_gets_every_pin(repository, pack, origin, far, flags):
    leaf = repository("https://git.test/leaf")
    pins = [leaf.commit({"v": name}) for name in ("old", "new", "unused")]
    middle = repository(DEP).commit(submodules={"leaf": ("git@git.test:leaf.git", pins[0])})
    submodules = {
        "third party/dep": ("../Dep.git", middle),
        "leaf": ("git://git.test/leaf", pins[1]),
        "never": ("https://git.test/deleted", pins[2], "update = none"),
    }
    repository(FRAME).commit(submodules=submodules)
    bundle = pack(entry("git", url=FRAME))
    origin.stop()
    assert far.under(bundle, f"git {flags} --recursive {FRAME} c >&2; cat c/*/dep/leaf/v c/leaf/v") == "oldnew"


def test_the_submodules_of_every_packed_ref_come_along(repository, pack, far):
    dep, frame = repository(DEP), repository(FRAME)
    frame.commit(submodules={"dep": ("../dep", dep.commit({"v": "1"}))}, tag="v1")
    dep.git("checkout", "--orphan", "rewritten")
    frame.commit(submodules={"dep": ("../dep", dep.commit({"v": "2"}))}, tag="v2")
    bundle = pack(entry("git", url=FRAME, refs=["v*"]))
    clones = f"git clone --recursive -b v1 {FRAME} a >&2; git clone --recursive {FRAME} b >&2"
    assert far.under(bundle, f"{clones}; cat a/dep/v b/dep/v; git -C b branch --show-current") == "12main\n"
    assert far.under(bundle, f"git ls-remote --heads {DEP}").count("refs/heads/mirror-pin-") == 1


@pytest.mark.parametrize("flags", [[], ["--shallow"]])
def test_pins_come_from_a_server_that_takes_no_ids(repository, pack, origin, far, flags):
    origin.takes_commit_ids = False
    dep = repository(DEP)
    pin = dep.commit({"v": "pin"})
    dep.commit({"v": "tip", "data": random_bytes(100_000)})
    repository(FRAME).commit(submodules={"dep": ("../dep", pin)})
    bundle = pack(entry("git", url=FRAME), *flags)
    assert far.under(bundle, f"git clone --recursive {FRAME} c >&2; cat c/dep/v") == "pin"
    assert bundle.stat().st_size < 50_000


def test_a_dead_submodule_is_named_and_can_be_skipped(repository, pack, near):
    dep = repository(DEP).commit(submodules={"gone": ("https://git.test/deleted", "1" * 40)})
    repository(FRAME).commit(submodules={"dep": ("../dep", dep)})
    before = near.held()
    assert f"submodule dep/gone, https://git.test/deleted at {'1' * 40}" in pack(entry("git", url=FRAME), status=1)
    assert near.held() == before
    pack(entry("git", url=FRAME, skip=["dep/gone"]))
    assert "2 repositories" in near.stdout
    pack(entry("git", url=FRAME, submodules=False))
    assert "1 repository" in near.stdout


def test_keep_going_packs_the_pins_that_upstream_still_has(repository, pack, near, far):
    pin = repository(DEP).commit({"v": "here"})
    repository(FRAME).commit(submodules={"a": ("../dep", "1" * 40), "b": ("../dep", pin)})
    assert f"upstream has no commit {'1' * 40}" in pack(entry("git", url=FRAME), "--keep-going", status=3)
    assert far.under(near.home / "demo.mirror", f"git clone -q {DEP} c; cat c/v") == "here"


def test_a_submodule_cannot_name_a_local_path(repository, pack):
    private = repository("https://git.test/private")
    repository(FRAME).commit(submodules={"dep": (private.home, private.commit())})
    assert "is not a network URL" in pack(entry("git", url=FRAME), status=1)


def test_refs_may_be_commit_ids_and_a_packed_default_branch_keeps_its_value(releases, pack, far):
    second = releases.git("rev-parse", "v2^{commit}")
    bundle = pack(entry("git", url=FRAME, refs=[second[:8], "main"], commit=second))
    assert far.under(bundle, f"git clone -q {FRAME} c; cat c/version; git -C c show origin/main:version") == "24"


@pytest.mark.usefixtures("releases")
def test_a_mirror_is_fetched_from_and_served(pack, far):
    bundle = pack(entry("git", url="https://git.test/dead", mirrors=[FRAME], refs=["v2"]))
    script = f"git clone -q https://git.test/dead a; git clone -q {FRAME.upper().replace('HTTPS', 'http')}.git/ b"
    assert far.under(bundle, f"{script}; cat a/version b/version") == "22"


@pytest.mark.usefixtures("releases")
def test_snapshots_share_objects_and_gc_drops_those_of_one_removed(pack, origin, far, serve):
    old = pack(entry("git", url=FRAME, refs=["v3"]), name="old")
    with origin.counting_git_bytes() as sizes:
        new = pack(entry("git", url=FRAME, refs=["v4"]), name="new")
    assert sum(sizes) < 150_000
    daemon = serve(old, new)
    assert size_of(far.store / "git") < 450_000
    far.mirror("remove", "new")
    far.mirror("gc")
    assert size_of(far.store / "git") < 350_000
    assert depth_of(far, daemon, "main") == 3
    far.mirror("check", "--deep")


def test_a_held_submodule_pin_is_not_asked_for_again(repository, pack, origin):
    repository(FRAME).commit(submodules={"dep": ("../dep", repository(DEP).commit())})
    pack(entry("git", url=FRAME))
    origin.seen.clear()
    pack(entry("git", url=FRAME))
    assert origin.asked_for("acme/dep") == []


@pytest.mark.usefixtures("releases")
def test_a_shallow_snapshot_never_shortens_another(pack, far, serve):
    shallow = [pack(entry("git", url=FRAME, refs=[f"v{n}"], shallow=True), name=f"s{n}") for n in (2, 4)]
    whole = pack(entry("git", url=FRAME, refs=["v3"]), name="whole")
    daemon = serve(whole, *shallow)
    assert [depth_of(far, daemon, tag) for tag in ("v2", "v3", "v4")] == [2, 3, 4]
    far.mirror("remove", "whole")
    assert [depth_of(far, daemon, tag) for tag in ("v2", "v4")] == [1, 1]
    far.mirror("gc")
    assert depth_of(far, daemon, "v4") == 1
    assert "--depth 1" in far.via(daemon, f"git clone --filter=blob:none {FRAME} partial", status=128)


@pytest.mark.usefixtures("releases")
def test_a_partial_clone_fetches_blobs_later(pack, far):
    bundle = pack(entry("git", url=FRAME))
    far.under(bundle, f"git clone -q --filter=blob:none {FRAME} c")
    assert far.run("git", "-C", "c", "rev-list", "--objects", "--missing=print", "HEAD").count("?") == 6
    assert far.under(bundle, "git -C c show HEAD~2:version") == "2"


def test_a_commit_of_another_snapshot_is_a_miss(releases, pack, far):
    far.mirror("import", pack(entry("git", url=FRAME), name="all"))
    bundle = pack(entry("git", url=FRAME, refs=["v2"]))
    inside, outside = (releases.git("rev-parse", f"{tag}^{{commit}}") for tag in ("v1", "v3"))
    far.under(bundle, f"git init -q c; git -C c fetch {FRAME} {inside}")
    assert f"Not in this mirror: {FRAME} (commit {outside})" in far.under(
        bundle, f"git -C c fetch {FRAME} {outside}", 128
    )
    assert "Not in this mirror" in far.under(bundle, f"git -C c fetch {FRAME} {releases.git('rev-parse', 'v3')}", 128)


def test_a_moved_tag_needs_replace(releases, pack, far, serve):
    manifest = entry("git", url=FRAME, refs=["v1"])
    daemon = serve(pack(manifest, name="before"))
    releases.git("tag", "--force", "v1", "v2")
    moved = pack(manifest, name="after")
    assert f"refs/tags/v1 of {FRAME} (in before)" in far.mirror("import", moved, status=1)
    assert depth_of(far, daemon, "v1") == 1
    far.mirror("import", "--replace", moved)
    assert depth_of(far, daemon, "v1") == 2


def test_history_that_fsck_dislikes_is_carried(repository, pack, far):
    frame = repository(FRAME)
    frame.commit({"v": "odd"})
    text = f"tree {frame.git('rev-parse', 'HEAD^{tree}')}\nauthor A<a> 1 +051800\ncommitter A<a> 1 +051800\n\nOld\n"
    odd = frame.git("hash-object", "-w", "-t", "commit", "--literally", frame.write("commit", text))
    frame.git("update-ref", "HEAD", odd)
    frame.git("tag", "key", frame.git("rev-parse", "HEAD:v"))
    bundle = pack(entry("git", url=FRAME, refs=["main", "key"]))
    assert far.under(bundle, f"git clone -q {FRAME} c; git -C c show key") == "odd"


def test_history_comes_in_steps_over_a_link_that_cuts_long_replies(repository, pack, origin, far):
    frame = repository(FRAME)
    for n in range(12):
        frame.commit({"data": random_bytes(50_000, n)})

    def cut_long_replies(request):
        answer = origin.git_answer(request)
        request.send(*answer, cut_after=250_000 if len(answer[1]) > 250_000 else None)

    origin.on(FRAME, cut_long_replies)
    assert far.under(pack(entry("git", url=FRAME)), f"git clone -q {FRAME} c; git -C c rev-list --count HEAD") == "12\n"


def test_a_shallow_upstream_gives_a_shallow_snapshot(releases, pack, near, far):
    releases.write(".git/shallow", releases.git("rev-parse", "HEAD~") + "\n")
    bundle = pack(entry("git", url=FRAME))
    assert "shallow upstream" in near.stderr
    assert far.under(bundle, f"git clone -q {FRAME} c; git -C c rev-list --count HEAD") == "2\n"


@pytest.mark.usefixtures("releases")
def test_a_private_repository_takes_a_helper_and_is_flagged(pack, origin, near):
    login = "Basic " + base64.b64encode(b"me:hunter2").decode()
    challenge = (401, b"", {"WWW-Authenticate": "Basic"})
    origin.on(FRAME, lambda r: r.send(*(origin.git_answer(r) if r.headers["Authorization"] == login else challenge)))
    assert "private or deleted" in pack(entry("git", url=FRAME), status=1)
    near.write(".gitconfig", "[credential]\nhelper = store")
    near.write(".git-credentials", "https://me:hunter2@github.com\n")
    bundle = pack(entry("git", url=FRAME))
    assert json.loads(near.mirror("inspect", "--json", bundle))["repositories"][0]["credentials"]
    assert b"hunter2" not in bundle.read_bytes()


@pytest.mark.usefixtures("releases")
@pytest.mark.parametrize("damage", ["rot", "loss"])
def test_damaged_objects_are_found_and_mended_by_an_import(pack, far, serve, damage):
    bundle = pack(entry("git", url=FRAME))
    daemon = serve(bundle)
    stored = next(far.store.glob("git/*/pack/*.pack"))
    flip_byte(stored, 200_000) if damage == "rot" else shutil.rmtree(stored.parent)
    far.mirror("check", "--deep", status=1)
    assert f"Damaged: {FRAME} (in demo)" in far.stdout
    far.via(daemon, f"git clone {FRAME}", status=128)
    far.mirror("import", bundle)
    far.mirror("check", "--deep")
    assert depth_of(far, daemon, "main") == 4


@pytest.mark.usefixtures("releases")
def test_git_needs_no_proxy_under_fetch_and_cannot_push(pack, far, serve):
    daemon = serve(pack(entry("git", url=FRAME)))
    far.run("git", "clone", f"{daemon.url}/fetch/github.com/acme/frame", "c")
    assert "read-only" in far.run("git", "-C", "c", "push", "origin", "HEAD:new", status=128)
    remote = "git -C c remote set-url origin git@github.com:acme/frame; git -C c remote get-url --push origin"
    assert far.via(daemon, remote) == "git@github.com:acme/frame\n"


@pytest.mark.usefixtures("releases")
def test_a_missing_git_is_one_clear_error(pack, near, far, machine):
    bundle = pack(entry("git", url=FRAME))
    far.mirror("import", bundle)
    fresh = machine()
    for one in (near, far, fresh):
        one.env["PATH"] = "/nonexistent"
    assert "git is not on PATH" in near.mirror("pack", "demo.toml", status=1)
    assert "git is not on PATH" in far.mirror("serve", "--listen", "127.0.0.1:0", status=1)
    assert "git is not on PATH" in fresh.mirror("import", bundle, status=1)
    assert "git is not on PATH" in fresh.mirror("run", bundle, "--", "/bin/true", status=125)
    assert fresh.held() == ("", [])


def test_a_pin_that_no_ref_reaches_gets_its_whole_history_in_steps(repository, pack, origin, far):
    dep = repository(DEP)
    pin = [dep.commit({"v": str(n)}) for n in range(5)][-1]
    dep.git("checkout", "--orphan", "other")
    dep.commit()
    dep.git("branch", "-D", "main")
    repository(FRAME).commit(submodules={"dep": ("../dep", pin)})
    failures = iter([True, True])
    origin.on(DEP, lambda r: r.send(503) if b"want" in r.body and next(failures, 0) else r.send(*origin.git_answer(r)))
    bundle = pack(entry("git", url=FRAME))
    assert far.under(bundle, f"git clone -q {DEP} c; git -C c rev-list --count HEAD") == "5\n"


def test_a_detached_upstream_head_is_what_a_clone_gets(releases, pack, far):
    releases.git("branch", "master")
    releases.git("checkout", "--detach", "v2")
    assert far.under(pack(entry("git", url=FRAME)), f"git clone -q {FRAME} c; cat c/version") == "2"


def test_a_word_in_a_url_does_not_decide_whether_to_retry(repository, pack, origin):
    url = "https://github.com/acme/certificate"
    repository(url).commit()
    origin.on(url, lambda r: r.send(503) if len(origin.seen) == 1 else r.send(*origin.git_answer(r)))
    assert pack(entry("git", url=url)).exists()


def test_a_stall_in_gits_own_protocol_is_noticed(near):
    near.env["GIT_HTTP_LOW_SPEED_TIME"] = "1"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        manifest = near.write("demo.toml", entry("git", url=f"git://127.0.0.1:{silent.getsockname()[1]}/a"))
        with near.start("mirror", "pack", manifest) as process:
            warning = process.stderr.readline()
            process.kill()
    assert "retrying" in warning
    assert "nothing came for 2 seconds" in warning


def test_of_two_sections_with_one_path_the_later_counts(repository, pack, far):
    earlier = '[submodule "z"]\npath = dep\nurl = https://git.test/deleted\n'
    repository(FRAME).commit({".gitmodules": earlier}, {"dep": ("../dep", repository(DEP).commit({"v": "dep"}))})
    assert far.under(pack(entry("git", url=FRAME)), f"git clone --recursive {FRAME} c >&2; cat c/dep/v") == "dep"


def rot_blob_of(version, far):
    stored = next(far.store.glob("git/*/pack/*.pack"))
    flip_byte(stored, stored.read_bytes().index(random_bytes(100_000, version)[1000:1016]))


@pytest.mark.usefixtures("releases")
def test_damaged_objects_are_not_exported(pack, far):
    far.mirror("import", pack(entry("git", url=FRAME)))
    rot_blob_of(2, far)
    assert f"{FRAME} is damaged" in far.mirror("export", "demo", status=1)


@pytest.mark.usefixtures("releases")
@pytest.mark.parametrize(("rotten", "still_damaged"), [(1, []), (4, ["new"])])
def test_an_import_mends_its_snapshot_and_saves_what_it_can_of_others(pack, far, serve, rotten, still_damaged):
    old = pack(entry("git", url=FRAME, refs=["v2"]), name="old")
    far.mirror("import", pack(entry("git", url=FRAME, refs=["v4"]), name="new"))
    rot_blob_of(rotten, far)
    assert depth_of(far, serve(old, flags=["--snapshot", "old"]), "v2") == 2
    far.mirror("check", "--deep", "--json", status=len(still_damaged))
    assert [damage["snapshot"] for damage in json.loads(far.stdout)["damage"]] == still_damaged
