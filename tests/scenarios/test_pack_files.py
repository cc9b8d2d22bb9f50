import base64
import gzip
import json
import os
import pty
import ssl
import threading

import pytest
from samples import URL, entry, random_bytes, sha256, tar_of

ARCHIVE = "https://files.test/a.tar.gz"
TARBALL = tar_of({"a": b"content"}, "gz")
BIG = random_bytes(1_000_000)


def packed(near, url):
    near.mirror("get", url, "-o", "got")
    return near.read("got")


def test_curl_wget_and_urllib_get_the_bytes_behind_a_redirect(origin, pack, far):
    origin.put(URL, b"", {"Location": "https://cdn.test/blob?sig=a%2Bb"}, status=302)
    origin.put("https://cdn.test/blob?sig=a%2Bb", BIG)
    bundle = pack(entry("file", url=URL))
    origin.stop()
    python = f'python3 -c \'import urllib.request as r; r.urlretrieve("{URL}", "c")\''
    far.under(
        bundle, f"curl -fsS -o a {URL}; wget -q -O b {URL}; {python}; wget -q -O d {URL.replace('https', 'http')}"
    )
    assert [far.read(name) == BIG for name in "abcd"] == [True] * 4
    assert b"cdn.test" not in bundle.read_bytes()


def test_the_summary_ends_with_the_next_command(pack_files, near):
    pack_files({URL: b"a"})
    assert near.stdout.splitlines()[-1].strip() == "mirror run demo.mirror -- ./install.sh"
    assert near.stderr == f"  {URL}: 1 B\n"


def test_a_terminal_gets_bars(origin, near):
    origin.put(URL, BIG)
    screen, terminal = pty.openpty()
    near.mirror("pack", near.write("demo.toml", entry("file", url=URL)), stderr=terminal)
    assert b"\x1b[J" in os.read(screen, 65536)


def test_files_come_in_parallel(origin, pack):
    all_asked = threading.Barrier(4, timeout=20)

    def wait_for_the_others(request):
        all_asked.wait()
        request.send(body=request.url.encode())

    origin.on(URL, wait_for_the_others)
    pack("".join(entry("file", url=f"{URL}{n}") for n in range(4)), "--jobs", 4)
    assert len(origin.seen) == 4


def test_a_download_that_keeps_breaking_is_resumed_to_its_end(origin, pack, near):
    origin.on(URL, lambda request: request.send_ranged(BIG, '"1"', most=120_000))
    pack(entry("file", url=URL))
    assert packed(near, URL) == BIG
    assert [headers["Range"] for _, headers in origin.seen][:3] == [None, "bytes=120000-", "bytes=240000-"]


@pytest.mark.parametrize("server", ["honours If-Range", "ignores If-Range", "gives no validator"])
def test_two_versions_of_a_file_are_never_spliced(origin, pack, near, server):
    new = random_bytes(len(BIG), seed=2)
    etags = (None, None) if server == "gives no validator" else ('"old"', '"new"')

    def change_after_the_first_request(request):
        if len(origin.seen) == 1:
            return request.send_ranged(BIG, etags[0], most=500_000)
        if server == "ignores If-Range":
            del request.headers["If-Range"]
        request.send_ranged(new, etags[1])

    origin.on(URL, change_after_the_first_request)
    pack(entry("file", url=URL))
    assert packed(near, URL) == new


def test_a_body_that_ends_with_a_broken_tls_connection_is_not_taken_for_whole(origin, pack, near):
    unframed = {"Content-Length": None, "Connection": "close"}
    origin.on(URL, lambda r: r.send(200, BIG, unframed, cut_after=10) if len(origin.seen) == 1 else r.send(200, BIG))
    pack(entry("file", url=URL))
    assert packed(near, URL) == BIG


def test_a_busy_server_is_asked_again(origin, pack, near):
    origin.on(URL, lambda request: request.send(503 if len(origin.seen) < 3 else 200, b"a"))
    pack(entry("file", url=URL))
    assert near.stderr.count("retrying") == 1


def test_a_failed_pack_changes_nothing_and_its_downloads_are_not_lost(origin, pack, near):
    origin.put(URL, BIG)
    manifest = entry("file", url=URL, sha256=sha256(BIG)) + entry("file", url=ARCHIVE, md5="0" * 32)
    origin.put(ARCHIVE, TARBALL)
    before = near.held()
    error = pack(manifest, "--jobs", 1, status=1)
    assert f"demo.toml:4: {ARCHIVE}: md5 mismatch: expected {'0' * 32}, got " in error
    assert error.count("error:") == 1
    assert near.held() == before
    assert not list(near.home.glob("*mirror*"))

    pack(entry("file", url=URL, sha256=sha256(BIG)))
    assert len(origin.asked_for(URL)) == 1


def test_a_second_pack_fetches_only_what_is_not_pinned(origin, pack):
    origin.put("https://files.test/", b"a")
    manifest = entry("file", url=URL, md5="0cc175b9c0f1b6a831c399e269772661") + entry("file", url=f"{URL}.latest")
    pack(manifest)
    origin.seen.clear()
    pack(manifest, name="again")
    assert [url for url, _ in origin.seen] == [f"{URL}.latest"]


def test_every_failed_mirror_is_named(origin, pack):
    origin.put("https://cdn.test/a", b"other")
    error = pack(entry("file", url=URL, mirrors=["https://cdn.test/a"], sha256=sha256(b"a")), status=1)
    assert f"{URL}: the server answered 404" in error
    assert f"https://cdn.test/a: sha256 mismatch: expected {sha256(b'a')}, got {sha256(b'other')}" in error


@pytest.mark.parametrize(
    ("url", "sent", "pin", "kept"),
    [
        (ARCHIVE, TARBALL, None, TARBALL),
        (ARCHIVE, gzip.compress(TARBALL), None, TARBALL),
        (ARCHIVE, TARBALL, gzip.decompress(TARBALL), gzip.decompress(TARBALL)),
        (URL, gzip.compress(b"text"), None, b"text"),
        (URL, TARBALL, TARBALL, TARBALL),
    ],
    ids=["labelled archive", "archive gzipped again", "pin wants it decoded", "encoded text", "pin wants it as sent"],
)
def test_a_gzip_label(origin, pack, serve, url, sent, pin, kept):
    origin.put(url, sent, {"Content-Encoding": "gzip"})
    _, head, body = serve(pack(entry("file", url=url, **({"sha256": sha256(pin)} if pin else {})))).get(url)
    assert body == kept
    assert "Content-Encoding" not in head


def test_a_page_is_no_archive_whatever_its_label(origin, pack):
    origin.put(ARCHIVE, b"\n<html><body>Sign in", {"Content-Type": "application/gzip"})
    assert "HTML page" in pack(entry("file", url=ARCHIVE), status=1)
    origin.put(ARCHIVE, TARBALL, {"Content-Type": "text/html"})
    pack(entry("file", url=ARCHIVE))


def test_unpinned_bytes_that_crossed_plain_http_do_not_answer_for_https(origin, pack, near, serve):
    origin.put(URL, b"", {"Location": "http://cdn.test/a"}, status=301)
    origin.put("http://cdn.test/a", b"a")
    daemon = serve(pack(entry("file", url=URL)))
    assert "plain http" in near.stderr
    assert [daemon.get(url)[0] for url in (URL, "http://files.test/a.bin", "/fetch/files.test/a.bin")] == [
        404,
        200,
        200,
    ]


def test_a_certificate_for_another_host_or_from_a_stranger_is_refused(origin, pack, near):
    origin.put("https://", b"a")
    assert "certificate" in pack(entry("file", url="https://other.test/a"), status=1)
    del near.env["SSL_CERT_FILE"]
    assert "SSL_CERT_FILE" in pack(entry("file", url=URL), status=1)


def test_a_proxy_that_wants_a_password(origin, pack, near):
    origin.proxy_authorization = "Basic " + base64.b64encode(b"me:p@ss").decode()
    origin.put("http", b"a")
    manifest = entry("file", url=URL) + entry("file", url="http://files.test/b")
    assert "407" in pack(manifest, status=1)
    near.env |= dict.fromkeys(["http_proxy", "https_proxy"], f"http://me:p%40ss@{origin.address}")
    pack(manifest)
    assert origin.asked_for(URL)[0][1]["Proxy-Authorization"] is None


def test_credentials_are_used_flagged_and_left_behind(origin, pack, near, far, serve):
    near.write(".netrc", "machine files.test login me password hunter1")
    origin.put(URL, b"", {"Location": "https://cdn.test/a"}, status=302)
    origin.put("https://cdn.test/", b"licensed", {"Set-Cookie": "id=hunter2"})
    signed = "https://me:hunter3@cdn.test/b?token=hunter4"
    bundle = pack(entry("file", url=URL) + entry("file", url=signed))
    assert origin.asked_for(URL)[0][1]["Authorization"] == "Basic " + base64.b64encode(b"me:hunter1").decode()
    assert origin.asked_for("cdn.test/a")[0][1]["Authorization"] is None
    assert "credentials" in near.stderr
    assert far.mirror("inspect", bundle).count("fetched with credentials") == 2

    daemon = serve(bundle)
    assert "credentials" in far.stderr
    assert [daemon.get(url)[0] for url in (signed, signed + "5")] == [200, 404]
    daemon.stop()
    assert "hunter" not in near.stderr + daemon.log() + far.mirror("misses") + bundle.read_text(errors="replace")


def test_rewrites_fetch_from_elsewhere_and_the_flag_wins(origin, pack, near):
    origin.put("https://cdn.test/manifest/a.bin", b"manifest")
    origin.put("https://cdn.test/flag/a.bin", b"flag")
    manifest = '[rewrite]\n"https://files.test/" = "https://cdn.test/manifest/"\n' + entry("file", url=URL)
    pack(manifest)
    assert packed(near, URL) == b"manifest"
    pack(manifest, "--rewrite", "https://files.test/=https://cdn.test/flag/")
    assert packed(near, URL) == b"flag"


def test_a_local_file_stands_in_for_a_download(pack, near):
    manifest = entry("file", url=URL, path="by hand/a", sha256=sha256(b"a"))
    assert "by hand/a" in pack(manifest, status=1)
    near.write("by hand/a", "wrong")
    assert "sha256 mismatch" in pack(manifest, status=1)
    near.write("by hand/a", "a")
    assert str(near.home).encode() not in pack(manifest).read_bytes()
    assert packed(near, URL) == b"a"


def test_optional_entries_warn_and_keep_going_exits_3(origin, pack, near):
    origin.put(URL, b"a")
    manifest = entry("file", url=URL) + entry("file", url="https://cdn.test/extra", optional=True)
    pack(manifest)
    assert "warning: left out" in near.stderr
    pack(manifest + entry("file", url="https://cdn.test/needed"), "--keep-going", status=3)
    omissions = json.loads(near.mirror("inspect", "--json", "demo.mirror"))["omissions"]
    assert [(item["what"], item["optional"]) for item in omissions] == [
        ("https://cdn.test/extra", True),
        ("https://cdn.test/needed", False),
    ]


def test_one_url_cannot_have_two_pins(pack):
    assert "demo.toml:4" in pack(entry("file", url=URL, md5="0" * 32) + entry("file", url=URL, md5="1" * 32), status=1)


def test_mistakes_on_the_command_line_show_before_any_download(origin, pack, near):
    manifest = entry("file", url=URL, group="cuda")
    assert "nowhere" in pack(manifest, "--with", "cuda", "-o", "nowhere/a.mirror", status=1)
    assert "Choose from: cuda" in pack(manifest, "--with", "cudda", status=2)
    assert "linux-x86_64" in pack(manifest, "--platform", "linux", status=2)
    assert "nothing to pack" in pack(manifest, status=1)
    assert "jittor-1.3.1" in near.mirror("pack", "jittor", status=1)
    assert 'did you mean "pack"' in near.mirror("pakc", status=2)
    assert origin.seen == []


@pytest.mark.parametrize("named_by", ["redirect", "disposition"])
def test_an_archive_is_known_by_any_of_its_names(origin, pack, near, named_by):
    target = ARCHIVE if named_by == "redirect" else "https://cdn.test/1"
    headers = {"Content-Disposition": 'attachment; filename="a.tgz"'} if named_by == "disposition" else {}
    origin.put(URL, b"", {"Location": target}, status=302)
    origin.put(target, TARBALL, headers | {"Content-Encoding": "gzip"})
    pack(entry("file", url=URL))
    assert packed(near, URL) == TARBALL
    for body, complaint in ((b"<html>Sign in", "HTML page"), (b"", "empty file")):
        origin.put(target, body, headers)
        assert complaint in pack(entry("file", url=URL), status=1)


def test_a_login_does_not_follow_a_redirect_to_plain_http(origin, pack, near):
    near.write(".netrc", "machine files.test login me password hunter1")
    origin.put(URL, b"", {"Location": "http://files.test/plain"}, status=302)
    origin.put("http://files.test/plain", b"a")
    pack(entry("file", url=URL))
    assert [headers["Authorization"] is not None for _, headers in origin.seen] == [True, False]


def test_a_pin_vouches_for_a_body_that_ends_with_a_broken_tls_connection(origin, pack):
    origin.on(URL, lambda r: r.send(200, b"whole", {"Content-Length": None, "Connection": "close"}, cut_after=5))
    pack(entry("file", url=URL, sha256=sha256(b"whole")))
    assert len(origin.seen) == 1


def test_a_password_with_a_slash_stays_out_of_errors(pack, near):
    url = "https://me:hunter/2@files.test/a"
    assert "hunter" not in pack(entry("file", url=url), status=1) + near.mirror("pack", url, status=1)


def test_keep_going_with_nothing_to_show_replaces_nothing(origin, pack, near):
    origin.put(URL, b"a")
    pack(entry("file", url=URL))
    assert "nothing of demo" in pack(entry("file", url="https://cdn.test/gone"), "--keep-going", status=1)
    assert packed(near, URL) == b"a"


@pytest.mark.parametrize("kind", ["file", "git"])
def test_a_pack_of_optional_entries_that_got_nothing_fails(pack, near, kind):
    assert "nothing of demo could be had" in pack(entry(kind, url=URL, optional=True), status=1)
    assert not list(near.home.glob("*mirror*"))
    assert "demo" not in near.mirror("list")


@pytest.mark.parametrize(
    ("days", "host", "signer", "cause", "needs_ca"),
    [
        (-1, "files.test", "trusted", "has expired", False),
        (-1, "files.test", "itself", "has expired", False),
        (1, "other.test", "trusted", "hostname mismatch", False),
        (1, "files.test", "itself", "self-signed", True),
        (1, "files.test", "unknown", "incomplete chain", True),
    ],
)
def test_a_bad_certificate_gets_remedies_that_work(origin, pack, near, days, host, signer, cause, needs_ca):
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    signing = {
        "trusted": "-CA ca.pem -CAkey ca.key",
        "unknown": "-CA ca.pem -CAkey ca.key",
        "itself": "-key site.key",
    }
    script = f"""openssl req -x509 {key} -subj /CN=unknown -keyout ca.key -out ca.pem
        openssl req {key} -subj /CN={host} -keyout site.key -out site.csr
        openssl x509 -req -in site.csr {signing[signer]} -days {days} >site.pem"""
    near.run("sh", "-ec", script)
    if signer == "trusted":
        near.env["SSL_CERT_FILE"] = str(near.home / "ca.pem")
    origin.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    origin.tls.load_cert_chain(near.home / "site.pem", near.home / "site.key")
    for pin, advice in (({}, "pin the file"), ({"sha256": sha256(b"a")}, "The pin vouches")):
        error = pack(entry("file", url=URL, **pin), status=1)
        assert all(part in error for part in (cause, advice, "http://", "mirrors = ", "path = ")), error
        assert ("SSL_CERT_FILE" in error) == needs_ca
    origin.put("http://files.test/a.bin", b"a")
    pack(entry("file", url=URL, mirrors=["http://files.test/a.bin"], sha256=sha256(b"a")))
    assert packed(near, URL) == b"a"
