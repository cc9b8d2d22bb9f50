"""What others wrote reaches no path, no program's options and no terminal."""

import io
import json
import re
import tarfile

import pytest
from machines import eventually
from samples import DEP, FRAME, LFS, URL, entry, flip_byte, members_of, sha256, wheel, with_index

# ESC, CR, DEL, a C1 control, two changes of direction, a line separator, and a C1 control as a bare byte.
STEERING = "<\x1b[2J\r\x7f\x9b\u202e\u2066\u2028\udc9b>"
SHOWN = r"<\x1b[2J\x0d\x7f\u009b\u202e\u2066\u2028\x9b>"
# Those of them that HTTP and git let through.
HIGH = "<\x9b\u202e\udc9b>"
HIGH_SHOWN = r"<\u009b\u202e\x9b>"
FORGED = "\nmirror: forged"


def raw(text):
    return text.encode(errors="surrogateescape")


def harmless(output):
    text = output.decode()
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", text), text
    assert FORGED not in text
    return text


def shown(machine, *words, status=0):
    """Both outputs, which are read as bytes because a pipe in text mode would mend them."""
    path = machine.home / "output"
    with path.open("wb") as output:
        assert machine.start("mirror", *words, stdout=output, stderr=output).wait(120) == status, path.read_bytes()
    return harmless(path.read_bytes())


def refuse_as_git(origin, url, words):
    packet = raw(f"ERR {words}")
    advertisement = b"001e# service=git-upload-pack\n0000%04x%b" % (len(packet) + 4, packet)
    origin.put(url, advertisement, {"Content-Type": "application/x-git-upload-pack-advertisement"})


def test_a_bundles_words_are_escaped_by_every_command(repository, origin, pack, far):
    def deface(index):
        text = STEERING + FORGED
        index.update(name="demo\u202e\udc9b", description=text, notes=text, created=text, platforms=[text])
        index.update(groups=[text], omissions=[{"what": text, "reason": text}])
        index["files"][0].update(origin=text, pins={text: text}, credentials=True)
        index["repositories"][0].update(origin=text, default_branch=HIGH)

    repository(FRAME).commit()
    origin.put(URL, b"a")
    far.write("b", with_index(members_of(pack(entry("git", url=FRAME) + entry("file", url=URL))), deface))
    assert SHOWN in shown(far, "inspect", "b")
    assert json.loads(shown(far, "inspect", "b", "--json"))["notes"] == STEERING.replace("\udc9b", "\ufffd") + FORGED
    json.loads(shown(far, "inspect", "b", "--sbom"))
    name = "demo\u202e\udc9b"
    for words in (["verify", "b"], ["import", "b"], ["list"], ["export", name, "-o", "c"], ["inventory", "-o", "i"]):
        shown(far, *words)
        shown(far, *words, "--json")
    flip_byte(far.store / "blobs/sha256" / sha256(b"a"), 0)
    assert r"demo\u202e\x9b" in shown(far, "check", "--deep", status=1)
    shown(far, "check", "--deep", "--json", status=1)
    assert r"demo\u202e\x9b" in shown(far, "remove", name)


def test_a_bundle_names_no_path_and_no_option(repository, origin, pack, far):
    repository(FRAME).commit()
    origin.put(URL, b"a")
    members = members_of(pack(entry("git", url=FRAME) + entry("file", url=URL)))
    victim = far.home / "victim"
    climb = "../" * 12 + str(victim)[1:]
    changes = [
        (None, {"name": climb}),
        (None, {"name": STEERING}),
        (None, {"base": {"snapshots": [climb]}}),
        ("members", {"name": f"blobs/sha256/{climb}"}),
        ("files", {"sha256": climb}),
        ("files", {"url": f"file://{victim}"}),
        ("files", {"url": f"{URL}#{FORGED}"}),
        ("files", {"python": {"project": "a", "filename": f"{climb}-1.0.zip"}}),
        ("files", {"replay": {"status": 200, "headers": ["X: a\r\nContent-Length: 0"]}}),
        ("repositories", {"pack": climb}),
        ("repositories", {"url": f"ext::touch {victim}"}),
        ("repositories", {"default_branch": climb}),
        ("repositories", {"refs": {f"refs/{climb}": "0" * 40}}),
        ("repositories", {"refs": {f"refs/heads/a\n{'0' * 40} refs/heads/b": "0" * 40}}),
        ("repositories", {"head": f"--output={victim}"}),
        *(("repositories", {key: [f"--output={victim}"]}) for key in ("pins", "shallow", "base")),
    ]
    for part, fields in changes:
        far.write("b", with_index(members, lambda index, p=part, f=fields: (index[p][0] if p else index).update(f)))
        assert "b: index.json: " in shown(far, "import", "b", status=1), fields
    for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.DIRTYPE, tarfile.FIFOTYPE):
        with tarfile.open(far.home / "b", "w") as tar:
            for name, content in members.items():
                info = tarfile.TarInfo(name)
                if content == b"a":
                    info.type, info.linkname = kind, str(victim)
                else:
                    info.size = len(content)
                tar.addfile(info, io.BytesIO(content))
        assert "is not a plain file" in shown(far, "import", "b", status=1)
    assert (far.held(), victim.exists()) == (("", []), False)


def test_the_words_of_servers_and_of_git_are_escaped(origin, repository, near):
    def refuse(request):
        request.wfile.write(raw(f"HTTP/1.1 404 {HIGH}\r\nContent-Length: 0\r\n\r\n"))

    origin.on(URL, refuse)
    assert f"404 {HIGH_SHOWN}" in shown(near, "pack", URL, status=1)

    refuse_as_git(origin, DEP, f"not found {HIGH}")
    assert HIGH_SHOWN in shown(near, "pack", DEP, status=1)

    frame = repository(FRAME)
    path = STEERING + FORGED
    frame.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{path}")
    frame.commit({".gitmodules": raw('[submodule "a"]\npath = "{}"\nurl = /a\n'.format(path.replace("\n", "\\n")))})
    assert f"submodule {SHOWN}" in shown(near, "pack", FRAME, status=1)
    assert f"submodule {SHOWN}" in shown(near, "pack", FRAME, "--keep-going", status=3)
    shown(near, "pack", FRAME, "--keep-going", "--json", status=3)


def test_a_submodules_url_is_never_a_path_or_an_option(repository, pack, near):
    private = repository("https://git.test/private")
    pin = private.commit()
    urls = [
        f"file://{private.home}",
        f"../../../../../..{private.home}",
        "ext::true",
        "--upload-pack=true",
        "-oProxyCommand=true@git.test:a",
        "ssh://%2DoProxyCommand=true/a",
        "ssh://%5B-oProxyCommand=true%5D@git.test/a",
        "ssh://`true`@git.test/a",
        "git@git.test:-a",
        "https://git.test/%0Ahost=github.com",
        "https://a%0Ahost=github.com@git.test/a",
    ]
    repository(FRAME).commit(submodules={f"dep{n}": (url, pin) for n, url in enumerate(urls)})
    near.env["GIT_SSH"] = "/bin/false"
    assert pack(entry("git", url=FRAME), "--keep-going", status=3).count("is not a network URL") == len(urls)


def test_a_scan_stays_in_its_tree_and_escapes_what_it_finds(repository, near):
    outside = {
        "a.cmake": "file(DOWNLOAD https://files.test/outside.tgz a)",
        "a.sh": "wget https://files.test/outside.tgz",
        "a.py": "URL = 'https://files.test/outside.tgz'",
        "requirements.txt": "outside",
        "url": "https://files.test/outside.tgz",
    }
    frame = repository(FRAME)
    folder = frame.home.parent / "outside"
    folder.mkdir()
    for name, text in outside.items():
        (folder / name).write_text(text)
        (frame.home / f"link-{name}").symlink_to(folder / name)
    (frame.home / "link").symlink_to(folder)
    frame.git("add", ".")
    ways = [f"{folder}/", "../outside/", "link/", "link-"]
    frame.commit(
        {
            "CMakeLists.txt": "".join(
                f"include({way}a.cmake)\nadd_subdirectory({way})\nfile(READ {way}url U)\nfile(DOWNLOAD ${{U}} u)\n"
                for way in ways
            ),
            "build.sh": "".join(f". {way}a.sh\n" for way in ways),
            "setup.py": "from link.a import URL\ndownload(URL)\nfrom ..outside.a import URL\ndownload(URL)\n",
            "requirements.txt": raw(
                "".join(f"-r {way}requirements.txt\n" for way in ways) + f"odd=={HIGH}\ninside==1\n"
            ),
            f"{STEERING}{FORGED}.sh": "wget https://files.test/$(uname).zip\nwget https://files.test/inside.tgz",
        }
    )
    assert SHOWN in shown(near, "scan", frame.home)
    assert "outside.tgz" not in shown(near, "scan", frame.home, "--json")
    report = json.loads(near.mirror("scan", frame.home, "--json"))
    assert [file["url"] for file in report["file"]] == ["https://files.test/inside.tgz"]
    assert [packages["requirements"] for packages in report["pip"]] == [["inside==1"]]
    assert any("not plain UTF-8" in item["what"] for item in report["unresolved"])
    output = shown(near, "pack", FRAME, "--scan")
    assert "inside.tgz" in output
    assert "outside.tgz" not in output


def test_a_source_tree_gives_pip_nothing_to_run(origin, near):
    name, body = wheel("alpha", "1.0")
    origin.put("https://index.test/simple/alpha/", f'<a href="/{name}">a</a>'.encode(), {"Content-Type": "text/html"})
    origin.put(f"https://index.test/{name}", body)
    for path in ("pip.py", "local/setup.py"):
        near.write(path, f"open({str(near.home / 'ran')!r}, 'w')")
    lines = ["-i https://index.test/simple", "alpha", "--no-binary=:all:", "a @ file:local", "b==1/../local"]
    near.write("requirements.txt", "\n".join(lines))
    near.mirror("scan", ".", "--only", "requirements.txt", "-o", "found.toml")
    assert near.stderr.count("may name a local file") == 2
    assert "1 Python package" in near.mirror("pack", "found.toml")
    assert not (near.home / "ran").exists()


def test_a_request_reaches_no_file_and_its_words_are_escaped(repository, pack, serve, far):
    repository(FRAME).commit()
    daemon = serve(pack(entry("git", url=FRAME)))
    for start in ("", "/fetch", "/fetch/files.test", "/simple/a", "https://files.test", FRAME, f"{FRAME}/objects"):
        for up in ("", "/..", "/../..", "/%2e%2e/%2e%2e", "/..%2f.."):
            assert daemon.get(f"{start}{up}/ca/ca.key")[0] in (400, 404)
    name = f"a{HIGH}"
    lines = [raw(line) for line in ("command=ls-refs", f"ref-prefix {name}", f"ref-prefix refs/remotes/{name}/HEAD")]
    packets = [b"%04x%b" % (len(line) + 4, line) for line in lines]
    body = packets[0] + b"0001" + b"".join(packets[1:]) + b"0000"
    daemon.open(f"{FRAME}/git-upload-pack", {"Git-Protocol": "version=2"}, "POST", body).read()
    daemon.exchange(raw(f'GET https://a.test/simple/a/ HTTP/1.1\r\nUser-Agent: pip/1 {{"python":"{HIGH}"}}\r\n\r\n'))
    harmless(daemon.exchange(raw(f"GET {URL}{HIGH} HTTP/1.1\r\n\r\n")).partition(b"\r\n\r\n")[2])
    eventually(lambda: "a.bin%3C%C2%9B%E2%80%AE%9B%3E" in shown(far, "misses"))
    for words in (["--json"], ["-o", "-"], ["--server", daemon.url]):
        shown(far, "misses", *words)
    daemon.stop()
    harmless(daemon.log_path.read_bytes())


def test_the_log_escapes_upstreams_words(origin, repository, cache, far):
    repository(FRAME).commit()
    daemon = cache()
    far.via(daemon, f"git clone -q {FRAME} first")
    refuse_as_git(origin, FRAME, HIGH)
    far.via(daemon, f"git clone -q {FRAME} second || true")
    daemon.stop()
    assert HIGH_SHOWN in harmless(daemon.log_path.read_bytes())


def test_an_lfs_server_cannot_frame_the_request_for_its_link(origin, cache):
    link = {
        "href": "https://cdn.test/a",
        "header": {"X-Ticket": "1", "Content-Length: 0, X": "1", "Content-Length": "9"},
    }
    objects = [{"oid": sha256(b"a"), "size": 1}]
    origin.put(FRAME, json.dumps({"objects": [objects[0] | {"actions": {"download": link}}]}).encode())
    origin.put("https://cdn.test/a", b"a")
    daemon = cache()
    batch = json.dumps({"operation": "download", "objects": objects})
    answer = json.load(daemon.open(f"{FRAME}.git/info/lfs/objects/batch", LFS, "POST", batch))
    assert daemon.read(answer["objects"][0]["actions"]["download"]["href"]) == b"a"
    [(_, headers)] = origin.asked_for("cdn.test")
    assert (headers["X-Ticket"], headers["Content-Length"]) == ("1", None)


@pytest.mark.parametrize(
    "url", [f"{URL}?jwt=hunter2", f"{URL}?Policy=hunter2", "https://files.test/t/hunter2/c/noarch/a"]
)
def test_a_token_that_keys_hold_stays_out_of_logs_and_misses(origin, pack, near, serve, far, url):
    daemon = serve()
    assert daemon.get(url)[0] == 404
    eventually(lambda: "masked-" in far.mirror("misses"))
    assert "hunter2" not in far.mirror("misses", "--json") + far.mirror("misses", "-o", "-")
    assert "hunter2" not in pack(entry("file", url=url), status=1)

    origin.put("https://files.test/", b"a")
    far.mirror("import", pack(entry("file", url=url.replace("hunter2", "other")), name="other"))
    assert "fetched with credentials" in near.stderr
    assert "masked-" in far.mirror("misses")
    far.mirror("import", pack(entry("file", url=url)))
    assert (daemon.read(url), far.mirror("misses")) == (b"a", "")
    daemon.stop()
    assert ("REDACTED" in daemon.log(), "hunter2" in daemon.log()) == (True, False)
