"""serve --users"""

import base64
import http.client
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from machines import eventually

URL = "https://files.test/a.bin"
PLAIN = URL.replace("https", "http")
FETCH = "/fetch/files.test/a.bin"
FRESH = {"Cache-Control": "max-age=600"}
ODD = "p@ss:w%41 'é$"


def basic(login="ann:one"):
    return "Basic " + base64.b64encode(login.encode()).decode()


def as_proxy(login="ann:one"):
    return f"Proxy-Authorization: {basic(login)}"


def as_site(login="ann:one"):
    return f"Authorization: {basic(login)}"


@pytest.fixture
def users(far):
    def write(*flags, **passwords):
        lines = [far.run("htpasswd", "-nbB", *flags, name, password) for name, password in passwords.items()]
        return far.write("users", "".join(lines))

    return write


@pytest.fixture
def daemon(cache, users, origin):
    origin.put(URL, b"body", FRESH)
    origin.put(PLAIN, b"body", FRESH)
    return cache("--users", users(ann="one", bob=ODD), "--tunnel", "cdn.test", "--transparent", "127.0.0.1:0")


def test_every_route_but_the_health_check_asks_for_a_login(daemon, origin):
    for _ in range(3):  # So that the reply is ready in memory.
        assert daemon.get(PLAIN, as_proxy())[::2] == daemon.get(FETCH, as_site())[::2] == (200, b"body")
    asked = len(origin.seen)
    for login in ("ann:two", "ann:", "ann", "eve:one", "bob:one", "ann:one\0more", ":one", None):
        proxy, site = ([as_proxy(login)], [as_site(login)]) if login else ([], [])
        for target, method in ((PLAIN, "GET"), ("files.test:443", "CONNECT"), ("cdn.test:443", "CONNECT")):
            status, head, _ = daemon.get(target, *proxy, method=method)
            assert status == 407
            assert "Proxy-Authenticate: Basic" in head
        for path in (FETCH, "/", "/env.sh", "/ca.pem", "/metrics", "/api/v1/status", "/simple/a/", "/v2/", "/healthz/"):
            status, head, _ = daemon.get(path, *site)
            assert status == 401
            assert "WWW-Authenticate: Basic" in head
    assert daemon.get(PLAIN, as_site())[0] == daemon.get("http://files.test/healthz")[0] == 407
    assert daemon.get("/healthz")[0] == daemon.get("/metrics", as_site(f"bob:{ODD}"))[0] == 200
    assert len(origin.seen) == asked


def test_a_transparent_port_is_no_way_round(daemon, far, origin):
    assert "transparent clients cannot log in" in eventually(lambda: "warning" in (log := daemon.log()) and log)
    port = re.search(r"transparent clients on [\d.]+:(\d+)", daemon.log())[1]
    curl = ["curl", "-fsSk", "--connect-to", f"::127.0.0.1:{port}"]
    assert all("407" in far.run(*curl, url, status=22) for url in (URL, PLAIN))
    far.run(*curl, "https://cdn.test/", status=35)
    assert not origin.seen


def test_the_login_goes_neither_upstream_nor_into_the_log(daemon, far, origin, repository):
    repository("https://git.test/acme/tool").commit({"v": "1"})
    proxy = daemon.url.replace("//", "//ann:one@")
    assert far.run("curl", "-fsSk", "-x", proxy, URL) == "body"
    far.run("git", "-c", f"http.proxy={proxy}", "-c", "http.sslVerify=false", "clone", "https://git.test/acme/tool")
    far.run("git", "clone", f"{proxy}/fetch/git.test/acme/tool", "fetched")
    assert daemon.get(f"{daemon.url}/fetch/files.test/a.bin?1", as_proxy(), as_site())[0] == 200
    assert "; hit" in daemon.get(FETCH, as_site())[1]
    assert not any("Authorization" in name for _, headers in origin.seen for name in headers)
    eventually(lambda: re.search(r"a\.bin 200 hit .* user=ann\n", daemon.log()))
    assert ":one" not in daemon.log()
    assert basic()[6:] not in daemon.log()


def test_a_login_for_upstream_still_gets_there(daemon, origin):
    daemon.get(PLAIN + "?1", as_proxy(), as_site("own:secret"))
    assert origin.seen[-1][1]["Authorization"] == basic("own:secret")


def test_each_request_of_a_connection_needs_it(daemon):
    link = http.client.HTTPConnection("127.0.0.1", daemon.port, timeout=30)
    statuses = []
    for login in (None, "ann:one", "ann:one", "ann:one", None, "ann:two", "ann:one"):
        link.request("GET", PLAIN, headers={"Proxy-Authorization": basic(login)} if login else {})
        with link.getresponse() as response:
            statuses.append((response.read() and response.status, response.will_close))
    assert statuses == [(status, False) for status in (407, 200, 200, 200, 407, 407, 200)]


@pytest.mark.threads
def test_a_reload_ends_a_login_even_in_an_open_tunnel(daemon, users, far):
    link = http.client.HTTPConnection("127.0.0.1", daemon.port, timeout=30)
    link.set_tunnel("files.test", 443, {"Proxy-Authorization": basic()})

    def status():
        link.request("GET", "/a.bin")
        with link.getresponse() as response:
            return response.read() and response.status

    first = status()
    far.write("users", far.read("users") + b"cat:password\n")
    assert re.search(r"not reloaded.*users:5: ", daemon.reload())
    assert status() == first != 407
    users(ann="two", cat="three")
    daemon.reload()
    assert status() == 407
    logins = ["ann:one", f"bob:{ODD}", "ann:two", "cat:three"] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda login: daemon.get("/", as_site(login))[0], logins)) == [401, 401, 200, 200] * 4


def test_the_json_log_names_the_user(serve, users):
    daemon = serve(flags=["--users", users(ann="one"), "--log-format", "json"])
    daemon.get("/", as_site())
    assert json.loads(eventually(lambda: re.search(r'.*"request".*', daemon.log()))[0])["user"] == "ann"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(serve, far, encoding):
    line = "zoë:" + far.run("openssl", "passwd", "-6", "one").strip()
    far.write("etc/users", f"# The lab\r\n\r\n  {line}:a remark \r\n".encode(encoding))
    daemon = serve(flags=["--config", far.write("etc/mirror.toml", 'users = "users"\n')])
    assert daemon.get("/", as_site("zoë:one"))[0] == 200


def test_a_bad_line_is_named_and_not_shown(far, users):
    good = users(ann="one").read_text().strip()
    weak = [far.run("htpasswd", "-nb", kind, "bob", "hunter2").strip() for kind in ("-m", "-s", "-d")]
    for line in ["hunter2", "bob:hunter2", "bob:", good[3:], "bob" + good[3:-1], good, *weak]:
        far.write("users", f"{good}\n{line}\n")
        error = far.mirror("serve", "--users", "users", status=2)
        assert "users:2: " in error
        assert "hunter2" not in error
    assert "no user" in far.mirror("serve", "--users", far.write("users", "# Nobody\n"), status=2)
    assert "absent" in far.mirror("serve", "--users", "absent", status=2)
