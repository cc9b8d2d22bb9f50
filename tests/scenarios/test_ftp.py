"""An ftp URL is served, and never fetched."""

import json
import socket

import pytest
from kept import FIXTURES
from samples import URL, entry, index_of, sha256
from test_api import api

FTP = "ftp://files.test/pub/a.bin"
BODY = b"content"


@pytest.fixture
def bundle(origin, pack):
    origin.put(URL, BODY)
    return pack(entry("file", url=FTP, mirrors=[URL], sha256=sha256(BODY)))


@pytest.fixture
def ftp_site():
    """A port that the product must leave alone."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"ftp://127.0.0.1:{listener.getsockname()[1]}"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_real_clients_get_it_through_run_and_serve(bundle, origin, far, serve):
    assert [url for url, _ in origin.seen] == [URL]
    far.write("get.cmake", f"file(DOWNLOAD {FTP} ${{CMAKE_CURRENT_LIST_DIR}}/d EXPECTED_HASH SHA256={sha256(BODY)})")
    script = f"""rm -f a b c d e; curl -fsS -o a {FTP}; wget -q -O b {FTP}
        python3 -c 'import urllib.request as r; r.urlretrieve("{FTP}", "c")'; cmake -P get.cmake
        curl -fsS -o e ftp://anonymous:me@files.test:21/pub/a.bin; cat a b c d e"""
    assert far.under(bundle, script) == BODY.decode() * 5
    assert far.via(serve(bundle), script) == BODY.decode() * 5
    assert far.mirror("get", FTP) == BODY.decode()


def test_a_path_or_a_rewrite_will_do_and_nothing_else(origin, pack, near):
    for error in (pack(entry("file", url=FTP), status=1), near.mirror("pack", FTP, status=1)):
        assert all(part in error for part in (FTP, "does not fetch over ftp", "mirrors = ", "path = "))
    assert origin.seen == []
    near.write("by hand", "local")
    pack(entry("file", url=FTP, path="by hand"))
    assert near.mirror("get", FTP) == "local"
    origin.put(URL, BODY)
    pack(entry("file", url=FTP), "--rewrite", "ftp://files.test/pub/=https://files.test/")
    assert near.mirror("get", FTP) == BODY.decode()


def test_a_sites_ftp_and_web_trees_are_kept_apart(bundle, serve):
    daemon = serve(bundle)
    urls = [FTP, URL, FTP.replace("ftp:", "http:"), URL.replace("https:", "ftp:")]
    assert [daemon.get(url)[0] for url in urls] == [200, 200, 404, 404]


def test_a_miss_is_listed_and_its_follow_up_says_what_to_add(bundle, far):
    far.mirror("run", bundle, "--", "curl", "-fsS", f"{FTP}.sig", status=22)
    assert [miss["url"] for miss in json.loads(far.mirror("misses", "--json"))["misses"]] == [f"{FTP}.sig"]
    far.mirror("misses", "-o", "more.toml")
    assert f'under "mirrors", or a "path": {FTP}.sig' in far.read("more.toml").decode()


def test_a_cache_serves_what_is_held_and_explains_the_rest(bundle, origin, serve, ftp_site):
    daemon = serve(bundle, flags=["--mode", "cache", "--allow-upstream", "127.0.0.1"])
    assert daemon.read(FTP) == BODY
    for method in ("GET", "PUT"):
        status, _, text = daemon.get(f"{ftp_site}/a", method=method)
        assert (status, b"does not fetch over ftp" in text) == (501, True)


@pytest.mark.parametrize("setup", ["mirror env --server {}", "curl -fsS {}/env.sh"])
def test_a_cache_takes_over_ftp_only_if_it_holds_some(bundle, cache, serve, far, setup):
    def ftp_proxy(daemon):
        return far.run("sh", "-ec", f'eval "$({setup.format(daemon.url)})"; printf %s "${{ftp_proxy-none}}"')

    assert ftp_proxy(cache()) == "none"
    daemon = serve(bundle, flags=["--mode", "cache"])
    assert ftp_proxy(daemon) == daemon.url


def test_a_recording_leaves_ftp_as_it_was_and_explains_if_asked(near, ftp_site):
    def record(script):
        return near.mirror("record", "-o", "r.mirror", "--", "sh", "-ec", script)

    show = 'echo "${ftp_proxy-none} ${FTP_PROXY-none}"; ! grep ^ftp_proxy "$SYSTEM_WGETRC"'
    assert record(show) == "none none\n"
    near.env["ftp_proxy"] = "http://own.test:3128"
    assert record(show) == "http://own.test:3128 none\n"
    assert "does not fetch over ftp" in record(f"curl -sS --noproxy '' -x $http_proxy {ftp_site}/a")


def test_a_scan_keeps_an_ftp_url_that_has_a_copy(origin, near, far):
    origin.put(URL, BODY)
    near.write(
        "src/CMakeLists.txt", f"ExternalProject_Add(a URL {FTP} {URL})\nExternalProject_Add(b URL {FTP}.alone)\n"
    )
    near.mirror("scan", "src", "-o", "found.toml")
    assert f"{FTP}.alone is an ftp URL; give it a [[file]]" in near.stderr
    near.mirror("pack", "found.toml", "-o", "found.mirror")
    assert far.under(near.home / "found.mirror", f"curl -fsS {FTP}") == BODY.decode()


def test_only_a_bundle_with_an_ftp_url_needs_format_4(bundle, pack, serve):
    assert index_of(bundle)["format"] == 4
    assert index_of(pack(entry("file", url=URL)))["format"] == 1
    assert serve(FIXTURES / "format4-ftp.mirror").read(FTP) == BODY


def test_the_search_has_a_link_for_it(bundle, serve):
    daemon = serve(bundle)
    (file,) = api(daemon, "search/files")["files"]
    assert (file["url"], daemon.get(file["download"])[2]) == (FTP, BODY)
