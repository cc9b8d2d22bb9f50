"""Hugging Face models through the cache, in its export, and in a recording."""

import contextlib
import http.client
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hub import (
    APPROVED,
    CDN,
    FILES,
    HUB,
    TINY,
    UNAPPROVED,
    WEIGHTS,
    Hub,
    api_url,
    ask,
    ask_json,
    assert_no_xet,
    client,
    download_all,
    download_by_xet,
    downloaded,
    file_url,
    files_with,
    paths_info,
    xet_route,
)
from machines import eventually
from python_index import INDEX, PythonIndex
from samples import FRESH, URL, index_of, random_bytes, sha256, wheel

BODY = FILES[WEIGHTS]


@pytest.fixture
def hub(origin):
    return Hub(origin, page_size=3)


@pytest.fixture
def tiny(hub):
    return hub.add(TINY, FILES)


@pytest.fixture
def gated(hub):
    return hub.add(TINY, FILES, gated=True)


def fetches(hub):
    return hub.bodies[f"{TINY}/{WEIGHTS}"]


def is_cached(machine, content):
    machine.mirror("list")  # It waits for the latest entries to be committed.
    for path in (machine.store / "cache/files").iterdir():
        with contextlib.suppress(FileNotFoundError):  # A companion may replace it.
            if content in path.read_bytes():
                return True
    return False


def assert_answers_other_clients(daemon, commit):
    """Of a daemon that was only ever asked for the weights on main."""
    for revision in ("main", commit):
        head = ask(daemon, file_url(WEIGHTS, revision), method="HEAD").headers
        assert (head["X-Repo-Commit"], head["X-Linked-ETag"] or head["ETag"]) == (commit, f'"{sha256(BODY)}"')
        assert ask(daemon, file_url(WEIGHTS, revision)).body == BODY
        assert ask_json(daemon, api_url(f"revision/{revision}"))["sha"] == commit
    assert [item["path"] for item in ask_json(daemon, api_url("tree/main/onnx"))] == ["onnx/int8", "onnx/model.onnx"]
    assert [item["size"] for item in paths_info(daemon, [WEIGHTS, "none"])] == [len(BODY)]
    assert ask(daemon, file_url("adapter.json")).headers["X-Error-Code"] == "EntryNotFound"
    left_out = ask(daemon, file_url("config.json"))
    assert (left_out.status >= 400, left_out.headers["X-Error-Code"]) == (True, None)
    assert_no_xet(daemon, commit)


def test_weights_come_once_whatever_name_and_token_they_are_asked_by(hub, tiny, cache):
    commit = tiny.commit({}, tag="v1")
    daemon = cache()
    for revision, token in (("main", APPROVED), (commit, None), ("v1", UNAPPROVED), ("main", None), (commit, APPROVED)):
        reply = ask(daemon, file_url(WEIGHTS, revision), token)
        assert (reply.body, reply.headers["X-Repo-Commit"]) == (BODY, commit)
    assert fetches(hub) == 1


@pytest.mark.parametrize("by_commit", [False, True])
@pytest.mark.parametrize("token", [None, APPROVED])
def test_a_moved_branch_is_seen_at_once_and_unchanged_files_stay(hub, cache, by_commit, token):
    daemon, tiny = cache(), hub.add(TINY, FILES, gated=bool(token))
    for config in (b"one", b"two"):
        commit = tiny.commit({"config.json": config})
        assert ask_json(daemon, api_url("revision/main"))["sha"] == commit
        for path, body in (("config.json", config), (WEIGHTS, BODY)):
            reply = ask(daemon, file_url(path, commit if by_commit else "main"), token)
            assert (reply.body, reply.headers["X-Repo-Commit"]) == (body, commit)
    assert fetches(hub) == 1


def test_one_download_answers_other_clients_with_the_link_down_and_from_the_export(
    origin, tiny, cache, serve, far, near
):
    daemon, commit = cache(), tiny.find("main")
    assert ask(daemon, file_url(WEIGHTS)).body == BODY
    eventually(lambda: is_cached(far, b'"path": "onnx/model.onnx"'))  # The tree's last page, which comes afterwards.
    origin.stop()
    assert_answers_other_clients(daemon, commit)
    far.mirror("export", "--cache", "-o", "warm.mirror")
    near.under(far.home / "warm.mirror", download_all(allow_patterns=WEIGHTS))
    assert downloaded(near) == {WEIGHTS: BODY}
    daemon.stop()
    assert_answers_other_clients(serve(), commit)


@pytest.mark.parametrize("refusal", [400, 403, 404])
def test_a_site_that_states_a_commit_but_serves_only_the_branch_is_cached(origin, cache, far, near, refusal):
    site = {"commit": "a" * 40, "body": BODY, "downloads": 0}

    def redirect(request):
        facts = {"X-Repo-Commit": site["commit"], "X-Linked-ETag": f'"{sha256(site["body"])}"'}
        request.send(302, headers=facts | {"Location": f"https://cdn.test/w?Signature={len(origin.seen)}"})

    def send(request):
        headers = {"ETag": f'"{sha256(site["body"])}"'}
        if request.headers["If-None-Match"] == headers["ETag"]:
            return request.send(304, headers=headers)
        site["downloads"] += request.command == "GET"
        request.send(200, site["body"], headers)

    origin.put("https://huggingface.co/", b"", status=refusal)
    origin.on(file_url(WEIGHTS), redirect)
    origin.on("https://cdn.test/w", send)
    daemon = cache()

    def assert_served():
        assert ask(daemon, file_url(WEIGHTS), method="HEAD").headers["X-Repo-Commit"] == site["commit"]
        assert ask(daemon, file_url(WEIGHTS)).body == site["body"]

    for downloads, change in enumerate(({}, {"commit": "b" * 40, "body": b"newer weights"}), 1):
        site |= change
        for _ in range(3):
            assert_served()
        assert site["downloads"] == downloads
    origin.stop()
    assert_served()
    far.mirror("export", "--cache", "-o", "warm.mirror")
    assert near.under(far.home / "warm.mirror", f"curl -fsSL {file_url(WEIGHTS)}") == "newer weights"


def test_a_refused_revision_is_asked_for_again_with_the_next_file(origin, tiny, cache, far):
    daemon = cache()
    origin.put(api_url("revision"), b"", status=429)
    ask(daemon, file_url(WEIGHTS))
    eventually(lambda: origin.asked_for("/revision/"))
    del origin.scripts[api_url("revision")]
    eventually(lambda: ask(daemon, file_url(WEIGHTS)).body == BODY and is_cached(far, b'"siblings"'))
    origin.stop()
    assert ask(daemon, file_url(WEIGHTS)).body == BODY


def test_a_cached_wheel_is_served_by_its_branch_with_the_link_down(origin, hub, cache, far):
    name, body = wheel("flash", "1.0")
    hub.add(TINY, {name: body})
    daemon = cache()
    assert ask(daemon, file_url(name)).body == body
    eventually(lambda: is_cached(far, b'"siblings"'))
    origin.stop()
    assert ask(daemon, file_url(name)).body == body


def test_an_exported_wheel_loads_by_its_branch_and_from_the_index_that_links_to_it(origin, hub, cache, far, near):
    name, body = wheel("flash", "1.0")
    hub.add(TINY, {name: body})
    PythonIndex(origin, files=file_url("").rstrip("/")).add(name, body)
    del origin.scripts[file_url(name)]
    daemon = cache()
    install = f"/usr/bin/python3 -m pip install -q --no-cache-dir --index-url {INDEX} --target site flash"
    far.via(daemon, install)
    eventually(lambda: is_cached(far, b'"siblings"'))
    far.mirror("export", "--cache", "-o", "warm.mirror")
    load = client(f"hub.hf_hub_download({TINY!r}, {name!r}, local_dir='got')")
    near.under(far.home / "warm.mirror", f"{install}; {load}")
    assert downloaded(near) == {name: body}


def test_a_recorded_wheel_is_held_for_its_commit_alone(hub, record, serve, far):
    name, body = wheel("flash", "1.0")
    tiny = hub.add(TINY, {name: body})
    old = record(f"curl -fsSLO {file_url(name)}", name="old")
    far.under(old, download_all())
    assert downloaded(far) == {name: body}
    commit = tiny.commit({name: b"new", "config.json": b"new"})
    assert ask(serve(old, record(f"curl -fsSLO {file_url('config.json')}")), file_url(name, commit)).status == 404


def test_a_wheel_from_plain_http_does_not_answer_for_a_branch(origin, tiny, record, serve):
    name, body = wheel("flash", "1.0")
    commit = tiny.commit({name: body})
    origin.put(file_url(name, commit), b"", {"Location": f"http://files.test/{name}"}, status=302)
    origin.put(f"http://files.test/{name}", body, {"X-Repo-Commit": commit})
    daemon = serve(record(f"curl -fsSLO {file_url('config.json')} -O {file_url(name, commit)}"))
    assert [ask(daemon, file_url(name, revision)).status for revision in (commit, "main")] == [302, 404]


@pytest.mark.parametrize("name", [WEIGHTS, wheel("flash", "1.0")[0]])
def test_a_file_for_some_clients_is_not_given_to_others_by_its_branch(origin, tiny, cache, far, name):
    body = wheel("flash", "1.0")[1]
    commit, daemon = tiny.commit({name: body}), cache()
    ask(daemon, file_url("config.json"))
    eventually(lambda: is_cached(far, b'"siblings"'))
    origin.put(file_url(name, commit), body, {"Vary": "X-Team", "X-Repo-Commit": commit})
    assert ask(daemon, file_url(name, commit), headers={"X-Team": "a"}).body == body
    origin.stop()
    assert ask(daemon, file_url(name, commit), headers={"X-Team": "a"}).body == body
    assert ask(daemon, file_url(name)).status >= 400


def test_a_recorded_file_that_varies_keeps_its_variants(origin, record, serve):
    url = file_url("team.txt", "a" * 40)
    origin.on(url, lambda request: request.send(200, request.headers["X-Team"].encode(), {"Vary": "X-Team"}))
    daemon = serve(record(f"for team in a b; do curl -fsS -H X-Team:$team {url}; done"))
    assert [ask(daemon, url, headers={"X-Team": team}).body for team in "ab"] == [b"a", b"b"]


def test_a_rate_limited_revision_is_not_asked_for_with_each_file(origin, hub, cache):
    files = {f"{number}.json": b"%d" % number for number in range(30)}
    hub.add(TINY, files)
    origin.put(api_url("revision"), b"", {"Retry-After": 300}, status=429)
    daemon = cache()
    assert {path: ask(daemon, file_url(path)).body for path in files} == files
    assert len(eventually(lambda: origin.asked_for("/revision/"))) == 1


@pytest.mark.parametrize(("is_gated", "token"), [(False, None), (False, APPROVED), (True, APPROVED)])
def test_the_cache_passes_on_no_offer_of_xet(hub, cache, is_gated, token):
    hub.page_size = 1000
    assert_no_xet(cache(), hub.add(TINY, FILES, gated=is_gated).find("main"), token)


def test_hf_endpoint_reaches_the_cache_and_every_page_of_a_tree(tiny, cache, far):
    daemon = cache()
    endpoint = f"{daemon.url}/fetch/huggingface.co"
    link = ask(daemon, f"/fetch/huggingface.co/api/models/{TINY}/tree/main?recursive=true").headers["Link"]
    assert link.startswith(f"<{endpoint}/api/")
    far.env |= {"HF_ENDPOINT": endpoint, "https_proxy": daemon.url}  # Which it distrusts.
    far.run("sh", "-ec", download_all())
    assert downloaded(far) == FILES


def test_wrong_bytes_from_upstream_are_neither_delivered_whole_nor_kept(hub, tiny, cache):
    daemon = cache()
    hub.spoiled = {f"{TINY}/{WEIGHTS}"}
    with contextlib.suppress(ConnectionError, http.client.IncompleteRead):
        assert ask(daemon, file_url(WEIGHTS)).status == 502
    hub.spoiled = set()
    assert ask(daemon, file_url(WEIGHTS)).body == BODY


def test_a_gated_file_comes_once_and_upstream_authorises_each_client(hub, gated, cache, far):
    daemon = cache()
    for revision in ("main", gated.find("main")):
        url = file_url(WEIGHTS, revision)
        assert ask(daemon, url, APPROVED).body == BODY
        assert ask(daemon, url, APPROVED, headers={"Range": "bytes=5-9"}).body == BODY[5:10]
        for token, status in ((None, 401), (UNAPPROVED, 403)):
            for method in ("HEAD", "GET"):
                reply = ask(daemon, url, token, method)
                assert (reply.status, reply.headers["X-Error-Code"]) == (status, "GatedRepo")
    assert fetches(hub) == 1
    hub.repositories.clear()
    assert ask(daemon, url, APPROVED).status == 404
    daemon.stop()
    assert files_with(APPROVED, far) == []


def test_a_gated_file_is_never_served_without_upstream_nor_exported(origin, gated, cache, serve, far):
    daemon, commit = cache(), gated.find("main")
    origin.put(URL, b"public", FRESH)
    assert (daemon.read(URL), ask(daemon, file_url(WEIGHTS), APPROVED).body) == (b"public", BODY)
    eventually(lambda: is_cached(far, BODY))
    origin.stop()
    xorb = xet_route(commit, len(BODY)).replace("/token", "/xorbs/0")

    def assert_refused_by(server):
        for url in (file_url(WEIGHTS), file_url(WEIGHTS, commit), xorb):
            for token in (None, APPROVED):
                assert ask(server, url, token).status >= 400

    assert_refused_by(daemon)
    daemon.stop()
    assert_refused_by(serve())
    far.mirror("export", "--cache", "-o", "warm.mirror")
    assert "huggingface.co" in far.stderr
    assert BODY not in far.read("warm.mirror")
    for words in (["check", "--deep"], ["gc"], ["check", "--deep"]):
        far.mirror(*words)
    assert is_cached(far, BODY)


@pytest.mark.parametrize("token", [None, APPROVED])
def test_twenty_cold_clients_cause_one_download_of_each_file(hub, cache, token):
    files = FILES | {WEIGHTS: random_bytes(4_000_000)}
    commit = hub.add(TINY, files, gated=bool(token)).find("main")
    daemon = cache()

    def pull(number):
        urls = {path: file_url(path, commit if number % 2 else "main") for path in files}
        return {path: ask(daemon, url, token).body for path, url in urls.items()} == files

    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(pull, range(20)))
    assert hub.bodies == {f"{TINY}/{path}": 1 for path in files}


@pytest.mark.parametrize("breaks", [0, 2])
@pytest.mark.parametrize("token", [None, APPROVED])
def test_the_cache_asks_for_ranges_if_a_whole_file_is_refused(origin, hub, cache, breaks, token):
    hub.add(TINY, FILES, gated=bool(token))
    hub.refuses_whole, hub.most_per_range, hub.breaks = True, 70_000, breaks
    daemon = cache()
    for _ in range(2):
        assert ask(daemon, file_url(WEIGHTS), token).body == BODY
    assert sum(headers.get("Range", "").startswith("bytes=0-") for _, headers in origin.asked_for(CDN)) == 1


@pytest.mark.parametrize("token", [None, APPROVED])
def test_xet_is_offered_only_for_a_file_that_the_client_refuses_otherwise(hub, cache, token):
    commit = hub.add(TINY, FILES, gated=bool(token)).find("main")
    daemon = cache()
    hub.claimed_size = 50_000_000_000
    assert ask(daemon, file_url(WEIGHTS), token, "HEAD").headers["X-Xet-Hash"] is None
    hub.claimed_size += 1
    route = xet_route(commit, hub.claimed_size)
    for revision in ("main", commit):
        for site in (HUB, f"{daemon.url}/fetch/huggingface.co"):
            url = file_url(WEIGHTS, revision).replace(HUB, site.removeprefix(daemon.url))
            head = ask(daemon, url, token, "HEAD").headers
            assert (head["X-Xet-Refresh-Route"], head["Link"]) == (route.replace(HUB, site), None)
            assert re.fullmatch("[0-9a-f]{64}", head["X-Xet-Hash"])
    assert fetches(hub) == 0


@pytest.mark.parametrize("token", [None, APPROVED])
def test_the_real_xet_client_downloads_through_a_cold_cache(hub, cache, far, token):
    weights = random_bytes(40_000_001)
    route = xet_route(hub.add(TINY, {WEIGHTS: weights}, gated=bool(token)).find("main"), len(weights))
    daemon = cache()
    far.via(daemon, download_by_xet(route, len(weights), token))
    assert sha256(far.read("by-xet")) == sha256(weights)
    assert fetches(hub) == 1
    assert APPROVED not in daemon.log()
    for stranger, status in ((None, 401), (UNAPPROVED, 403)) if token else ():
        ticket = ask_json(daemon, route, token=stranger)["accessToken"]
        assert ask(daemon, route.replace("/token", f"/xorbs/0?token={ticket}")).status == status


def test_clients_keep_xet_where_a_huge_file_may_come(origin, cache, serve, near, far):
    show = 'echo "${HF_HUB_DISABLE_XET-unset}"'
    daemon = cache()
    assert far.via(daemon, show) == "unset\n"
    daemon.stop()
    assert far.via(serve(), show) == far.mirror("run", "--", "sh", "-c", show) == "1\n"
    origin.put(URL, b"")
    for flags, value in (([], "1"), (["--fresh-home"], "unset")):
        shown = near.mirror("record", *flags, "-o", "made.mirror", "--", "sh", "-c", f"{show}; curl -s {URL}")
        assert shown.splitlines()[0] == value


def test_xet_passes_through_a_cache_that_is_too_small_for_the_file(hub, cache, far):
    weights = random_bytes(3_000_000)
    route = xet_route(hub.add(TINY, {WEIGHTS: weights}).find("main"), len(weights))
    far.via(cache("--max-size", "2M"), download_by_xet(route, len(weights)))
    assert far.read("by-xet") == weights


def test_browsing_folders_fetches_the_whole_tree_once(origin, hub, cache, far):
    commit = hub.add(TINY, {f"folder{n}/file": b"" for n in range(9)}).find("main")
    daemon = cache()
    for number in range(9):
        ask_json(daemon, api_url(f"tree/{commit}/folder{number}"))
        eventually(lambda: is_cached(far, b'"path": "folder7/file"') and len(origin.asked_for("cursor=15")) > 0)
    pages = [url for url, _ in origin.asked_for("recursive=")]
    assert len(pages) == len(set(pages)) == 6


def test_a_recording_keeps_no_token_but_does_keep_what_only_looks_like_a_hub(origin, record, far):
    tokens = [
        "https://auth.test/token/?scope=aws&scope=repository%3Aa%3Apull&service=a",
        api_url("xet-read-token/main"),
    ]
    others = ["https://files.test/search?scope=repository:a", "https://files.test/api/datasets/123"]
    for url in tokens + others:
        origin.put(url, b'{"token": "SECRET"}' if url in tokens else b"{}", {"Content-Type": "application/json"})
    bundle = record("; ".join(f"curl -fsS '{url}'" for url in tokens + others))
    assert sorted(url for url, _ in origin.seen) == sorted(tokens + others)
    assert sorted(file["url"] for file in index_of(bundle)["files"]) == sorted(others)
    assert far.under(bundle, "; ".join(f"curl -fsS '{url}'" for url in others)) == "{}{}"


def test_a_recording_answers_other_clients_and_its_manifest_packs_again(tiny, record, near, serve, machine):
    commit = tiny.find("main")
    bundle = record(f"curl -fsSLO {file_url(WEIGHTS)}")
    assert_answers_other_clients(serve(bundle), commit)
    near.mirror("pack", "made.toml", "-o", "again.mirror")
    other = machine()
    other.under(near.home / "again.mirror", download_all(allow_patterns=WEIGHTS))
    assert downloaded(other) == {WEIGHTS: BODY}


def test_an_old_recording_does_not_fill_the_gaps_of_a_newer_commit(tiny, record, serve):
    old = record(f"curl -fsSLO {file_url('config.json')} -O {file_url(WEIGHTS)} -O {file_url('README.md')}", name="old")
    tiny.commit({"config.json": b"new", WEIGHTS: b"new"})
    daemon = serve(old, record(f"curl -fsSLO {file_url('config.json')}"))
    assert [ask(daemon, file_url(path)).body for path in ("config.json", "README.md")] == [b"new", FILES["README.md"]]
    assert ask(daemon, file_url(WEIGHTS)).status == 404


def test_the_real_client_is_recorded_without_its_token(gated, record, near, far):
    near.env["HF_TOKEN"] = APPROVED
    bundle = record(download_all())
    assert downloaded(near) == FILES
    assert (files_with(APPROVED, near), APPROVED in near.stdout + near.stderr) == ([], False)
    far.under(bundle, client(f"hub.hf_hub_download({TINY!r}, {WEIGHTS!r})") + "; " + download_all())
    assert downloaded(far) == FILES
    assert "gated" in far.mirror("inspect", bundle)
    assert len(json.loads(far.mirror("inspect", "--sbom", bundle))["components"]) == 1


@pytest.mark.parametrize("token", [None, APPROVED])
def test_a_recording_passes_on_no_offer_of_xet(hub, tiny, record, near, token):
    hub.page_size = 1000
    curl = "curl -fsSLi" + (f" -H 'Authorization: Bearer {token}'" if token else "")
    asked = [
        f"-I -H 'Accept: application/vnd.xet-fileinfo+json' {file_url(WEIGHTS)}",
        f"-D - -o weights {file_url(WEIGHTS, tiny.find('main'))}",
        api_url("tree/main"),
        f"-d paths={WEIGHTS} {api_url('paths-info/main')}",
    ]
    record("; ".join(f"{curl} {words}" for words in asked))
    assert re.findall(r"(?i)x-xet-|xet-auth|xetHash", near.stdout) == []


@pytest.mark.parametrize("breaks", [0, 2])
def test_a_recording_asks_for_ranges_if_a_whole_file_is_refused(hub, tiny, record, near, serve, breaks):
    hub.refuses_whole, hub.most_per_range, hub.breaks = True, 70_000, breaks
    bundle = record(f"curl -fsSLO {file_url(WEIGHTS)}")
    assert near.read(WEIGHTS) == ask(serve(bundle), file_url(WEIGHTS)).body == BODY
