"""Help, the man page, usage errors and the look of the output."""

import contextlib
import json
import re
import shlex
import sqlite3

import pytest
from machines import Machine

URL = "https://files.test/a.bin"


@pytest.fixture(scope="module")
def helps(tmp_path_factory):
    """Each command's help, by its name."""
    machine = Machine(tmp_path_factory.mktemp("help"))
    names = re.findall(r"^  ([a-z]+)  +[A-Z]", machine.mirror("--help"), re.M)
    assert {"pack", "serve", "completions"} < set(names)
    return {name: machine.mirror(name, "--help") for name in names}


def flags_in(text):
    return re.findall(r"^  (?:-\w, )?(--[a-z-]+)", text, re.M)


def examples_in(text):
    lines = text.partition("\nExamples:\n")[2].partition("\n\n")[0].splitlines()
    return [line.strip() for line in lines if not line.startswith("  #")]


def test_help_is_the_same_however_it_is_asked_for_and_fits_80_columns(far, helps):
    overview = far.mirror("--help")
    assert overview == far.mirror("help") == far.mirror("-h")
    assert "name a command" in far.mirror(status=2)
    assert far.stdout == overview
    for name, text in helps.items():
        assert text == far.mirror("help", name) == far.mirror("--help", name) == far.mirror(name, "-h")
        assert f"\nUsage: mirror {name} " in text
    assert [line for text in [overview, *helps.values()] for line in text.splitlines() if len(line) > 80] == []
    assert not far.store.exists()


def test_every_command_has_examples_and_every_example_parses(far, helps):
    def parses(words):
        """A repeated --store is the last mistake to be looked for, and keeps the example from running."""
        end = words.index("--") if "--" in words else len(words)
        error = far.mirror(*words[:end], "--store", "a", "--store", "b", *words[end:], status=2)
        return "--store can be given only once" in error

    assert parses(["list"])
    for wrong in ("list --nope", "list x", "pack", "inventory", "pack x --jobs 0", "completions csh"):
        assert not parses(wrong.split())
    for name, text in [("pack", far.mirror("--help")), *helps.items()]:
        lines = [line.partition("  #")[0] for line in examples_in(text)]
        calls = [shlex.split(call) for line in lines for call in re.findall(r"(?:^|[( ])mirror ([^|&>)]+)", line)]
        assert name in [call[0] for call in calls]
        assert [call for call in calls if not parses(call)] == []


def test_the_man_page_is_clean_and_has_every_flag_and_example(far, helps):
    far.env["SOURCE_DATE_EPOCH"] = "1700000000"
    page = far.write("mirror.1", far.mirror("man"))
    assert far.run("mandoc", "-Tlint", "-Wwarning", page) == ""
    text = re.sub(".\b", "", far.run("mandoc", "-Tutf8", "-Owidth=200", page))
    assert "2023-11-14" in text
    sections = dict(re.findall(r"^   mirror (\w+) (.*?)(?=^ {0,3}\S)", text, re.M | re.S))
    assert list(sections) == list(helps)
    for name, section in sections.items():
        wanted = [*flags_in(helps[name]), *(line.partition("  #")[0].strip() for line in examples_in(helps[name]))]
        assert [item for item in wanted if item not in section and item != "--store"] == []
    assert {"SYNOPSIS", "ENVIRONMENT", "FILES", "EXIT STATUS"} < set(text.splitlines())


def test_the_version_names_the_formats_that_are_read(far, near, pack_files):
    first, second = far.mirror("--version").splitlines()
    assert re.fullmatch(r"mirror \d+\.\d+\.\d+", first)
    formats = {name: int(number) for name, number in re.findall(r"(\w+) (\d+)", second)}
    assert list(formats) == ["bundle", "inventory", "store", "cache"]
    assert json.loads(far.mirror("inventory", "-o", "-"))["inventory"] == formats["inventory"]
    assert 1 <= json.loads(far.mirror("inspect", pack_files({URL: b"a"}), "--json"))["format"] <= formats["bundle"]
    far.write("new.json", json.dumps({"inventory": formats["inventory"] + 1}))
    error = near.mirror("export", "demo", "-o", "delta.mirror", "--since", far.home / "new.json", status=1)
    assert f"reads format {formats['inventory']}" in error
    with contextlib.closing(sqlite3.connect(far.store / "index.db")) as index:
        index.execute(f"PRAGMA user_version = {formats['store'] + 1}")
    assert f"reads up to format {formats['store']}" in far.mirror("list", status=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pakc", 'unknown command "pakc"; did you mean "pack"?'),
        ("insp", 'unknown command "insp"; did you mean "inspect"?'),
        ("ls", 'unknown command "ls"; did you mean "list"?'),
        ("frobnicate", 'unknown command "frobnicate"'),
        ("help improt", 'unknown command "improt"; did you mean "import"?'),
        ("--verison", '`mirror` has no flag --verison; did you mean "--version"?'),
        ("pack x --platfrom linux-x86_64", '`mirror pack` has no flag --platfrom; did you mean "--platform"?'),
        ("pack x --keep=1", '`mirror pack` has no flag --keep; did you mean "--keep-going"?'),
        ("list --verbose", "`mirror list` has no flag --verbose"),
        ("list -x", "`mirror list` has no flag -x"),
        ("check deep", '`mirror check` does not expect "deep"; did you mean "--deep"?'),
        ("verify a b", '`mirror verify` does not expect "b"'),
        ("pack", "`mirror pack` needs TARGET"),
        ("inventory", "`mirror inventory` needs -o FILE"),
        ("pack x -o", "--output needs a value: --output FILE"),
        ("pack x -o a -o b", "--output can be given only once"),
        ("list --json=pretty", "--json takes no value"),
        ("pack x --jobs many", '--jobs takes a number from 1 to 256, not "many"'),
        ("completions fsh", 'SHELL cannot be "fsh"; did you mean "zsh" or "fish"?'),
        ("completions nushell", 'SHELL cannot be "nushell"'),
    ],
)
def test_a_mistake_is_named_plainly_with_a_suggestion_only_if_one_is_near(far, line, message):
    error = far.mirror(*line.split(), status=2)
    assert error.splitlines()[0] == f"mirror: error: {message}"
    assert "help`" in error
    assert far.stdout == ""
    assert not far.store.exists()


def test_names_are_suggested(near, pack_files):
    pack_files({URL: b"a"})
    for line, status, meant in (
        ("pack jitor-1.3.1", 1, '"jittor-1.3.1"'),
        ("pack pytorch", 1, '"pytorch-1.0.0" or "pytorch-1.5.1"'),
        ("manifests MindSpore", 1, '"mindspore-1.6.0"'),
        ("export dmeo", 1, '"demo"'),
        ("remove demos", 1, '"demo"'),
        ("run --snapshot dem -- true", 125, '"demo"'),
    ):
        assert f"; did you mean {meant}?\n" in near.mirror(*line.split(), status=status)
    for line in ("pack caffe", "manifests caffe", "export caffe"):
        assert "did you mean" not in near.mirror(*line.split(), status=1)
