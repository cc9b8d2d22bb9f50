"""The locks of npm, cargo and Go. Each client writes its lock against the origin, and installs it offline."""

import base64
import hashlib
import io
import json
import subprocess
import zipfile

import pytest
from samples import entry, held_names, sha256, tar_of

REGISTRY = "https://registry.test"
JSON = {"Content-Type": "application/json"}
CARGO_CONFIG = b'{"dl": "https://cdn.test/{prefix}/{crate}-{version}.crate"}'
CAMPUS = "https://campus.test/all"


class Npm:
    lock, install, build = "package-lock.json", "npm install", "npm ci && node -e 'require(`@acme/pad`)'"
    table, wanted, failure = "npm", "@acme/pad", 1

    def __init__(self, origin):
        self.origin, self.versions = origin, {}
        self.add("fill", "1.0.0")
        self.add("fill-win", "1.0.0", os=["win32"])
        self.add("@acme/pad", "1.0.0", dependencies={"fill": "^1"}, optionalDependencies={"fill-win": "^1"})
        self.files = {"package.json": '{"name": "app", "dependencies": {"@acme/pad": "^1"}}'}
        self.packed = ["fill-1.0.0.tgz", "pad-1.0.0.tgz"]
        self.spoilt = f"{REGISTRY}/fill/-/fill-1.0.0.tgz", tar_of({"package/package.json": b"{}"}, "gz")

    def add(self, name, version, **fields):
        record = {"name": name, "version": version} | fields
        body = tar_of({"package/package.json": json.dumps(record).encode(), "package/index.js": b""}, "gz")
        url = f"{REGISTRY}/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        self.origin.put(url, body)
        dist = {"tarball": url, "integrity": "sha512-" + base64.b64encode(hashlib.sha512(body).digest()).decode()}
        self.versions.setdefault(name, {})[version] = record | {"dist": dist}
        page = {"name": name, "dist-tags": {"latest": version}, "versions": self.versions[name]}
        for slash in ("%2f", "%2F"):
            self.origin.put(f"{REGISTRY}/{name.replace('/', slash)}", json.dumps(page).encode(), JSON)

    def release_more(self):
        self.add("fill", "1.1.0")

    @staticmethod
    def set_up(machine, registry):
        machine.install("npm", "node")
        machine.env["npm_config_fetch_retries"] = "0"
        machine.env |= {
            "npm_config_registry": registry,
            "npm_config_audit": "false",
            "npm_config_update_notifier": "false",
        }


class Cargo:
    lock, install, build = "Cargo.lock", "cargo fetch", "cargo check -q --locked"
    table, wanted, failure = "cargo", "pad", 101

    def __init__(self, origin):
        self.origin, self.lines = origin, {}
        origin.put(f"{REGISTRY}/config.json", CARGO_CONFIG)
        self.add("Fill", "1.0.0")
        self.add("pad", "1.0.0", "Fill")
        self.files = {
            "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\n[dependencies]\npad = "1"\n',
            "src/lib.rs": "",
        }
        self.packed = ["Fill-1.0.0.crate", "config.json", "pad-1.0.0.crate"]
        self.spoilt = "https://cdn.test/3/p/pad-1.0.0.crate", tar_of({}, "gz")

    def add(self, name, version, *needs):
        settings = f'[package]\nname = "{name}"\nversion = "{version}"\n[dependencies]\n' + "".join(
            f'{need} = "1"\n' for need in needs
        )
        body = tar_of({f"{name}-{version}/Cargo.toml": settings.encode(), f"{name}-{version}/src/lib.rs": b""}, "gz")
        prefix = f"3/{name[0]}" if len(name) == 3 else f"{name[:2]}/{name[2:4]}"
        self.origin.put(f"https://cdn.test/{prefix}/{name}-{version}.crate", body)
        common = {"req": "^1", "features": [], "optional": False, "default_features": True, "kind": "normal"}
        line = {"name": name, "vers": version, "deps": [common | {"name": need} for need in needs], "features": {}}
        self.lines[name] = self.lines.get(name, "") + json.dumps(line | {"cksum": sha256(body)}) + "\n"
        self.origin.put(f"{REGISTRY}/{prefix}/{name}".lower(), self.lines[name].encode())

    def release_more(self):
        self.add("Fill", "1.1.0")

    @staticmethod
    def set_up(machine, registry):
        toolchain = subprocess.run(
            ["rustc", "--print", "sysroot"], capture_output=True, text=True, check=True
        ).stdout.strip()
        machine.env["PATH"] += f":{toolchain}/bin"
        settings = f'[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+{registry}/"\n'
        machine.write(".cargo/config.toml", settings)


class Go:
    lock, install, build = "go.sum", "go mod tidy", "go mod download && go list -deps . && go mod verify"

    def __init__(self, origin):
        self.origin, self.versions = origin, {}
        self.add("acme.test/Fill", "v1.0.0", {"fill.go": "package fill\n", "testdata/é.txt": ""})
        self.add(
            "acme.test/pad",
            "v1.0.0",
            {"pad.go": 'package pad\nimport _ "acme.test/Fill"\n'},
            "require acme.test/Fill v1.0.0\n",
        )
        self.files = {"go.mod": "module app\ngo 1.17\n", "app.go": 'package app\nimport _ "acme.test/pad"\n'}
        self.packed = ["v1.0.0.mod", "v1.0.0.mod", "v1.0.0.zip", "v1.0.0.zip"]
        self.spoilt = (
            f"{REGISTRY}/acme.test/pad/@v/v1.0.0.zip",
            self.zip_of("acme.test/pad@v1.0.0", {"pad.go": "package other"}),
        )

    @staticmethod
    def zip_of(folder, files):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, text in files.items():
                archive.writestr(f"{folder}/{name}", text)
        return buffer.getvalue()

    def add(self, module, version, files, needs=""):
        settings = f"module {module}\ngo 1.17\n{needs}"
        self.versions[module] = self.versions.get(module, "") + f"{version}\n"
        for mark in ("!", "%21"):
            folder = f"{REGISTRY}/{module.replace('F', mark + 'f')}/@v"
            self.origin.put(f"{folder}/list", self.versions[module].encode())
            self.origin.put(f"{folder}/{version}.info", json.dumps({"Version": version}).encode())
            self.origin.put(f"{folder}/{version}.mod", settings.encode())
            self.origin.put(f"{folder}/{version}.zip", self.zip_of(f"{module}@{version}", files | {"go.mod": settings}))

    def release_more(self):
        self.add("acme.test/pad", "v1.1.0", {"pad.go": "package pad\n"})

    @staticmethod
    def set_up(machine, registry):
        machine.env |= {"GOPROXY": registry, "GONOSUMDB": "*", "GOFLAGS": "-modcacherw"}


@pytest.fixture(params=[Npm, Cargo, Go])
def client(request, origin, near, far):
    client = request.param(origin)
    near.env |= dict.fromkeys(["npm_config_cafile", "CARGO_HTTP_CAINFO"], near.env["SSL_CERT_FILE"])
    for machine in (near, far):
        client.set_up(machine, REGISTRY)
        for name, text in client.files.items():
            machine.write(f"app/{name}", text)
    return client


@pytest.fixture
def locked(client, near, far):
    near.run("sh", "-ec", f"cd app; {client.install}")
    for name in (client.lock, *client.files):
        far.write(f"app/{name}", near.read(f"app/{name}"))
    client.release_more()


@pytest.mark.usefixtures("locked")
def test_a_lock_installs_offline(client, pack_target, far):
    bundle = pack_target("app")
    assert held_names(bundle) == client.packed
    far.under(bundle, f"cd app; {client.build}")


@pytest.mark.usefixtures("locked")
def test_a_lock_installs_from_a_warmed_cache_with_the_link_down(client, origin, cache, near, far):
    daemon = cache()
    near.mirror("warm", "app", "--server", daemon.url)
    origin.stop()
    far.via(daemon, f"cd app; {client.build}")


@pytest.mark.usefixtures("locked")
def test_with_no_lock_any_registry_offers_what_is_held(client, pack_target, far):
    client.set_up(far := type(far)(far.home.with_name("campus")), CAMPUS)
    for name, text in client.files.items():
        far.write(f"app/{name}", text)
    far.mirror("run", pack_target("app"), "--", "sh", "-ec", f"cd app; {client.install}; {client.build}")


@pytest.mark.usefixtures("locked")
def test_a_package_that_differs_from_its_lock_fails_the_pack(client, origin, pack_target, near):
    origin.put(*client.spoilt)
    before = near.held()
    error = pack_target("app", status=1)
    assert f"app/{client.lock}:" in error
    assert f"{client.spoilt[0]}: " in error
    assert "mismatch" in error
    assert near.held() == before


def test_a_recorded_index_offers_only_what_is_held(client, record, near, far):
    near.run("sh", "-ec", f"cd app; {client.install}; rm -rf node_modules ~/.npm ~/.cargo/registry ~/go")
    client.release_more()
    pages = {Npm: ["fill"], Cargo: ["fi/ll/fill"], Go: ["acme.test/pad/@v/list"]}[type(client)]
    script = f"cd app; {client.build}; " + "".join(f"curl -fsS {REGISTRY}/{page}" for page in pages)
    bundle = record(script)
    assert "1.1.0" in near.stdout
    far.mirror("run", bundle, "--", "sh", "-ec", f"cd app; {client.install}")
    assert b"1.1.0" not in far.read(f"app/{client.lock}")


@pytest.mark.usefixtures("locked")
@pytest.mark.parametrize("client", [Npm, Go], indirect=True)
def test_misses_become_a_working_second_trip(client, far, second_trip):
    build = ["run", "--", "sh", "-ec", f"cd app; {client.build}"]
    far.mirror(*build, status=1)
    second_trip()
    far.mirror(*build)


@pytest.fixture
def first_trip(origin, pack, far):
    """Cargo asks for nothing else until it has this file."""
    origin.put(f"{REGISTRY}/config.json", CARGO_CONFIG)
    far.mirror("import", pack(entry("file", url=f"{REGISTRY}/config.json")))


@pytest.mark.usefixtures("first_trip")
@pytest.mark.parametrize("client", [Npm, Cargo], indirect=True)
def test_a_missed_name_comes_with_its_dependencies(client, far, second_trip):
    install = ["run", "--", "sh", "-ec", f"cd app; {client.install}; {client.build}"]
    far.mirror(*install, status=client.failure)
    (wanted,) = second_trip()[client.table]
    assert (wanted["packages"], wanted["registry"]) == ([client.wanted], f"{REGISTRY}/")
    far.mirror(*install)
    assert json.loads(far.mirror("misses", "--json"))["misses"] == []


@pytest.mark.usefixtures("locked", "first_trip")
@pytest.mark.parametrize("client", [Cargo], indirect=True)
def test_cargo_misses_the_locked_version_once_it_has_the_index(client, far, second_trip):
    build = ["run", "--", "sh", "-ec", f"cd app; {client.build}"]
    far.mirror(*build, status=client.failure)
    second_trip()
    assert "Fill-1.0.0.crate" in far.mirror(*build, status=client.failure)
    second_trip()
    far.mirror(*build)


@pytest.mark.parametrize("client", [Npm, Cargo], indirect=True)
def test_an_entry_takes_a_range_and_the_clients_own_registry(client, pack):
    client.release_more()
    name = client.packed[0].partition("-")[0]
    assert client.packed[0] in held_names(pack(f'[[{client.table}]]\npackages = ["{name}@<1.1"]\n'))
    error = pack(f'[[{client.table}]]\npackages = ["{name}@^2"]\n', status=1)
    assert f".toml:1: {name}: {client.table} failed: " in error


@pytest.mark.parametrize("text", ["acme/pad", "../pad", "pad@file:x", "pad@..", "@acme", "pad@", "pad@1'"])
def test_an_entry_names_only_what_a_registry_has(pack, text):
    assert "is not a package's name" in pack(f'[[npm]]\npackages = ["{text}"]\n', status=1)


@pytest.mark.parametrize("client", [Cargo], indirect=True)
def test_a_recording_replays_though_cargo_resolves_a_version_that_it_does_not_download(client, record, near, far):
    client.add("Fill", "2.0.0")
    for machine in (near, far):
        machine.write(
            "app/Cargo.toml", client.files["Cargo.toml"] + "[target.'cfg(windows)'.dependencies]\nFill = '2'\n"
        )
    bundle = record("cd app; cargo check -q")
    assert "Fill-2.0.0.crate" not in held_names(bundle)
    far.under(bundle, "cd app; cargo check -q")


@pytest.mark.parametrize("client", [Npm], indirect=True)
def test_a_recording_replays_though_npm_resolves_a_version_that_it_does_not_download(client, record, near, far):
    client.add("fill", "2.0.0")
    for machine in (near, far):
        machine.write("app/package.json", '{"dependencies": {"@acme/pad": "^1"}, "devDependencies": {"fill": "^2"}}')
    bundle = record("cd app; npm install --omit=dev")
    assert "fill-2.0.0.tgz" not in held_names(bundle)
    far.under(bundle, "cd app; npm install --omit=dev")


@pytest.mark.usefixtures("locked")
@pytest.mark.parametrize("client", [Npm], indirect=True)
def test_npms_default_host_stands_for_the_registry_that_is_set(client, pack_target, near, far):
    for machine in (near, far):
        machine.write(
            "app/package-lock.json",
            machine.read("app/package-lock.json").replace(b"registry.test", b"registry.npmjs.org"),
        )
    del far.env["npm_config_registry"]
    far.under(pack_target("app"), f"cd app; {client.build}")


@pytest.mark.usefixtures("locked")
@pytest.mark.parametrize("client", [Go], indirect=True)
def test_no_proxy_is_asked_for_a_private_module(client, origin, pack_target, near):
    near.env["GOPRIVATE"] = "acme.test/p*"
    origin.seen.clear()
    assert "acme.test/pad: it is a private module" in pack_target("app", status=1)
    assert origin.asked_for("pad") == []


@pytest.mark.parametrize("client", [Npm], indirect=True)
def test_npm_runs_no_script_of_a_dependency_from_a_forge(client, origin, pack, tmp_path):
    commit, trace = "a" * 40, tmp_path / "ran"
    settings = {"name": "x", "version": "1.0.0", "scripts": {"prepare": f"touch '{trace}'"}}
    archive = tar_of({"x/package.json": json.dumps(settings).encode()}, "gz")
    origin.put(f"https://codeload.github.com/acme/x/tar.gz/{commit}", archive)
    client.add("lure", "1.0.0", dependencies={"x": f"github:acme/x#{commit}"})
    error = pack(entry("npm", packages=["lure"]), status=1)
    assert not trace.exists()
    assert "pack a package-lock.json" in error


@pytest.mark.parametrize("client", [Cargo], indirect=True)
def test_an_anonymous_entry_hides_cargos_settings(client, origin, pack, near):
    near.write(".cargo/config.toml", '[http]\nuser-agent = "own"\n')
    pack("anonymous = true\n" + entry("cargo", packages=[client.wanted], registry=REGISTRY))
    assert {headers["User-Agent"].partition("/")[0] for _, headers in origin.seen} == {"cargo", "mirror"}
