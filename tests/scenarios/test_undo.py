"""`mirror env --undo` puts a shell back as it was."""

import pytest
from test_clients import SHOW_WORDS, install

OWN = {
    "http_proxy": "http://company.test:8080",
    "all_proxy": "socks5://a 'b' $c",
    "no_proxy": "",
    "JAVA_TOOL_OPTIONS": '-Da="b c"',
    "BAZELRC": "/one,/two",
}
SET_UPS = {"env": 'eval "$(mirror env --server {})"', "env.sh": 'eval "$(curl -fsS {}/env.sh)"'}
UNDO = 'eval "$(mirror env --undo)"'


@pytest.fixture
def user(machine):
    one = machine()
    one.env |= OWN
    install(one, "sudo", SHOW_WORDS)
    return one


def variables(machine, name):
    entries = machine.read(name).decode().split("\0")[:-1]
    return {key: value for key, value in (entry.split("=", 1) for entry in entries) if key != "_"}


@pytest.mark.parametrize("shell", ["dash", "bash", "zsh"])
@pytest.mark.parametrize("way", SET_UPS)
def test_two_set_ups_are_undone(serve, cache, user, shell, way):
    first, second = (SET_UPS[way].format(daemon.url).replace("curl", "curl -x ''") for daemon in (serve(), cache()))
    script = f"env -0 >before; {first}; {second}; env -0 >during; {UNDO}; env -0 >after; {UNDO}; set >names"
    user.run(shell, "-euc", script)
    assert variables(user, "after") == variables(user, "before")
    assert b"\n_mirror" not in user.read("names")
    during = variables(user, "during")
    assert during["BAZELRC"] == f"/one,/two,{during['MIRROR_CLIENT_FOLDER']}/bazelrc"
    assert (during["PATH"].count("/sudo:"), during["JAVA_TOOL_OPTIONS"].count("trustStore")) == (1, 1)


def test_fish_is_undone(serve, cache, user):
    first, second = (f"mirror env --server {daemon.url} --shell fish | source" for daemon in (serve(), cache()))
    undo = "mirror env --undo --shell fish | source"
    script = f"{undo}; and env -0 >before; and {first}; and {second}; and env -0 >during; and {undo}; and env -0 >after"
    user.run("fish", "-c", script)
    assert variables(user, "after") == variables(user, "before")
    during = variables(user, "during")
    assert during["BAZELRC"] == f"/one,/two,{during['MIRROR_CLIENT_FOLDER']}/bazelrc"


def test_a_child_shell_undoes_with_no_program_and_no_server(serve, far):
    daemon = serve()
    script = f"""kill -STOP {daemon.process.pid}; trap 'kill -CONT {daemon.process.pid}' EXIT
        PATH=/venv:$PATH /bin/sh -ec '. "$MIRROR_CLIENT_FOLDER/undo.sh"; echo "$PATH ${{https_proxy-unset}}"'"""
    assert far.via(daemon, script) == f"/venv:{far.env['PATH']} unset\n"


def test_a_variable_that_was_not_exported_is_not_afterwards(serve, far):
    script = f"no_proxy=own; {SET_UPS['env'].format(serve().url)}; {UNDO}; echo $no_proxy; printenv no_proxy || echo no"
    assert far.run("sh", "-euc", script) == "own\nno\n"


def test_undo_is_only_for_shells(far):
    assert "mirror.sh remove" in far.mirror("env", "--undo", "--for", "system", status=2)
    assert "--server" in far.mirror("env", status=2)
