"""A damaged bundle costs only what is damaged."""

import json

import pytest
from samples import (
    FRAME,
    MIB,
    URL,
    compressible_bytes,
    entry,
    flip_byte,
    index_of,
    random_bytes,
    sha256,
    size_of,
    spoil,
    without_chunks,
)

TEXT, SMALL, OTHER = (f"https://files.test/{name}" for name in ("text", "small", "other"))
FILES = {
    URL: random_bytes(9 * MIB + 5),
    TEXT: compressible_bytes(6 * MIB),
    SMALL: random_bytes(50_000, 2),
    OTHER: random_bytes(300_000, 3),
}


@pytest.fixture
def bundle(repository, origin, pack):
    repository(FRAME).commit({"v": "1", "big": random_bytes(200_000, 4)})
    for url, content in FILES.items():
        origin.put(url, content)
    return pack("".join(entry("file", url=url) for url in FILES) + entry("git", url=FRAME))


@pytest.fixture
def send_rest(near, far):
    """Makes the second trip's bundle."""

    def run():
        far.mirror("inventory", "-o", near.home / "have.json")
        near.mirror("export", "demo", "--since", "have.json", "-o", "rest.mirror")
        return near.home / "rest.mirror"

    return run


def salvage(far, bundle, *flags):
    far.mirror("import", "--salvage", bundle, "--json", *flags, status=3)
    report = json.loads(far.stdout)
    assert report["snapshots"] == []
    return {loss["url"]: loss["size"] for loss in report["salvaged"][0]["lost"]}


def assert_has_all(far, *bundles):
    script = f"rm -rf c; git clone -q {FRAME} c; for url in {' '.join(FILES)}; do curl -fsS $url | sha256sum; done"
    assert far.mirror("run", "--strict", *bundles, "--", "sh", "-ec", script).split()[::2] == [
        sha256(content) for content in FILES.values()
    ]


def assert_completes(far, rest):
    assert_has_all(far, rest)
    far.mirror("import", rest)
    assert_has_all(far)
    far.mirror("gc")
    assert json.loads(far.mirror("list", "--json"))["salvaged"] == []
    assert json.loads(far.mirror("check", "--deep", "--json"))["snapshots"] == 1
    assert list(far.store.glob("partial/*")) == []


def test_the_second_trip_carries_only_the_damaged_chunks(bundle, far, send_rest):
    for url, position in ((URL, 0), (URL, 9 * MIB), (TEXT, MIB), (SMALL, 9)):
        spoil(bundle, FILES[url], position)
    error = far.mirror("verify", bundle, status=1)
    assert [url for url in [*FILES, FRAME] if f"of {url}: " in error] == [URL, TEXT, SMALL]
    assert "--salvage" in far.mirror("import", bundle, status=1)

    assert salvage(far, bundle) == {URL: MIB + 5, TEXT: MIB, SMALL: 50_000}
    assert (far.mirror("list"), far.mirror("run", "--", "curl", "-fs", OTHER, status=22) != "") == ("", True)
    far.mirror("gc")
    far.mirror("check", "--deep")
    rest = send_rest()
    assert (index_of(rest)["format"], rest.stat().st_size < 1.7 * MIB) == (7, True)
    assert_completes(far, rest)


def test_verify_lists_all_the_damage_of_a_pipe(bundle, far):
    for url in (TEXT, OTHER):
        spoil(bundle, FILES[url], 5)
    error = far.run("sh", "-c", 'cat "$0" | mirror verify /dev/stdin', bundle, status=1)
    assert [url for url in FILES if f"of {url}: " in error] == [TEXT, OTHER]


@pytest.mark.parametrize("damage", ["header", "index", "first header", "end", "pack", "older"])
def test_other_damage_costs_little_too(bundle, far, send_rest, damage):
    most = 20_000
    if damage == "header":
        spoil(bundle, FILES[URL], -500)
    elif damage == "index":
        flip_byte(bundle, 1500)
        most += 200_000  # Only the index says which member is a repository's.
    elif damage == "first header":
        bundle.write_bytes(bytes(4096) + bundle.read_bytes()[4096:])
        most += 200_000
    elif damage == "end":
        bundle.write_bytes(bundle.read_bytes()[:-100_000])
        most += len(FILES[OTHER])
    elif damage == "pack":
        flip_byte(bundle, bundle.read_bytes().index(b"PACK") + 1000)
        most += 200_000
    else:
        bundle.write_bytes(without_chunks(bundle))
        spoil(bundle, FILES[TEXT], 5)
        most += len(FILES[TEXT]) * 0.6
    salvage(far, bundle)
    rest = send_rest()
    assert rest.stat().st_size < most
    assert_completes(far, rest)


@pytest.mark.parametrize("change", ["missing", "cut"])
def test_a_lost_part_costs_only_that_part(bundle, near, far, send_rest, change):
    near.mirror("export", "demo", "--split", "2MiB")
    part = near.home / "demo.mirror.003"
    part.unlink() if change == "missing" else part.write_bytes(part.read_bytes()[:1000])
    assert salvage(far, bundle) == {URL: 3 * MIB}
    assert_completes(far, send_rest())


def test_two_damaged_copies_make_a_whole(bundle, far, send_rest):
    other = far.write("other.mirror", bundle.read_bytes())
    spoil(bundle, FILES[URL], 0)
    spoil(other, FILES[URL], 5 * MIB)
    assert (salvage(far, bundle), salvage(far, other)) == ({URL: MIB}, {})
    assert send_rest().stat().st_size < 20_000


def test_a_second_trip_that_is_damaged_too_needs_only_a_third(bundle, far, send_rest):
    for position in (0, 5 * MIB):
        spoil(bundle, FILES[URL], position)
    salvage(far, bundle)
    rest = send_rest()
    spoil(rest, FILES[URL][:MIB])
    assert salvage(far, rest) == {URL: MIB}
    assert_completes(far, send_rest())


def test_the_rest_is_refused_without_its_salvage_or_if_that_has_rotted(bundle, far, machine, send_rest):
    spoil(bundle, FILES[URL])
    salvage(far, bundle)
    rest = send_rest()
    assert "what was salvaged of it is not in the store" in machine().mirror("import", rest, status=1)
    flip_byte(far.store / "partial" / sha256(FILES[URL]), 3 * MIB)
    assert f"{URL} is damaged" in far.under(rest, f"curl -fsS {URL}", status=22)
    assert "do not complete" in far.mirror("import", rest, status=1)
    assert_completes(far, send_rest())


def test_a_whole_bundle_is_imported(bundle, far):
    assert far.run("sh", "-c", 'cat "$0" | mirror import --salvage /dev/stdin', bundle).startswith("Imported demo")
    assert_has_all(far)


def test_a_salvage_stays_until_it_is_removed(bundle, far):
    spoil(bundle, FILES[URL])
    salvage(far, bundle)
    far.mirror("list")
    assert "mirror remove salvage:demo" in far.stderr
    far.mirror("remove", "demo")
    far.mirror("gc")
    assert size_of(far.store) < 200_000


def test_nothing_is_kept_without_a_trusted_signature(bundle, near, far):
    near.mirror("keygen", "site")
    trust = ["--trust", near.home / "site.pub"]
    assert "no signature" in far.mirror("import", "--salvage", bundle, *trust, status=1)
    near.mirror("export", "demo", "--sign", "site.key")
    spoil(bundle, FILES[URL])
    flip_byte(bundle, 1500)
    assert "signature is not good" in far.mirror("import", "--salvage", bundle, *trust, status=1)
    assert far.held() == ("", [])
    flip_byte(bundle, 1500)
    assert salvage(far, bundle, *trust) == {URL: MIB}


@pytest.mark.parametrize(("name", "left"), [("salvage:demo", (1, [])), ("demo", (0, ["demo"]))])
def test_a_salvage_and_a_snapshot_of_one_name_are_removed_apart(bundle, near, far, pack_files, name, left):
    damaged = far.write("damaged.mirror", bundle.read_bytes())
    spoil(damaged, FILES[URL])
    far.mirror("import", pack_files({f"{URL}-old": b"old"}))
    salvage(far, damaged)
    far.mirror("remove", name)
    listed = json.loads(far.mirror("list", "--json"))
    assert (len(listed["snapshots"]), listed["salvaged"]) == left


def test_an_import_goes_on_from_a_salvage(bundle, far):
    other = far.write("other.mirror", bundle.read_bytes())
    spoil(bundle, FILES[URL], MIB)
    salvage(far, bundle)
    assert f"damaged in the content of {URL}" in far.mirror("import", bundle, status=1)
    spoil(other, FILES[URL], 5 * MIB)
    spoil(other, FILES[SMALL])
    flip_byte(other, other.read_bytes().index(b"PACK") + 1000)
    far.mirror("import", other)
    assert_has_all(far)


def test_an_import_after_a_salvage_does_without_a_part_that_it_does_not_need(bundle, near, far):
    spoil(bundle, FILES[URL])
    salvage(far, bundle)
    near.mirror("export", "demo", "--split", "4MiB", "-o", "parts.mirror")
    (near.home / "parts.mirror.002").unlink()
    far.mirror("import", near.home / "parts.mirror")
    assert_has_all(far)


def test_damage_outside_the_content_needs_no_second_trip(bundle, far):
    spoil(bundle, FILES[URL], -500)
    far.mirror("import", "--salvage", bundle, status=3)
    assert "No content is missing" in far.stdout
    far.mirror("import", bundle)
    assert_has_all(far)


def test_a_hopeless_salvage_does_not_advise_another(far):
    error = far.mirror("import", "--salvage", far.write("zeros.mirror", bytes(4096) + random_bytes(9000)), status=1)
    assert ("Nothing can be salvaged" in error, "--salvage" in error) == (True, False)


def test_verify_lists_the_damage_beside_a_missing_part(bundle, near):
    near.mirror("export", "demo", "--split", "4MiB")
    (near.home / "demo.mirror.002").unlink()
    flip_byte(near.home / "demo.mirror.004", -100_000)
    error = near.mirror("verify", "demo.mirror", status=1)
    assert "missing: demo.mirror.002" in error
    assert [error.count(f"of {url}: ") for url in FILES] == [1, 0, 0, 1]
