import fcntl
import os
import pty
import signal
import socket
import subprocess
import termios
from pathlib import Path

import pytest
from machines import eventually, needs_root
from samples import FRAME, URL, entry

pytestmark = pytest.mark.skipif(
    subprocess.run(["unshare", "-Urnm", "true"], capture_output=True).returncode != 0,
    reason="this system forbids user namespaces",
)
GET = f"env -i curl -fsS {URL}"
ISOLATE = ("run", "--isolate")


@pytest.fixture
def isolated(pack_files, far):
    far.mirror("import", pack_files({URL: b"a"}))
    return lambda script, *flags, status=0: far.mirror(*ISOLATE, *flags, "--", "sh", "-ec", script, status=status)


def is_running(number):
    try:
        return Path(f"/proc/{number}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize(
    "client",
    [
        f"curl -fsS {URL}",
        GET,
        GET.replace("https", "http"),
        f"{GET} --cacert /etc/ssl/certs/ca-certificates.crt --capath /nonexistent",
        f"env -i wget -4 -qO- {URL}",
        """env -i SSL_CERT_FILE=/dev/null python3 -c 'import http.client
link = http.client.HTTPSConnection("files.test")
link.request("GET", "/a.bin")
print(link.getresponse().read().decode(), end="")'""",
    ],
)
def test_clients_reach_and_trust_the_mirror_with_or_without_the_proxy(isolated, client):
    assert isolated(client, "--strict") == "a"


def test_git_clones_without_its_settings(pack, repository, far):
    repository(FRAME).commit({"file": "text"})
    far.mirror(*ISOLATE, pack(entry("git", url=FRAME)), "--", "env", "-i", "git", "clone", FRAME)
    assert far.read("frame/file") == b"text"


def test_misses_and_other_ports_are_reported_and_fail_strict(isolated):
    assert f"{URL}2" in isolated(f"{GET}2 || true", "--strict", status=125)
    other_port = "env -i curl -s https://files.test:8443/ || true"
    assert "port 8443, after looking up files.test" in isolated(other_port, "--strict", status=125)


def test_the_hosts_loopback_is_out_of_reach_but_the_commands_own_works(isolated, far):
    with socket.create_server(("127.0.0.1", 0)) as outside:
        port = outside.getsockname()[1]
        isolated(f"curl -sm 20 http://127.0.0.1:{port}", "--strict", status=7)
        script = f"""import socket
server = socket.create_server(("127.0.0.1", {port}))
for name in "localhost", socket.gethostname():
    print(socket.create_connection((name, {port})).getpeername()[1])"""
        assert isolated(f"python3 -c '{script}'", "--strict").split() == [str(port)] * 2


def test_the_command_keeps_its_words_its_input_and_its_status(isolated, far):
    assert far.mirror(*ISOLATE, "--", "printf", "%s|", "", "--", "a b") == "|--|a b|"
    assert far.run("sh", "-c", "echo in | mirror run --isolate -- cat") == "in\n"
    isolated("exit 42", status=42)
    isolated("kill -9 $$", status=137)
    assert "absent" in far.mirror(*ISOLATE, "--", "absent", status=127)
    script = far.write("no-shebang", "echo ran")
    assert "no-shebang" in far.mirror(*ISOLATE, "--", script, status=126)
    script.chmod(0o755)
    assert far.mirror(*ISOLATE, "--", script) == "ran\n"
    state = "id -un; id -g; ls /proc/self/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status"
    assert isolated(state) == far.mirror("run", "--", "sh", "-ec", state)


def test_the_command_cannot_change_its_mounts_or_its_network(isolated):
    net_admin, sys_admin = 1 << 12, 1 << 21
    masks = [int(line.split()[1], 16) for line in isolated("grep ^Cap /proc/self/status").splitlines()]
    assert {mask & (net_admin | sys_admin) if os.geteuid() == 0 else mask for mask in masks} == {0}


@needs_root
def test_root_uses_others_files_and_becomes_them(isolated, far):
    theirs = far.write("theirs", "b")
    theirs.chmod(0o600)
    os.chown(theirs, 4321, 4321)
    script = f"cat theirs; chown 4322 theirs; setpriv --reuid 4321 --regid 4321 --clear-groups {GET}"
    assert far.mirror(*ISOLATE, "--", "sh", "-ec", script, umask=0o077) == "ba"
    assert theirs.stat().st_uid == 4322


@pytest.mark.parametrize("typed", [False, True])
def test_an_interrupt_reaches_the_command_and_the_mirror_outlasts_it(isolated, far, typed):
    script = f"trap '{GET}; exit 7' INT; : </dev/tty; touch ready; while :; do sleep 0.05; done"
    keyboard, terminal = pty.openpty()
    options = {"stdin": terminal, "start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
    with far.start("env", "--default-signal", "mirror", *ISOLATE, "--", "sh", "-c", script, **options) as process:
        eventually((far.home / "ready").exists)
        if typed:
            os.write(keyboard, b"\x03")
        else:
            process.send_signal(signal.SIGINT)
        assert (process.communicate()[0], process.returncode) == ("a", 7)
    os.close(keyboard)
    os.close(terminal)


def test_nothing_lingers_after_the_command_or_after_a_kill(isolated, far):
    assert not is_running(int(isolated("sleep 60 & echo $!")))
    script = "trap '' TERM; setsid sleep 60 & echo $$ $!; wait"
    with far.start("mirror", *ISOLATE, "--", "sh", "-c", script) as process:
        numbers = process.stdout.readline().split()
        assert [is_running(number) for number in numbers] == [True, True]
        process.kill()
        eventually(lambda: not any(map(is_running, numbers)))


def test_a_dangling_resolv_conf_and_a_hosts_entry_do_no_harm(isolated, far):
    script = f"""mkdir etc; cp -r /etc/ssl /etc/nsswitch.conf etc 2>/dev/null || true
ln -s /nonexistent etc/resolv.conf; echo 127.0.0.1 files.test >etc/hosts
mount --bind etc /etc; mirror run --isolate -- {GET}"""
    assert far.run("unshare", "-Urm", "sh", "-ec", script) == "a"


def test_where_namespaces_are_forbidden_the_command_is_not_run(far):
    script = "echo 0 >/proc/sys/user/max_user_namespaces; mirror run --isolate -- touch ran"
    message = far.run("unshare", "-Ur", "sh", "-ec", script, status=125)
    assert "user namespaces" in message
    assert "sysctl -w user.max_user_namespaces=" in message
    assert not (far.home / "ran").exists()


def test_a_fresh_home_can_hold_programs_where_the_store_cannot(far):
    install = 'cp /bin/echo "$HOME"; "$HOME/echo" ran'
    script = f"""mkdir disk; mount -t tmpfs -o noexec none disk
TMPDIR=$PWD/disk mirror run --store disk/store --isolate --fresh-home -- sh -ec '{install}'"""
    assert far.run("unshare", "-Urm", "sh", "-ec", script) == "ran\n"
