"""`mirror doctor` on the way to a daemon, and on the machine's clock, git, disks and store."""

import email.utils
import json
import os
import re
import signal
import socket
import sqlite3
import time

import pytest
from machines import needs_namespaces
from patient import SECRET, Patient, listening

UNSHARED = ("unshare", "-Urnm")
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"


@pytest.fixture
def patient(machine):
    return Patient(machine())


def only(faults, check):
    assert [fault["check"] for fault in faults] == [check]
    return "\n".join([f"{faults[0]['status']}: {faults[0]['message']}", *faults[0]["commands"]])


def test_a_machine_with_no_daemon_or_a_company_proxy_is_well(patient):
    assert (patient.examine(), patient.report["server"]) == ([], None)
    with listening(lambda request: b"HTTP/1.1 407 Log In\r\nContent-Length: 0\r\n\r\n") as proxy:
        login = proxy.url.replace("//", f"//me:{SECRET}@")
        assert patient.examine(f"export https_proxy={login} http_proxy={login}") == []
        assert "not a mirror" in patient.said("daemon")
        assert [b"uthorization" in request for request in proxy.seen] == [False]
    assert "only an http:// proxy" in only(patient.examine("export all_proxy=socks5://127.0.0.1:1"), "proxy")
    patient.cured("export SSL_CERT_FILE=/gone.pem", "authority", "failed: SSL_CERT_FILE names /gone.pem, which is gone")
    assert not (patient.machine.home / ".local").exists()


def test_a_port_that_refuses_or_drops_connections(patient):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*bound.getsockname())
        said = only(patient.examine("", "--server", f"http://me:{SECRET}@{address}"), "daemon")
        assert (
            said == f"failed: nothing listens on {address}: the connection is refused\nmirror serve --listen {address}"
        )
        assert "https_proxy is set, but nothing listens" in only(
            patient.examine(f"export https_proxy={address}"), "daemon"
        )
        bound.listen(0)
        with socket.create_connection(bound.getsockname()):  # The queue is now full.
            assert f"connecting to {address} timed out" in only(patient.examine("", "--server", address), "daemon")


def test_a_daemon_that_is_stopped(serve, patient):
    daemon = serve()
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)  # Its threads stop one by one.
    try:
        assert "does not answer" in only(patient.examine("", "--server", daemon.url), "daemon")
    finally:
        daemon.process.send_signal(signal.SIGCONT)


@needs_namespaces
def test_a_name_that_is_not_found_and_a_network_that_is_down(patient):
    patient.examine("", "--server", "nowhere.invalid:3143", within=UNSHARED)
    assert "failed: cannot look up nowhere.invalid" in patient.said("daemon")
    patient.examine("", "--server", "127.0.0.1:3143", within=UNSHARED)
    assert "failed: cannot connect to 127.0.0.1:3143: Network is unreachable" in patient.said("daemon")


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (b"SSH-2.0-OpenSSH\r\n\r\n", "it does not speak HTTP"),
        (NOT_FOUND, "for /ca.pem it answers 404 Not Found"),
        (b"HTTP/1.1 200 OK\r\n\r\n<html>", "for /ca.pem it answers 200 OK"),
        (b"HTTP/1.1 302 Found\r\nLocation: /login\r\n\r\n", "for /ca.pem it answers 302 Found"),
    ],
)
def test_something_else_on_the_port(patient, answer, words):
    with listening(lambda request: answer) as server:
        assert f"is not a mirror: {words}" in only(patient.examine("", "--server", server.url), "daemon")
        assert len(server.seen) == 1


def test_a_daemon_that_refuses_this_client(serve, patient):
    url = serve(flags=["--allow", "192.0.2.0/24"]).url
    for faults in (patient.examine("", "--server", url), patient.examine(f"export https_proxy={url}")):
        assert "refuses this client: 403" in only(faults, "daemon")
        assert "must add 127.0.0.1 to the clients" in faults[0]["remedy"]
        assert faults[0]["commands"] == []  # --allow with this address alone would shut the others out.


def test_a_front_that_passes_no_tunnel(serve, patient):
    daemon = serve()
    with listening(lambda request: NOT_FOUND if request.startswith(b"CONNECT") else daemon.exchange(request)) as front:
        assert "fails through the daemon: 404" in only(patient.set_up(front).examine(), "https")


def test_a_shell_that_was_set_up_and_now_leads_to_something_else(serve, patient):
    patient.set_up(serve())
    with listening(lambda request: NOT_FOUND) as other:
        moved = "export " + " ".join(
            f"{name}={other.url}" for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
        )
        patient.cured(moved, "proxy", "failed: https_proxy is")  # As a .bashrc does under `mirror run -- bash`.
        assert "is not a mirror" in only(patient.examine(f"{moved} CARGO_HTTP_PROXY={other.url}"), "daemon")


@pytest.mark.parametrize(("skew", "words"), [(0, None), (-1200, "20 minutes ahead of"), (8 * 3600, "8 hours behind")])
def test_an_older_daemon_and_its_clock(serve, machine, skew, words):
    daemon = serve()

    def older(request):
        if b"/api/v1/" in request:
            return NOT_FOUND
        date = email.utils.formatdate(time.time() + skew, usegmt=True)
        return re.sub(rb"Date: [^\r]*", f"Date: {date}".encode(), daemon.exchange(request))

    with listening(older) as relay:
        patient = Patient(machine(), "curl").set_up(relay)
        faults = patient.examine()
        assert patient.said("curl") == "ok: its settings lead to the daemon, and trust it"
        if words:
            assert words in only(faults, "clock")
        else:
            assert faults == []
            patient.cured("unset CURL_CA_BUNDLE SSL_CERT_FILE", "curl", "does not trust")
        assert [request for request in relay.seen if b"mirror.invalid" in request] == []


def test_an_authority_that_has_expired(serve, far, patient):
    far.write("ca.ext", "basicConstraints=critical,CA:TRUE\nkeyUsage=keyCertSign\nsubjectKeyIdentifier=hash")
    far.run("sh", "-c", "openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=Site -keyout k >r")
    far.run("sh", "-c", "openssl x509 -req -in r -key k -extfile ca.ext -days -1 -out c")
    faults = patient.set_up(serve(flags=["--ca-cert", "c", "--ca-key", "k"])).examine()
    assert [fault["check"] for fault in faults] == ["https", "clock"]
    assert "authority is valid only from" in patient.said("clock")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "failed: git is not on PATH"),
        ("echo git version 1.8.3.1", "is 1.8.3.1, and mirror needs 2.7 or newer"),
        ("echo git version 2.7.4", "which works, but without --deepen"),
        ("echo git version 2.17.1", "which works, but without protocol v2"),
        ("echo no libpcre >&2; exit 127", "does not give its version: it exits with 127, saying no libpcre"),
    ],
)
def test_git_that_is_missing_old_or_broken(patient, script, words):
    (patient.tools / "git").unlink()
    if script:
        patient.script("git", script)
    said = only(patient.examine(), "git-version")
    assert words in said
    assert said.startswith("warning" if "works" in words else "failed")


@needs_namespaces
@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("size=40g", "ok", "has 40.0 GiB free"),
        ("size=500m", "warning", "is small, and would soon be full: it has 500.0 MiB free"),
        ("size=10m", "failed", "is nearly full: it has 10.0 MiB free"),
        ("size=40g,nr_inodes=20", "failed", "room for 19 more files"),
    ],
)
def test_disks_that_are_nearly_full(machine, options, status, words):
    patient = Patient(machine(), "mount")
    script = f"mkdir disk; mount -t tmpfs -o {options} none disk; export TMPDIR=$PWD/disk MIRROR_STORE=disk/new/store"
    patient.examine(script, within=UNSHARED)
    for check in ("store-disk", "tmp-disk"):
        assert re.match(f"{status}: the disk of .*/disk .*{words}", patient.said(check))


@needs_namespaces
def test_the_daemons_disk_and_a_store_that_is_read_only(far):
    mount = "mkdir -p disk; mount -t tmpfs -o size=20m none disk; mirror list --store disk/store;"
    for script, check, words in (
        ("mirror run --store disk/store -- mirror doctor", "daemon-disk", "the daemon's disk is nearly full"),
        ("mount -o remount,ro,bind disk; mirror doctor --store disk/store", "store", "Read-only file system"),
    ):
        far.run("unshare", "-Urm", "sh", "-ec", f"{mount} {script} --json", status=1)
        (found,) = (found for found in json.loads(far.stdout)["checks"] if found["check"] == check)
        assert (found["status"], words in found["message"]) == ("failed", True)


def test_a_temporary_folder_that_is_missing(patient):
    assert "failed: cannot write in /gone" in only(patient.examine("export TMPDIR=/gone"), "tmp-disk")
    patient.cured("export TMPDIR=/gone", "tmp-disk", "failed")


def test_a_store_that_cannot_be_used(patient, pack_files, serve):
    home = patient.machine
    home.mirror("import", pack_files({"https://files.test/a": b"a"}))
    home.mirror("ca")
    assert (patient.examine(), patient.said("store")) == ([], f"ok: {home.store} opens, and has 1 snapshot")
    for name, content, words in (
        ("index.db", b"x" * 9000, "index.db"),
        ("index.db", b"", "no index.db"),
        ("ca/ca.key", b"x", "no key"),
    ):
        (home.store / name).write_bytes(content)
        (fault,) = patient.examine()
        assert (fault["status"], words in fault["message"]) == ("failed", True)
        assert patient.examine(fault["commands"][0] + " >/dev/null") == []
    home.write("file", "")
    assert "Not a directory" in only(patient.examine("", "--store", "file/store"), "store")
    assert "neither HOME nor" in only(patient.examine("unset HOME"), "store")
    index = sqlite3.connect(home.store / "index.db")
    index.execute("PRAGMA user_version = 9")
    index.close()
    assert re.match("failed: .* store format 9", only(patient.examine(), "store"))
    assert only(patient.set_up(serve()).examine(), "store").startswith("warning")
