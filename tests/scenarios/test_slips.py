"""Commands that people type by habit get the one that works."""

import pytest
from python_index import INDEX, PythonIndex
from samples import held_names


@pytest.mark.parametrize(
    ("target", "advice"),
    [
        ("numpy", "echo numpy > numpy-requirements.txt"),
        ("numpy==1.26", "echo 'numpy==1.26' >"),
        ("numpy=1.26", "[[conda]]"),
        ("torch[cuda]>=2", "echo 'torch[cuda]>=2' > torch-requirements.txt"),
        ("acme/tiny", "mirror pack https://huggingface.co/acme/tiny\n"),
        ("acme/frame@v1", "mirror pack https://github.com/acme/frame@v1\n"),
        ("github.com/acme/frame", "For a URL: mirror pack https://github.com/acme/frame\n"),
        ("ubuntu:22.04", "mirror pack docker://ubuntu:22.04\n"),
        ("ghcr.io/acme/app:1", "mirror pack docker://ghcr.io/acme/app:1\n"),
        ("@types/node", "[[npm]]"),
        ("pip install numpy", "mirror record -o NAME.mirror -- pip install numpy\n"),
    ],
)
def test_pack_says_what_to_type_for_a_name(far, target, advice):
    assert advice in far.mirror("pack", *target.split(), status=1)


@pytest.mark.parametrize("target", ["absent.toml", "./app", "app/uv.lock"])
def test_a_mistyped_path_is_not_taken_for_a_package(far, target):
    assert "For a" not in far.mirror("pack", target, status=1)


def test_the_advice_for_a_python_package_works(origin, near):
    PythonIndex(origin).wheel("alpha")
    near.env["PIP_INDEX_URL"] = INDEX
    advice = near.mirror("pack", "alpha>=1", status=1).partition("For a Python package: ")[2].splitlines()[0]
    near.run("sh", "-ec", f"{advice} -o a.mirror")
    assert held_names(near.home / "a.mirror") == ["alpha-1.0-py3-none-any.whl"]


@pytest.mark.parametrize("command", [["run"], ["record", "-o", "a.mirror"]], ids=["run", "record"])
def test_a_line_of_shell_needs_sh(far, command):
    assert "-- sh -c './a && b'\n" in far.mirror(*command, "--", "./a && b", status=127)
    assert "-- sh -c 'A=1 make all'\n" in far.mirror(*command, "--", "A=1", "make", "all", status=127)
    assert "sh -c" not in far.mirror(*command, "--", "absent", status=127)
    far.write("my script", "")
    assert "sh -c" not in far.mirror(*command, "--", "./my script", status=126)


def test_warm_names_itself_and_no_part_of_a_password(far):
    assert "mirror warm docker://ubuntu:22.04" in far.mirror(
        "warm", "ubuntu:22.04", "--server", "127.0.0.1:1", status=1
    )
    for mark in "/?#":
        error = far.mirror("warm", "a", "--server", f"http://ann:one@hunter2{mark}x@127.0.0.1:1", status=2)
        assert ("percent-encoded" in error, "hunter2" in error) == (True, False)
