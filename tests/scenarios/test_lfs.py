import base64
import http.client
import json

import pytest
from samples import DEP, FRAME, LFS, entry, random_bytes, sha256

MODEL = random_bytes(100_000)
INSTALL = "git lfs install --skip-repo >&2"


def tracked(body):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256(body)}\nsize {len(body)}\n"
    return {".gitattributes": "*.bin filter=lfs -text\n", "model.bin": pointer}


@pytest.fixture
def lfs_server(origin):
    def start(endpoint, body, login=None):
        def answer(request):
            if request.headers["Authorization"] != login:
                return request.send(401)
            link = {"href": f"https://cdn.test/{sha256(body)}?sig=hunter2", "header": {"X-Ticket": "1"}}
            objects = [item | {"actions": {"download": link}} for item in json.loads(request.body)["objects"]]
            request.send(200, json.dumps({"objects": objects}).encode())

        origin.on(f"{endpoint}/objects/batch", answer)
        origin.on(f"https://cdn.test/{sha256(body)}", lambda r: r.send(200 if r.headers["X-Ticket"] else 403, body))

    return start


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
