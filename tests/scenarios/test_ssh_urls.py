"""Every spelling of an ssh URL reaches the daemon, and all other uses of ssh stay as they were."""

import json
import shlex

import pytest
from samples import DEP, FRAME, entry, index_of, tracked
from test_clients import SHOW_WORDS, install
from test_lfs import INSTALL, MODEL

COMMON = [
    "git+ssh://git@github.com/acme/dep.git",
    "ssh+git://me@github.com:2222/acme/dep",
    "org-123@github.com:acme/dep.git",
    "github.com:acme/dep",
]
USUAL = ["git@github.com:acme/dep.git", "ssh://git@github.com/acme/dep"]
RARE = "deploy@github.com:acme/dep.git"
CLONE = f"git clone -q --recursive {FRAME} c; cat c/middle/*/v"
NO_SSH = "export GIT_SSH_COMMAND=false; "


@pytest.fixture(autouse=True)
def ssh(near, far):
    """Stands in for the real one, and writes what it is given to ~/asked."""
    for machine in (near, far):
        install(machine, "ssh", '#!/bin/sh\necho "$*" >>"$HOME/asked"\nexit 255\n')


@pytest.fixture
def nest(repository):
    """Makes the URLs submodules of a submodule of FRAME."""

    def make(*urls):
        dep = repository(DEP).commit({"v": "1"})
        middle = repository("https://git.test/middle").commit({}, {f"d{n}": (url, dep) for n, url in enumerate(urls)})
        repository(FRAME).commit({}, {"middle": ("https://git.test/middle", middle)})
        return "1" * len(urls)

    return make


def test_held_spellings_need_no_ssh(nest, pack, far, serve):
    expected = nest(*COMMON, RARE, "forgejo@github.com:acme/dep")
    bundle = pack(entry("git", url=FRAME))
    assert far.under(bundle, NO_SSH + CLONE) == expected
    daemon = serve(bundle, flags=["--direct", "git.corp"])
    script = f"rm -rf c; git clone -q {RARE} c; cat c/v"
    assert far.via(daemon, NO_SSH + script) == "1"
    assert far.run("sh", "-ec", f'eval "$(mirror env --server {daemon.url})"; {NO_SSH}{script}') == "1"


@pytest.mark.parametrize("url", [*COMMON[:3], RARE])
def test_a_manifest_may_use_any_spelling(repository, pack, far, url):
    repository(DEP).commit({"v": "1"})
    bundle = pack(entry("git", url=url.replace(":2222", "")))
    assert far.under(bundle, f"git clone -q {url} a; git clone -q {DEP} b; cat a/v b/v") == "11"


def test_common_spellings_are_recorded_with_no_ssh(nest, near):
    expected = nest(*COMMON)
    assert near.mirror("record", "-o", "made.mirror", "--", "sh", "-ec", NO_SSH + CLONE) == expected


@pytest.mark.parametrize("url", [*COMMON, RARE, *USUAL])
def test_a_private_repository_still_comes_by_ssh_beside_a_cache(repository, origin, pack, cache, far, url):
    repository(FRAME).commit()
    far.mirror("import", pack(entry("git", url=RARE.replace("dep", "frame"))))
    own = repository("https://git.test/own")
    own.commit({"v": "own"})
    origin.on(DEP, lambda request: request.send(401))
    install(far, "ssh", f"#!/bin/sh\nexec git upload-pack {shlex.quote(str(own.home))}\n")
    assert far.via(cache(), f"git clone -q {url} c; cat c/v") == "own"


@pytest.fixture
def own(repository, origin, far):
    """DEP is private, and the far machine's `keyed` is an ssh that reaches it and notes what it is given."""
    private = repository("https://git.test/own")
    origin.put(DEP, b"", {"WWW-Authenticate": 'Basic realm="x"'}, 401)
    script = f'#!/bin/sh\n[ "$1" != -G ] || exit 0\necho "$*" >>"{far.home}/asked"\n'
    script += f"case $* in *git-lfs*) exit 9 ;; esac\nexec git upload-pack {shlex.quote(str(private.home))}\n"
    far.write("keyed", script).chmod(0o755)
    return private


def use_key(far):
    install(far, "ssh", far.read("keyed"))


@pytest.mark.parametrize("status", [401, 403, 404, None])
def test_private_and_public_submodules_come_each_their_own_way(own, repository, origin, cache, far, status):
    origin.on(DEP, lambda request: request.send(status) if status else request.hang_up())
    public = ("git@git.test:public", repository("https://git.test/public").commit({"v": "public"}))
    repository(FRAME).commit({}, {"a": (USUAL[0], own.commit({"v": "own"})), "b": public})
    use_key(far)
    assert far.via(cache(), f"git clone -q --recursive {FRAME} c; cat c/a/v c/b/v") == "ownpublic"
    assert far.read("asked") == b"-o SendEnv=GIT_PROTOCOL git@github.com git-upload-pack 'acme/dep.git'\n"


@pytest.mark.parametrize(
    "git",
    [
        """GIT_SSH_COMMAND='"$HOME/keyed"' git""",
        'GIT_SSH="$HOME/keyed" git',
        """git -c core.sshCommand='"$HOME/keyed"' -c protocol.version=0""",
        'PATH=/usr/bin:/bin GIT_SSH="$HOME/keyed" git',
    ],
)
def test_the_users_own_ssh_gets_only_what_the_cache_cannot_give(own, repository, origin, cache, far, git):
    own.commit({"v": "own"})
    repository(FRAME).commit({"v": "public"})
    daemon, public = cache(), f"rm -rf b; {git} clone -q git@github.com:acme/frame b; cat b/v"
    private = f"{git} clone -q --depth 1 'ssh://git@github.com:2222/acme/dep%27s' a; cat a/v"
    assert far.via(daemon, f"{private}; {public}") == "ownpublic"
    origin.on("https://", lambda request: request.hang_up())
    assert far.via(daemon, public) == "public"
    (asked,) = far.read("asked").decode().splitlines()
    assert shlex.split(asked)[-5:] == ["-p", "2222", "git@github.com", "git-upload-pack", "/acme/dep's"]


def test_pip_installs_from_a_private_repository(own, cache, far):
    commit = own.commit(
        {"setup.py": "from setuptools import setup; setup(name='own', py_modules=['own'])", "own.py": ""}
    )
    use_key(far)
    pip = "python3 -m pip install -q --no-build-isolation --no-index --target site"
    assert far.via(cache(), f"{pip} git+{USUAL[1]}@{commit}; ls site/own.py") == "site/own.py\n"


def test_lfs_beside_a_cache_comes_from_it_or_asks_ssh(own, repository, lfs_server, cache, far):
    lfs_server(f"{FRAME}.git/info/lfs", MODEL)
    repository(FRAME).commit(tracked(MODEL))
    own.commit(tracked(MODEL))
    use_key(far)
    far.via(cache(), f"{INSTALL}; git clone -q git@github.com:acme/frame a; ! git clone -q {USUAL[0]} b")
    assert far.read("a/model.bin") == MODEL
    assert "git-lfs-authenticate acme/dep.git download" in far.read("asked").decode()


def test_a_pack_beside_a_cache_reaches_a_private_repository(own, cache, far):
    own.commit()
    use_key(far)
    far.write("own.toml", entry("git", url=USUAL[0]))
    far.via(cache(), "mirror pack own.toml --store other")
    assert index_of(far.home / "own.mirror")["repositories"][0]["origin"] == USUAL[0]


def test_an_offline_run_beside_a_cache_does_not_reach_for_ssh(own, cache, far):
    own.commit()
    use_key(far)
    daemon = cache()
    far.via(daemon, f"mirror run --store other -- git ls-remote {USUAL[0]}", status=128)
    assert not (far.home / "asked").exists()
    far.via(daemon, f"GIT_ALLOW_PROTOCOL=http:https:ssh git ls-remote {USUAL[0]}")


def test_a_push_beside_a_cache_goes_by_ssh(repository, cache, far):
    repository(DEP).commit()
    script = f"git clone -q {USUAL[0]} c; cd c; git push || git remote set-url --push origin {USUAL[1]}; git push"
    far.via(cache(), script, status=128)
    assert far.read("asked").decode().count("git@github.com git-receive-pack") == 2


@pytest.mark.parametrize("url", ["ssh://-oProxyCommand=x/a", "ssh://%2Dx/a", "git@git.test:-a", "ssh://git.test:x/a"])
def test_no_part_of_a_url_becomes_an_option_of_ssh(cache, far, url):
    assert "is not a valid ssh URL" in far.via(cache(), f"git ls-remote {url}", status=128)
    assert not (far.home / "asked").exists()


def test_with_no_way_to_ssh_git_gets_a_remedy_and_asks_for_no_password(own, cache, far):
    far.write(".gitconfig", far.mirror("env", "--server", cache().url, "--for", "git"))
    errors = far.run("git", "clone", USUAL[0], status=128)
    assert "--direct github.com" in errors
    assert "Username" not in errors


def test_a_pack_turns_to_ssh_when_https_asks_for_a_wait(repository, origin, pack, near):
    own = repository("https://git.test/own")
    own.commit()
    origin.put(DEP, b"", {"Retry-After": 1}, 429)
    install(near, "ssh", f"#!/bin/sh\nexec git upload-pack {shlex.quote(str(own.home))}\n")
    assert index_of(pack(entry("git", url=RARE)))["repositories"][0]["origin"] == RARE


def test_any_spelling_is_cached_through_the_wrapper(nest, cache, far, origin):
    expected, daemon = nest(*COMMON, RARE), cache("--direct", "git.corp")
    assert far.via(daemon, CLONE) == expected
    origin.on("https://", lambda request: request.hang_up())
    assert far.via(daemon, f"rm -rf c; {CLONE}") == expected
    assert not (far.home / "asked").exists()


def test_the_wrapper_negotiates_a_fetch(repository, cache, far):
    dep = repository(DEP)
    for number in range(3):
        dep.commit({"v": str(number)})
    own = "for n in $(seq 40); do git -c user.name=a -c user.email=a@b commit -qm $n --allow-empty; done"
    script = f"git clone -q --depth 1 {RARE} c; cd c; {own}; git fetch -q --unshallow; git rev-list --count origin/main"
    assert far.via(cache(), script) == "3\n"


def test_a_recording_is_replayed_with_no_ssh(nest, near, far):
    expected = nest(*COMMON, RARE)
    assert near.mirror("record", "-o", "made.mirror", "--", "sh", "-ec", CLONE) == expected
    assert far.under(near.home / "made.mirror", NO_SSH + CLONE) == expected


def test_lfs_objects_come_by_either_way(repository, lfs_server, pack, far):
    lfs_server(f"{DEP}.git/info/lfs", MODEL)
    repository(DEP).commit(tracked(MODEL))
    clones = f"git clone -q {RARE} a; git clone -q other@github.com:acme/dep b"
    far.under(pack(entry("git", url=RARE, lfs=True)), f"{INSTALL}; {clones}")
    assert far.read("a/model.bin") == far.read("b/model.bin") == MODEL


@pytest.mark.parametrize(
    "url", ["me@git.corp:a", "gitlab@git.corp:a", "org-1@git.corp:a", "git.corp:a", "git+ssh://me@git.corp/a"]
)
def test_a_direct_host_is_reached_by_the_real_ssh(serve, far, url):
    daemon = serve(flags=["--direct", "git.corp"])
    assert "mirror" not in far.via(daemon, f"git ls-remote {url}", status=128)
    assert "git.corp git-upload-pack" in far.read("asked").decode()
    assert json.loads(far.mirror("misses", "--json"))["misses"] == []


def test_pushes_and_what_the_daemon_lacks_go_to_the_real_ssh(repository, pack, far):
    repository(DEP).commit()
    script = f"git clone -q {RARE} c; git -C c push || git ls-remote gitea@box.test:own"
    errors = far.under(pack(entry("git", url=RARE)), script, status=128)
    assert "did not get gitea@box.test:own from the mirror" in errors
    pushed, listed = far.read("asked").decode().splitlines()
    assert pushed == "deploy@github.com git-receive-pack 'acme/dep.git'"
    assert listed.endswith("gitea@box.test git-upload-pack 'own'")


def test_other_uses_of_ssh_are_passed_on(far):
    install(far, "ssh", SHOW_WORDS)
    for words in ([], ["-V"], ["-p", "22", "box", "ls 'a b'", ""]):
        assert far.mirror("run", "--", "sh", "-c", f"ssh {shlex.join(words)}").splitlines() == (words or [""])
