import json
import re
import shutil
from pathlib import Path

import pytest
from samples import URL, flip_byte, members_of, random_bytes, sha256, tar_of

TEXT = b"a line that compresses well\n" * 10_000
FILES = {URL: random_bytes(50_000), "https://files.test/text": TEXT}
PAGE = Path(__file__).parents[2] / "docs/signatures.md"


@pytest.fixture
def signed(near, far, pack_files):
    near.mirror("keygen", "site")
    far.write("site.pub", near.read("site.pub"))
    pack_files(FILES)
    near.mirror("export", "demo", "-o", "signed.mirror", "--sign", "site.key")
    return near.home / "signed.mirror"


def test_keygen_writes_what_openssl_reads_and_never_overwrites(far):
    fingerprint = json.loads(far.mirror("keygen", "site", "--json"))["fingerprint"]
    assert (far.home / "site.key").stat().st_mode & 0o777 == 0o600
    assert far.run("openssl", "pkey", "-in", "site.key", "-pubout").encode() == far.read("site.pub")
    assert fingerprint in far.run("sh", "-c", "openssl pkey -pubin -in site.pub -outform DER | sha256sum")
    (far.home / "site.key").unlink()
    assert "site.pub exists" in far.mirror("keygen", "site", status=1)
    assert not (far.home / "site.key").exists()


def test_only_a_trusted_signature_is_accepted(signed, near, far):
    near.run("openssl", "genpkey", "-algorithm", "ed25519", "-out", "other.key")
    near.mirror("export", "demo", "-o", "other.mirror", "--sign", "other.key")
    members = members_of(signed)
    stripped = tar_of({name: content for name, content in members.items() if name != "index.json.sig"})
    refused = [
        near.home / "demo.mirror",
        near.home / "other.mirror",
        far.write("stripped.mirror", stripped),
        far.write("altered.mirror", signed.read_bytes().replace(b"files.test", b"filez.test")),
        far.write("short.mirror", tar_of(members | {"index.json.sig": b"x"})),
    ]
    trust = ("--trust", "site.pub")
    for bundle in refused:
        assert "signature" in far.mirror("verify", bundle, *trust, status=1)
        assert "signature" in far.mirror("import", signed, bundle, *trust, status=1)
        assert "signature" in far.mirror("run", signed, bundle, *trust, "--", "true", status=125)
    assert far.held() == ("", [])
    assert "good signature by site.pub" in far.mirror("verify", signed, *trust)
    assert "not checked" in far.mirror("verify", signed)
    far.mirror("run", signed, *trust, "--", "true")
    assert "signature" in far.mirror("run", "stripped.mirror", *trust, "--", "true", status=125)


def test_a_damaged_signature_shows_with_no_key(signed, far):
    flip_byte(signed, signed.read_bytes().index(members_of(signed)["index.json.sig"]))
    assert "signature" in far.mirror("verify", signed, status=1)
    assert not far.store.exists()


def test_the_stores_keys_apply_and_cannot_be_lost_silently(signed, near, far):
    bare = near.home / "demo.mirror"
    far.mirror("run", bare, "--", "true")
    key = far.write(far.store / "trusted/site.pub", far.read("site.pub"))
    assert "no signature" in far.mirror("run", bare, "--", "true", status=125)
    assert "no signature" in far.mirror("verify", bare, status=1)
    far.mirror("import", signed)
    for content in (b"", key.read_bytes()[:50], near.read("site.key")):
        key.write_bytes(content)
        assert "trusted/site.pub" in far.mirror("import", bare, status=1)
    key.unlink()
    key.symlink_to("gone")
    assert "trusted/site.pub" in far.mirror("import", bare, status=1)
    shutil.rmtree(key.parent)
    key.parent.symlink_to("gone")
    assert "trusted" in far.mirror("import", bare, status=1)


def test_a_bad_key_is_refused_before_any_download(near, origin):
    near.mirror("keygen", "site")
    near.run("openssl", "pkey", "-in", "site.key", "-aes128", "-passout", "pass:word", "-out", "locked.key")
    for key in ("site.pub", "absent.key", "locked.key", origin.certificate, ""):
        assert str(key) in near.mirror("pack", URL, "--sign", key, status=1)
    assert origin.seen == []


def passes_with_stock_tools(officer, files):
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.S))
    officer.env["PATH"] = "/usr/bin:/bin"
    for name, content in files.items():
        officer.write(name, content)
    return officer.run("sh", "-c", 'sh -ec "$0" || true', script).endswith("signed by site.pub.\n")


def test_the_documented_check_with_stock_tools(signed, near, machine):
    def passes(files):
        return passes_with_stock_tools(machine(), {"site.pub": near.read("site.pub")} | files)

    whole, members = signed.read_bytes(), members_of(signed)
    assert passes({"frame.mirror": whole})
    near.mirror("export", "demo", "-o", "delta.mirror", "--sign", "site.key", "--since", signed)
    assert passes({"frame.mirror": near.read("delta.mirror")})
    near.mirror("export", "demo", "-o", "frame.mirror", "--sign", "site.key", "--split", "20k")
    parts = {path.name: path.read_bytes() for path in near.home.glob("frame.mirror.*")}
    assert passes(parts)
    assert not passes(parts | {"frame.mirror.002": parts["frame.mirror.001"]})

    blob = f"blobs/sha256/{sha256(FILES[URL])}"
    for content in (
        near.read("demo.mirror"),
        whole.replace(b"files.test", b"filez.test"),
        whole + tar_of({"extra": b"x"}),
        whole + b"x" * 1024,
        tar_of(members | {"extra": b"x"}),
        tar_of(members | {blob: b"x"}),
        tar_of({name: content for name, content in members.items() if name != blob}),
    ):
        assert not passes({"frame.mirror": content})
