import json

import pytest
from samples import entry, sha256, tar_of, wheel

INDEX = "https://index.test/simple"
JSON_PAGE = "Accept: application/vnd.pypi.simple.v1+json"


@pytest.fixture
def publish(origin):
    def put(project, *files):
        links = "".join(f'<a href="../../files/{name}#sha256={sha256(body)}">{name}</a>' for name, body in files)
        origin.put(f"{INDEX}/{project}/", links.encode(), {"Content-Type": "text/html"})
        for name, body in files:
            origin.put(f"https://index.test/files/{name}", body)

    return put


def packages_in(near, bundle):
    files = json.loads(near.mirror("inspect", "--json", bundle))["files"]
    return sorted(file["python"]["filename"] for file in files if "python" in file)


@pytest.mark.parametrize("index", ["", "-i https://campus.test/web/simple", "-i $http_proxy/fetch/any.test/simple"])
def test_an_unpinned_install_gets_what_pip_resolved(publish, pack, origin, near, far, index):
    publish("alpha", wheel("alpha", "1.0", metadata="Requires-Dist: Beta.Lib\n"), wheel("alpha", "2.0"))
    publish("beta-lib", wheel("beta_lib", "3.0"))
    near.write(".config/pip/pip.conf", f"[global]\nindex-url = {INDEX}")
    bundle = pack(entry("pip", requirements=["alpha<2"]))
    origin.stop()
    script = f"python3 -m pip install -q --target site {index} alpha; cd site; python3 -c 'import alpha, beta_lib'"
    assert far.under(bundle, script) == "alpha 1.0\nbeta_lib 3.0\n"


def test_with_no_index_configured_pips_own_default_is_asked(pack, near):
    default = near.run("python3", "-c", "from pip._internal.models.index import PyPI; print(PyPI.simple_url)").strip()
    assert f"{default}/alpha/" in pack(entry("pip", requirements=["alpha==1"], resolve=False), status=1)


def test_resolving_for_another_target_takes_its_wheels_and_warns(publish, pack, near):
    tags = ["cp37-cp37m-manylinux2014_aarch64", "cp38-cp38-manylinux2014_aarch64", "cp37-cp37m-win_amd64"]
    publish("alpha", *(wheel("alpha", "1.0", tag) for tag in tags))
    bundle = pack(entry("pip", requirements=["alpha"], python=["3.7"], index=INDEX), "--platform", "linux-aarch64")
    assert "environment markers" in near.stderr
    assert packages_in(near, bundle) == [f"alpha-1.0-{tags[0]}.whl"]


def test_exact_pins_need_no_pip_and_fall_back_to_the_source(publish, pack, near):
    source = ("alpha-1.0.tar.gz", tar_of({"alpha-1.0/PKG-INFO": b""}, "gz"))
    publish("alpha", wheel("alpha", "1.0", "cp38-cp38-win_amd64"), wheel("alpha", "1.1"), source)
    near.env["PATH"] = "/nonexistent"
    keys = {"python": ["3.8"], "platforms": ["windows-x86_64", "linux-aarch64"], "index": INDEX, "resolve": False}
    bundle = pack(entry("pip", requirements=["Alpha==1"], **keys))
    assert packages_in(near, bundle) == ["alpha-1.0-cp38-cp38-win_amd64.whl", "alpha-1.0.tar.gz"]
    assert "no such version" in pack(entry("pip", requirements=["alpha==9"], **keys), status=1)
    assert "pip is not on PATH" in pack(entry("pip", requirements=["alpha"], index=INDEX), status=1)


def test_a_wheel_must_match_the_indexs_hash(publish, origin, pack):
    name, body = wheel("alpha", "1.0")
    publish("alpha", (name, body))
    origin.put(f"https://index.test/files/{name}", body + b"!")
    assert "sha256 mismatch" in pack(entry("pip", requirements=["alpha==1.0"], index=INDEX, resolve=False), status=1)


def test_an_unknown_package_is_named(pack):
    assert "No matching distribution found for nothing" in pack(
        entry("pip", requirements=["nothing"], index=INDEX), status=1
    )


def test_packages_packed_as_files_are_listed_and_other_tarballs_are_not(pack_files, serve, far):
    name, body = wheel("alpha", "1.0+cpu", metadata="Requires-Python: >=3.7\n")
    files = {
        f"https://files.test/{name}": body,
        "https://files.test/alpha-0.9.tar.gz": tar_of({"alpha-0.9/PKG-INFO": b"Name: alpha\n"}, "gz"),
        "https://files.test/cub-1.11.tar.gz": tar_of({"cub-1.11/cub.cuh": b""}, "gz"),
    }
    daemon = serve(pack_files(files))
    page = json.loads(daemon.get("https://any.test/simple/Alpha/", JSON_PAGE)[2])
    assert [(file["filename"], file.get("requires-python")) for file in page["files"]] == [
        ("alpha-0.9.tar.gz", None),
        (name, ">=3.7"),
    ]
    assert daemon.get(page["files"][1]["url"])[2] == body
    assert b'data-requires-python="&gt;=3.7"' in daemon.get("/simple/alpha/")[2]
    assert daemon.get("https://any.test/simple/cub/")[0] == 404
    daemon.stop()
    assert "(package cub)" in far.mirror("misses")


def test_a_wheel_from_an_extra_index_has_its_own_origin_and_is_flagged(origin, pack, near):
    name, body = wheel("alpha", "1.0")
    origin.put("https://cdn.test/simple/alpha/", f'<a href="{name}">x</a>'.encode(), {"Content-Type": "text/html"})
    origin.put(f"https://cdn.test/simple/alpha/{name}", body)
    near.env["PIP_EXTRA_INDEX_URL"] = "https://me:hunter2@cdn.test/simple"
    bundle = pack(entry("pip", requirements=["alpha"], index=INDEX))
    [file] = json.loads(near.mirror("inspect", "--json", bundle))["files"]
    assert (file["origin"], file["credentials"]) == (f"https://cdn.test/simple/alpha/{name}", True)


@pytest.mark.parametrize("link", ['<a href="../../files/{}">', '<base href="../../files/"><a href="{}">'])
def test_a_rewritten_index_is_rewritten_once_and_served_as_the_original(origin, pack, far, link):
    name, body = wheel("alpha", "1.0")
    origin.put("https://index.test/copy/simple/alpha/", link.format(name).encode())
    origin.put(f"https://index.test/copy/files/{name}", body)
    manifest = entry("pip", requirements=["alpha==1.0"], index=INDEX, resolve=False)
    far.under(
        pack(manifest, "--rewrite", "https://index.test/=https://index.test/copy/"),
        f"curl -fsSO https://index.test/files/{name}",
    )
    assert far.read(name) == body


def test_an_optional_entry_keeps_the_requirements_that_can_be_had(publish, pack, near):
    publish("alpha", wheel("alpha", "1.0"))
    bundle = pack(entry("pip", requirements=["absent", "alpha"], index=INDEX, optional=True))
    assert packages_in(near, bundle) == ["alpha-1.0-py3-none-any.whl"]
