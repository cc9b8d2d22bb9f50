from pathlib import Path

import pytest
from samples import URL

FRESH = ("run", "--fresh-home", "--")


@pytest.fixture
def temporary(far):
    folder = far.home / "tmp"
    folder.mkdir()
    far.env["TMPDIR"] = str(folder)
    return folder


def test_the_home_is_empty_and_private_and_goes_with_all_that_it_holds(far, temporary):
    kept = far.write("kept/file", "")
    kept.parent.chmod(0o555)
    script = """ls -A "$HOME"; stat -c %a "$HOME"; ln -s "$PWD/kept" "$HOME"
cd; mkdir -p a/b; touch a/b/c; chmod 0 a/b; chmod 555 a ."""
    assert far.mirror(*FRESH, "sh", "-ec", script) == "700\n"
    assert list(temporary.iterdir()) == []
    assert (kept.exists(), kept.parent.stat().st_mode & 0o777) == (True, 0o555)


def test_a_home_that_a_kill_left_goes_next_time_but_one_in_use_stays(far, temporary):
    far.mirror(*FRESH, "sh", "-c", "kill -9 $PPID", status=-9)
    assert len(list(temporary.iterdir())) == 1
    far.mirror(*FRESH, "sh", "-ec", 'mirror run --fresh-home -- true; test -d "$HOME"')
    assert list(temporary.iterdir()) == []


def test_nothing_leads_back_to_a_warm_cache_but_toolchains_are_found(far, temporary):
    names = "XDG_CACHE_HOME XDG_CONFIG_HOME PIP_CACHE_DIR HF_HOME HF_HUB_CACHE CONDA_PKGS_DIRS CARGO_HOME"
    far.env |= dict.fromkeys([*names.split(), "npm_config_cache", "NPM_CONFIG_CACHE"], "/warm")
    far.env |= {"MAVEN_OPTS": "-Xmx1g -Dmaven.repo.local=/warm", "JAVA_TOOL_OPTIONS": "-Dkept=1"}
    (far.home / ".rustup").mkdir()
    output = far.mirror(*FRESH, "env")
    seen = dict(line.split("=", 1) for line in output.splitlines())
    assert "/warm" not in output
    assert Path(seen["CONDA_PKGS_DIRS"]).is_relative_to(seen["HOME"])
    assert seen["JAVA_TOOL_OPTIONS"].startswith(f'-Dkept=1 -Duser.home="{seen["HOME"]}" ')
    assert (seen["MAVEN_OPTS"], seen["RUSTUP_HOME"]) == ("-Xmx1g", str(far.home / ".rustup"))


def test_a_nested_mirror_finds_the_store(pack_files, far):
    far.mirror("import", pack_files({URL: b"a"}))
    assert far.mirror(*FRESH, "mirror", "list") == far.mirror("list")
