"""The static program, on machines that have git and next to nothing else.

MIRROR_STANDALONE names another program than the build's, MIRROR_EMULATOR a static qemu-user to run it, and
MIRROR_TEST_GIT another git.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from machines import PROGRAMS, Daemon, Machine
from samples import DEP, FRAME, URL, entry

PROGRAM = Path(os.environ.get("MIRROR_STANDALONE", PROGRAMS / "mirror"))
EMULATOR = os.environ.get("MIRROR_EMULATOR")
GIT = Path(os.environ.get("MIRROR_TEST_GIT", "/usr/bin/git"))
OLD_KERNEL = [sys.executable, Path(__file__).with_name("old_kernel.py")]
INSTALL = f"git clone -q --recursive {FRAME} c; cat c/dep/v; git clone -q --depth 1 {DEP} d; cat d/v; curl -fsS {URL}"


def libraries_of(program):
    return re.findall(r"(/\S+) \(0x", subprocess.run(["ldd", program], capture_output=True, text=True).stdout)


pytestmark = pytest.mark.skipif(bool(libraries_of(PROGRAM)), reason="this build is not static")


class BareMachine(Machine):
    """Runs mirror in a chroot with git, git's libraries and the named extras. It has no /etc and no shell."""

    def __init__(self, home, extras, launcher=()):
        super().__init__(home)
        for file in [GIT, GIT.with_name("git-upload-pack"), *libraries_of(GIT)]:  # Old git has that apart.
            self.copy(file, os.path.normpath(file))
        self.copy(PROGRAM, "/mirror")
        self.program = ["/mirror"]
        if EMULATOR:
            self.copy(EMULATOR, "/emulator")
            self.program.insert(0, "/emulator")
        mounts = ""
        for extra in extras:
            self.write(extra[1:], "") if extra == "/dev/null" else (home / extra[1:]).mkdir(exist_ok=True)
            mounts += "" if extra == "/tmp" else f"mount --rbind {extra} .{extra}; "
        # The loader finds a library beside its program only through /proc.
        folders = ":".join({str(Path(os.path.normpath(file)).parent) for file in libraries_of(GIT)})
        settings = f"HOME=/home PATH={GIT.parent} LD_LIBRARY_PATH={folders}"
        script = f'{mounts}exec env -i {settings} /usr/sbin/chroot . "$@"'
        self.entry = [*launcher, "unshare", "--map-root-user", "--mount", "--ipc", "sh", "-ec", script, "sh"]

    def copy(self, source, path):
        target = self.home / str(path).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)

    def start(self, _program, *words, **options):
        return super().start(*self.entry, *self.program, *words, **options)


@pytest.fixture
def bare(tmp_path, repository, origin, pack):
    """Makes a bare machine that has /demo.mirror: a repository, its submodule and a file."""
    dep = repository(DEP)
    pin = [dep.commit({"v": version}) for version in ("old ", "dep ")][-1]
    repository(FRAME).commit(submodules={"dep": ("../dep", pin)})
    origin.put(URL, b"file")
    bundle = pack(entry("git", url=FRAME) + entry("file", url=URL))

    def make(*extras, launcher=()):
        made = BareMachine(tmp_path / "root", extras, launcher)
        made.copy(bundle, "/demo.mirror")
        return made

    return make


def install_from(server, client):
    server.mirror("import", "/demo.mirror")
    daemon = Daemon(server)
    try:
        return client.via(daemon, INSTALL)
    finally:
        daemon.stop()


@pytest.mark.parametrize("extras", [["/dev/null"], ["/dev", "/proc", "/tmp"]], ids=" ".join)
def test_a_bundle_is_served_with_only_git(bare, far, extras):
    assert install_from(bare(*extras), far) == "dep dep file"


@pytest.mark.parametrize("extras", [["/dev", "/tmp"], ["/dev", "/proc", "/tmp"]], ids=" ".join)
def test_a_bundle_is_served_on_an_old_kernel(bare, far, extras):
    server = bare(*extras, launcher=OLD_KERNEL)
    assert install_from(server, far) == "dep dep file"
    server.mirror("check", "--deep")
    server.mirror("export", "demo", "-o", "/again.mirror")
    far.mirror("verify", server.home / "again.mirror")


def test_the_old_kernel_lacks_the_later_calls(far):
    assert "not implemented" in far.run(*OLD_KERNEL, sys.executable, "-c", "import os; os.memfd_create('m')", status=1)


def test_a_wait_for_the_kernels_randomness_is_explained(far):
    for flags, is_explained in (([], False), (["--unseeded"], True)):
        far.run(*OLD_KERNEL, *flags, PROGRAMS / "mirror", "list")
        assert ("too little randomness" in far.stderr) == is_explained


def test_a_missing_null_device_is_named_with_its_cure(bare):
    assert "mount /dev" in bare().mirror("import", "/demo.mirror", status=1)


def test_a_missing_temporary_folder_is_named_with_its_cure(bare):
    assert "TMPDIR" in bare("/dev/null").mirror("verify", "/demo.mirror", status=1)


def test_the_machines_own_modules_are_not_needed(bare, origin):
    server = bare("/dev", "/tmp")
    server.write("etc/nsswitch.conf", "hosts: mdns4 [UNAVAIL=return] files\n")
    server.write("etc/hosts", "127.0.0.1 parent.test\n")
    server.write("usr/lib/ssl/openssl.cnf", "openssl_conf=a\n[a]\nproviders=b\n[b]\nbase=c\n[c]\nactivate=1\n")
    server.copy(origin.certificate, "/etc/pki/tls/certs/ca-bundle.crt")  # Where Fedora has its roots.
    daemon = Daemon(server, "--mode", "cache", "--upstream-proxy", f"parent.test:{origin.server_port}")
    try:
        assert daemon.read(URL) == b"file"
    finally:
        daemon.stop()
