import json
import platform
import sys
import tomllib

import pytest
from samples import URL, entry, index_of


def test_a_profile_describes_the_machine(far):
    far.write("programs/nvidia-smi", "#!/bin/sh\necho '| Driver Version: 535.54   CUDA Version: 12.2  |'\n").chmod(
        0o755
    )
    far.write("programs/python3.7", "#!/bin/sh\necho Python 3.7.16\n").chmod(0o755)
    far.install()
    far.mirror("profile", "-o", "far.toml")
    profile = tomllib.loads(far.read("far.toml").decode())
    assert profile["platform"] == f"linux-{platform.machine()}"
    assert profile["glibc"] == platform.libc_ver()[1]
    assert (profile["python"][0], profile["python"][-1]) == (f"3.{sys.version_info.minor}", "3.7")
    assert profile["cuda"] == json.loads(far.mirror("profile", "--json"))["cuda"] == "12.2"


def test_a_target_selects_its_platform(origin, pack, near):
    origin.put(URL, b"arm")
    near.write("far.toml", 'platform = "linux-aarch64"\n')
    manifest = entry("file", url=URL, platforms=["linux-aarch64"]) + entry(
        "file", url="https://cdn.test/x86", platforms=["linux-x86_64"]
    )
    assert [file["url"] for file in index_of(pack(manifest, "--target", "far.toml"))["files"]] == [URL]
    assert "--platform names another" in pack(manifest, "--target", "far.toml", "--platform", "linux-x86_64", status=2)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('glibc = "2.31"', 'far.toml:1: the profile has no "platform"'),
        ('platform = "linux-x86_64"\ncuda = "twelve"', 'far.toml:2: "twelve" is not a version of cuda'),
        ('platform = "linux-x86_64"\npython = [3.10]', "far.toml:2: "),
        ('platform = "linux-x86_64"\nglib = "2.31"', 'did you mean "glibc"'),
    ],
)
def test_a_mistyped_profile_is_refused(pack, near, text, said):
    near.write("far.toml", text)
    assert said in pack(entry("file", url=URL), "--target", "far.toml", status=1)
