import email.utils
import lzma
import shutil
import subprocess
import tempfile
import time
import tomllib

import pytest
from samples import entry, held_names, sha256

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="this system has no apt")

REPOSITORY = "http://files.test/debian"
DOWNLOAD = "apt-get -q update -o APT::Update::Error-Mode=any; apt-get -qy --download-only install"


@pytest.fixture(scope="module")
def gpg():
    with tempfile.TemporaryDirectory() as home:  # The agent's socket needs a short path.

        def run(*words, text=b""):
            command = ["gpg", "--homedir", home, "--batch", "--passphrase", "", *words]
            return subprocess.run(command, input=text, capture_output=True, check=True).stdout

        run("--quick-generate-key", "Test <test@example.com>", "ed25519")
        yield run
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)


class Suite:
    def __init__(self, origin, gpg):
        self.origin, self.gpg = origin, gpg
        self.stanzas = {"amd64": {}, "arm64": {}}
        self.fields = "Acquire-By-Hash: yes\n"

    def add(self, name, version="1.0", **fields):
        for architecture, stanzas in self.stanzas.items():
            body = f"!<arch>\ndebian-binary   {name} {version} {architecture}".encode()
            path = f"pool/{name}_{version}_{architecture}.deb"
            for spelling in (path, path.replace("+", "%2b")):
                self.origin.put(f"{REPOSITORY}/{spelling}", body)
                self.origin.put(f"{REPOSITORY}/{spelling.replace('%2b', '%2B')}", body)
            fields |= {"Package": name, "Version": version, "Architecture": architecture, "Filename": path}
            stanzas[name] = fields | {"Size": len(body), "SHA256": sha256(body)}
        self.publish()

    def publish(self):
        release = f"Suite: stable\nDate: {email.utils.formatdate(time.time() - 60, usegmt=True)}\n{self.fields}"
        release += "Architectures: amd64 arm64\nComponents: main\nSHA256:\n"
        indexes = {"main/i18n/Translation-en": b"Package: app\n"}
        for architecture, stanzas in self.stanzas.items():
            text = "\n".join("".join(f"{key}: {value}\n" for key, value in one.items()) for one in stanzas.values())
            indexes[f"main/binary-{architecture}/Packages"] = text.encode()
        for name, plain in indexes.items():
            body = lzma.compress(plain)
            release += f" {sha256(plain)} {len(plain)} {name}\n {sha256(body)} {len(body)} {name}.xz\n"
            for path in (f"{name}.xz", f"{name.rpartition('/')[0]}/by-hash/SHA256/{sha256(body)}"):
                self.origin.put(f"{REPOSITORY}/dists/stable/{path}", body)
        self.origin.put(f"{REPOSITORY}/dists/stable/InRelease", self.gpg("--clearsign", text=release.encode()))


@pytest.fixture
def suite(origin, gpg, near, far):
    """Each machine's apt has an empty amd64 system of its own, with this suite as its source."""
    suite = Suite(origin, gpg)
    for name, fields in {
        "libc++": {},
        "helper": {},
        "extra": {},
        "app": {"Depends": "libc++", "Recommends": "helper"},
    }.items():
        suite.add(name, **fields)
    near.write("key.gpg", gpg("--export"))
    for machine in (near, far):
        root = machine.home / "system"
        for name in ("status", "etc/apt/apt.conf.d/.keep", "var/lib/apt/.keep", "var/cache/apt/.keep"):
            machine.write(root / name, "")
        key = "".join(f" {line or '.'}\n" for line in gpg("--export", "--armor").decode().splitlines())
        source = f"Types: deb\nURIs: {REPOSITORY}\nSuites: stable\nComponents: main\nSigned-By:\n{key}"
        machine.write(root / "etc/apt/sources.list.d/test.sources", source)
        settings = f'Dir "{root}"; Dir::State::status "{root}/status"; Debug::NoLocking "true";\n'
        settings += 'APT::Sandbox::User "root"; APT::Architecture "amd64"; APT::Architectures { "amd64"; };\n'
        machine.env["APT_CONFIG"] = str(machine.write("apt.conf", settings))
    return suite


@pytest.fixture
def declare(pack):
    def run(*packages, platform="linux-x86_64", status=0, **keys):
        keys.setdefault("sources", [f"deb [signed-by=key.gpg] {REPOSITORY} stable main"])
        return pack(entry("apt", packages=packages, **keys), "--platform", platform, name=packages[0], status=status)

    return run


def debs_in(bundle):
    return [name.partition("_")[0] for name in held_names(bundle) if name.endswith(".deb")]


@pytest.mark.parametrize("fields", ["", "Acquire-By-Hash: yes\n"])
def test_packages_install_under_the_original_signature_whatever_the_packer_has(suite, declare, near, far, fields):
    suite.fields = fields
    suite.publish()
    near.write("system/status", "Package: libc++\nStatus: install ok installed\nVersion: 1.0\nArchitecture: amd64\n")
    bundle = declare("app")
    assert debs_in(bundle) == ["app", "helper", "libc++"]
    far.under(bundle, f"{DOWNLOAD} app")
    assert debs_in(declare("app", recommends=False)) == ["app", "libc++"]


@pytest.mark.usefixtures("suite")
def test_a_profile_brings_the_targets_sources_keys_and_architecture(pack, near, far):
    profile = far.mirror("profile")
    near.write("far.toml", profile.replace(tomllib.loads(profile)["platform"], "linux-aarch64"))
    shutil.rmtree(near.home / "system/etc/apt/sources.list.d")
    bundle = pack(entry("apt", packages=["extra"]), "--target", "far.toml")
    assert "extra_1.0_arm64.deb" in held_names(bundle)
    far.write("apt.conf", far.read("apt.conf").replace(b"amd64", b"arm64"))
    far.under(bundle, f"{DOWNLOAD} extra")


@pytest.mark.usefixtures("suite")
def test_packages_install_from_a_warmed_cache_with_the_link_down(origin, cache, near, far):
    daemon = cache()
    near.mirror("warm", near.write("m.toml", entry("apt", packages=["app"])), "--server", daemon.url)
    origin.stop()
    far.via(daemon, f"{DOWNLOAD} app")


def test_an_expired_index_is_accepted_offline_but_a_bad_signature_is_not(suite, origin, record, far):
    suite.fields += f"Valid-Until: {email.utils.formatdate(time.time() - 30, usegmt=True)}\n"
    suite.publish()
    bundle = record(f"{DOWNLOAD} extra".replace("update", "update -o Acquire::Check-Valid-Until=false"))
    far.under(bundle, f"{DOWNLOAD} extra")
    far.write(
        "system/etc/apt/sources.list.d/test.sources",
        f"Types: deb\nURIs: {REPOSITORY}\nSuites: stable\nComponents: main\n",
    )
    shutil.rmtree(far.home / "system/var/lib/apt/lists")
    assert "not signed" in far.under(bundle, f"{DOWNLOAD} extra", status=100)


@pytest.mark.usefixtures("suite")
@pytest.mark.parametrize("script", [DOWNLOAD, DOWNLOAD.partition("; ")[2]])
def test_a_recording_has_the_indexes_that_the_packer_already_had(record, near, far, script):
    near.run("apt-get", "update")
    bundle = record(f"{script} app")
    assert "installed here" in near.stderr
    far.under(bundle, f"{DOWNLOAD} app")


def test_an_import_names_the_packages_that_its_index_drops(suite, declare, far):
    far.mirror("import", declare("app"))
    suite.add("other")
    far.mirror("import", declare("other"))
    assert "no longer install" not in far.stderr
    far.mirror("run", "--strict", "--", "sh", "-ec", f"{DOWNLOAD} app other")
    suite.add("libc++", "2.0")
    far.mirror("import", declare("extra"))
    named = far.stderr.partition("these packages of app")[2]
    assert "libc++_1.0_amd64.deb" in named
    assert "helper" not in named


@pytest.mark.usefixtures("suite")
def test_missed_packages_install_after_the_second_trip(declare, far, second_trip):
    far.mirror("import", declare("extra"))
    install = ["run", "--", "sh", "-ec", f"{DOWNLOAD} app"]
    far.mirror(*install, status=100)
    second_trip()
    far.mirror(*install)


def test_each_failure_names_its_cause(suite, declare, near):
    suite.add("broken", Depends="absent")
    assert "Depends: absent" in declare("broken", status=1)
    assert "Unable to locate package unknown" in declare("unknown", status=1)
    assert "not signed" in declare("app", sources=[f"deb {REPOSITORY} stable main"], status=1)
    assert "other.gpg is missing" in declare(
        "app", sources=[f"deb [signed-by=other.gpg] {REPOSITORY} stable main"], status=1
    )
    assert "not an http or https source" in declare("app", sources=["deb file:/srv stable main"], status=1)
    near.env["PATH"] = "/nonexistent"
    assert "apt-get is not on PATH" in declare("app", status=1)


def test_run_names_them_too(suite, declare, far):
    first = declare("app")
    suite.add("libc++", "2.0")
    far.mirror("run", first, declare("extra"), "--", "true")
    assert "libc++_1.0_amd64.deb" in far.stderr


@pytest.mark.usefixtures("suite")
def test_the_targets_pins_decide(pack, near, far):
    far.write("system/etc/apt/preferences.d/never", "# Not wanted\nPackage: helper\nPin: release *\nPin-Priority: -1\n")
    far.mirror("profile", "-o", near.home / "far.toml")
    assert debs_in(pack(entry("apt", packages=["app"]), "--target", "far.toml")) == ["app", "libc++"]


def test_a_profile_brings_the_upgrades_that_installed_packages_need(suite, pack, near, far):
    stanza = "Status: install ok installed\nVersion: 0.9\nArchitecture: amd64\n"
    status = f"Package: lib\n{stanza}\nPackage: tool\n{stanza}Depends: lib (= 0.9)\n\nPackage: extra\n{stanza}"
    far.write("system/status", f"{status}\nPackage: odd_name\n{stanza}Depends: extra (= 0.9)\n")
    suite.add("lib")
    for name in ("tool", "lib-dev"):
        suite.add(name, Depends="lib (= 1.0)")
    far.mirror("profile", "-o", near.home / "far.toml")
    bundle = pack(entry("apt", packages=["lib-dev"]), "--target", "far.toml")
    assert debs_in(bundle) == ["lib-dev", "lib", "tool"]
    far.under(bundle, f"{DOWNLOAD} lib-dev")
