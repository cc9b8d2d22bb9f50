"""Client set-up: the shells, the wrappers, lasting configuration, and proxies that the user has configured."""

import shlex

import pytest
from samples import FRAME, URL, entry, sha256, wheel

DEAD_PROXY = "http://127.0.0.1:9"
WHEEL_NAME, WHEEL = wheel("demo", "1.0")
PACKAGES = b"Package: demo\nVersion: 1.0\nArchitecture: all\nFilename: demo.deb\nSize: 1\n"
PIP_INSTALL = "python3 -m pip install -q --retries 0 -i https://index.test/simple --target site demo"
# Stand-ins show what the real program would be given. This sudo lists the rules in ~/rules.
SHOW_WORDS = '#!/bin/sh\nprintf "%s\\n" "$@"\n'
SUDO = '#!/bin/sh\n[ "$*" != "-n -l" ] || exec cat "$HOME/rules"\nprintf "%s\\n" "$@"\n'


@pytest.fixture
def bundle(origin, repository, pack):
    repository(FRAME).commit({"f": "f"})
    files = {URL: b"a", f"https://files.test/{WHEEL_NAME}": WHEEL, "https://files.test/apt/Packages": PACKAGES}
    for url, content in files.items():
        origin.put(url, content)
    entries = [entry("file", url=url, sha256=sha256(content)) for url, content in files.items()]
    return pack("".join(entries) + entry("git", url=FRAME))


@pytest.fixture
def daemon(serve, bundle):
    return serve(bundle)


@pytest.fixture(params=["run", "env", "env.sh", "fish"])
def mirrored(request, far, bundle, daemon):
    """Runs a sh script on the far machine, set up twice over in one of the ways."""

    def run(script):
        if request.param == "run":
            return far.mirror("run", bundle, "--", "mirror", "run", "--strict", bundle, "--", "sh", "-ec", script)
        env = f"mirror env --server {daemon.url}"
        if request.param == "fish":
            setup = f"{env} --shell fish | source"
            return far.run("fish", "-c", f"{setup}; and {setup}; and sh -ec $argv[1]", script)
        setup = f'eval "$({env if request.param == "env" else f"curl -fsS {daemon.url}/env.sh"})"'
        return far.run("sh", "-euc", f"{setup}; {setup}; {script}")

    return run


def install(machine, name, script):
    machine.write(f"bin/{name}", script).chmod(0o755)
    machine.env["PATH"] = f"{machine.home}/bin:{machine.env['PATH']}"


def apt_update(machine, configuration):
    """Returns a script that finds the package, with `configuration` as all of the system's."""
    machine.write("apt/apt.conf.d/99mirror", configuration)
    machine.write("apt/sources.list", "deb [trusted=yes] https://files.test/apt ./\n")
    machine.write("apt/lists/partial/.keep", "")
    own = f'Dir::Etc "{machine.home}/apt";\nAPT::Sandbox::User "root";\n'
    machine.env["APT_CONFIG"] = str(machine.write("apt.conf", own))
    # As options, so that a fault in the set-up cannot let apt at the system's own lists.
    options = " ".join(f'-o Dir::{name}="$HOME/apt"' for name in ("Etc", "State", "Cache"))
    return f"apt-get -qq {options} -o Acquire::Retries=0 update; apt-cache {options} show demo"


def test_cmake_verifies_a_download(mirrored, far):
    far.write("get.cmake", f"file(DOWNLOAD {URL} a TLS_VERIFY ON)")
    assert mirrored("cmake -P get.cmake; cat a") == "a"


def test_proxies_in_configuration_files_are_overridden(mirrored, far):
    far.write(".config/pip/pip.conf", f"[global]\nproxy = {DEAD_PROXY}")
    far.write(".gitconfig", f'[http "https://github.com"]\nproxy = {DEAD_PROXY}\n')
    apt = apt_update(far, f'Acquire::https::Proxy "{DEAD_PROXY}";\n')
    assert "Version: 1.0" in mirrored(f"{PIP_INSTALL}; git clone -q {FRAME}; {apt}")
    assert (far.read("site/demo.py"), far.read("frame/f")) == (b"print('demo 1.0')", b"f")


def test_the_users_own_file_outlasts_a_second_set_up(mirrored, far):
    far.env["APT_CONFIG"] = str(far.write("apt.conf", 'Own "kept";'))
    assert mirrored("apt-config dump Own") == 'Own "kept";\n'


def test_pip_gets_no_proxy_of_its_own_unless_it_has_one(mirrored, far):
    far.write(".config/pip/pip.conf", f"[global]\n# proxy = {DEAD_PROXY}\nproxy =\n")
    far.env["PIP_PROXY"] = DEAD_PROXY
    assert mirrored("echo ${PIP_PROXY-unset}") == "unset\n"


def test_bazel_gets_the_trust_store_once(mirrored, far):
    install(far, "bazel", SHOW_WORDS)
    script = 'bazel --batch fetch "a b"; bazel --version; test -s "$MIRROR_CLIENT_FOLDER/ca.jks"'
    *words, folder = mirrored(f"{script}; printenv MIRROR_CLIENT_FOLDER").splitlines()
    flag = f"--host_jvm_args=-Djavax.net.ssl.trustStore={folder}/ca.jks"
    assert words == [flag, "--batch", "fetch", "a b", "--version"]


def test_only_a_program_that_exists_is_wrapped(mirrored, far):
    install(far, "bazelisk", SHOW_WORDS)
    assert "mirror-wrappers" in mirrored("command -v bazelisk")
    (far.home / "bin/bazelisk").unlink()
    assert "mirror-wrappers" not in mirrored("command -v bazelisk || true")


def test_a_link_to_a_wrapper_does_not_make_it_call_itself(bundle, far):
    install(far, "bazel", SHOW_WORDS)
    script = 'mkdir links; ln -s "$(command -v bazel)" links; PATH=$PWD/links:$PATH timeout 30 bazel info'
    assert far.under(bundle, script).splitlines()[1:] == ["info"]


def test_sudo_passes_the_variables_and_keeps_the_wrappers_on_its_path(mirrored, far):
    install(far, "sudo", SUDO)
    far.write("rules", "Defaults:\n    env_reset, secure_path=/sbin\\:/bin, use_pty\n\n    (ALL : ALL) ALL\n")
    script = f"sudo /usr/bin/curl -fsS {URL} >words; xargs -d '\\n' env -i <words"
    assert mirrored(script) == "a"
    variables = dict(word.split("=", 1) for word in far.read("words").decode().splitlines()[:-3])
    assert variables["PATH"].startswith(f"{variables['MIRROR_CLIENT_FOLDER']}/mirror-wrappers/sudo:")
    assert variables["PATH"].endswith(":/sbin:/bin")


@pytest.mark.parametrize(
    ("options", "rest"),
    [
        ("-u root -EH", "ls -l"),
        ("-nuvictor", "ls"),
        ("-Hu root --user root --preserve-env=A", "A=b ls 'a b' ''"),
        ("-k -p ''", "-- ls"),
        ("-i", ""),
        *((words, None) for words in ("-v", "-k", "-K", "-nl ls", "-e file", "--version", "--", "-u")),
    ],
)
def test_sudo_keeps_its_own_options(bundle, far, options, rest):
    install(far, "sudo", SUDO)
    far.write("rules", "    (ALL) NOPASSWD: ALL\n")
    given = far.under(bundle, f"sudo {options} {rest or ''}").splitlines()
    before, after = shlex.split(options), shlex.split(rest or "")
    added = given[len(before) : len(given) - len(after)]
    assert given == before + added + after
    assert any(word.startswith("https_proxy=") for word in added) if rest is not None else not added


def test_sudo_gives_another_user_no_git_file_that_they_may_not_read(cache, far):
    install(far, "sudo", SUDO)
    far.write("rules", "    (ALL) NOPASSWD: ALL\n")
    daemon = cache()
    assert "include.path" in far.via(daemon, "sudo git status")
    given = far.via(daemon, "sudo -Hu other git status")
    assert "include.path" not in given
    assert "insteadOf=git://" in given


def test_sudo_that_allows_no_variables_still_runs(bundle, far):
    install(far, "sudo", SUDO)
    far.write("rules", "User u may run the following commands on h:\n    (ALL : ALL) NOPASSWD: /usr/bin/id\n")
    assert far.under(bundle, "sudo id") == "id\n"
    assert "will not use the mirror" in far.stderr


def test_env_sh_does_without_wrappers_where_there_is_no_chmod(daemon, far):
    install(far, "sudo", SUDO)
    (far.home / "bin/curl").symlink_to("/usr/bin/curl")
    far.env["PATH"] = str(far.home / "bin")
    script = f'eval "$(curl -fsS {daemon.url}/env.sh)"; curl -fsS {URL}; command -v sudo'
    assert far.run("/bin/sh", "-euc", script) == f"a{far.home}/bin/sudo\n"
    assert "sudo may not use the mirror" in far.stderr


def test_lasting_configuration_needs_no_variables(daemon, far):
    def configuration(tool):
        return far.mirror("env", "--server", daemon.url, "--for", tool)

    far.write(".config/pip/pip.conf", configuration("pip"))
    far.write(".gitconfig", configuration("git"))
    apt = apt_update(far, configuration("apt").replace("/etc/apt", f"{far.home}/apt"))
    clones = f"git clone -q {FRAME} a; git clone -q git@github.com:acme/frame b"
    assert "Version: 1.0" in far.run("sh", "-ec", f"{PIP_INSTALL}; {clones}; {apt}")
    assert [far.read(name) for name in ("site/demo.py", "a/f", "b/f")] == [b"print('demo 1.0')", b"f", b"f"]
    assert far.run("git", "-C", "a", "remote", "get-url", "--push", "origin") == f"{FRAME}\n"


def test_for_takes_one_known_tool_and_no_shell(far):
    env = ("env", "--server", "127.0.0.1:9")
    assert "apt, pip, conda, git, bazel" in far.mirror(*env, "--for", "yarn", status=2)
    assert "--shell" in far.mirror(*env, "--for", "pip", "--shell", "fish", status=2)


@pytest.mark.parametrize(("shell", "page"), [("powershell", "/env.ps1"), ("cmd", "/env.cmd")])
def test_the_windows_pages_are_what_env_prints(daemon, far, shell, page):
    status, _, body = daemon.get(page, f"Host: 127.0.0.1:{daemon.port}")
    assert status == 200
    assert f"url.{daemon.url}/fetch/.insteadOf=https://" in body.decode()
    assert far.mirror("env", "--server", daemon.url, "--shell", shell).splitlines() == body.decode().splitlines()
