"""What earlier versions wrote keeps opening. See tests/fixtures/README.md."""

import json

import pytest
from kept import (
    BYTES,
    FILES,
    FIXTURES,
    GIT,
    assert_serves_all_three,
    assert_serves_first,
    clone,
    lay_out_store,
    snapshots_of,
)
from registry import APP, pull
from samples import members_of, sha256

FIRST = FIXTURES / "format1.mirror"
LATER = [FIXTURES / "format2-delta.mirror", FIXTURES / "format2-recorded.mirror"]
LONG = b"chunk 0\n" * 131072 + b"chunk 1\n" * 131072 + b"chunk 2\n" * 100


def test_the_fixtures_are_as_they_were_made():
    files = sorted([*FIXTURES.glob("format[12]*"), FIXTURES / "signer.pub"])
    assert (
        sha256(b"".join(path.read_bytes() for path in files))
        == "9a61b9853d21280e25cada73bce61e4463a29c7dc82138616a2b16c0017a01c6"
    )


@pytest.mark.parametrize(("name", "flags"), [("format1", []), ("format1-signed", ["--trust", FIXTURES / "signer.pub"])])
def test_a_bundle_of_format_1(far, serve, name, flags):
    bundle = FIXTURES / f"{name}.mirror"
    far.mirror("verify", bundle, *flags)
    assert f"{GIT}/app" in far.mirror("inspect", bundle)
    far.mirror("import", bundle, *flags)
    assert snapshots_of(far) == ["first"]
    far.mirror("check", "--deep")
    assert_serves_first(far, serve())


def test_bundles_of_format_2(far, serve):
    for bundle in LATER:
        far.mirror("verify", bundle)
    daemon = serve(FIRST, *LATER)
    assert snapshots_of(far) == ["first", "delta", "recorded"]
    far.mirror("check", "--deep")
    assert_serves_all_three(far, daemon)


def test_a_bundle_of_format_3(far, serve):
    bundle = FIXTURES / "format3-with-tool.mirror"
    assert sha256(bundle.read_bytes()) == "a2de0b7b0ec2b72df2ae97da5dbd911d1eeaf801f53de2fcaf1351dd1276648e"
    programs = json.loads(far.mirror("verify", bundle, "--json"))["programs"]
    assert [(program["name"], program["platform"]) for program in programs] == [("mirror", "linux-aarch64")]
    assert_serves_first(far, serve(bundle))


def test_a_bundle_of_format_5(serve):
    bundle = FIXTURES / "format5-packages.mirror"
    assert sha256(bundle.read_bytes()) == "423cecda5c1352768e90ccc15a628243708f6710fa1b5151f73aee2b180252a0"
    daemon = serve(bundle)
    for url, part in {
        "http://registry.test/@acme%2Fpad": b'"dependencies":{"fill":"^1"}',
        "http://registry.test/3/p/pad": b'"name": "Fill"',
        "http://registry.test/acme.test/!fill/@v/list": b"v1.0.0",
        "http://conda.test/main/linux-64/repodata.json": b'"name":"_core"',
        "http://index.test/simple/fuel/": b'data-yanked="eats data"',
    }.items():
        accept = "application/vnd.npm.install-v1+json" if "@acme" in url else "*/*"
        assert part in daemon.read(url, {"Accept": accept}), url


def test_a_bundle_of_format_6(serve):
    bundle = FIXTURES / "format6-hubs.mirror"
    assert sha256(bundle.read_bytes()) == "f19c76d77b009da2df1f087ac2f3961cc07bb95fc69c03607818e2b2328f3828"
    daemon = serve(bundle)
    digest = "sha256:f66f8664f99d7c11e3d11f83eb2ac8a13938e0003f61cb319af8e712beef7090"
    assert pull(daemon, "acme/app", "1.0") == digest
    for url, part in {
        "http://hub.test/acme/tiny/resolve/v1/pytorch_model.bin": b"weights",
        "http://hub.test/api/models/acme/tiny/tree/main/onnx": b"onnx/model.onnx",
        "http://hub.test/datasets/acme/set/resolve/main/train.csv": b"n\n1\n",
        f"{APP}/referrers/{digest}": b"application/spdx+json",
        f"{APP}/manifests/{digest.replace(':', '-')}.sig": b"cosign",
    }.items():
        assert part in daemon.read(url), url


def test_a_store_of_format_1_is_served_and_takes_more(far, serve):
    lay_out_store(far, "format1")
    assert snapshots_of(far) == ["first"]
    far.mirror("gc")
    assert "1 snapshot with 3 files and 3 repositories: all sound" in far.mirror("check", "--deep")
    daemon = serve()
    assert_serves_first(far, daemon)
    far.mirror("import", *LATER)
    assert_serves_all_three(far, daemon)


def test_a_store_of_format_2_with_its_cache_and_misses(far, serve):
    lay_out_store(far, "format2")
    assert snapshots_of(far) == ["first", "delta", "recorded"]
    cache = json.loads(far.mirror("check", "--deep", "--json"))["cache"]
    assert (cache["responses"], cache["repositories"]) == (1, 1)
    assert [miss["url"] for miss in json.loads(far.mirror("misses", "--json"))["misses"]] == [f"{FILES}/missed"]
    daemon = serve()
    assert_serves_all_three(far, daemon)
    assert daemon.read(f"{FILES}/cached") == b"cached\n"
    assert clone(far, daemon, f"{GIT}/cached", "cat c") == "cached\n"


def test_an_inventory_of_format_1_is_the_base_of_a_delta(far, machine, serve):
    lay_out_store(newer := machine(), "format2")
    newer.mirror("export", "delta", "--since", FIXTURES / "format1-inventory.json")
    assert f"blobs/sha256/{sha256(BYTES)}" not in members_of(newer.home / "delta.mirror")
    lay_out_store(far, "format1")
    assert_serves_all_three(far, serve(newer.home / "delta.mirror", LATER[1]))


def test_older_bundles_are_served_in_place(far, serve):
    assert_serves_all_three(far, serve(flags=[word for path in (FIRST, *LATER) for word in ("--bundle", path)]))
    assert far.held() == ("", [])


def test_the_fixtures_of_chunks_and_salvage_are_as_they_were_made():
    files = sorted(
        path for start in ("chunks1", "format7", "salvage", "unpacked3") for path in FIXTURES.glob(f"{start}*")
    )
    assert (
        sha256(b"".join(path.read_bytes() for path in files))
        == "e7f58bae47f05c00ffb299f450a4bbdf5be76e68c5f66d966a5abea9fe3fb590"
    )


def test_a_bundle_with_chunk_digests_and_frames(far, serve):
    bundle = FIXTURES / "chunks1.mirror"
    far.mirror("verify", bundle)
    assert far.under(bundle, "curl -fsS -r 1048568-1048583 http://files.test/long") == "chunk 0\nchunk 1\n"
    assert sha256(serve(bundle).read("http://files.test/long")) == sha256(LONG)


def test_a_bundle_of_format_7_completes_a_salvaged_store(far, serve):
    bundle = FIXTURES / "format7-pieces.mirror"
    lay_out_store(far, "salvage3")
    far.mirror("gc")
    assert far.under(bundle, "curl -fsS http://files.test/long | sha256sum").split()[0] == sha256(LONG)
    assert sha256(serve(bundle).read("http://files.test/long")) == sha256(LONG)
    far.mirror("check", "--deep")


def test_an_inventory_with_a_partial_file_is_the_base_of_a_delta(near):
    near.mirror("import", FIXTURES / "chunks1.mirror")
    assert "It completes a salvage" in near.mirror("export", "long", "--since", FIXTURES / "salvage1-inventory.json")
    assert list(members_of(near.home / "long.mirror"))[1:] == list(members_of(FIXTURES / "format7-pieces.mirror"))[1:]


def test_what_an_earlier_run_unpacked_is_collected(far):
    lay_out_store(far, "unpacked3")
    far.mirror("check", "--deep")
    assert far.under(FIRST, f"git clone -q {GIT}/tip; cat tip/t") == "tip\n"
    far.mirror("gc")
    assert far.held() == ("", [])


def test_a_store_with_misses_in_both_places_and_exact_packs(far, serve):
    fixture = FIXTURES / "misses1-store.tar.gz"
    assert sha256(fixture.read_bytes()) == "48504f6e8c40f16f328bfa5cf76daf60755fb5c3090da23f214891681e49bc4c"
    lay_out_store(far, "misses1")
    far.mirror("check", "--deep")
    misses = json.loads(far.mirror("misses", "--json"))["misses"]
    assert {miss["url"].rpartition("/")[2]: miss["count"] for miss in misses} == {"old": 1, "both": 2, "new": 1}
    far.mirror("misses", "--clear")
    assert json.loads(far.mirror("misses", "--json"))["misses"] == []
    assert_serves_first(far, serve())
