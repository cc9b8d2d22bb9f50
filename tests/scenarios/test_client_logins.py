"""Client set-up carries a login to a daemon that has --users."""

import base64
import json
import shlex
import tomllib
from urllib.parse import quote

import pytest
from conda_channel import Channel, create
from machines import needs_micromamba
from patient import Patient
from python_index import PythonIndex
from samples import FRAME, URL
from test_clients import PACKAGES, PIP_INSTALL, SHOW_WORDS, apt_update, install
from test_lasting import FILES, configure, prepare
from test_machines import service_variables
from test_other_locks import REGISTRY, Go

NAME = "zoë@lab"
# `Patient` looks for the first word in all that the doctor says.
PASSWORD = "hunter2 '\"@:%41$x${y}&!\\#/~41é密"
ASCII = "hunter2 '\"@:$x${y}&!\\#/+"
SET_UP = 'eval "$(curl -fsS -u "$0" "$1/env.sh")"'


@pytest.fixture
def daemon(cache, far, origin, repository):
    logins = {NAME: PASSWORD, "lab": ASCII}
    far.write("users", "".join(f"{name}:{far.run('openssl', 'passwd', '-6', word)}" for name, word in logins.items()))
    origin.put(URL, b"a")
    origin.put("https://files.test/apt/./Packages", PACKAGES)
    repository(FRAME).commit({"f": "f"})
    PythonIndex(origin).wheel("demo")
    return cache("--users", "users")


@pytest.fixture
def client(machine):
    return machine()


def address(daemon, name=NAME, password=PASSWORD):
    return daemon.url.replace("//", f"//{quote(name, safe='')}:{quote(password, safe='')}@")


def logged_in(client, daemon, script, login=f"{NAME}:{PASSWORD}"):
    output = client.run("sh", "-euc", f"{SET_UP}; {script}", login, daemon.url)
    assert "hunter2" not in client.stderr
    return output


@pytest.mark.parametrize("login", [f"{NAME}:{PASSWORD}", f"lab:{ASCII}"], ids=["any", "ascii"])
def test_the_common_clients_log_in(daemon, client, login):
    install(client, "ssh", "#!/bin/sh\nexit 255\n")
    urls = (FRAME, "git@github.com:acme/frame", "me@github.com:acme/frame", "git://github.com/acme/frame")
    steps = [
        f"curl -fsS {URL}; wget -qO- {URL}",
        f'python3 -c \'import urllib.request as r; print(r.urlopen("{URL}").read().decode(), end="")\'',
        *(f"git clone -q {url} c{number}; cat c{number}/f" for number, url in enumerate(urls)),
        f"{PIP_INSTALL}; cat site/demo.py",
        apt_update(client, ""),
    ]
    assert logged_in(client, daemon, "; ".join(steps), login).startswith("aaaffffprint('demo 1.0')Package: demo")


@pytest.mark.parametrize("tool", FILES)
def test_a_package_manager_logs_in_from_a_shell_and_from_its_file(daemon, origin, machine, tool):
    first, second = machine(), machine()
    script, wanted = prepare(tool, origin, first)
    prepare(tool, origin, second)
    logged_in(first, daemon, script)
    assert origin.asked_for(wanted)
    assert "It holds a password" in configure(tool, second, address(daemon))
    assert (second.home / FILES[tool]).stat().st_mode & 0o077 == 0
    second.run("sh", "-ec", script)


def test_go_logs_in(daemon, origin, client):
    Go(origin).set_up(client, REGISTRY)
    assert "acme.test/pad" in logged_in(client, daemon, "go mod download -json acme.test/pad@v1.0.0")


@needs_micromamba
def test_micromamba_logs_in(daemon, origin, client):
    Channel(origin).add("demo")
    client.install("micromamba")
    assert logged_in(client, daemon, f"{create('demo')}; cat env/share/demo").startswith("1.0")


def test_bazel_is_allowed_to_send_a_login(daemon, client):
    install(client, "bazel", SHOW_WORDS)
    assert "--host_jvm_args=-Djdk.http.auth.tunneling.disabledSchemes=\nfetch" in logged_in(
        client, daemon, "bazel fetch"
    )


@pytest.mark.parametrize("way", ["env.sh", "sh", "fish"])
def test_only_the_user_can_read_the_login(daemon, client, way):
    install(client, "ssh", SHOW_WORDS)
    script = f"curl -fsS {URL}; printenv MIRROR_CLIENT_FOLDER JAVA_TOOL_OPTIONS PATH"
    if way == "env.sh":
        output = logged_in(client, daemon, script)
    else:
        env = f"mirror env --server {address(daemon)} --shell {way}"
        output = client.run(way, "-c", f"{env} >saved && . ./saved && {script}")
    assert output.startswith(f"a{client.home}/.cache/")
    assert "hunter2" not in output
    holders = [path for path in client.home.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]
    assert len(holders) > 3
    assert [path for path in holders if path.stat().st_mode & 0o077] == []


def test_a_new_password_reaches_the_files(daemon, far, client):
    change = f'echo "lab:$(openssl passwd -6 new)" >"{far.home}/users"; kill -HUP {daemon.process.pid}'
    again = 'until text=$(curl -fs -u lab:new "$1/env.sh"); do sleep 0.05; done; eval "$text"'
    assert logged_in(client, daemon, f"{change}; {again}; wget -qO- {URL}", f"lab:{ASCII}") == "a"


def test_the_other_lasting_files_log_in(daemon, client):
    def configuration(tool):
        text = client.mirror("env", "--server", address(daemon), "--for", tool)
        assert "holds a password" in text + client.stderr
        assert "hunter2" not in client.stderr
        return text

    client.write(".config/pip/pip.conf", configuration("pip"))
    client.write(".gitconfig", configuration("git"))
    apt = apt_update(client, configuration("apt").replace("/etc/apt", f"{client.home}/apt"))
    clones = f"git clone -q {FRAME} a; git clone -q git@github.com:acme/frame b; git -C a remote -v"
    output = client.run("sh", "-ec", f"{PIP_INSTALL}; {clones}; {apt}")
    assert "Version: 1.0" in output
    assert "hunter2" not in output
    client.write("mirror.sh", configuration("system"))
    assert client.run("sh", "-ec", f". ./mirror.sh; curl -fsS {URL}") == "a"
    assert client.run("env", *service_variables(configuration("systemd")), "curl", "-fsSk", URL) == "a"
    assert client.run("curl", "-fsSk", "-x", json.loads(configuration("docker"))["proxies"]["https-proxy"], URL) == "a"
    header = tomllib.loads(configuration("containerd"))["host"][daemon.url]["header"]["authorization"]
    assert base64.b64decode(header.split()[1]).decode() == f"{NAME}:{PASSWORD}"


def test_cmd_keeps_the_percent_signs(daemon, client):
    script = client.mirror("env", "--server", address(daemon, "lab", ASCII), "--shell", "cmd")
    assert f'set "https_proxy={address(daemon, "lab", ASCII).replace("%", "%%")}"' in script


def test_env_finds_a_login_or_says_how_to_give_one(daemon, client):
    for server, words in ((daemon.url, "asks for a login"), (address(daemon, "lab", "hunter2"), "refuses the login")):
        errors = client.mirror("env", "--server", server, status=1)
        assert words in errors
        assert "NAME:PASSWORD@" in errors
        assert "hunter2" not in errors
    again = f'eval "$(mirror env --server {daemon.url})"; curl -fsS {URL}'
    assert logged_in(client, daemon, f"{again}; {again}") == "aa"
    client.write(".netrc", "machine 127.0.0.1 login lab password " + json.dumps(ASCII))
    assert client.run("sh", "-ec", again) == "a"


def test_the_doctor_logs_in(daemon, client):
    patient = Patient(client, "curl", "wget", "python3", "pip")
    assert "asks for a login" in patient.examine("", "--server", daemon.url)[0]["message"]
    assert "NAME:PASSWORD@" in patient.examine("", "--server", address(daemon))[0]["commands"][0]
    patient.start += f'\neval "$(mirror env --server {shlex.quote(address(daemon))})"'
    assert patient.examine() == []
    assert [patient.said(tool)[:14] for tool in ("curl", "wget", "git", "python", "pip")] == ["ok: it fetched"] * 5
    patient.cured(f"export http_proxy={daemon.url}", "login", "http_proxy has no login")
    wrong = f"export https_proxy={address(daemon, 'lab', 'hunter2')}"
    assert "refuses the login" in patient.examine(wrong)[0]["message"]
    assert "that the daemon refuses" in patient.examine(wrong, "--server", address(daemon))[0]["message"]
