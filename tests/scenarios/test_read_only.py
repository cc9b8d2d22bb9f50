"""A store that cannot be written."""

import json

import pytest
from kept import FILES, lay_out_store
from machines import needs_namespaces
from samples import FRAME, FRESH, MIB, URL, entry, flip_byte, random_bytes, sha256

pytestmark = needs_namespaces

BODY = random_bytes(2 * MIB)
CACHED = "https://files.test/cached"
READ_ONLY = "mount --bind .local .local; mount -o remount,bind,ro .local"


@pytest.fixture
def bundle(repository, origin, pack, far):
    repository(FRAME).commit({"v": "1"})
    origin.put(URL, BODY)
    made = pack(entry("git", url=FRAME) + entry("file", url=URL))
    far.mirror("import", made)
    return made


def test_it_is_run_checked_exported_and_inventoried(bundle, far):
    fetch = f"sh -ec 'rm -rf c; git clone -q {FRAME} c; cat c/v; curl -fsS {URL} | sha256sum'"
    for words in ("run", f"run '{bundle}'"):
        assert far.with_mounts(READ_ONLY, f"mirror {words} -- {fetch}") == f"1{sha256(BODY)}  -\n"
        assert far.stderr == ""
    far.with_mounts(READ_ONLY, "mirror check --deep; mirror list; mirror export demo; mirror inventory -o have.json")
    assert far.stderr == ""
    assert far.read("demo.mirror") == bundle.read_bytes()
    assert json.loads(far.read("have.json"))["files"] == [sha256(BODY)]
    assert f"{URL}2" in far.with_mounts(READ_ONLY, f"mirror run --strict -- curl -s {URL}2", status=125)

    flip_byte(far.store / "blobs/sha256" / sha256(BODY), 5)
    far.with_mounts(READ_ONLY, "mirror check --deep", status=1)
    assert URL in far.stdout


def test_it_is_served_with_its_cache(origin, repository, cache, far):
    origin.put(CACHED, b"cached", FRESH)
    repository(FRAME).commit({"v": "1"})
    daemon = cache()
    far.via(daemon, f"curl -fsS {CACHED}; git clone -q {FRAME} first")
    daemon.stop()
    script = f"""mirror check --deep >&2; mirror export --cache -o warm.mirror >&2
        mirror serve --listen 127.0.0.1:0 2>log & trap 'kill $!' EXIT
        until grep -q dashboard log; do sleep 0.05; done
        eval "$(curl -fsS $(grep -o 'http://[0-9.:]*/env.sh' log))"
        curl -fsS {CACHED}; git clone -q {FRAME} c; cat c/v"""
    assert far.with_mounts(READ_ONLY, script) == "cached1"
    assert b"warning" not in far.read("log")


@pytest.mark.parametrize("name", ["format1", "format2"])
def test_an_older_one_is_used_as_it_is(far, name):
    lay_out_store(far, name)
    script = f"mirror check --deep; mirror export first; mirror inventory -o i; mirror run -- curl -fsS {FILES}/text"
    far.with_mounts(READ_ONLY, script)
    assert far.stderr == ""


@pytest.mark.parametrize(
    "words", ["import {}", "pack " + URL, "remove demo", "gc", "check --repair", "serve --mode cache"]
)
def test_a_change_is_refused_with_the_cause(bundle, far, words):
    assert "it is read-only" in far.with_mounts(READ_ONLY, "mirror " + words.format(f"'{bundle}'"), status=1)


def test_a_temporary_authority_has_no_fingerprint_to_give(bundle, far):
    assert "has no certificate authority" in far.with_mounts(READ_ONLY, "! mirror ca 2>&1")
