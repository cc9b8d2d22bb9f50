"""Presses Tab in real shells."""

import pytest
from machines import eventually
from terminal import Terminal

pytestmark = pytest.mark.completions

BASH_COMPLETION = "source /usr/share/bash-completion/bash_completion"
SHELLS = {
    "bash": (["bash", "--norc"], "source <(mirror completions bash)"),
    "bash-completion": (["bash", "--norc"], f"{BASH_COMPLETION}; source <(mirror completions bash)"),
    "zsh": (["zsh", "-f"], "bindkey -e; autoload compinit; compinit -u; source <(mirror completions zsh)"),
    "zsh-fpath": (
        ["zsh", "-f"],
        "bindkey -e; mkdir .f; mirror completions zsh >.f/_mirror; fpath+=(~/.f); autoload compinit; compinit -u",
    ),
}
# What is typed, and what its last word becomes.
CASES = {
    "mirror inv": "inventory",
    "mirror --vers": "--version",
    "mirror --store elsewhere inv": "inventory",
    "mirror help keyg": "keygen",
    "mirror pack --keep": "--keep-going",
    "mirror serve --max-s": "--max-size",
    "mirror serve --mode ca": "cache",
    "mirror env --server http://host:3143 --shell po": "powershell",
    "mirror env --shell=po": "--shell=powershell",
    "mirror env --for ba": "bazel",
    "mirror completions z": "zsh",
    "mirror pack --platform linux-a": "linux-aarch64",
    "mirror pack jit": "jittor-1.3.1",
    "mirror pack --shallow demo.t": "demo.toml",
    "mirror manifests minds": "mindspore-1.6.0",
    "mirror import a.mirror demo.m": "demo.mirror",
    "mirror pack -o tree/in": "tree/inner.txt",
    "mirror scan tr": "tree",
    "mirror list --store tr": "tree",
    "mirror export de": "demo",
    "mirror remove de": "demo",
    "mirror run --snapshot de": "demo",
    "mirror export --store second ot": "other",
    "mirror export --store=second ot": "other",
    "mirror --store second export ot": "other",
    "mirror export --store absent ot": "ot",
    "mirror pack --jobs tr": "tr",
    "mirror run demo.mirror -- sha512s": "sha512sum",
    "mirror record -o x -- cat tree/in": "tree/inner.txt",
}


@pytest.fixture
def home(near, pack_files):
    pack_files({"https://files.test/a": b"a"})
    near.mirror("pack", near.write("other.toml", near.read("demo.toml")), "--store", "second")
    near.write("tree/inner.txt", "")
    near.write("trap.txt", "")  # Not to be offered where a folder is wanted.
    near.env["TERM"] = "xterm"
    yield near
    assert not (near.home / "absent").exists()


def press_tab(home, shell, lines):
    """What each line becomes, as the shell then reads it."""
    words, setup = SHELLS[shell]
    results = home.write(".results", "")
    with Terminal(home, *words) as terminal:
        for count, keys in enumerate([f"{setup}; echo", *(f"{line}\t\x01echo \x05" for line in lines)], 1):
            terminal.type(f"{keys} >>.results\n")
            eventually(lambda count=count: results.read_text().count("\n") == count)
    return results.read_text().splitlines()[1:]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(home, shell):
    completed = [line.split()[-1].rstrip("/") for line in press_tab(home, shell, CASES)]
    assert dict(zip(CASES, completed, strict=True)) == CASES


@pytest.mark.parametrize("shell", SHELLS)
def test_a_snapshots_name_is_completed_whole_and_never_run(home, shell):
    names = ["a $(touch ran)", "b`touch ran`", "c's  *"]
    for name in names:
        manifest = home.write("odd.toml", f'name = "{name}"\n'.encode() + home.read("demo.toml"))
        home.mirror("pack", manifest, "-o", "odd.mirror")
    completed = press_tab(home, shell, [f"mirror remove {name[0]}" for name in names])
    assert completed == [f"mirror remove {name}" for name in names]
    assert not (home.home / "ran").exists()


def test_fish_completes(home):
    def completed(line):
        offers = home.run("fish", "-c", "mirror completions fish | source; complete -C $argv[1]", line)
        assert home.stderr == ""
        typed = line.split()[-1]
        words = {offer.split("\t")[0].rstrip("/") for offer in offers.splitlines()}
        return " ".join(word for word in words if word.startswith(typed)) or typed

    assert {line: completed(line) for line in CASES} == CASES
