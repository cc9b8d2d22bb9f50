import json
import tomllib

from machines import eventually
from samples import DEP, FRAME, URL, sha256, wheel
from samples import entry as toml_entry

HTML = {"Content-Type": "text/html"}
INDEX = "https://index.test/simple/"


def listed(far, count):
    eventually(lambda: len(json.loads(far.mirror("misses", "--json"))["misses"]) == count)


def test_misses_survive_a_restart_and_each_follow_up_adds_to_the_last(origin, repository, serve, far, second_trip):
    origin.put(URL, b"file")
    repository(FRAME).commit({"v": "1"}, tag="v1")
    repository(FRAME).commit({"v": "2"})
    daemon = serve()
    for url in (URL, URL, "https://files.test/dead", f"{URL}?token=hunter2", f"{URL}/{'x' * 5000}"):
        daemon.get(url)
    daemon.stop()
    daemon = serve()
    text = far.mirror("misses", "-o", "-", "--server", daemon.url)
    assert ("# Missed 2 times, last by 127.0.0.1 at 2" in text, "hunter2" in text) == (True, False)
    assert "2 misses cannot be packed" in far.stderr
    assert [file["url"] for file in second_trip("--server", daemon.url)["file"]] == [URL, "https://files.test/dead"]

    clone = f"git clone -q -b v1 {FRAME} c"
    far.via(daemon, clone, status=128)
    listed(far, 4)
    second_trip()
    assert far.via(daemon, f"curl -fs {URL}; {clone}; cat c/v") == "file1"


def test_commits_and_refs_go_together_and_leave_head_alone(repository, pack, serve, far, second_trip):
    upstream = repository(FRAME)
    upstream.commit({"v": "1"}, tag="v2.1")
    daemon = serve(pack(toml_entry("git", url=FRAME, refs=["v2.1"])))
    upstream.commit({"v": "2"}, tag="v2")
    third = upstream.commit({"v": "3"})
    far.via(daemon, f"git clone -q {FRAME} c; cd c; git pull -q; git fetch -q --tags origin v2.1 HEAD refs/heads/main")
    for name in ("v2", "f" * 40, third, "nowhere"):
        far.via(daemon, f"git -C c fetch origin {name} && exit 1; true")
    listed(far, 4)
    [entry] = second_trip()["git"]
    assert sorted(entry["refs"]) == sorted(["v2", "f" * 40, third, "nowhere"])
    assert far.via(daemon, f"git clone -q {FRAME} d; cd d; cat v; git show v2:v {third}:v") == "123"
    listed(far, 2)


def test_a_package_is_packed_for_the_python_that_asked(origin, serve, far, second_trip):
    wheels = dict(wheel("alpha", "1.0", f"cp3{minor}-none-manylinux2014_aarch64") for minor in (8, 11))
    origin.put(f"{INDEX}alpha/", "".join(f'<a href="/f/{name}">{name}</a>' for name in wheels).encode(), HTML)
    for name, body in wheels.items():
        origin.put(f"https://index.test/f/{name}", body)
    daemon = serve()
    agent = json.dumps({"cpu": "aarch64", "python": "3.8.10", "system": {"name": "Linux"}})
    daemon.get(f"{INDEX}Alpha/", f"User-Agent: pip/20.0 {agent}")
    listed(far, 1)
    assert second_trip("--server", daemon.url)["pip"][0]["index"] == INDEX
    page = daemon.get("/simple/alpha/")[2].decode()
    assert [name in page for name in wheels] == [True, False]

    far.run("python3", "-m", "pip", "download", "-i", f"{daemon.url}/simple", "beta", status=1)
    daemon.get("/fetch/index.test/simple/gamma/")
    listed(far, 2)
    beta, gamma = tomllib.loads(far.mirror("misses", "-o", "-"))["pip"]
    assert ("index" in beta, len(beta["python"]), gamma["index"]) == (False, 1, INDEX)


def test_an_lfs_object_is_asked_of_its_repository(serve, far):
    serve().get(f"{DEP}.git/info/lfs/objects/{sha256(b'')}")
    listed(far, 1)
    [entry] = tomllib.loads(far.mirror("misses", "-o", "-"))["git"]
    assert (entry["url"], entry["lfs"]) == (f"{DEP}.git", True)


def test_what_a_server_sends_stays_text(origin, far):
    junk = '"\n[rewrite]\n\x1b[2J\u009b'
    misses = [{"kind": "file", "url": "https://me:hunter2@files.test/?key=hunter2"}]
    for kind in ("file", "repository", "commit", "ref", "package", junk):
        misses.append({"kind": kind, "url": f"{URL}{junk}@"} | dict.fromkeys(["detail", "client", "head"], junk))
    # With a line break, it names no repository.
    misses.append({"kind": "repository", "url": URL + junk.replace("\n", ""), "client": junk, "head": junk})
    origin.put("/api/v1/misses", json.dumps({"misses": misses}).encode().replace(b"2J", b"\xff"))
    outputs = [far.mirror("misses", "--server", origin.address, *flags) for flags in ([], ["--json"], ["-o", "-"])]
    assert not [bad for bad in ("\x1b", "\x9b", "hunter2") if bad in "".join(outputs)]
    assert set(tomllib.loads(outputs[2])) == {"name", "description", "anonymous", "git", "file"}
    assert ["%0A" in entry["url"] for entry in tomllib.loads(outputs[2])["git"]] == [False]
    origin.put("/api/v1/misses", b"{}")
    assert "not a list of misses" in far.mirror("misses", "--server", origin.address, status=1)


def test_an_empty_list_says_so_and_a_daemon_cannot_be_cleared(serve, far):
    assert (far.mirror("misses", "-o", "wanted.toml"), "no misses" in far.stderr) == ("", True)
    daemon = serve()
    assert "read-only" in far.mirror("misses", "--server", daemon.url, "--clear", status=2)
    assert daemon.get("/api/v1/misses", method="DELETE")[0] == 405


def test_the_list_is_as_readable_as_the_index_and_can_be_cleared_when_damaged(serve, far):
    daemon = serve()
    (far.store / "index.db").chmod(0o644)
    daemon.get(URL)
    listed(far, 1)
    assert (far.store / "misses.db").stat().st_mode & 0o777 == 0o644
    far.write(far.store / "misses.db", "not a database" * 100)
    far.mirror("misses", status=1)
    assert "mirror misses --clear" in far.stderr
    far.mirror("misses", "--clear")
    daemon.get(f"{URL}.other")
    listed(far, 1)


def test_a_bundle_that_is_served_in_place_takes_its_misses_off_the_list(origin, repository, pack, serve, far):
    def urls():
        return [miss["url"] for miss in json.loads(far.mirror("misses", "--json"))["misses"]]

    name, body = wheel("alpha", "1.0")
    other, package = "https://files.test/other", f"https://files.test/{name}"
    for url in (URL, other, package):
        origin.put(url, body)
    repository(FRAME).commit({"v": "1"})
    far.mirror("run", "--", "sh", "-c", f"curl -s {URL} {other} {INDEX}alpha/; git clone -q {FRAME}; true")
    assert len(urls()) == 4
    bundle = pack(toml_entry("file", url=URL) + toml_entry("file", url=package) + toml_entry("git", url=FRAME))
    far.mirror("run", bundle, "--", "true")
    assert urls() == [other]
    daemon = serve(flags=["--bundle", pack(toml_entry("file", url=other), name="more")])
    assert (urls(), json.loads(daemon.read("/api/v1/misses"))["misses"]) == ([], [])


def test_a_missed_ref_stays_listed_until_a_bundle_has_it(repository, pack, far):
    repository(FRAME).commit({"v": "1"}, tag="v1")
    repository(FRAME).commit({"v": "2"}, tag="v2")
    first, second = (pack(toml_entry("git", url=FRAME, refs=[tag]), name=tag) for tag in ("v1", "v2"))
    far.under(first, f"git clone -q -b v2 {FRAME}", status=128)
    far.under(first, "true")
    assert "(ref v2)" in far.mirror("misses")
    far.under(second, "true")
    assert far.mirror("misses") == ""
