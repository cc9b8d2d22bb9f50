"""Setting up whole machines, services, and jobs that have no home."""
# ruff: noqa: F811

import os
import shlex
from pathlib import Path

import pytest
from machines import needs_namespaces, needs_root
from samples import FRAME, URL
from test_clients import bundle, daemon  # noqa: F401
from test_undo import SET_UPS

FETCH = f"curl -fsS {URL}; rm -rf c; git clone -q git@github.com:acme/frame c; cat c/f"
# A copy of /etc, with one authority so that updates are quick.
OWN_SYSTEM = """mkdir root; cp -a /etc root; mount --bind root/etc /etc; mount -t tmpfs none /usr/local/share
    rm -f /etc/ca-certificates/update.d/*; find /etc/ssl/certs -type l -delete; printf OWN=1 >/etc/environment
    sed -i -n '/^mozilla/{p;q}' /etc/ca-certificates.conf"""


@pytest.fixture
def job(machine):
    one = machine()
    (one.home / "tmp").mkdir()
    one.env["TMPDIR"] = str(one.home / "tmp")
    return one


@pytest.mark.parametrize("home", [None, "/proc/absent", "/dev/null"])
@pytest.mark.parametrize("way", SET_UPS)
def test_a_job_needs_no_home(daemon, job, way, home):
    job.env = {name: value for name, value in (job.env | {"HOME": home}).items() if value}
    set_up = SET_UPS[way].format(daemon.url)
    assert job.run("sh", "-euc", f"{set_up}; {set_up}; {FETCH}") == "af"
    (folder,) = (job.home / "tmp").iterdir()
    assert (folder.stat().st_mode & 0o777, job.stderr.count(str(folder))) == (0o700, 1)
    job.run("sh", "-euc", set_up)
    assert len(list((job.home / "tmp").iterdir())) == 2


@needs_root
@pytest.mark.parametrize("way", SET_UPS)
def test_another_users_folder_is_not_used(daemon, job, way):
    script = f"{SET_UPS[way].format(daemon.url)}; printf %s $MIRROR_CLIENT_FOLDER"
    folder = job.run("bash", "-c", f"IFS=; {script}")
    os.chown(folder, 65534, 65534)
    assert Path(job.run("bash", "-c", f"IFS=; {script}")).parent == job.home / "tmp"


@pytest.mark.parametrize("way", SET_UPS)
def test_a_job_sets_up_over_the_variables_of_a_node_whose_files_it_lacks(daemon, job, way):
    set_up = SET_UPS[way].format(daemon.url)
    script = f"{set_up}; rm -r .cache; export HOME=/proc/absent; {set_up}; {FETCH}; env | grep -c .cache/mirror || :"
    assert job.run("sh", "-euc", script) == "af0\n"


@pytest.mark.parametrize("shell", ["sh", "fish"])
def test_saved_output_works_on_another_machine(daemon, machine, job, shell):
    first = machine()
    job.write("saved", first.mirror("env", "--server", daemon.url, "--shell", shell))
    first.run("rm", "-r", ".cache")
    assert job.run(shell, "-c", f". ./saved; sh -ec '{FETCH}'") == "af"


def test_a_build_step_needs_no_curl(daemon, job):
    job.write("env.sh", daemon.read("/env.sh", {"Host": f"127.0.0.1:{daemon.port}"}))
    job.install("mkdir", "wget", "keytool")
    step = f'wget -qO- {URL}; keytool -list -storepass changeit -keystore "$MIRROR_CLIENT_FOLDER/ca.jks"'
    output = job.run("sh", "-c", 'PATH=$PWD/programs; . ./env.sh && eval "$0"', step)
    assert output.startswith("a")
    assert "contains 1 entry" in output


@needs_root
@needs_namespaces
def test_a_whole_machine_is_set_up_and_put_back(daemon, far):
    text = far.mirror("env", "--server", daemon.url, "--for", "system")
    assert str(far.home) not in text
    far.write("mirror.sh", text)
    clean = "env -i PATH=/usr/bin:/bin"
    script = f"""{OWN_SYSTEM}
        cp mirror.sh /etc/profile.d; umask 077; sh /etc/profile.d/mirror.sh install; sh /etc/profile.d/mirror.sh install
        exec >report
        {clean} setpriv --reuid 65534 --regid 65534 --clear-groups sh -c 'cd /; . /etc/profile.d/mirror.sh
            curl -fsS {URL}; git ls-remote git@github.com:acme/frame HEAD | cut -f2; dirname $MIRROR_CLIENT_FOLDER'
        {clean} $(grep -v '^#' /etc/environment) wget -qO- {URL}
        {clean} curl -fsS -x {daemon.url} {URL}; grep -c ^http_proxy= /etc/environment
        apt-config dump Acquire::https::Proxy | head -n 1
        sh /etc/profile.d/mirror.sh remove >&2
        {clean} curl -fsS -x {daemon.url} {URL} || cat /etc/environment; find /etc -name '*mirror*' -newer mirror.sh"""
    far.run("unshare", "-m", "sh", "-ec", script)
    assert far.read("report").decode().splitlines() == [
        "aHEAD",
        "/etc/mirror-client",
        "aa1",
        f'Acquire::https::Proxy "{daemon.url}";',
        "OWN=1",
    ]


def test_the_machines_file_sets_a_shell_up_before_it_is_installed(daemon, job):
    job.write("mirror.sh", job.mirror("env", "--server", daemon.url, "--for", "system"))
    assert job.run("sh", "-euc", f". ./mirror.sh; {FETCH}", "build.sh", "install") == "af"


def service_variables(drop_in):
    settings = (line.removeprefix("Environment=") for line in drop_in.splitlines() if line.startswith("Environment="))
    return [shlex.split(setting)[0].replace("%%", "%") for setting in settings]


def test_a_service_needs_only_its_drop_in_and_the_authority(daemon, job):
    text = job.mirror("env", "--server", daemon.url, "--for", "systemd")
    assert str(job.home) not in text
    job.write("build.service.d/mirror.conf", text)
    job.write("build.service", "[Service]\nExecStart=/bin/true\n")
    job.run("systemd-analyze", "verify", "./build.service")
    assert "mirror.conf" not in job.stderr
    job.run("sh", "-c", "sed -n 's/^#| //p' build.service.d/mirror.conf >roots")
    variables = [word.replace("/etc/ssl/certs/ca-certificates.crt", "roots") for word in service_variables(text)]
    assert job.run("env", *variables, "sh", "-ec", f"{FETCH}; git ls-remote {FRAME} none") == "af"
