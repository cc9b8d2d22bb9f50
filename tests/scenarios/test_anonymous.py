import json

import pytest
from samples import DEP, FRAME, URL, entry, sha256, wheel

ANONYMOUS = "anonymous = true\n"
HTML = {"Content-Type": "text/html"}
REFUSAL = "anonymous manifest may not reach"


def logins_sent(origin):
    return [url for url, headers in origin.seen if headers["Authorization"] or headers["X-Token"]]


@pytest.fixture
def logins(near):
    hosts = ("files.test", "github.com", "index.test")
    near.write(".netrc", "".join(f"machine {host} login me password hunter2\n" for host in hosts))
    helper = '"!f() { echo username=me; echo password=hunter2; }; f"'
    near.write(".gitconfig", f"[http]\nextraHeader = X-Token: hunter2\n[credential]\nhelper = {helper}\n")
    near.write(".config/pip/pip.conf", "[global]\nindex-url = https://me:hunter2@index.test/simple")


@pytest.mark.usefixtures("logins")
@pytest.mark.parametrize("scheme", ["https", "http"])
def test_everything_is_fetched_with_no_login(origin, repository, pack, near, far, scheme):
    origin.proxy_authorization = "Basic dTpw"
    near.env |= dict.fromkeys(["http_proxy", "https_proxy"], f"http://u:p@{origin.address}")
    name, body = wheel("alpha", "1.0")
    for site in ("https://index.test", "http://index.test"):
        origin.put(f"{site}/simple/alpha/", f'<a href="/{name}">{name}</a>'.encode(), HTML)
        origin.put(f"{site}/{name}", body)
    origin.put(URL, b"file")
    origin.put("https://files.test/scanned.bin", b"scanned")
    dep = repository(DEP).commit({"v": "dep"})
    script = {"get.sh": "curl -O https://files.test/scanned.bin"}
    repository(FRAME).commit(script, {"dep": ("git@github.com:acme/dep", dep)})
    url = FRAME if scheme == "https" else "http://github.com:8080/acme/frame"
    index = {} if scheme == "https" else {"index": "http://me:hunter2@index.test/simple"}
    bundle = pack(
        ANONYMOUS
        + entry("file", url=URL.replace("//", "//me:hunter2@"))
        + entry("git", url=url.replace("//", "//me:hunter2@"), scan=True)
        + entry("pip", requirements=["alpha"], **index)
    )
    assert (logins_sent(origin), "credentials" in near.stderr) == ([], False)
    assert len(json.loads(far.mirror("inspect", "--json", bundle))["files"]) == 3
    assert far.under(bundle, f"git clone -q {DEP} c; cat c/v") == "dep"


@pytest.mark.usefixtures("logins")
def test_a_challenge_is_not_answered(origin, repository, pack):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256(b'm')}\nsize 1\n"
    repository(FRAME).commit({".gitattributes": "m filter=lfs\n", "m": pointer})
    for prefix in (DEP, f"{FRAME}.git/info/lfs", URL, "https://index.test"):
        origin.put(prefix, b"", {"WWW-Authenticate": 'Basic realm="x"'}, 401)
    for text in (
        entry("git", url=DEP),
        entry("git", url=FRAME, lfs=True),
        entry("file", url=URL),
        entry("file", url=f"{DEP}/archive/v1.tar.gz", sha256=sha256(b"")),
        entry("pip", requirements=["alpha"]),
    ):
        pack(ANONYMOUS + text, status=1)
    assert (logins_sent(origin), bool(origin.asked_for("objects/batch"))) == ([], True)


@pytest.mark.parametrize("no_proxy", ["", "127.0.0.1,localhost"])
def test_no_road_leads_to_an_inner_address(origin, repository, pack, near, no_proxy):
    near.env["no_proxy"] = no_proxy
    inner = f"http://{origin.address}/inner"
    for prefix in (URL, DEP):
        origin.put(prefix, b"", {"Location": f"{inner}/info/refs?service=git-upload-pack"}, 302)
    origin.put("https://index.test/simple/alpha/", f'<a href="{inner}/alpha-1-py3-none-any.whl">x</a>'.encode(), HTML)
    repository(FRAME).commit({}, {"dep": (inner, "1" * 40)})
    for text in (
        entry("file", url=inner),
        entry("file", url=f"http://localhost:{origin.server_port}/inner"),
        entry("file", url=URL),
        entry("git", url=inner),
        entry("git", url=DEP),
        entry("git", url=FRAME),
        entry("pip", requirements=["alpha"], index="https://index.test/simple"),
    ):
        assert REFUSAL in pack(ANONYMOUS + text, status=1)
    assert "https and http only" in pack(ANONYMOUS + entry("git", url=f"ssh://{origin.address}/inner"), status=1)
    assert origin.asked_for("/inner") == []


def test_a_proxy_that_cannot_be_used_is_named(origin, pack, near):
    near.env["https_proxy"] = f"https://{origin.address}"
    assert "cannot use the proxy" in pack(ANONYMOUS + entry("git", url=DEP), status=1)


@pytest.mark.usefixtures("logins")
def test_it_binds_what_it_includes_and_not_what_includes_it(origin, repository, pack, near, far):
    for url in (URL, f"{URL}2"):
        origin.put(url, b"file")
    repository(FRAME).commit({"v": "1"}, tag="v1")
    repository(FRAME).commit({"v": "2"})
    near.write("inner.toml", entry("file", url=f"{URL}2") + entry("git", url=FRAME, refs=["v1"]))
    near.write("theirs.toml", f'{ANONYMOUS}include = "inner"\n[rewrite]\n"{URL}" = "{URL}2"\n"{URL}2" = "{URL}2"\n')
    bundle = pack('include = "theirs"\n' + entry("file", url=URL) + entry("git", url=FRAME))
    assert [url for url in logins_sent(origin) if "files" in url] == [URL]
    assert far.under(bundle, f"git clone -q {FRAME} c; git -C c show v1:v") == "1"


@pytest.mark.usefixtures("logins")
def test_it_gets_nothing_from_this_machine(origin, pack, near):
    near.write("secret", "hunter2")
    assert "may not take a file" in pack(ANONYMOUS + entry("file", url=URL, path="secret"), status=1)
    assert "may name a file" in pack(ANONYMOUS + entry("pip", requirements=["a/b"]), status=1)
    origin.on(URL, lambda request: request.send(200 if request.headers["Authorization"] else 403, b"licensed"))
    pinned = entry("file", url=URL, sha256=sha256(b"licensed"))
    pack(pinned, name="mine")
    assert "403" in pack(ANONYMOUS + pinned, status=1)
