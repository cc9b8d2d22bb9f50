import json

import pytest
from samples import FRAME, entry, random_bytes

ZIP = "TZ=America/Los_Angeles git archive --format=zip"


@pytest.fixture
def publish(repository):
    def put(url):
        frame = repository(url)
        frame.env |= {"GIT_COMMITTER_DATE": "2021-07-01T03:00:00Z"}
        frame.commit({f"src/{n}.cu": random_bytes(3000, n).hex() * 3 for n in range(30)}, tag="v1.2")
        frame.git("branch", "release/1")
        return frame

    return put


@pytest.mark.parametrize(
    ("url", "recipe"),
    [
        (f"{FRAME}/archive/v1.2.tar.gz", "git archive --prefix=frame-1.2/ v1.2 | gzip -cn"),
        (f"{FRAME}/archive/refs/heads/release/1.tar.gz", "git archive --prefix=frame-release-1/ v1.2 | gzip -cn"),
        (f"{FRAME}/archive/SHORT.zip", f"{ZIP} --prefix=frame-$(git rev-parse HEAD)/ HEAD"),
        ("https://codeload.github.com/acme/Frame/zip/refs/tags/v1.2", f"{ZIP} --prefix=frame-1.2/ v1.2"),
        (
            "https://gitee.com/acme/frame/repository/archive/v1.2.tar.gz",
            "git archive --prefix=frame-v1.2/ v1.2 | gzip -cn",
        ),
        ("https://gitlab.com/acme/frame/-/archive/v1.2/any.tar.gz", "git archive --prefix=any/ v1.2 | gzip -cn"),
    ],
)
def test_a_lost_archive_is_rebuilt_as_its_forge_made_it(publish, pack, near, far, url, recipe):
    frame = publish(f"https://{url.split('/')[2].removeprefix('codeload.')}/acme/frame")
    url = url.replace("SHORT", frame.git("rev-parse", "--short", "HEAD"))
    md5 = frame.run("sh", "-c", f"{recipe} | md5sum")[:32]
    bundle = pack(entry("file", url=url, md5=md5))
    assert "rebuilt from git" in near.stderr
    assert far.under(bundle, f"curl -fsS {url} | md5sum")[:32] == md5
    index = json.loads(near.mirror("inspect", "--json", bundle))
    assert (index["files"][0]["origin"][:4], index["repositories"]) == ("git+", [])
    assert "leftovers" not in near.mirror("check")


def test_changed_bytes_are_rebuilt_too_beside_a_pack_of_the_same_repository(publish, origin, pack, near):
    url = f"{FRAME}/archive/v1.2.tar.gz"
    md5 = publish(FRAME).run("sh", "-c", "git archive --prefix=frame-1.2/ v1.2 | gzip -cn | md5sum")[:32]
    origin.put(url, b"compressed anew")
    pack(entry("git", url=FRAME, shallow=True) + entry("file", url=url, md5=md5))
    assert "rebuilt from git" in near.stderr


def test_only_a_pin_can_vouch_for_a_rebuild(publish, origin, pack):
    publish(FRAME)
    url = f"{FRAME}/archive/v1.2.tar.gz"
    assert "404" in pack(entry("file", url=url), status=1)
    assert origin.asked_for("info/refs") == []
    error = pack(entry("file", url=url, md5="0" * 32), status=1)
    assert f"{url}: the server answered 404" in error
    assert f"a rebuild from {FRAME}: no archive made from v1.2 matches the pin" in error
