"""Lock files that uv and Poetry write, packed and then installed by those programs."""

import sys

import pytest
from python_index import INDEX, PythonIndex, project_files, sdist
from samples import FRAME, entry, held_names

OWN = f"cp3{sys.version_info.minor}"
UV_INDEX = f'[[tool.uv.index]]\nurl = "{INDEX}"\ndefault = true\n'


@pytest.fixture
def index(origin, near, far):
    for machine in (near, far):
        machine.install("uv", "poetry")
        machine.env |= {"POETRY_KEYRING_ENABLED": "false", "UV_PYTHON_DOWNLOADS": "never", "PIP_INDEX_URL": INDEX}
    near.env["GIT_SSL_CAINFO"] = near.env["REQUESTS_CA_BUNDLE"] = near.env["SSL_CERT_FILE"]
    index = PythonIndex(origin)
    for name in ("maker", "fuel", "console"):
        index.wheel(name)
    index.add(*sdist("quick", project_files("quick", ["fuel"])))
    for platform in ("manylinux_2_17_x86_64", "manylinux_2_17_aarch64", "win_amd64"):
        index.wheel("fast", "1.0", "console; sys_platform == 'win32'", tag=f"py3-none-{platform}")
    return index


@pytest.fixture
def uv_project(near):
    def make(*needs, more=""):
        files = project_files("app", needs)
        for path, body in (files | {"pyproject.toml": files["pyproject.toml"] + (UV_INDEX + more).encode()}).items():
            near.write(f"app/{path}", body)
        near.run("uv", "lock", "--project", "app")

    return make


def projects_in(bundle):
    return sorted({name.partition("-")[0] for name in held_names(bundle)})


@pytest.mark.usefixtures("index")
def test_uv_syncs_with_a_source_package_and_a_repository(uv_project, repository, pack_target, near, far):
    repository(FRAME).commit(project_files("frame"))
    uv_project("fast", "quick", f"frame @ git+{FRAME}")
    repository(FRAME).commit({"later": "than the lock"})
    near.write("app/requirements.txt", "absent\n")
    far.copy_from(near, "app")
    bundle = pack_target("app")
    far.under(bundle, "cd app; uv sync --locked; .venv/bin/python -c 'import app, fast, quick, fuel, frame'")
    assert projects_in(bundle) == ["fast", "fuel", "maker", "quick"]
    assert sum(name.startswith("fast") for name in held_names(bundle)) == 1


@pytest.mark.usefixtures("index")
def test_a_lock_gives_each_platform_its_own_packages_with_extras_and_groups(uv_project, pack_target):
    uv_project("fast", more='[dependency-groups]\ndev = ["fuel"]\n')
    assert held_names(pack_target("app/uv.lock", "--platform", "windows-x86_64")) == [
        "console-1.0-py3-none-any.whl",
        "fast-1.0-py3-none-win_amd64.whl",
        "fuel-1.0-py3-none-any.whl",
        "maker-1.0-py3-none-any.whl",
    ]


def test_the_python_and_the_glibc_are_the_targets_or_else_any(index, uv_project, pack_target, pack, near):
    tags = [f"{python}-{python}-manylinux_2_{glibc}_x86_64" for python in ("cp39", OWN) for glibc in (17, 28)]
    for tag in tags:
        index.wheel("array", tag=tag)
    index.wheel("array", tag=f"{OWN}-{OWN}-manylinux_2_17_aarch64")
    uv_project("array")

    def packed(bundle):
        return {name.removeprefix("array-1.0-").removesuffix(".whl") for name in held_names(bundle) if "array" in name}

    x86 = ["--platform", "linux-x86_64"]
    assert packed(pack_target("app", *x86)) == set(tags)
    assert packed(pack(entry("lock", path="app/uv.lock", python=["3.9"]), *x86)) == set(tags[:2])
    for glibc, tag in (("2.27", tags[0]), ("2.31", tags[1])):
        near.write("far.toml", f'platform = "linux-x86_64"\nglibc = "{glibc}"\npython = ["3.6", "3.9"]\n')
        assert packed(pack_target("app", "--target", "far.toml")) == {tag}
    near.write("app/.python-version", "3.9.2\n")
    assert packed(pack_target("app", *x86)) == set(tags[:2])


@pytest.mark.usefixtures("index")
def test_uv_installs_a_pylock(uv_project, pack_target, near, far):
    uv_project("fast", "quick")
    near.run("uv", "export", "--project", "app", "--no-emit-project", "-o", "pylock.toml")
    far.write("pylock.toml", near.read("pylock.toml"))
    bundle = pack_target("pylock.toml")
    far.under(bundle, f"uv venv; uv pip install -i {INDEX} -r pylock.toml; .venv/bin/python -c 'import fast, quick'")
    assert projects_in(bundle) == ["fast", "fuel", "maker", "quick"]


@pytest.mark.usefixtures("index")
def test_poetry_installs_its_lock(pack_target, near, far):
    near.write(
        "app/pyproject.toml",
        f"""[tool.poetry]
package-mode = false
[tool.poetry.dependencies]
python = "^3.9"
fast = "*"
quick = "*"
[[tool.poetry.source]]
name = "own"
url = "{INDEX}"
""",
    )
    near.run("poetry", "-C", "app", "lock")
    far.copy_from(near, "app")
    bundle = pack_target("app")
    far.under(bundle, "cd app; poetry install; poetry run python -c 'import fast, quick, fuel'")
    assert projects_in(bundle) == ["fast", "fuel", "maker", "quick"]


def test_a_file_that_differs_from_its_lock_fails_the_pack(origin, index, uv_project, pack_target, near):
    uv_project("fuel")
    origin.put(f"{index.files}/fuel-1.0-py3-none-any.whl", b"PK\3\4other")
    line = next(n for n, text in enumerate(near.read("app/uv.lock").splitlines(), 1) if b"fuel-1.0-py3" in text)
    before = near.held()
    assert f"app/uv.lock:{line}: {index.files}/fuel-1.0-py3-none-any.whl: sha256 mismatch" in pack_target(
        "app", status=1
    )
    assert near.held() == before


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("uv.lock", "version = 2\n", "uv.lock:1: the lock file has version 2"),
        ("uv.lock", "", "uv.lock:1: the lock file names no version"),
        ("uv.lock", "version = 1\n<<<<<<< HEAD\n", "uv.lock:2: "),
        ("pylock.toml", '\nlock-version = "2.0"\n', "pylock.toml:2: the lock file has version 2.0"),
        ("poetry.lock", '[metadata]\nlock-version = "3.0"\n', "poetry.lock:2: the lock file has version 3.0"),
        ("pixi.lock", "version: 8\n", "pixi.lock:1: the lock file has version 8"),
        ("conda-lock.yml", "# Made\nversion: 2\n", "conda-lock.yml:2: the lock file has version 2"),
        ("environment.yml", "dependencies:\n\t- a\n", "environment.yml:2: "),
        ("package-lock.json", '{"lockfileVersion": 4}', "package-lock.json: the lock file has version 4"),
        ("Cargo.lock", "version = 5\n", "Cargo.lock:1: the lock file has version 5"),
        ("go.sum", "\na.test/b v1.0.0 h2:x\n", "go.sum:2: the lock file has version h2"),
        ("yarn.lock", "# yarn lockfile v1\n", "yarn.lock: it is not a kind of lock file that mirror knows"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'\n", "pnpm-lock.yaml: it is not a kind of lock file"),
    ],
)
def test_a_lock_that_cannot_be_read_is_one_error_with_a_remedy(pack_target, near, name, text, said):
    near.write(name, text)
    error, remedy = pack_target(name, status=1).splitlines()
    assert error.startswith(f"mirror: error: {said}")
    assert remedy.strip()


def test_a_folder_with_nothing_to_pack_says_what_is_looked_for(pack_target, near):
    near.write("app/README", "")
    assert "uv.lock" in pack_target("app", status=1)


def test_a_lock_has_the_source_for_a_likely_python_with_no_wheel_or_warns(index, uv_project, pack_target, near):
    index.wheel("quick", "1.0", "fuel", tag="cp39-cp39-manylinux_2_17_x86_64")
    index.wheel("narrow", tag="cp39-cp39-manylinux_2_17_x86_64")
    uv_project("quick", "narrow")
    assert "quick-1.0.tar.gz" in held_names(pack_target("app", "--platform", "linux-x86_64"))
    assert f"narrow has no file for Python 3.{sys.version_info.minor}" in near.stderr


def test_a_profile_outranks_a_python_version_that_it_lacks(index, uv_project, pack_target, near):
    for python in ("cp39", "cp312"):
        index.wheel("array", tag=f"{python}-{python}-manylinux_2_17_x86_64")
    uv_project("array")
    near.write("app/.python-version", "3.9\n")
    near.write("far.toml", 'platform = "linux-x86_64"\npython = ["3.12"]\n')
    assert held_names(pack_target("app", "--target", "far.toml"))[0].startswith("array-1.0-cp312")
    assert "which the target lacks" in near.stderr


def test_uvs_settings_for_builds_are_kept(index, uv_project, pack_target):
    index.wheel("maker", "2.0")
    settings = (
        '[tool.uv]\nbuild-constraint-dependencies = ["maker<2"]\nextra-build-dependencies = {app = ["console"]}\n'
    )
    uv_project(more=settings)
    assert held_names(pack_target("app")) == ["console-1.0-py3-none-any.whl", "maker-1.0-py3-none-any.whl"]


def test_an_old_poetry_lock_gives_each_python_its_own_packages(index, pack, near):
    index.wheel("fuel", "2.0")
    text = '[metadata]\nlock-version = "1.1"\npython-versions = "^3.7"\n'
    for name, version, pythons in (("fuel", "1.0", "<3.9"), ("fuel", "2.0", ">=3.9"), ("console", "1.0", "*")):
        text += f'[[package]]\nname = "{name}"\nversion = "{version}"\npython-versions = "{pythons}"\n'
        text += "dependencies.console = {markers = \"os_name == 'nt'\"}\n" * (name == "fuel")
    near.write("poetry.lock", text)
    assert held_names(pack(entry("lock", path="poetry.lock", python=["3.8"]))) == ["fuel-1.0-py3-none-any.whl"]


@pytest.mark.usefixtures("index")
def test_a_lock_that_is_written_offline_has_upstreams_urls(uv_project, pack_target, near, far):
    uv_project("fuel")
    far.copy_from(near, "app")
    far.under(pack_target("app"), "cd app; rm uv.lock; uv lock")
    assert b'"https://files.test/python/fuel-1.0-py3-none-any.whl"' in far.read("app/uv.lock")
