"""Help, the man page, usage errors and the look of the output."""

import contextlib
import json
import re
import shlex
import sqlite3
import unicodedata
from pathlib import Path

import pytest
from machines import Machine
from samples import URL, entry, members_of, with_index
from terminal import Terminal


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
    assert list(formats) == ["bundle", "inventory", "store", "cache", "bucket"]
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


def test_serve_says_where_a_bundle_goes(far):
    assert "`mirror import BUNDLE`" in far.mirror("serve", "app.mirror", status=2)
    assert "`mirror import BUNDLE`" not in far.mirror("serve", "listen", status=2)


def test_names_are_suggested(near, pack_files):
    pack_files({URL: b"a"})
    for line, status, meant in (
        ("pack jitor-1.3.1", 1, '"jittor-1.3.1"'),
        ("pack pytorch", 1, '"pytorch-1.0.0" or "pytorch-1.5.1"'),
        ("manifests MindSpore", 1, '"mindspore-1.6.0"'),
        ("pack jittor-1.3.1 --platform linux-x86-64", 2, '"linux-x86_64"'),
        ("serve --mode cahce", 2, '"cache"'),
        ("env --server 127.0.0.1:1 --for basel", 2, '"bazel"'),
        ("export dmeo", 1, '"demo"'),
        ("remove demos", 1, '"demo"'),
        ("run --snapshot dem -- true", 125, '"demo"'),
    ):
        assert f"; did you mean {meant}?\n" in near.mirror(*line.split(), status=status)
    for line in ("pack caffe", "manifests caffe", "export caffe"):
        assert "did you mean" not in near.mirror(*line.split(), status=1)


def test_every_report_is_one_json_object_with_documented_keys(near, origin, helps, tmp_path):
    origin.put(URL, b"a")
    near.write("tree/get.sh", f"wget {URL}")
    lines = [
        f"pack {URL} -o demo.mirror",
        f"record -o recorded.mirror -- curl -fsS {URL}",
        "scan tree -o tree.toml",
        "profile",
        "manifests",
        "export a.bin -o again.mirror",
        "keygen site",
        f"run demo.mirror -- curl -s {URL}.missing",
        "import demo.mirror",
        "inspect demo.mirror",
        "verify demo.mirror",
        "diff a.bin demo.mirror",
        "repack tree",
        f"get {URL} -o got",
        "ca",
        "list",
        "misses -o wanted.toml",
        "inventory -o held.json",
        "remove recorded",
        "gc",
        "check --repair",
        f"push --bucket file://{tmp_path}",
        f"pull --bucket file://{tmp_path}",
    ]
    reports = {}
    for name, *words in map(str.split, lines):
        reports[name] = json.loads(near.mirror(name, "--json", *words))
    with_json = {name for name, text in helps.items() if "--json" in flags_in(text)}
    assert set(helps) - with_json == {"serve", "env", "help", "man", "completions"}  # These print no report.
    assert with_json - set(reports) <= {"doctor", "warm"}  # Their own tests give them a daemon.

    section = (Path(__file__).parents[2] / "docs/commands.md").read_text().partition("\n## JSON\n")[2]
    documented = {
        name: set(re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", keys)))
        for names, keys in re.findall(r"^\| (`.*?) \| (.*) \|$", section.partition("\nA snapshot's overview")[0], re.M)
        for name in re.findall(r"`(\w+)`", names)
    }
    del reports["inspect"]  # It prints the bundle's index, which has a page of its own.
    assert {name: set(report) for name, report in reports.items()} == {name: documented[name] for name in reports}
    assert reports["get"] == {"url": URL, "file": "got", "size": 1}
    assert reports["remove"] == {"snapshots": ["recorded"], "urls": []}
    assert reports["record"]["snapshot"]["counts"]["files"] == 1
    assert [miss["url"] for miss in reports["run"]["misses"]] == [f"{URL}.missing"]


@pytest.mark.parametrize("line", ["scan . -o - --json", "-h anything", "pack -j +4 x.toml", "pack -j 0x4 x.toml"])
def test_odd_command_lines_that_scripts_may_hold(far, line):
    far.write("x.toml", entry("file", url=URL, path="x.toml"))
    assert far.mirror(*line.split())


def test_a_mistyped_command_shows_no_password(far):
    assert 'unknown command "https://h.test/x"' in far.mirror("https://user:hunter2@h.test/x", status=2)


def test_under_json_a_commands_own_output_goes_to_standard_error(far):
    assert far.mirror("run", "--json", "--", "sh", "-c", "echo hello; exit 7", status=7) == "hello\n"
    assert json.loads(far.stdout) == {"status": 7, "misses": [], "refused_ports": []}


@pytest.mark.parametrize("line", ["misses -o -", f"get {URL}", f"get {URL} -o /dev/stdout"])
def test_json_does_not_share_standard_output(far, line):
    assert "cannot both go to standard output" in far.mirror(*line.split(), "--json", status=2)
    assert far.stdout == ""


def test_a_table_lines_up_beside_chinese(far, pack_files):
    def columns(text):
        return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)

    names = ["plain", "模型权重", "かな", "한글", "cafe\u0301"]
    omissions = [{"what": name, "reason": "gone", "optional": True} for name in names]
    edited = with_index(members_of(pack_files({URL: b"a"})), lambda index: index.update(omissions=omissions))
    rows = far.mirror("inspect", far.write("edited.mirror", edited)).partition("Left out\n")[2].splitlines()
    assert [(row.split()[0], columns(row)) for row in rows] == [(name, 16) for name in names]


@pytest.mark.parametrize(
    ("environment", "is_coloured"),
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_colour_is_for_a_terminal_that_wants_it(far, environment, is_coloured):
    far.env |= {"TERM": "xterm"} | environment
    for line, coloured in (
        ("pakc", "mirror: \x1b[1;31merror:\x1b[0m unknown command"),
        ("inventory -o held.json", "mirror: \x1b[1;33mwarning:\x1b[0m the store has no"),
        ("gc --help", "\x1b[1mExamples:\x1b[0m\n"),
    ):
        with Terminal(far, "mirror", *line.split()) as terminal:
            status = terminal.finish()
        assert (coloured if is_coloured else re.sub("\x1b.*?m", "", coloured)) in terminal.text
        assert ("\x1b" in terminal.text) == is_coloured
        far.mirror(*line.split(), status=status)
        assert "\x1b" not in far.stdout + far.stderr


def test_each_stream_is_judged_by_itself(far):
    far.env["TERM"] = "xterm"
    with Terminal(far, "sh", "-c", "mirror >overview") as terminal:
        terminal.finish()
    assert "\x1b[1;31merror:" in terminal.text
    assert far.read("overview").decode() == far.mirror("help")


def test_a_newcomers_slips_get_the_remedy(near, pack_files):
    pack_files({URL: b"a"}).rename(near.home / "carried.mirror")
    near.write("tree/get.sh", "")
    near.write("install.sh", "#!/bin/sh").chmod(0o755)
    for line, status, remedy in (
        ("record -o app.mirror ./install.sh", 2, "after two dashes"),
        (f"run carried.mirror curl -fsS {URL}", 2, "after two dashes"),
        ("run carried.mirror -- install.sh", 127, "Write it as ./install.sh"),
        ("run carried -- true", 125, 'did you mean "carried.mirror"?'),
        ("inspect carried", 1, 'did you mean "carried.mirror"?'),
        ("run demo -- true", 125, "Write it as --snapshot demo"),
        ("remove demo.mirror", 1, 'did you mean "demo"?'),
        ("pack tree", 1, "`mirror scan tree -o FILE`"),
        ("pack github.com/acme/frame", 1, "A URL needs its https://"),
    ):
        assert remedy in near.mirror(*line.split(), status=status)


def test_the_advice_after_a_miss_leads_to_a_working_second_trip(near, far, origin, pack_files):
    first = pack_files({URL: b"a"})
    assert "mirror run demo.mirror -- " in near.stdout
    origin.put(f"{URL}.more", b"b")
    install = ["--", "sh", "-ec", f"curl -fs {URL}; curl -fs {URL}.more"]
    far.mirror(*re.search("`mirror (.*?)`", far.mirror("run", first, *install, status=22))[1].split())
    near.mirror("pack", far.home / "wanted.toml", "-o", "second.mirror")
    assert "mirror run EARLIER.mirror second.mirror -- " in near.stdout
    assert far.mirror("run", "--strict", first, near.home / "second.mirror", *install) == "ab"
