import base64
import functools
import http.client
import json
import time
from datetime import datetime, timedelta, timezone

import pytest
from samples import DEP, FRAME, LFS, entry, index_of, random_bytes, sha256, tracked

MODEL = random_bytes(100_000)
INSTALL = "git lfs install --skip-repo >&2"


@pytest.mark.parametrize("url", [FRAME, "git@github.com:Acme/Frame.git", "$http_proxy/fetch/github.com/acme/frame"])
def test_a_clone_gets_the_objects_of_the_repository_and_its_submodules(repository, lfs_server, pack, near, far, url):
    lfs_server(f"{FRAME}.git/info/lfs", MODEL)
    lfs_server("https://files.test/lfs", b"elsewhere")
    dep = repository(DEP).commit(tracked(b"elsewhere") | {".lfsconfig": "[lfs]\nurl = https://files.test/lfs"})
    repository(FRAME).commit(tracked(MODEL), {"dep": ("../dep", dep)})
    bundle = pack(entry("git", url=FRAME, lfs=True))
    assert "credentials" not in near.stderr
    assert b"hunter2" not in bundle.read_bytes()
    far.under(bundle, f"{INSTALL}; git clone --recursive {url} c")
    assert (far.read("c/model.bin") == MODEL, far.read("c/dep/model.bin")) == (True, b"elsewhere")


def test_objects_that_are_left_out_earn_a_warning_and_are_misses(repository, pack, near, far):
    repository(FRAME).commit(tracked(MODEL))
    pack(entry("git", url=FRAME, lfs=False))
    assert "warning" not in near.stderr
    bundle = pack(entry("git", url=FRAME))
    assert "lfs = true" in near.stderr
    assert "Not in this mirror" in far.under(bundle, f"{INSTALL}; git clone {FRAME} c", status=128)
    assert sha256(MODEL) in far.mirror("misses")


def test_an_object_must_match_its_pointer(repository, lfs_server, pack):
    lfs_server(f"{FRAME}.git/info/lfs", b"other")
    repository(FRAME).commit(tracked(MODEL))
    error = pack(entry("git", url=FRAME, lfs=True), status=1)
    assert f"model.bin of {FRAME} (LFS)" in error
    assert "sha256 mismatch" in error


def test_a_private_server_takes_gits_helper_and_a_held_object_is_not_asked_for(
    repository, lfs_server, origin, pack, near
):
    lfs_server(f"{FRAME}.git/info/lfs", MODEL, "Basic " + base64.b64encode(b"me:p@ss").decode())
    repository(FRAME).commit(tracked(MODEL))
    near.write(".gitconfig", "[credential]\nhelper = store")
    near.write(".git-credentials", "https://me:p%40ss@github.com\n")
    pack(entry("git", url=FRAME, lfs=True))
    assert "fetched with credentials" in near.stderr
    origin.seen.clear()
    pack(entry("git", url=FRAME, lfs=True))
    assert origin.asked_for("lfs") == []


def test_only_tracked_pointers_count_and_a_lasting_configuration_reaches_them(repository, lfs_server, pack, serve, far):
    lfs_server(f"{FRAME}.git/info/lfs", MODEL)
    files = {f"models/{name}": text for name, text in tracked(MODEL).items()}
    repository(FRAME).commit(files | {"example.bin": tracked(b"nowhere")["model.bin"]})
    daemon = serve(pack(entry("git", url=FRAME, lfs=True)))
    far.write(".gitconfig", far.mirror("env", "--server", daemon.url, "--for", "git"))
    far.run("sh", "-ec", f"{INSTALL}; git clone git@github.com:acme/frame c")
    assert far.read("c/models/model.bin") == MODEL


def test_a_cache_keeps_objects_and_serves_them_with_upstream_down(repository, lfs_server, origin, cache, machine):
    lfs_server(f"{FRAME}.git/info/lfs", MODEL)
    repository(FRAME).commit(tracked(MODEL))
    daemon = cache()
    for upstream_is_up in (True, True, False):
        if not upstream_is_up:
            origin.stop()
        client = machine()
        client.via(daemon, f"{INSTALL}; git clone {FRAME} c")
        assert client.read("c/model.bin") == MODEL
    assert len(origin.asked_for("cdn.test")) == 1


def test_a_cache_does_not_keep_an_object_that_is_not_what_its_name_says(lfs_server, origin, cache):
    lfs_server(f"{FRAME}.git/info/lfs", b"other")
    daemon = cache()
    batch = json.dumps({"operation": "download", "objects": [{"oid": sha256(MODEL), "size": len(MODEL)}]})
    answer = json.load(daemon.open(f"{FRAME}.git/info/lfs/objects/batch", LFS, "POST", batch))
    for _ in range(2):
        with pytest.raises(http.client.IncompleteRead):
            daemon.read(answer["objects"][0]["actions"]["download"]["href"])


def test_a_recording_keeps_the_objects_and_not_their_links(repository, lfs_server, near, far):
    lfs_server(f"{FRAME}.git/info/lfs", MODEL)
    repository(FRAME).commit(tracked(MODEL))
    script = f"{INSTALL}; git clone {FRAME} c"
    near.mirror("record", "-o", "made.mirror", "--", "sh", "-ec", script)
    assert b"hunter2" not in near.read("made.mirror")
    far.under(near.home / "made.mirror", script)
    assert far.read("c/model.bin") == MODEL


class LinkServer:
    """Holds many objects. Each link names the batch that gave it, counting from 1."""

    def __init__(self, origin, repository, bodies):
        self.bodies = {sha256(body): body for body in bodies}
        self.batches, self.downloads = [], []
        self.most = 100
        self.extra = lambda batch: {}
        self.serve = lambda request, body, batch: request.send_ranged(body)
        origin.on(f"{FRAME}.git/info/lfs/objects/batch", self.answer)
        origin.on("https://cdn.test/", self.download)
        self.frame = repository(FRAME)
        self.commit(bodies)

    def commit(self, bodies):
        for body in bodies:
            self.bodies[sha256(body)] = body
            self.frame.write(f"{sha256(body)}.bin", tracked(body)["model.bin"])
        self.frame.git("add", ".")
        self.frame.commit({".gitattributes": tracked(b"")[".gitattributes"]})

    def answer(self, request):
        objects = json.loads(request.body)["objects"]
        if len(objects) > self.most:
            return request.send(413)
        self.batches.append([item["oid"] for item in objects])
        batch = len(self.batches)
        for item in objects:
            link = {"href": f"https://cdn.test/{batch}/{item['oid']}"} | self.extra(batch)
            is_held = item["oid"] in self.bodies
            item |= {"actions": {"download": link}} if is_held else {"error": {"code": 404, "message": "No such"}}
        request.send(200, json.dumps({"objects": objects}).encode())

    def download(self, request):
        batch, oid = request.url.split("/")[-2:]
        self.downloads.append((int(batch), request.headers["Range"]))
        self.serve(request, self.bodies[oid], int(batch))


@pytest.fixture
def link_server(origin, repository):
    return lambda bodies: LinkServer(origin, repository, bodies)


WITH_LFS = entry("git", url=FRAME, lfs=True)


def numbered(count):
    return [b"object %d" % n for n in range(count)]


def test_a_batch_has_a_hundred_objects_and_none_that_is_held(link_server, pack):
    server = link_server(numbered(230))
    bundle = pack(WITH_LFS)
    assert [len(batch) for batch in server.batches] == [100, 100, 30]
    assert {file["sha256"] for file in index_of(bundle)["files"]} == set(server.bodies)
    server.commit([b"new", b"newer"])
    pack(WITH_LFS)
    assert [set(batch) for batch in server.batches[3:]] == [{sha256(b"new"), sha256(b"newer")}]


def test_a_server_that_takes_fewer_gets_smaller_batches(link_server, pack):
    server = link_server(numbered(40))
    server.most = 12
    pack(WITH_LFS)
    assert [len(batch) for batch in server.batches] == [10] * 4


def test_an_object_that_spoils_batches_does_not_keep_them_small(link_server, origin, pack):
    server = link_server(numbered(60))
    bad = min(server.bodies).encode()
    origin.on(f"{FRAME}.git/info/lfs/objects/batch", lambda r: r.send(422) if bad in r.body else server.answer(r))
    pack(WITH_LFS, "--keep-going", "-j1", status=3)
    assert [len(batch) for batch in server.batches] == [59]


def test_a_server_that_asks_for_a_long_wait_is_not_asked_again(link_server, origin, pack):
    link_server(numbered(20))
    origin.put(f"{FRAME}.git/info/lfs/objects/batch", b"", {"Retry-After": 3600}, 429)
    pack(WITH_LFS, "--keep-going", status=3)
    assert len(origin.asked_for("/batch")) == 1


def test_a_missing_object_does_not_spoil_its_batch(link_server, pack, near):
    server = link_server(numbered(5))
    del server.bodies[sha256(b"object 2")]
    pack(WITH_LFS, "--keep-going", status=3)
    assert near.stderr.count("the LFS server says: No such") == 1
    assert (len(server.batches), len(index_of(near.home / "demo.mirror")["files"])) == (1, 4)


@pytest.mark.parametrize("status", [400, 401, 403, 410])
def test_a_download_goes_on_with_a_new_link_each_time_that_one_expires(link_server, pack, status):
    server = link_server([MODEL])

    def serve_once(request, body, batch):
        is_used = [used for used, _ in server.downloads].count(batch) > 1
        return request.send(status) if is_used else request.send_ranged(body, most=20_000)

    server.serve = serve_once
    pack(WITH_LFS)
    assert server.downloads[::2] == [(1, None), *((n + 1, f"bytes={n * 20_000}-") for n in range(1, 5))]


def test_one_refusal_renews_all_the_links_that_were_waiting(link_server, pack):
    server = link_server(numbered(10))
    server.serve = lambda r, body, batch: r.send(403 if batch == 1 and len(server.downloads) > 2 else 200, body)
    pack(WITH_LFS, "-j1")
    assert [batch for batch, _ in server.downloads] == [1] * 3 + [2] * 8


@pytest.mark.parametrize("field", ["expires_in", "expires_at"])
def test_a_link_that_expired_while_it_waited_is_not_used(link_server, pack, field):
    server = link_server(numbered(4))

    @functools.cache
    def soon():
        time.sleep(1 - time.time() % 1)  # So that the answer comes in a later second than the request.
        moment = datetime.now(timezone(timedelta(hours=8))) + timedelta(seconds=2)
        return 2 if field == "expires_in" else moment.isoformat()

    def slow_at_first(request, body, batch):
        time.sleep(2.1 if len(server.downloads) == 1 else 0)
        request.send(200, body)

    server.extra = lambda batch: {field: soon()} if batch == 1 else {}
    server.serve = slow_at_first
    pack(WITH_LFS, "-j1")
    assert [batch for batch, _ in server.downloads] == [1, 2, 2, 2]


def test_links_that_never_work_are_not_asked_for_without_end(link_server, pack):
    server = link_server([MODEL])
    server.serve = lambda request, body, batch: request.send(403)
    assert "403" in pack(WITH_LFS, status=1)
    assert len(server.batches) == 3


@pytest.mark.parametrize(
    ("settings", "endpoint"),
    [
        ('[remote "origin"]\nlfsurl = https://files.test/a', "https://files.test/a"),
        ('[remote "origin"]\nlfsurl = https://files.test/a\n[lfs]\nurl = https://files.test/b', "https://files.test/b"),
        ('[remote "other"]\nlfsurl = https://files.test/a', f"{FRAME}.git/info/lfs"),
    ],
)
def test_the_server_is_the_one_that_git_lfs_chooses(repository, lfs_server, pack, far, settings, endpoint):
    lfs_server(endpoint, MODEL)
    repository(FRAME).commit(tracked(MODEL) | {".lfsconfig": settings})
    far.under(pack(WITH_LFS), f"{INSTALL}; git clone {FRAME} c")
    assert far.read("c/model.bin") == MODEL


def test_objects_under_fetch_carry_the_daemons_login(repository, lfs_server, cache, far):
    lfs_server(f"{FRAME}.git/info/lfs", MODEL)
    repository(FRAME).commit(tracked(MODEL))
    daemon = cache("--users", far.write("users", far.run("htpasswd", "-nbB", "ann", "one")))
    url = FRAME.replace("https://", daemon.url.replace("//", "//ann:one@") + "/fetch/")
    far.run("sh", "-ec", f"git lfs install --skip-repo; git clone {url} c")
    assert far.read("c/model.bin") == MODEL
