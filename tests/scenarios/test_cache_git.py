import base64
import gzip
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from machines import Daemon, Repository, eventually
from samples import DEP, FRAME, FRESH, HTML, PAGE, URL, entry, random_bytes

pytestmark = pytest.mark.threads

CLONE = f"git clone -q {FRAME} c; cat c/v"


@pytest.fixture
def frame(repository):
    published = repository(FRAME)
    published.commit({"v": "1", "data": random_bytes(200_000)}, tag="v1")
    return published


def is_held(far):
    return "1 repository" in far.mirror("list")


@pytest.mark.parametrize("version", [0, 2])
def test_a_crowd_costs_one_fetch_and_clones_stay_current_and_outlast_the_link(frame, origin, cache, machine, version):
    daemon, clone = cache(), CLONE.replace("git ", f"git -c protocol.version={version} ")
    with origin.counting_git_bytes() as sizes, ThreadPoolExecutor(5) as pool:
        assert set(pool.map(lambda client: client.via(daemon, clone), [machine() for _ in range(5)])) == {"1"}
        frame.commit({"v": "2"})
        assert machine().via(daemon, clone) == "2"
    assert sum(sizes) < 300_000
    origin.stop()
    assert machine().via(daemon, clone) == "2"


def test_forced_pushes_deleted_refs_and_a_new_default_branch_are_followed(frame, cache, machine):
    frame.git("branch", "topic")
    daemon = cache()
    machine().via(daemon, CLONE)
    frame.git("branch", "-D", "topic")
    frame.git("checkout", "--orphan", "topic/new")
    frame.commit({"v": "rewritten"}, tag="v1")
    frame.git("branch", "-D", "main")
    assert machine().via(daemon, CLONE) == "rewritten"
    assert machine().via(daemon, f"git ls-remote {FRAME}").strip() == frame.git("ls-remote", ".")


def test_refs_within_their_ttl_are_not_asked_for(frame, origin, cache, machine):
    daemon = cache("--git-ttl", 3600)
    machine().via(daemon, CLONE)
    frame.commit({"v": "2"})
    origin.seen.clear()
    assert (machine().via(daemon, CLONE), origin.seen) == ("1", [])


def answer_gzipped(origin, request):
    status, body, headers = origin.git_answer(request)
    request.send(status, gzip.compress(body), headers | {"Content-Encoding": "gzip"})


@pytest.mark.parametrize("upstream", ["v2", "v0", "gzip", "moved"])
def test_unchanged_refs_cost_no_process_and_a_change_shows_at_once(
    frame, origin, cache, far, machine, git_log, upstream
):
    origin.takes_commit_ids = upstream != "v0"
    gits, daemon = git_log(far), cache("--git-ttl", 0)
    machine().via(daemon, CLONE)
    if upstream == "gzip":
        origin.on(FRAME, lambda request: answer_gzipped(origin, request))
    elif upstream == "moved":
        origin.repository_path(DEP).symlink_to(frame.home)
        origin.on(FRAME, lambda request: request.send(301, b"", {"Location": request.url.replace(FRAME, DEP)}))
    machine().via(daemon, CLONE)
    assert gits()
    origin.seen.clear()
    assert (machine().via(daemon, CLONE), gits()) == ("1", [])
    assert origin.asked_for("/info/refs")
    frame.commit({"v": "2"})
    assert machine().via(daemon, CLONE) == "2"
    frame.git("checkout", "-b", "other")
    machine().via(daemon, CLONE)
    frame.git("checkout", "main")  # Only HEAD changes.
    assert machine().via(daemon, f"{CLONE}; git -C c branch --show-current") == "2main\n"


@pytest.mark.parametrize("oddity", ["refuses", "page", "cut"])
def test_git_is_asked_if_the_daemons_own_listing_gets_an_odd_answer(frame, origin, cache, machine, oddity):
    daemon = cache()
    machine().via(daemon, CLONE)
    frame.commit({"v": "2"})

    def answer(request):
        status, body, headers = origin.git_answer(request)
        odd = {"refuses": (403,), "page": (200, PAGE, HTML), "cut": (200, body[:-4], headers)}[oddity]
        request.send(*(odd if "mirror" in request.headers["User-Agent"] else (status, body, headers)))

    origin.on(FRAME, answer)
    assert machine().via(daemon, CLONE) == "2"


@pytest.mark.usefixtures("frame")
@pytest.mark.parametrize(("method", "status", "requests"), [("POST", 429, 2), ("POST", 500, 2), ("GET", 302, 21)])
def test_a_failed_listing_is_not_repeated_through_git(origin, cache, far, machine, git_log, method, status, requests):
    gits, daemon = git_log(far), cache()
    for _ in range(2):
        machine().via(daemon, CLONE)
    origin.on(
        FRAME,
        lambda r: r.send(status, b"", {"Location": r.url}) if r.command == method else r.send(*origin.git_answer(r)),
    )
    origin.seen.clear()
    assert gits()
    assert (machine().via(daemon, CLONE), len(origin.seen), gits()) == ("1", requests, [])
    assert "cannot refresh" in daemon.log()


@pytest.mark.usefixtures("frame")
def test_an_upstream_that_is_down_is_asked_once_and_by_no_process(origin, cache, far, machine, git_log):
    gits, daemon = git_log(far), cache()
    for _ in range(2):
        machine().via(daemon, CLONE)
    origin.put(FRAME, b"", status=503)
    origin.seen.clear()
    assert gits()
    assert (machine().via(daemon, CLONE), len(origin.seen), gits()) == ("1", 1, [])
    assert "cannot refresh" in daemon.log()


def test_a_silent_upstream_is_not_waited_for_nor_held_against_it_afterwards(frame, origin, cache, machine):
    daemon, release = cache("--first-byte-timeout", 600), threading.Event()
    machine().via(daemon, CLONE)
    frame.commit({"v": "2"})
    origin.on(FRAME, lambda request: release.wait(120))
    assert machine().via(daemon, CLONE) == "1"
    origin.scripts.clear()
    assert machine().via(daemon, CLONE) == "2"
    release.set()


@pytest.mark.usefixtures("frame")
def test_a_shallow_clone_is_relayed_until_the_repository_is_held(origin, cache, far, machine):
    daemon, shallow = cache(), CLONE.replace("clone", "clone --depth 1")
    assert (machine().via(daemon, shallow), is_held(far)) == ("1", False)
    machine().via(daemon, CLONE)
    origin.stop()
    assert machine().via(daemon, shallow) == "1"


@pytest.mark.parametrize("version", [0, 2])
def test_refs_that_are_not_mirrored_are_relayed(frame, cache, machine, version):
    frame.git("update-ref", "refs/pull/7/head", frame.commit({"v": "proposed"}))
    frame.git("reset", "--hard", "v1")
    fetch = f"git -C c -c protocol.version={version} fetch -q origin pull/7/head; git -C c show FETCH_HEAD:v"
    assert machine().via(cache(), f"{CLONE}; {fetch}") == "1proposed"


def test_a_push_is_relayed(origin, cache):
    origin.on(FRAME, lambda request: request.send(200, request.body))
    assert cache().open(f"{FRAME}/git-receive-pack", method="POST", body=b"a pack").read() == b"a pack"


@pytest.mark.usefixtures("frame")
@pytest.mark.parametrize("was_public", [False, True])
def test_a_private_repository_goes_only_to_those_who_log_in(origin, cache, machine, was_public):
    daemon = cache()
    if was_public:
        machine().via(daemon, CLONE)
    login = "Basic " + base64.b64encode(b"me:hunter2").decode()
    challenge = (401, b"", {"WWW-Authenticate": "Basic"})
    origin.on(FRAME, lambda r: r.send(*(origin.git_answer(r) if r.headers["Authorization"] == login else challenge)))
    assert machine().via(daemon, CLONE.replace("https://", "https://me:hunter2@")) == "1"
    assert "Username" in machine().via(daemon, CLONE, status=128)
    origin.stop()
    machine().via(daemon, CLONE, status=128)


def test_upstreams_branches_outrank_a_snapshots_but_its_tags_do_not(frame, pack, cache, far, machine):
    far.mirror("import", pack(entry("git", url=FRAME, refs=["v1", "main"])))
    frame.commit({"v": "2"}, tag="v1")
    assert machine().via(cache(), f"{CLONE}; git -C c show v1:v") == "21"


def test_upstream_does_not_stand_in_for_a_snapshots_lost_packs(frame, pack, cache, far, machine):
    far.mirror("import", pack(entry("git", url=FRAME, refs=["v1"])))
    frame.commit({"v": "2"}, tag="v1")
    shutil.rmtree(far.store / "git")
    assert "mirror check" in machine().via(cache(), f"git clone -b v1 {FRAME} c", status=128)


def test_a_moved_repository_is_followed(repository, origin, cache, far, machine):
    repository(DEP).commit({"v": "moved"})
    origin.on(FRAME, lambda request: request.send(301, b"", {"Location": request.url.replace(FRAME, DEP)}))
    assert machine().via(cache(), CLONE) == "moved"
    assert is_held(far)


@pytest.mark.usefixtures("frame")
def test_a_repository_can_be_evicted_or_removed(cache, far, machine):
    daemon = cache()
    machine().via(daemon, CLONE)
    far.mirror("check", "--deep")
    eventually(lambda: far.start("mirror", "remove", f"{FRAME}.git", stdout=None, stderr=None).wait() == 0)
    assert not is_held(far)
    assert machine().via(daemon, CLONE) == "1"
    cache("--max-size", "100kB")
    eventually(lambda: not is_held(far) and not list((far.store / "cache/git").iterdir()))


def test_many_small_fetches_are_repacked(frame, cache, far, machine):
    daemon, client = cache(), machine()
    client.via(daemon, CLONE)
    for n in range(21):
        frame.commit({"v": str(n)})
        daemon.get(f"{FRAME}/info/refs?service=git-upload-pack", "Git-Protocol: version=2")
    eventually(lambda: len(list(far.store.glob("cache/git/*/objects/pack/*.pack"))) < 5)
    assert machine().via(daemon, CLONE) == "20"


@pytest.mark.parametrize("command", ["checkout --detach", "symbolic-ref HEAD refs/heads/gone"])
def test_a_head_on_no_branch_does_not_freeze_the_copy(frame, origin, cache, machine, command):
    daemon, clone = cache(), CLONE.replace("-q", "-q -b main")
    machine().via(daemon, clone)
    frame.commit({"v": "2"})
    frame.git(*command.split())
    assert machine().via(daemon, clone) == "2"
    origin.stop()
    assert machine().via(daemon, clone) == "2"


def test_a_withdrawn_repository_stays_so_offline_until_upstream_relents(frame, origin, cache, serve, machine):
    daemon = cache()
    machine().via(daemon, CLONE)
    origin.put(FRAME, b"", status=404)
    for one in (daemon, serve()):
        assert "not found" in machine().via(one, CLONE, status=128)
    del origin.scripts[FRAME]
    assert [machine().via(one, CLONE) for one in (daemon, serve())] == ["1", "1"]


def test_a_repository_over_the_limit_evicts_nothing_else_and_is_then_relayed(frame, origin, cache, machine, far):
    origin.put(URL, b"a", FRESH)
    daemon = cache("--max-size", "100KB")
    daemon.read(URL)
    machine().via(daemon, CLONE)
    eventually(lambda: not is_held(far))
    with origin.counting_git_bytes() as sizes:
        assert machine().via(daemon, CLONE) == "1"
    assert sum(sizes) < 300_000
    assert (daemon.read(URL), len(origin.asked_for(URL))) == (b"a", 1)


def test_a_listing_of_everything_has_the_refs_that_are_not_mirrored(frame, cache, machine):
    frame.git("update-ref", "refs/pull/7/head", "HEAD")
    daemon = cache()
    assert "refs/pull/7/head" in machine().via(daemon, f"{CLONE}; git ls-remote {FRAME} refs/pull/7/head")


def test_sha256_ids_are_relayed(origin, cache, machine):
    maker = machine()
    maker.run("git", "init", "--object-format=sha256", origin.repository_path(FRAME))
    published = Repository(origin.repository_path(FRAME), FRAME)
    published.commit({"v": "1"})
    assert machine().via(cache(), CLONE) == "1"


def test_a_parent_that_is_still_fetching_is_not_taken_for_silent(frame, origin, cache, machine, far):
    parent, building = cache(), machine()
    flags = ["--mode", "cache", "--upstream-proxy", parent.url, "--upstream-ca", far.store / "ca/ca.pem"]
    child = Daemon(building, *flags)
    try:
        machine().via(child, CLONE)
        frame.commit({"v": "2"})
        origin.on(FRAME, lambda request: time.sleep(1.5) or request.send(*origin.git_answer(request)))
        assert machine().via(child, CLONE) == "2"
    finally:
        child.stop()
