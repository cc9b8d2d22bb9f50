"""`mirror diff`, and what replacing a snapshot says."""

import json
import shutil
from pathlib import Path

import pytest
from hub import FILES, HUB, TINY, WEIGHTS, Hub
from python_index import PythonIndex
from registry import Registry
from samples import DEP, FRAME, URL, entry, members_of, random_bytes, sha256, wheel, with_index

FIXTURES = Path(__file__).parents[1] / "fixtures"
ALARM = "Other content under the same name"
GONE, NEW, SAME = (f"https://files.test/{name}" for name in ("gone", "new", "same"))


def report_of(machine, *words):
    return json.loads(machine.mirror("diff", *words, "--json"))


def urls_in(report):
    return [[item["url"] for item in report[key]] for key in ("added", "removed", "changed")]


def sections_of(machine, *words):
    blocks = [block.splitlines() for block in machine.mirror("diff", *words).split("\n\n")]
    return {heading: [line.strip() for line in lines] for heading, *lines in blocks}


@pytest.fixture
def versions(pack_files, near):
    """Two bundles of one name."""
    old = pack_files({URL: b"1", GONE: b"g", SAME: b"s"}).rename(near.home / "old.mirror")
    return old, pack_files({URL: b"22", NEW: b"n", SAME: b"s"})


def test_files_are_compared_by_digest_and_two_bundles_need_no_store(versions, far):
    report = report_of(far, *versions)
    assert urls_in(report) == [[NEW], [GONE], [URL]]
    assert report["changed"][0]["new"] == {"sha256": sha256(b"22"), "size": 2, "status": 200}
    assert sections_of(far, *versions) == {
        ALARM: [f"! {URL}: 1 B, sha256 {sha256(b'1')[:12]} -> 2 B, sha256 {sha256(b'22')[:12]}"],
        "Files": [f"- {GONE}: 1 B, sha256 {sha256(b'g')[:12]}", f"+ {NEW}: 1 B, sha256 {sha256(b'n')[:12]}"],
        "1 added, 1 removed, 1 changed.": [],
    }
    assert far.mirror("diff", versions[0], versions[0]) == "Nothing differs.\n"
    assert "neither a bundle nor a snapshot" in far.mirror("diff", "demo", versions[0], status=1)
    assert "absent.mirror" in far.mirror("diff", versions[0], "absent.mirror", status=1)
    assert not far.store.exists()


def test_either_side_may_be_a_snapshot_in_a_store_or_a_bucket(versions, far, tmp_path):
    old, new = versions
    far.mirror("import", old)
    far.write("demo", "A file of the snapshot's name.")
    assert urls_in(report_of(far, "demo", new)) == [[NEW], [GONE], [URL]]
    assert urls_in(report_of(far, new, "demo")) == [[GONE], [NEW], [URL]]
    assert 'did you mean "demo"' in far.mirror("diff", "dmeo", new, status=1)
    (tmp_path / "bucket").mkdir()
    bucket = ["--bucket", f"file://{tmp_path}/bucket"]
    far.mirror("import", new, *bucket)
    assert urls_in(report_of(far, old, "demo", *bucket)) == [[NEW], [GONE], [URL]]


def test_a_split_signed_delta_is_compared_whole_by_its_first_part(pack_files, near, far):
    old = pack_files({SAME: b"s"}, name="old")
    pack_files({SAME: b"s", NEW: random_bytes(100_000)})
    near.mirror("keygen", "site")
    near.mirror("export", "demo", "-o", "d.mirror", "--since", old, "--sign", "site.key", "--split", "40KB")
    assert urls_in(report_of(near, old, "d.mirror")) == [[NEW], [], []]
    shutil.copy(near.home / "d.mirror.001", far.home)
    assert urls_in(report_of(far, old, "d.mirror.001")) == [[NEW], [], []]


@pytest.mark.parametrize("bundle", sorted(FIXTURES.glob("*.mirror")), ids=lambda path: path.stem)
def test_every_released_format_is_read(bundle, far):
    index = json.loads(far.mirror("inspect", bundle, "--json"))
    other = FIXTURES / ("format4-ftp.mirror" if "hubs" in bundle.name else "format6-hubs.mirror")
    assert len(report_of(far, other, bundle)["added"]) >= len(index["files"])
    assert far.mirror("diff", bundle, bundle) == "Nothing differs.\n"


def test_packages_are_compared_by_version_and_a_rebuilt_one_stands_out(origin, pack, far):
    def bundle_of(name, *wheels):
        index = PythonIndex(origin, files=f"https://files.test/{name}")
        return pack("".join(entry("file", url=index.add(*one)) for one in wheels), name=name)

    old = bundle_of("old", wheel("numpy", "1.26.4"), wheel("six", "1.0"), wheel("gone", "3"))
    new = bundle_of("new", wheel("numpy", "2.0.1"), wheel("six", "1.0", metadata="X: y\n"), wheel("fresh", "4"))
    sections = sections_of(far, old, new)
    assert sections["Python"] == [
        "+ fresh 4",
        "- gone 3",
        "~ numpy 1.26.4 -> 2.0.1",
        "~ six 1.0, with other files: 1 changed",
    ]
    assert [line.partition(": ")[0] for line in sections[ALARM]] == [
        "! https://files.test/new/six-1.0-py3-none-any.whl (six 1.0)"
    ]
    report = report_of(far, old, new)
    assert {"ecosystem": "pypi", "name": "numpy", "old": ["1.26.4"], "new": ["2.0.1"]} in report["packages"]
    assert [item["old"]["url"] for item in report["changed"]] == ["https://files.test/old/six-1.0-py3-none-any.whl"]
    assert [item["name"] for item in report["removed"]] == ["gone", "numpy"]


def test_models_and_images_are_compared_by_revision(origin, near, far):
    model, registry = Hub(origin).add(TINY, FILES), Registry(origin)
    commits, digests = [model.find("main")], [registry.image("acme/app", "1")["digest"]]
    near.mirror("pack", f"{HUB}/{TINY}", "docker://images.test/acme/app:1", "-o", "old.mirror")
    commits.append(model.commit({WEIGHTS: b"better"}))
    digests.append(registry.image("acme/app", "2")["digest"])
    near.mirror("pack", f"{HUB}/{TINY}", "docker://images.test/acme/app:2", "-o", "new.mirror")
    assert sections_of(far, near.home / "old.mirror", near.home / "new.mirror") == {
        "Hugging Face": [f"~ {HUB}/{TINY} {commits[0][:12]} -> {commits[1][:12]}"],
        "OCI": [f"~ docker://images.test/acme/app 1@{digests[0][:19]} -> 2@{digests[1][:19]}"],
        "2 changed.": [],
    }


def test_repositories_are_compared_by_refs_and_commits(repository, pack, far):
    frame, dep = repository(FRAME), repository(DEP)
    pins = [dep.commit({"v": "1"}), dep.commit({"v": "2"})]
    first = frame.commit({"v": "1"}, {"dep": (DEP, pins[0])}, tag="v1")
    frame.git("branch", "old")
    old = pack(entry("git", url=FRAME, refs=["main", "old", "v1"]), name="old")
    second = frame.commit({"v": "2"}, {"dep": (DEP, pins[1])}, tag="v1")
    frame.git("branch", "new")
    new = pack(entry("git", url=FRAME, refs=["main", "new", "v1"]), name="new")
    sections = sections_of(far, old, new)
    assert {
        f"+ commit {pins[1][:12]}",
        f"- commit {pins[0][:12]}",
        f"~ refs/heads/main: {first[:12]} -> {second[:12]}",
        f"+ refs/heads/new: {second[:12]}",
        f"- refs/heads/old: {first[:12]}",
    } < set(sections["Repositories"])
    assert [line.partition(": ")[0] for line in sections[ALARM]] == [f"! {FRAME} refs/tags/v1"]
    report = report_of(far, old, new)
    assert urls_in(report) == [[], [], [DEP, FRAME]]
    assert {"name": "refs/heads/new", "old": None, "new": second} in report["changed"][1]["refs"]


def test_a_new_mirror_of_an_old_file_is_shown_with_its_host(origin, pack, far):
    origin.put(URL, b"a")
    old = pack(entry("file", url=URL), name="old")
    report = report_of(far, old, pack(entry("file", url=URL, mirrors=["https://cdn.test/a"])))
    assert (urls_in(report), report["new_hosts"]) == ([["https://cdn.test/a"], [], []], ["cdn.test"])


def test_a_bundles_text_stays_text_and_its_secrets_stay_hidden(versions, far):
    def change(index):
        index["files"][0]["url"] = "https://me:hunter2@files.test/a?token=hunter2"
        package = {"ecosystem": "odd", "name": "a\x1b[2J\nNothing differs.", "version": "1\r", "filename": "a"}
        index["files"][1]["package"] = package

    odd = far.write("odd.mirror", with_index(members_of(versions[1]), change))
    text = far.mirror("diff", versions[0], odd)
    assert "token=REDACTED" in text
    assert "[2J" in text
    text += far.mirror("diff", versions[0], odd, "--json")
    assert [part for part in ("hunter2", "\x1b", "\nNothing") if part in text] == []


def test_every_way_to_replace_a_snapshot_says_what_changed(versions, origin, near, far, tmp_path):
    old, new = versions
    said = f"eplaced the earlier demo: 1 added, 1 removed, 1 changed.\n    ! {URL}"
    assert said in near.stdout
    assert "eplaced" not in far.mirror("import", old)
    assert said in far.mirror("import", new)
    assert "Replaced the earlier demo: nothing differs.\n" in far.mirror("import", new)
    assert said in far.mirror("import", "--salvage", old)

    bucket = ["--bucket", f"file://{tmp_path}/bucket"]
    (tmp_path / "bucket").mkdir()
    assert "eplaced" not in far.mirror("push", *bucket)
    assert said in far.mirror("import", new, *bucket)
    assert said in far.mirror("pull", *bucket)
    assert set(json.loads(far.mirror("import", old, "--json"))) == {"snapshots", "clashes", "salvaged"}
    assert "replaced the earlier demo: 1 added" in far.stderr
    assert said in far.mirror("push", *bucket)

    near.run("sh", "-ec", "mirror pack demo.toml -o - >piped.mirror; mirror verify piped.mirror")
    assert "replaced the earlier demo: nothing differs" in near.stderr
    near.mirror("record", "-o", "demo.mirror", "--", "curl", "-fsS", URL)
    assert "replaced the earlier demo: 2 removed" in near.stderr


def test_a_large_replacement_is_told_briefly(pack_files, near):
    pack_files({URL: b"a"})
    pack_files({f"{URL}.{number}": b"a" for number in range(30)})
    assert "30 added, 1 removed." in near.stdout
    assert "and 21 more" in near.stdout
