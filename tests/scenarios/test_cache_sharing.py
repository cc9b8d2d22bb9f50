"""What a login keeps from other clients, and what must not turn the cache off."""

import json
import re

import pytest
from samples import FRESH, HTML, PAGE, URL, entry, index_of, sha256, wheel

NAME, BODY = wheel("alpha", "1.0")
WHEEL = f"https://files.test/{NAME}"
INDEX = "https://index.test/simple"
LOGINS = [{"Authorization": "Bearer a"}, {"Cookie": "session=a"}, {"X-Api-Key": "a"}]
TOKEN_URLS = [f"{WHEEL}?jwt=hunter2", f"{WHEEL}?Policy=hunter2", f"https://files.test/t/hunter2-0123456789/{NAME}"]
PACKAGES = [
    NAME,
    "c/noarch/a-1-0.conda",
    "a/-/a-1.0.0.tgz",
    "m/org/a/1/a-1.pom.sha1",
    "v2/a/blobs/sha256:" + sha256(b"public"),
    "a/m/resolve/" + "0" * 40 + "/config.json",
    "o/r/releases/download/v1/tool",
]


@pytest.mark.parametrize("path", PACKAGES)
def test_a_package_that_needs_no_login_is_shared_whatever_clients_send(origin, cache, path):
    origin.put(url := f"https://files.test/{path}", b"public")
    daemon = cache()
    assert [daemon.read(url, login) for login in [*LOGINS, {}]] == [b"public"] * 4
    [(_, headers)] = origin.seen
    assert headers["Authorization"] is None


@pytest.mark.parametrize("url", TOKEN_URLS)
def test_a_token_in_the_url_that_the_package_does_not_need_is_left_out(origin, cache, url):
    origin.put("https://files.test/", BODY)
    daemon = cache()
    assert [daemon.read(url.replace("hunter2", token)) for token in ("hunter2", "hunter3")] == [BODY] * 2
    assert [asked for asked, _ in origin.seen] == [WHEEL]


@pytest.mark.parametrize(
    "refusal",
    [
        (401, b"who?", {}),
        (404, b"none", FRESH),
        (429, b"slow down", {}),
        (302, b"", FRESH | {"Location": "/login"}),
        (302, b"", FRESH | {"Location": f"https://cdn.test/{NAME}"}),
        (200, b"Log in", FRESH | {"Content-Type": "text/plain"}),
        (200, PAGE, FRESH | HTML),
        (200, b'{"error": "log in"}', FRESH),
    ],
)
def test_a_package_that_needs_a_login_is_given_by_upstream_alone(origin, cache, serve, far, refusal):
    origin.on(WHEEL, lambda r: r.send(*((200, BODY, FRESH) if r.headers["Authorization"] == "Bearer a" else refusal)))
    daemon = cache()
    replies = [daemon.read(WHEEL, login) for login in (LOGINS[0], {"Authorization": "Bearer b"}, {}, LOGINS[0])]
    assert replies == [BODY, refusal[1], refusal[1], BODY]
    origin.stop()
    assert BODY not in (daemon.read(WHEEL, LOGINS[0]), serve().read(WHEEL, LOGINS[0]))
    daemon.settle()
    assert BODY not in [path.read_bytes() for path in (far.store / "cache/files").iterdir()]


@pytest.mark.parametrize("refusal", [(200, PAGE, HTML), (302, b"", {"Location": "https://sso.test/?to=1"})])
def test_a_login_is_sent_when_a_release_leads_anyone_else_to_a_login_page(origin, cache, refusal):
    url = "https://files.test/o/r/releases/download/v1/tool"
    origin.on(url, lambda r: r.send(*((200, b"tool") if r.headers["Authorization"] else refusal)))
    daemon = cache()
    assert [daemon.read(url, LOGINS[0]) for _ in range(2)] == [b"tool"] * 2


@pytest.mark.parametrize("has_more", [False, True])
def test_an_export_names_the_hosts_of_private_downloads_and_holds_none(origin, cache, far, has_more):
    origin.put(private := "https://cdn.test/secret-project/a.tar.gz?jwt=hunter2", BODY, FRESH)
    origin.put("https://index.test/news", PAGE, HTML)
    origin.put(WHEEL, BODY)
    daemon = cache()
    for url in (private, private, "https://index.test/news", *[WHEEL] * has_more):
        daemon.read(url, LOGINS[1])
    far.mirror("export", "--cache", "-o", "warm.mirror")
    assert re.findall(r"fetched from (\S+) with a login", far.stderr) == ["cdn.test"]
    assert [file["url"] for file in index_of(far.home / "warm.mirror")["files"]] == [WHEEL] * has_more
    assert b"secret-project" not in far.read("warm.mirror")


def test_an_outage_does_not_send_a_login_to_the_public_package_of_that_name(origin, cache):
    public = {"Location": f"https://cdn.test/{NAME}"}
    origin.on(WHEEL, lambda r: r.send(*((200, BODY) if r.headers["Authorization"] else (302, b"", public))))
    daemon = cache()
    assert daemon.read(WHEEL, LOGINS[0]) == BODY
    origin.put(WHEEL, b"busy", status=503)
    assert daemon.get(WHEEL, "Authorization: Bearer a")[0] == 503


def test_an_npm_package_that_is_named_like_an_archive_outlasts_the_link(origin, cache, far):
    origin.put(url := "https://index.test/lodash.zip", body := b'{"name": "a"}', {"Content-Type": "application/json"})
    daemon, npm = cache(), {"Accept": "application/vnd.npm.install-v1+json"}
    daemon.read(url, npm)
    origin.stop()
    assert daemon.read(url, npm) == body
    far.mirror("export", "--cache", "-o", "warm.mirror")
    assert far.under(far.home / "warm.mirror", f"curl -fsS {url}") == body.decode()


def test_a_key_that_may_choose_the_file_is_not_left_out(origin, cache):
    origin.on(WHEEL, lambda request: request.send(200, request.url.encode()))
    daemon, urls = cache(), [WHEEL, f"{WHEEL}?key=v2", f"{WHEEL}?cache_key=7"]
    assert [daemon.read(url).decode() for url in urls] == urls


@pytest.mark.parametrize(
    ("url", "status", "headers"),
    [
        (f"{URL}?token=hunter2", 302, {"Location": "/login?next=%2Fa.bin%3Ftoken%3Dhunter2"}),
        (f"{URL}?token=hunter2", 302, {"Location": "/login?next=/a.bin?token=hunter2"}),
        ("https://files.test/t/hunter2/c/noarch/a", 200, {"Content-Location": "/t/hunter2/c/noarch/a"}),
    ],
)
def test_a_token_that_upstream_repeats_stays_out_of_a_recording(origin, near, url, status, headers):
    origin.put(url, b"a", headers, status)
    origin.put("https://files.test/login", b"who?")
    near.mirror("record", "-o", "made.mirror", "--", "curl", "-fsSL", url)
    assert "hunter2" not in json.dumps(index_of(near.home / "made.mirror")) + near.read("made.toml").decode()


def test_a_clients_accept_header_does_not_make_the_cache_keep_any_reply(origin, cache):
    origin.put(url := "https://files.test/once", b"a", {"Cache-Control": "no-store"})
    daemon = cache()
    daemon.read(url, {"Accept": "application/vnd.pypi.simple.v1+json"})
    origin.stop()
    assert daemon.get(url)[0] == 502


@pytest.mark.parametrize("url", TOKEN_URLS)
def test_a_token_stays_out_of_the_cache_and_of_bundles_which_still_answer_for_it(origin, cache, pack, near, far, url):
    origin.put(url, BODY, FRESH)
    daemon = cache()
    assert daemon.read(url) == BODY
    assert daemon.get(f"{INDEX}/alpha/{NAME}")[0] == 404
    daemon.settle()
    assert b"hunter2" not in (far.store / "cache/cache.db").read_bytes()
    packed = pack(entry("file", url=url))
    near.mirror("record", "-o", "made.mirror", "--", "curl", "-fsSO", url)
    for bundle in (packed, near.home / "made.mirror"):
        assert far.under(bundle, f"curl -fsS '{url}' | wc -c") == f"{len(BODY)}\n"
        far.under(bundle, f"curl -fsS '{url.replace('hunter2', 'hunter3')}'", status=22)
    assert b"hunter2" not in packed.read_bytes() + near.read("made.mirror") + near.read("made.toml")


@pytest.mark.parametrize("headers", [{"npm-auth-type": "web"}, {"Cookie": "__cf_bm=a; _cfuvid=b"}, {"Cookie": ""}])
def test_what_names_no_user_is_no_login(origin, cache, headers):
    origin.put(URL, b"a", FRESH)
    daemon = cache()
    assert ([daemon.read(URL, headers) for _ in range(2)], len(origin.seen)) == ([b"a"] * 2, 1)


def test_a_session_among_a_cdns_cookies_is_a_login(origin, cache):
    origin.on(URL, lambda request: request.send(200, request.headers["Cookie"].encode(), FRESH))
    daemon = cache()
    cookies = ["__cf_bm=a; id=1", "__cf_bm=a; id=2"]
    assert [daemon.read(URL, {"Cookie": cookie}).decode() for cookie in cookies] == cookies


@pytest.mark.parametrize(
    ("path", "requests"),
    [("m/org/a/1/a-1.jar", 1), ("m/org/a/maven-metadata.xml", 2), ("m/org/a/1-SNAPSHOT/a-1-20260101.120000-1.jar", 1)],
)
def test_mavens_no_store_does_not_keep_its_files_out_of_the_cache(origin, cache, path, requests):
    origin.put(url := f"https://files.test/{path}", b"a")
    daemon, maven = cache(), {"Cache-Control": "no-cache, no-store", "Pragma": "no-cache"}
    assert ([daemon.read(url, maven) for _ in range(2)], len(origin.seen)) == ([b"a"] * 2, requests)
    origin.stop()
    assert daemon.read(url, maven) == b"a"


@pytest.mark.parametrize(("directive", "requests"), [("no-cache, no-store, must-revalidate", 1), ("private", 2)])
def test_a_rule_overrides_no_store_but_not_private(origin, cache, far, directive, requests):
    origin.put(WHEEL, BODY, {"Cache-Control": directive})
    daemon = cache("--config", far.write("c.toml", entry("rule", url="files.test/*.whl", fresh="30d")))
    assert ([daemon.read(WHEEL) for _ in range(2)], len(origin.seen)) == ([BODY] * 2, requests)
    cache().read(WHEEL)
    assert len(origin.seen) == requests + 1
