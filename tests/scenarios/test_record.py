import json
import signal
import threading

import pytest
from machines import eventually
from samples import FRAME, URL, index_of, sha256


@pytest.fixture
def round_trip(record, near, far):
    """Requires a strict replay to print what the recording did, and returns that."""

    def run(script):
        bundle = record(script)
        recorded = near.stdout
        assert far.under(bundle, script) == recorded
        return recorded

    return run


def test_statuses_and_headers_are_repeated(origin, round_trip):
    origin.put(URL, b"a", {"ETag": '"own"', "Cache-Control": "no-store", "X-Build": "7"})
    origin.put("https://files.test/old", b"", {"Location": "/a.bin"}, 301)
    origin.put("https://files.test/gone", b"sorry", status=410)
    shown = "%{http_code} %{url_effective} %header{etag} %header{x-build}\\n"
    script = f"curl -sL -w '{shown}' https://files.test/old https://files.test/gone"
    assert round_trip(script) == f'a200 {URL} "own" 7\nsorry410 https://files.test/gone  \n'


@pytest.mark.parametrize("flags", ["-I", "-r 0-9", "-H 'If-None-Match: \"e\"'"])
def test_a_part_records_the_whole(origin, record, far, flags):
    origin.put(URL, body := b"x" * 3_000_000, {"ETag": '"e"'})
    bundle = record(f"curl -fsS {flags} {URL}")
    assert far.under(bundle, f"curl -fsS {URL} | sha256sum").startswith(sha256(body))


def test_a_url_is_fetched_once_so_that_both_runs_see_the_same(origin, round_trip):
    origin.on(URL, lambda request: request.send(200, b"%d" % len(origin.seen), {"Cache-Control": "no-cache"}))
    assert round_trip(f"curl -fsS {URL}; curl -fsS {URL}") == "11"


def test_each_accept_header_gets_its_own_reply(origin, round_trip):
    origin.on(URL, lambda request: request.send(200, request.headers["Accept"].encode()))
    assert round_trip(f"for a in a/b c/d a/b; do curl -fsS -H Accept:$a {URL}; done") == "a/bc/da/b"


def test_a_signed_redirect_is_followed_and_its_headers_are_kept(origin, round_trip, near):
    headers = {"Location": "https://cdn.test/x?sig=hunter2", "X-Repo-Commit": "abc", "X-Xet-Hash": "1"}
    origin.put(URL, b"", headers, 302)
    origin.put("https://files.test/own", b"", {"Location": "/signed?token=hunter2"}, 301)
    for url in ("https://cdn.test/x", "https://files.test/signed"):
        origin.put(url, b"weights", {"Link": "</y?sig=hunter2>"})
    shown = " %header{x-repo-commit}%header{x-xet-hash} "
    assert round_trip(f"curl -fsS -w '{shown}' {URL} https://files.test/own") == "weights abc weights  "
    assert b"hunter" not in near.read("made.mirror") + near.read("made.toml")


def test_a_login_is_used_and_flagged_but_left_behind(origin, record, near, far):
    def guarded(request):
        if request.headers["Authorization"]:
            request.send(200, b"licensed", {"Set-Cookie": "id=hunter2", "X-Auth-Token": "hunter2"})
        else:
            request.send(401, b"", {"WWW-Authenticate": "Basic"})

    origin.on("https://files.test/", guarded)
    near.write(".netrc", "machine cdn.test login me password hunter2")
    origin.on("https://cdn.test/", guarded)
    bundle = record(f"curl -fsS --anyauth -u me:hunter2 {URL} {URL}?token=hunter2 https://cdn.test/b")
    assert "fetched with credentials" in near.stderr
    assert b"hunter" not in bundle.read_bytes() + near.read("made.toml")
    assert far.under(bundle, f"curl -fsS {URL} {URL}?token=hunter2 https://cdn.test/b") == "licensed" * 3


def test_a_dead_first_source_fails_again_and_is_no_miss(origin, round_trip, near):
    origin.on("https://cdn.test/", lambda request: request.hang_up())
    origin.put(URL, b"a")
    script = f"curl -fs https://cdn.test/a || git clone -q {FRAME} || curl -fsS {URL}"
    assert round_trip(script) == "a"
    assert "warning: https://cdn.test/a: " in near.stderr


def test_a_retry_that_succeeds_replaces_the_failure(origin, record, near, far):
    origin.on(URL, lambda request: request.send(200 if origin.seen[1:] else 503, b"a"))
    bundle = record(f"curl -fs {URL} || curl -fsS {URL}")
    assert URL not in near.stderr
    assert far.under(bundle, f"curl -fsS {URL}") == "a"


def test_a_file_that_could_not_be_finished_is_the_recordings_own_failure(origin, record, near):
    origin.on(URL, lambda request: request.send(200, b"x" * 100_000, cut_after=50_000))
    assert index_of(record(f"curl -sI {URL} || true", status=125))["omissions"][0]["what"] == URL
    assert f"not recorded: {URL}" in near.stderr


def test_a_post_is_passed_on_and_reported(origin, record, near):
    origin.on(URL, lambda request: request.send(200, request.body))
    assert index_of(record(f"curl -fsS -d sent {URL}"))["files"] == []
    assert near.stdout == "sent"
    assert f"POST {URL}: only downloads" in near.stderr


def test_it_exits_as_the_command_did(origin, record, near):
    origin.put(URL, b"a")
    assert not record("exit 7", status=7).exists()
    assert index_of(record(f"curl -fsS {URL}; exit 7", status=7))["omissions"][0]["reason"] == "it exited with 7"
    assert "--fresh-home" in near.stderr
    near.mirror("record", "-o", "b.mirror", "--fresh-home", "--", "curl", URL)
    assert "--fresh-home hides" not in near.stderr


def test_only_a_bundle_that_holds_something_is_sent_across(origin, record, near):
    origin.put(URL, b"a")
    record("true")
    assert "the bundle is empty" in near.stderr
    assert "Carry it across" not in near.stderr
    record(f"curl -fsS {URL}")
    assert "Carry it across" in near.stderr


def test_the_daemon_says_that_it_records(record, near):
    record('curl -fsS "$http_proxy/api/v1/status"')
    assert json.loads(near.stdout)["mode"] == "record"


def test_an_interruption_leaves_nothing(origin, near):
    release = threading.Event()
    origin.on(URL, lambda request: release.wait(30))
    with near.start("mirror", "record", "-o", "made.mirror", "--", "curl", URL) as process:
        eventually(lambda: origin.seen)
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    release.set()
    assert not list(near.home.glob("made*"))
    assert "made" not in near.mirror("list")


def test_the_manifest_packs_the_same_again(origin, repository, record, near, machine, far):
    origin.put(URL, b"a")
    origin.put("https://files.test/old", b"", {"Location": "/a.bin"}, 302)
    frame = repository(FRAME)
    frame.commit({"v": "1"})
    frame.commit({"v": "2"})
    own = near.write("made.toml", "# Mine")
    script = f"curl -fsSL https://files.test/old; git clone -q --depth 1 {FRAME}; cat frame/v"
    record(script)
    assert own.read_text() == "# Mine"
    manifest = near.home / "made.recorded.toml"
    assert sha256(b"a") in manifest.read_text()
    frame.commit({"v": "3"})
    near.mirror("pack", manifest, "-o", "again.mirror", "--store", machine().store)
    assert far.under(near.home / "again.mirror", script) == "a2"


def test_a_recorded_error_or_redirect_yields_to_packed_content(origin, record, pack_files, far):
    origin.put("https://files.test/old", b"", {"Location": "/b"}, 302)
    origin.put("https://files.test/b", b"b")
    recorded = record(f"curl -sL {URL} https://files.test/old")
    far.mirror("import", pack_files({URL: b"a"}), recorded)
    assert [far.mirror("get", url) for url in (URL, "https://files.test/old")] == ["a", "b"]


@pytest.fixture
def frame(repository):
    frame = repository(FRAME)
    for n in range(1, 6):
        frame.commit({"v": str(n)}, tag=f"v{n}")
    frame.git("update-ref", "refs/pull/1/head", frame.git("commit-tree", "-p", "v2^0", "-m", "Pull", "v1^{tree}"))
    return frame


@pytest.mark.parametrize("protocol", [0, 2])
@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("g clone URL .", "5 v5"),
        ("g clone --depth 2 URL .", "2 v5"),
        ("g clone --depth 1 -b v3 URL .", "1 v3"),
        ("g clone --depth 1 URL .; g fetch --deepen 2", "3 v5"),
        ("g clone --depth 1 URL .; g fetch --unshallow", "5 v5"),
        ("g clone --depth 1 -b v2 URL a; g clone --filter=blob:none URL b; cd b", "5 v5"),
        ("g clone -b v4 URL a; g clone --depth 1 URL b; cd a", "4 v4"),
        ("g init; g fetch --depth 1 URL refs/pull/1/head; g checkout FETCH_HEAD", "1 -"),
        ("g clone --depth 1 git@github.com:acme/frame.git .", "1 v5"),
    ],
)
def test_git_gets_the_refs_and_depth_that_it_asked_for(frame, round_trip, protocol, commands, expected):
    script = f"""g() {{ git -c protocol.version={protocol} "$@" -q; }}; mkdir work; cd work
        {commands.replace("URL", FRAME)}; echo $(git rev-list --count HEAD) $(git describe || echo -)"""
    assert round_trip(script) == f"{expected}\n"


def test_a_shallow_clone_records_no_more(frame, record):
    recorded = index_of(record(f"git clone -q --depth 2 {FRAME}"))["repositories"][0]
    assert sorted(recorded["refs"]) == ["refs/heads/main", "refs/tags/v4", "refs/tags/v5"]
    assert recorded["shallow"] == [frame.git("rev-parse", "v4^{commit}")]


def test_submodules_and_listings_replay(frame, repository, round_trip):
    top = repository("https://git.test/top")
    top.commit(submodules={"frame": (FRAME, frame.git("rev-parse", "v2^{commit}"))})
    repository("https://git.test/listed").commit({"v": "1"}, tag="only")
    script = f"git clone -q --recursive --shallow-submodules {top.url}; git ls-remote https://git.test/listed"
    assert round_trip(f"{script}; cat top/frame/v").endswith("refs/tags/only^{}\n2")


def test_a_private_repository_takes_the_commands_login(frame, origin, record, near, far):
    def guarded(request):
        admitted = request.headers["Authorization"] == "Basic bWU6aHVudGVyMg=="
        request.send(*origin.git_answer(request) if admitted else (401, b"", {"WWW-Authenticate": "Basic"}))

    origin.on(FRAME, guarded)
    bundle = record("git clone -q https://me:hunter2@github.com/acme/frame")
    assert "fetched with credentials" in near.stderr
    assert b"hunter" not in bundle.read_bytes()
    assert far.under(bundle, f"git clone -q {FRAME}; cat frame/v") == "5"


def test_a_branch_that_was_not_recorded_is_not_made_up(frame, record, far):
    frame.git("branch", "dev", "v2^0")
    bundle = record(f"git clone -q --depth 1 -b dev {FRAME}")
    assert "main not found" in far.under(bundle, f"git clone -b main {FRAME}", status=128)


def test_a_listing_before_a_shallow_clone_replays_whole(frame, round_trip):
    script = f"git ls-remote --refs --tags {FRAME} | cut -f2 | tail -1; git clone -q --depth 1 -b v1 {FRAME}"
    assert round_trip(script) == "refs/tags/v5\n"


def test_replies_go_by_the_headers_that_they_vary_with(origin, round_trip):
    origin.on(URL, lambda request: request.send(200, request.headers["X-Arch"].encode(), {"Vary": "X-Arch"}))
    assert round_trip(f"for a in x86 arm x86; do curl -fsS -H X-Arch:$a {URL}; done") == "x86armx86"


def test_a_source_that_was_given_up_or_broke_is_no_miss(origin, round_trip, near):
    release = threading.Event()
    origin.on("https://cdn.test/silent", lambda request: release.wait(60))
    origin.on("https://cdn.test/cut", lambda request: request.send(200, b"xx", cut_after=1))
    origin.put(URL, b"a")
    script = f"curl -fsm 2 https://cdn.test/silent || curl -fso cut https://cdn.test/cut || curl -fsS {URL}"
    assert round_trip(script) == "a"
    release.set()
    assert "https://cdn.test/silent: upstream did not answer" in near.stderr


def test_a_delta_is_not_written_over_its_base(origin, record, near):
    origin.put(URL, b"a")
    before = record(f"curl -fsS {URL}").read_bytes()
    error = near.mirror("record", "-o", "made.mirror", "--since", "made.mirror", "--", "true", status=2)
    assert ("over its base" in error, near.read("made.mirror")) == (True, before)


@pytest.mark.parametrize(
    ("name", "manifest"),
    [
        ("app", "app.toml"),
        ("release", "release.toml"),
        ("uv.v2", "uv.v2.toml"),
        *((name, f"{name}.recorded.toml") for name in ("uv", "pyproject", "Cargo", "mirror")),
        *((name, f"recorded-{name}.toml") for name in ("pylock", "pylock.dev", "mise.local", ".ruff")),
    ],
)
def test_the_manifest_takes_no_name_that_a_tool_reads(near, name, manifest):
    for _ in range(2):
        near.mirror("record", "-o", f"{name}.mirror", "--", "true")
        assert [path.name for path in near.home.glob("*.toml")] == [manifest]
        assert f"mirror: {manifest} lists" in near.stderr


def test_the_manifest_replaces_no_link(record, near):
    (near.home / "made.toml").symlink_to("unmounted/own.toml")
    record("true")
    assert (near.home / "made.toml").is_symlink()
    assert "made.recorded.toml lists" in near.stderr
