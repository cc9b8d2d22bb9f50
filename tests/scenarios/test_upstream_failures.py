"""What the API and `doctor` say when upstream fails."""

import contextlib
import http.client

import pytest
from machines import eventually
from origin import Request
from patient import SECRET, Patient, listening
from samples import FRAME, HTML, PAGE, URL
from test_api import api

pytestmark = pytest.mark.threads

CHECKED = {"Cache-Control": "max-age=0", "ETag": '"1"'}


def lists(daemon, expected):
    """`expected` has each URL's count, and whether a copy stood in. Returns the causes."""

    def causes():
        failures = api(daemon, "failures")["failures"]
        found = {failure["url"]: (failure["count"], failure["stale"]) for failure in failures}
        return found == expected and [{failure["url"]: failure["cause"] for failure in failures}]

    return eventually(causes)[0]


def test_each_kind_of_failure_is_listed_until_its_url_works(origin, cache):
    kinds = ("stale", "portal.tar.gz", "busy", "dropped", "cut")
    stale, portal, busy, dropped, cut = (f"https://files.test/{kind}" for kind in kinds)
    origin.put("https://files.test/", b"\x1f\x8b good", CHECKED)
    daemon = cache()
    daemon.get(stale)
    daemon.get(portal)
    origin.put(stale, b"", status=500)
    origin.put(portal, PAGE, HTML)
    origin.put(busy, b"", status=503)
    origin.on(dropped, Request.hang_up)
    origin.on(cut, lambda request: request.send(200, bytes(500_000), cut_after=300_000))
    origin.put(URL, b"", status=404)
    assert [daemon.get(url)[0] for url in (stale, portal, busy, busy, dropped, URL)] == [200, 200, 503, 503, 502, 404]
    with contextlib.suppress(http.client.IncompleteRead, ConnectionError):
        daemon.read(cut)
    assert daemon.get(f"{URL}.new", "Cache-Control: only-if-cached")[0] == 504

    causes = lists(
        daemon, {stale: (1, True), portal: (1, True), busy: (2, False), dropped: (1, False), cut: (1, False)}
    )
    assert ("500" in causes[stale], "web page" in causes[portal], "503" in causes[busy]) == (True, True, True)
    for url in (stale, portal, busy, cut):
        del origin.scripts[url]
        daemon.get(url)
    lists(daemon, {dropped: (1, False)})


def test_no_secret_and_no_private_path_is_listed(origin, cache):
    origin.put("https://files.test/", b"", status=502)
    daemon = cache()
    daemon.get(f"{URL}?token={SECRET}")
    daemon.get(f"https://files.test/{SECRET}", f"Authorization: Bearer {SECRET}")
    assert SECRET not in str(lists(daemon, {f"{URL}?token=REDACTED": (1, False), "https://files.test/...": (1, False)}))


def test_a_repository_is_listed_whether_or_not_its_copy_stands_in(origin, repository, cache, machine):
    repository(FRAME).commit({"v": "1"})
    daemon = cache()
    machine().via(daemon, f"git clone -q {FRAME}")
    origin.put("https://github.com/", b"", status=503)
    machine().via(daemon, f"git clone -q {FRAME}; ! git clone -q {FRAME}-new")
    assert "503" in lists(daemon, {FRAME: (1, True), f"{FRAME}-new": (1, False)})[FRAME]
    origin.scripts.clear()
    machine().via(daemon, f"git clone -q {FRAME}")
    lists(daemon, {f"{FRAME}-new": (1, False)})


def test_a_tunnel_that_cannot_be_opened_is_listed(origin, cache, far):
    origin.put(URL, b"a")
    daemon = cache("--tunnel", "files.test")
    curl = ["curl", "-fs", "-x", daemon.url, "--cacert", origin.certificate, URL]
    origin.proxy_authorization = "other"
    far.run("sh", "-c", '! "$@"', "sh", *curl)
    assert "407" in lists(daemon, {"https://files.test/": (1, False)})["https://files.test/"]
    origin.proxy_authorization = None
    far.run(*curl)
    lists(daemon, {})


def test_doctor_names_the_urls_and_copes_with_a_daemon_that_cannot(origin, cache, machine):
    daemon = cache()
    patient = Patient(machine()).set_up(daemon)
    assert (patient.examine(), patient.said("upstream")) == ([], "ok: the daemon knows of no failure")
    origin.put("https://files.test/", b"", status=503)
    daemon.get(f"{URL}?token={SECRET}")
    assert [fault["check"] for fault in patient.examine()] == ["upstream"]
    assert patient.said("upstream").startswith(f"failed: the daemon could not get {URL}?token=REDACTED (1 time, ")
    for number in range(12):
        daemon.get(f"{URL}{number}")
    (other := machine()).mirror("doctor", "--server", daemon.url, status=1)
    assert (other.stdout.count(URL), "3 more URLs" in other.stdout, "No fault" in other.stdout) == (10, True, False)

    origin.put("https://files.test/other", b"a")
    daemon.get("https://files.test/other")
    eventually(lambda: all(failure["site_is_back"] for failure in api(daemon, "failures")["failures"]))
    assert {fault["status"] for fault in patient.examine()} == {"warning"}
    assert patient.said("upstream").startswith(f"warning: the daemon could not get {URL}")

    with listening(lambda request: daemon.exchange(request.replace(b"/failures", b"/unknown"))) as older:
        patient.examine("", "--server", older.url)
    assert patient.said("upstream").startswith("skipped: this daemon is too old")
