"""Packing requirements files and projects that have no lock."""

import pytest
from python_index import INDEX, INSTALL, VENDOR, PythonIndex, project_files, sdist
from samples import FRAME, entry, held_names, sha256, wheel


@pytest.fixture
def index(origin, near, far):
    near.env["PIP_INDEX_URL"] = far.env["PIP_INDEX_URL"] = INDEX
    index = PythonIndex(origin)
    for name in ("maker", "fuel"):
        index.wheel(name)
    return index


@pytest.fixture(params=["pip", "uv"])
def solver(request, near):
    near.install(*["uv"] * (request.param == "uv"))


@pytest.fixture
def round_trip(pack_target, near, far):
    """Packs the text as requirements.txt, and installs it offline."""

    def run(text):
        for machine in (near, far):
            machine.write("requirements.txt", text)
        bundle = pack_target("requirements.txt")
        far.under(bundle, f"{INSTALL} -r requirements.txt")
        return bundle

    return run


@pytest.mark.usefixtures("solver")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_second_index_an_include_and_a_constraint_in_a_file_from_windows(
    origin, index, round_trip, near, far, encoding
):
    PythonIndex(origin, VENDOR).wheel("flame", "2.1+cu121", "fuel")
    index.wheel("fuel", "2.0")
    for machine in (near, far):
        machine.write("more/base.txt", "-c limits.txt\nflame==2.1+cu121  # GPU\nabsent; sys_platform == 'win32'\n")
        machine.write("more/limits.txt", "fuel<2\n")
    bundle = round_trip(f"--extra-index-url {VENDOR}\r\n-r more/base.txt\r\n".encode(encoding))
    assert held_names(bundle) == ["flame-2.1+cu121-py3-none-any.whl", "fuel-1.0-py3-none-any.whl"]


@pytest.mark.usefixtures("solver")
@pytest.mark.parametrize("wanted", ["quick", "quick==1.0", "flame"])
def test_a_source_distribution_brings_its_needs_and_is_not_run(index, pack_target, near, far, tmp_path, wanted):
    files = project_files("quick", ["fuel"], trace=tmp_path / "ran")
    files["pyproject.toml"] = b"[build-system]" + files["pyproject.toml"].partition(b"[build-system]")[2]
    index.add(*sdist("quick", files | {"quick.egg-info/requires.txt": b"fuel\n\n[test]\nabsent\n"}))
    for version in ("1.0", "2.0"):
        index.wheel("flame", version, f"quick>=0.{version},<2")
    near.write("requirements.txt", wanted)
    bundle = pack_target("requirements.txt")
    assert not (tmp_path / "ran").exists()
    far.under(bundle, f"{INSTALL} {wanted}; cd site; python3 -c 'import quick, fuel'")
    assert (tmp_path / "ran").exists()


@pytest.mark.usefixtures("solver", "index")
def test_a_git_requirement_brings_its_repository_and_its_needs(repository, round_trip):
    files = project_files("quick", ["fuel"])
    repository(FRAME).commit({f"lib/{path}": body for path, body in files.items()}, tag="v1")
    bundle = round_trip(f"quick @ git+{FRAME}@v1#subdirectory=lib\n")
    assert held_names(bundle) == ["fuel-1.0-py3-none-any.whl", "maker-1.0-py3-none-any.whl"]


@pytest.mark.usefixtures("solver", "index")
def test_a_project_with_no_lock_is_packed_by_what_it_declares(pack_target, near, far):
    for path, body in project_files("app", ["fuel"]).items():
        near.write(f"app/{path}", body)
    far.copy_from(near, "app")
    near.run("sh", "-ec", "cd app; mirror pack .")
    far.under(near.home / "app/app.mirror", f"{INSTALL} ./app")


def test_markers_are_judged_for_the_target(index, pack, near):
    index.wheel("flame", "1.0", "fuel; python_version < '3.9'", "absent; platform_machine == 'x86_64'")
    near.install("uv")
    bundle = pack(entry("pip", requirements=["flame"], python=["3.8"]), "--platform", "linux-aarch64")
    assert held_names(bundle) == ["flame-1.0-py3-none-any.whl", "fuel-1.0-py3-none-any.whl"]
    assert "warning" not in near.stderr


def test_hashes_choose_the_file_and_need_no_solver(index, pack_target, round_trip, near):
    (plain, body), (_, other) = wheel("flame", "1.0"), wheel("flame", "1.0", metadata="Summary: other\n")
    index.add(plain, body)
    index.add("flame-1.0-2-py3-none-any.whl", other)
    text = f"-i {INDEX}\nflame==1.0 \\\n    --hash=sha256:{'0' * 64} \\\n    --hash=sha256:{sha256(body)}\n"
    assert held_names(round_trip(text)) == [plain]
    near.env["PATH"] = "/nonexistent"
    assert held_names(pack_target("requirements.txt")) == [plain]


@pytest.mark.usefixtures("solver")
@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"fuel==1.0 --hash=sha256:{'0' * 64}", ["requirements.txt:2", "fuel", "mismatch"]),
        (f"maker\nfuel==1.0 --hash=sha256:{'0' * 64}", ["requirements.txt:3", "fuel", "mismatch"]),
        ("fuel==1.0 --hash=sha256:12", ["requirements.txt:2", "is not an MD5"]),
        ("fuel>9", ["requirements.txt", "fuel>9", "failed"]),
        ("fuel 1.0", ["requirements.txt:2", "is not a requirement"]),
        ("fuel; python_version <", ["requirements.txt:2", "marker"]),
        ("-r absent.txt", ["requirements.txt:2", "no file absent.txt"]),
        ("--index-ur x", ["requirements.txt:2", "no option --index-ur"]),
        ("-i https://${ABSENT}@index.test/", ["requirements.txt:2", "ABSENT is not set"]),
    ],
)
def test_a_mistake_is_one_error_that_names_its_place(index, pack_target, near, text, said):
    before = near.held()
    error = pack_target(near.write("requirements.txt", f"# Needs\n{text}\n").name, status=1)
    assert all(part in error for part in said), error
    assert error.count("mirror: ") == 1
    assert near.held() == before


def test_a_scanned_hash_is_checked(index, pack, near):
    near.write("tree/requirements.txt", f"fuel==1.0 --hash=sha256:{'0' * 64}\n")
    assert "mismatch" in pack(near.mirror("scan", "tree"), status=1)


def test_a_manifest_may_have_a_lock_files_name(origin, pack_target, near):
    origin.put("https://files.test/a.txt", b"a")
    manifest = near.write("requirements.txt", entry("file", url="https://files.test/a.txt"))
    assert held_names(pack_target(manifest)) == ["a.txt"]


def test_an_anonymous_manifest_reads_no_lock(pack, near):
    near.write("requirements.txt", "fuel\n")
    assert "anonymous" in pack("anonymous = true\n" + entry("lock", path="requirements.txt"), status=1)


@pytest.mark.parametrize(
    ("files", "packed", "warns"),
    [
        (
            {"setup.py": "needs = ['fuel<2']\nsetup(install_requires=needs, extras_require={'dev': ['maker']})"},
            ["fuel-1.0", "maker-1.0"],
            False,
        ),
        (
            {
                "setup.py": "",
                "setup.cfg": "[options]\ninstall_requires =\n  fuel\n[options.extras_require]\ndev = maker",
            },
            ["fuel-2.0", "maker-1.0"],
            False,
        ),
        (
            {
                "setup.py": "needs = []\nneeds.append('maker')\nsetup(install_requires=needs)",
                "requirements.txt": "fuel",
            },
            ["fuel-2.0"],
            True,
        ),
        (
            {
                "pyproject.toml": "[tool.poetry.dependencies]\n"
                'python = "^3.8"\nfuel = "^1"\nabsent = {version = "*", python = "<3"}'
            },
            ["fuel-1.0"],
            True,
        ),
    ],
)
def test_what_a_project_requires_is_read_or_said_to_be_unknown(index, pack_target, near, files, packed, warns):
    index.wheel("fuel", "2.0")
    index.wheel("setuptools", "70")
    index.wheel("wheel")
    for name, text in files.items():
        near.write(f"lib/{name}", text)
    near.install("uv")
    bundle = pack_target(near.write("requirements.txt", "-e ./lib[dev]\n"))
    assert [name.removesuffix("-py3-none-any.whl") for name in held_names(bundle)] == [
        *packed,
        "setuptools-70",
        "wheel-1.0",
    ]
    assert ("only the code of ./lib knows" in near.stderr) == warns


def test_a_project_with_sources_of_its_own_must_be_locked(pack_target, near):
    near.write("app/pyproject.toml", '[project]\nname = "app"\n[tool.uv.sources]\nflame = {index = "cuda"}\n')
    assert "Run `uv lock`" in pack_target("app", status=1)


def test_a_wheel_is_preferred_by_an_entry_and_where_a_file_says_so(index, pack, pack_target, near):
    index.wheel("quick", "0.9")
    index.add(*sdist("quick", project_files("quick")))
    near.install("uv")
    assert "quick-1.0.tar.gz" in held_names(pack_target(near.write("requirements.txt", "quick")))
    only_wheel = ["quick-0.9-py3-none-any.whl"]
    assert held_names(pack_target(near.write("requirements.txt", "--only-binary quick\nquick"))) == only_wheel
    assert held_names(pack(entry("pip", requirements=["quick"]))) == only_wheel
    assert held_names(pack(entry("pip", requirements=["quick"], python=["3.5"]))) == only_wheel


def test_a_list_of_pins_gains_only_the_build_requirements_that_it_lacks(index, pack):
    index.wheel("maker", "2.0")
    index.add(*sdist("quick", project_files("quick", builds_with=["maker", "fuel"])))
    bundle = pack(entry("pip", requirements=["quick==1.0", "maker==1.0"], resolve=False))
    assert held_names(bundle) == ["fuel-1.0-py3-none-any.whl", "maker-1.0-py3-none-any.whl", "quick-1.0.tar.gz"]


def test_uvs_own_indexes_are_searched_and_no_python_in_the_project_is_run(origin, index, near, tmp_path):
    PythonIndex(origin, VENDOR).wheel("flame", "1.0", "fuel")
    del near.env["PIP_INDEX_URL"]
    near.install("uv")
    near.write(".config/uv/uv.toml", f'[[index]]\nurl = "{VENDOR}"\n[[index]]\nurl = "{index.url}"\ndefault = true\n')
    near.write("app/.venv/pyvenv.cfg", "")
    near.write("app/.venv/bin/python", f"#!/bin/sh\ntouch {tmp_path}/ran\n").chmod(0o755)
    near.write("app/requirements.txt", "flame")
    near.run("sh", "-ec", "cd app; mirror pack .")
    assert len(held_names(near.home / "app/app.mirror")) == 2
    assert not (tmp_path / "ran").exists()


def test_a_file_that_lists_nothing_says_so(pack_target, near):
    near.write("requirements.txt", "# None yet\n")
    assert "names nothing to download" in pack_target("requirements.txt", status=1)
