"""`mirror warm`, from a machine that reaches only the daemon, and real clients afterwards with the link down."""

import json

import pytest
from hub import APPROVED, FILES, HUB, TINY, Hub, download_all, downloaded, files_with
from machines import needs_namespaces
from python_index import INDEX, INSTALL, PythonIndex
from registry import SKOPEO, Registry
from samples import DEP, FRAME, FRESH, MIB, URL, entry, random_bytes, sha256, tracked

MODEL = random_bytes(100_000)


@pytest.fixture
def admin(machine):
    made = machine()
    (made.home / "tmp").mkdir()
    made.env["TMPDIR"] = str(made.home / "tmp")
    return made


@pytest.fixture
def warm(admin):
    def run(daemon, manifest, *flags, status=0):
        return admin.mirror("warm", admin.write("m.toml", manifest), "--server", daemon.url, *flags, status=status)

    return run


def test_a_repository_is_cloned_with_its_history_submodules_and_lfs(
    origin, repository, lfs_server, cache, warm, admin, machine
):
    lfs_server(f"{FRAME}.git/info/lfs", MODEL)
    pin = repository(DEP).commit({"v": "pinned"})
    repository(DEP).commit({"v": "later"})
    repository(FRAME).commit({"v": "1"}, tag="v1")
    repository(FRAME).commit(tracked(MODEL), {"dep": ("../dep", pin)})
    admin.write(".gitconfig", "[http]\nproxy = http://127.0.0.1:9\n")
    admin.env |= {"https_proxy": "http://127.0.0.1:9", "no_proxy": "*"}
    daemon = cache()
    warm(daemon, entry("git", url="git@github.com:acme/frame.git", lfs=True, shallow=True))
    assert "warning" not in admin.stderr
    assert sorted(path.name for path in admin.home.rglob("*")) == [".gitconfig", "m.toml", "tmp"]
    origin.stop()
    client = machine()
    clone = f"git lfs install --skip-repo >&2; git clone -q --recursive {FRAME} c; cat c/dep/v; git -C c show v1:v"
    assert client.via(daemon, clone) == "pinned1"
    assert client.read("c/model.bin") == MODEL
    warm(daemon, entry("git", url=DEP))
    assert "has not checked its copies from github.com" in admin.stderr


@pytest.mark.parametrize("target", ["requirements.txt", "uv.lock"])
def test_pip_installs_by_the_index(origin, cache, near, admin, machine, target):
    index = PythonIndex(origin)
    index.wheel("alpha", "1.0", "beta")
    index.wheel("beta", "2.0")
    admin.write("requirements.txt", f"--index-url {INDEX}\nalpha\n")
    if target == "uv.lock":
        near.install("uv")
        project = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["alpha"]\n'
        admin.write("pyproject.toml", project)
        near.run("uv", "lock", "--default-index", INDEX, "--project", admin.home)
    daemon = cache()
    admin.mirror("warm", target, "--server", daemon.url)
    origin.stop()
    assert machine().via(daemon, f"{INSTALL} -i {INDEX} alpha; python3 site/beta.py") == "beta 2.0\n"


@pytest.mark.parametrize("token", ["", APPROVED])
def test_a_model_and_images_are_pulled(origin, cache, admin, machine, token):
    Hub(origin, page_size=3).add(TINY, FILES)
    registry = Registry(origin)
    registry.index("acme/app", "1.0")
    registry.image("acme/other", "2", "arm64")
    images = ["docker://images.test/acme/app:1.0", "docker://images.test/acme/other:2"]
    admin.env["HF_TOKEN"] = token
    daemon = cache()
    admin.mirror("warm", f"{HUB}/{TINY}", *images, "--platform", "linux-aarch64", "--server", daemon.url)
    assert "warning" not in admin.stderr
    origin.stop()
    client = machine()
    client.via(daemon, download_all())
    assert downloaded(client) == FILES
    for number, image in enumerate(images):
        client.via(daemon, f"{SKOPEO.replace('amd64', 'arm64')} copy -q {image} dir:{number}")


def test_groups_and_scans_select_and_the_own_store_does_not_matter(origin, repository, cache, pack, near, machine):
    urls = [f"https://files.test/{name}.bin" for name in ("held", "chosen", "scanned", "other")]
    for url in urls:
        origin.put(url, url.encode(), FRESH | {"Vary": "Accept-Encoding"})
    repository(FRAME).commit({"get.sh": f"wget {urls[2]}\n"})
    manifest = entry("file", url=urls[0], sha256=sha256(urls[0].encode())) + entry("git", url=FRAME)
    pack(manifest + entry("file", url=urls[1], group="a") + entry("file", url=urls[3], group="b"))
    daemon, before = cache(), near.held()
    near.env["no_proxy"] = "127.0.0.1"
    report = json.loads(near.via(daemon, "mirror warm demo.toml --with a --scan --json"))
    assert (report["server"], report["not_kept"], near.held()) == (daemon.url, [], before)
    origin.stop()
    assert [daemon.get(url, "Accept-Encoding: gzip")[0] for url in urls] == [200, 200, 200, 502]
    machine().via(daemon, f"git clone -q {FRAME}")


@needs_namespaces
def test_neither_files_nor_history_need_room(origin, repository, cache, admin):
    origin.put(URL, random_bytes(8 * MIB), FRESH)
    repository(FRAME).commit({"v": random_bytes(4 * MIB)})
    repository(FRAME).commit({"v": "small"})
    daemon = cache()
    admin.with_mounts("mount -t tmpfs -o size=2m none tmp", f"mirror warm {URL} {FRAME} --server {daemon.url}")
    assert "mirror; hit" in daemon.get(URL)[1]


def test_what_the_daemon_does_not_keep_is_named(origin, repository, cache, warm, admin):
    urls = {name: f"https://files.test/{name}" for name in ("kept", "no-store", "large", "local", "dead", "strict")}
    origin.put(urls["kept"], b"a", FRESH)
    origin.put(urls["no-store"], b"a", {"Cache-Control": "no-store"})
    origin.put(urls["large"], random_bytes(2 * MIB), FRESH)
    origin.put(urls["strict"], b"a", {"Cache-Control": "no-cache", "ETag": '"1"'})
    frame = repository(FRAME)
    frame.commit({"v": "1"})
    frame.git("update-ref", "refs/pull/1/head", frame.commit({"v": "2"}))
    frame.git("reset", "--hard", "HEAD~")
    manifest = "".join(entry("file", url=urls[name]) for name in ("kept", "no-store", "large", "strict"))
    manifest += entry("file", url=urls["local"], path="m.toml") + entry("git", url=FRAME, refs=["refs/pull/1/head"])
    manifest += entry("file", url=urls["dead"], mirrors=[urls["kept"]])
    errors = warm(cache("--max-size", "1MiB"), manifest, "--json", status=3)
    reasons = {item["url"]: item["reason"] for item in json.loads(admin.stdout)["not_kept"]}
    assert set(reasons) == {FRAME, *(urls[name] for name in ("no-store", "large", "local", "dead"))}
    assert f"{urls['no-store']}: its server marks it no-store" in errors
    assert f"{urls['strict']} forbids stale copies" in errors
    assert "the daemon keeps only 1.0 MiB" in errors


def test_a_failed_entry_is_named_with_its_line(origin, cache, warm):
    origin.put(URL, b"a", FRESH)
    daemon = cache()
    assert f"m.toml:1: {URL}: sha256 mismatch" in warm(daemon, entry("file", url=URL, sha256=sha256(b"b")), status=1)
    manifest = entry("file", url="https://files.test/dead") + entry("file", url=URL)
    assert "m.toml:1: https://files.test/dead: the server answered 404" in warm(daemon, manifest, status=1)
    assert "left out: " in warm(daemon, manifest, "--keep-going", status=3)


def test_the_wrong_daemon_or_none_is_explained_without_the_password(serve, admin):
    def error_for(server, status=1):
        error = admin.mirror("warm", URL, "--server", server, status=status)
        assert "hunter2" not in error
        return error

    assert "--server" in admin.mirror("warm", URL, status=2)
    assert "--mode cache" in error_for(serve().url)
    assert "no daemon answers at http://127.0.0.1:9" in error_for("http://me:hunter2@127.0.0.1:9")
    assert "not a daemon's address" in error_for("me:hunter2@127.0.0.1:port", status=2)


def test_a_login_goes_to_the_pages_and_the_proxy_and_nowhere_else(origin, repository, cache, far, admin):
    far.write("users", "lab:" + far.run("openssl", "passwd", "-6", "hunter@2"))
    PythonIndex(origin).wheel("alpha")
    repository(FRAME).commit({"v": "1"})
    admin.write(".gitconfig", "[credential]\nhelper = store\n")
    admin.write("m.toml", entry("git", url=FRAME) + entry("pip", requirements=["alpha"], index=INDEX))
    daemon = cache("--users", "users")
    assert "wants a login" in admin.mirror("warm", "m.toml", "--server", daemon.url, status=1)
    words = ["warm", "m.toml", "--server"]
    assert "refuses this login" in admin.mirror(*words, daemon.url.replace("//", "//lab:wrong@"), status=1)
    admin.mirror(*words, daemon.url.replace("//", "//lab:hunter%402@"))
    assert "1 repository, 1 Python package" in admin.stdout
    assert "hunter" not in admin.stdout + admin.stderr + daemon.log()
    assert files_with("hunter", admin) == []
    assert [url for url, headers in origin.seen if headers["Authorization"] or headers["Proxy-Authorization"]] == []
