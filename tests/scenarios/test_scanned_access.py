"""What a scan finds keeps the user's logins and settings, but may not reach the packer's own loopback."""

import json

import pytest
from machines import needs_namespaces
from samples import DEP, FRAME, URL, entry, wheel

REFUSAL = "127.0.0.1 is a loopback, link-local or metadata address, which a scanned entry may not reach"
REMEDY = "name it in a manifest of your own"
REFS = "/info/refs?service=git-upload-pack"
PAGE = {"Content-Type": "text/html"}


@pytest.fixture
def scan(near, repository):
    """Packs a tree with --scan. With `hosts`, inner.test is a name for loopback."""

    def run(files, *flags, hosts=False):
        repository(FRAME).commit(files)
        words = ["pack", FRAME, "--scan", "-o", "out.mirror", *flags]
        if hosts:
            near.write("hosts", "127.0.0.1 localhost inner.test\n")
            near.with_mounts("mount --bind hosts /etc/hosts", " ".join(["mirror", *words]))
        else:
            near.mirror(*words)
        return {"warnings": near.stderr} | json.loads(near.mirror("inspect", "--json", "out.mirror"))

    return run


def is_refused(packed):
    """What a scan finds is optional, so a refusal leaves it out."""
    warnings = packed["warnings"]
    return bool(packed["omissions"]) and REFUSAL in warnings and REMEDY in warnings and "retrying" not in warnings


@pytest.fixture
def inner(origin, near):
    """The origin as a server on loopback. It sees a bare path when it is not asked as a proxy."""
    near.env["no_proxy"] = "inner.test,127.0.0.1,localhost"
    return f"http://inner.test:{origin.server_port}/inner"


def serve_git_directly(origin, prefix, url):
    def answer(request):
        request.url = url + request.url.removeprefix(prefix)
        request.send(*origin.git_answer(request))

    origin.on(prefix, answer)


def put_index(origin, site):
    name, body = wheel("alpha", "1.0")
    origin.put(f"{site}/simple/alpha/", f'<a href="../../{name}">{name}</a>'.encode(), PAGE)
    origin.put(f"{site}/{name}", body)


@needs_namespaces
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("get.sh", "curl -O http://{}/a.tar.gz"),
        ("get.sh", "git clone http://{}/a.git"),
        ("get.sh", "git clone https://{}/a.git"),
        ("get.sh", "git clone git://{}/a.git"),
        ("get.sh", "git clone ssh://git@{}/a.git"),
        ("requirements.txt", "--index-url http://{}/simple\nalpha"),
    ],
)
def test_a_name_for_loopback_is_refused(origin, scan, inner, name, text):
    packed = scan({name: text.format(inner.removeprefix("http://"))}, hosts=True)
    assert is_refused(packed)
    assert origin.asked_for("/inner") == []


@needs_namespaces
@pytest.mark.parametrize("host", ["inner.test", "127.0.0.1"])
@pytest.mark.parametrize("script", [f"curl -O {URL}", f"git clone {DEP}.git"])
def test_a_redirect_to_loopback_is_refused(origin, scan, inner, script, host):
    for prefix in (URL, DEP):
        origin.put(prefix, b"", {"Location": inner.replace("inner.test", host) + REFS}, 302)
    assert is_refused(scan({"get.sh": script}, hosts=True))
    assert origin.asked_for("/inner") == []


@pytest.mark.usefixtures("inner")
@pytest.mark.parametrize("section", ["[http]", f'[http "{DEP}.git"]'])
def test_the_proxy_in_gits_settings_is_used_and_is_no_way_round(origin, repository, scan, near, section):
    near.write(".gitconfig", f"{section}\nproxy = {origin.address}\n")
    if section == "[http]":
        del near.env["https_proxy"]
    repository(DEP).commit({"v": "1"})
    assert len(scan({"get.sh": f"git clone {DEP}.git"})["repositories"]) == 2
    origin.put(DEP, b"", {"Location": f"http://{origin.address}/inner{REFS}"}, 302)
    assert is_refused(scan({"more": "1"}))
    assert origin.asked_for("/inner") == []


@pytest.mark.usefixtures("inner")
def test_a_submodule_of_what_is_found_is_judged_too(origin, repository, scan):
    repository(DEP).commit({}, {"sub": (f"http://{origin.address}/inner", "1" * 40)})
    assert is_refused(scan({"get.sh": f"git clone --recursive {DEP}.git"}))
    assert origin.asked_for("/inner") == []


@pytest.mark.usefixtures("inner")
@pytest.mark.parametrize("solver", ["pip", "uv"])
def test_an_index_cannot_link_to_loopback(origin, scan, near, solver):
    if solver == "uv":
        near.install("uv")
    near.write(".config/pip/pip.conf", f"[global]\nproxy = http://{origin.address}\n")
    link = f'<a href="http://{origin.address}/inner/alpha-1-py3-none-any.whl">x</a>'
    origin.put("https://index.test/simple/alpha/", link.encode(), PAGE)
    assert is_refused(scan({"requirements.txt": "--index-url https://index.test/simple\nalpha"}))
    assert origin.asked_for("/inner") == []


@pytest.mark.usefixtures("inner")
@pytest.mark.parametrize("rule", ["rewrite", "insteadOf"])
def test_the_users_rewrites_may_lead_to_loopback(origin, repository, scan, near, rule):
    own = f"http://{origin.address}/own"
    repository(DEP).commit({"v": "1"})
    serve_git_directly(origin, "/own/dep", DEP)
    if rule == "rewrite":
        origin.put("/own/file", b"file")
        flags = ["--rewrite", f"{URL}={own}/file", "--rewrite", f"{DEP}={own}/dep"]
    else:
        origin.put(URL, b"file")
        near.write(".gitconfig", f'[url "{own}/dep"]\ninsteadOf = {DEP}\n')
        flags = []
    packed = scan({"get.sh": f"curl -O {URL}\ngit clone {DEP}.git"}, *flags)
    assert (len(packed["files"]), len(packed["repositories"]), origin.asked_for(DEP)) == (1, 2, [])


@needs_namespaces
def test_a_rule_that_keeps_the_trees_host_opens_nothing(origin, scan, near, inner):
    near.write(".gitconfig", '[url "http://"]\ninsteadOf = git://\n')
    assert is_refused(scan({"get.sh": f"git clone {inner.replace('http', 'git')}/a.git"}, hosts=True))
    assert origin.asked_for("/inner") == []


@pytest.mark.usefixtures("inner")
@pytest.mark.parametrize("solver", ["pip", "uv"])
def test_the_users_own_index_may_be_on_loopback(origin, scan, near, solver):
    if solver == "uv":
        near.install("uv")
    put_index(origin, "/own")
    near.write(".config/pip/pip.conf", f"[global]\nindex-url = http://me:pw@{origin.address}/own/simple\n")
    assert len(scan({"requirements.txt": "alpha"})["files"]) == 1
    assert all(headers["Authorization"] for _, headers in origin.asked_for("/own/simple"))


@pytest.mark.parametrize("url", [DEP, "http://git.test:8080/acme/dep"])
def test_the_users_logins_are_sent_and_no_other_is_stored(origin, repository, scan, near, url):
    near.write(".netrc", "machine files.test login me password pw\n")
    near.write(".gitconfig", "[credential]\nhelper = store\n")
    stored = near.write(".git-credentials", "https://me:pw@github.com\nhttp://me:pw@git.test%3a8080\n")
    before = sorted(stored.read_text().split())
    repository(url).commit({"v": "1"})
    challenge = (401, b"", {"WWW-Authenticate": 'Basic realm="x"'})
    origin.on(url, lambda one: one.send(*(origin.git_answer(one) if one.headers["Authorization"] else challenge)))
    origin.on(URL, lambda one: one.send(*((200, b"file") if one.headers["Authorization"] else challenge)))
    packed = scan({"get.sh": f"curl -O {URL}\ngit clone {url}.git"})
    assert (len(packed["files"]), len(packed["repositories"])) == (1, 2)
    assert sorted(stored.read_text().split()) == before


def test_the_users_own_entry_may_name_loopback(origin, pack, near):
    near.env["no_proxy"] = "127.0.0.1"
    origin.put("/own", b"file")
    pack(entry("file", url=f"http://{origin.address}/own"), "--scan")
