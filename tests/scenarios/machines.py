"""Machines with an empty home and a clean environment, and the daemons and repositories on them."""

import contextlib
import http.client
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

PROGRAMS = Path(os.environ.get("MIRROR_BIN", "build/bin")).resolve()
# Where scripts/test installs the clients that Debian lacks.
CLIENTS = Path("build-clients/bin").resolve()
# A status that mirror never has, so that a sanitizer's report cannot pass for an expected failure.
SANITIZERS = {"ASAN_OPTIONS": "exitcode=99:handle_sigill=1", "TSAN_OPTIONS": "exitcode=99"}
LISTENING = re.compile(r'on http://127\.0\.0\.1:(\d+)["\n]')

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
needs_namespaces = pytest.mark.skipif(
    subprocess.run(["unshare", "-Urnm", "true"], capture_output=True).returncode != 0,
    reason="this system forbids user namespaces",
)


needs_micromamba = pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not on PATH")


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


class Machine:
    def __init__(self, home):
        home.mkdir(parents=True, exist_ok=True)
        self.home = home
        self.store = home / ".local/share/mirror"
        self.env = {"HOME": str(home), "PATH": f"{PROGRAMS}:/usr/bin:/bin", "LANG": "C.UTF-8"} | SANITIZERS

    def start(self, *words, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen(
            list(map(str, words)), cwd=self.home, env=self.env, text=True, errors="replace", **options
        )

    def run(self, *words, status=0, **options):
        """Returns standard output, or standard error where a failure is expected. Both are kept as attributes."""
        with self.start(*words, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=300)
            finally:
                process.kill()
        self.stdout, self.stderr = stdout, stderr  # Another thread may replace these at once.
        assert process.returncode == status, f"{words}\n{stdout}{stderr}"
        return stderr if status else stdout

    def mirror(self, *words, **options):
        return self.run(PROGRAMS / "mirror", *words, **options)

    def under(self, bundle, script, status=0):
        """Runs a script under `mirror run`, where a miss is a failure unless another is expected."""
        return self.mirror("run", *([] if status else ["--strict"]), bundle, "--", "sh", "-ec", script, status=status)

    def with_mounts(self, mounts, script, status=0):
        """Runs a script after the commands in `mounts`, in a namespace of its own."""
        return self.run("unshare", "-Urm", "sh", "-ec", f"{mounts}\n{script}", status=status)

    def via(self, daemon, script, status=0):
        return self.run("sh", "-ec", f'eval "$(curl -fsS {daemon.url}/env.sh)"; {script}', status=status)

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def install(self, *programs):
        """Puts these programs, from wherever the tests' own machine has them, on the PATH."""
        folder = self.home / "programs"
        folder.mkdir(exist_ok=True)
        for name in programs:
            (folder / name).symlink_to(shutil.which(name, path=f"{CLIENTS}:{os.environ['PATH']}"))
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def copy_from(self, other, name):
        shutil.copytree(other.home / name, self.home / name)

    def read(self, name):
        return (self.home / name).read_bytes()

    def held(self):
        """All that a failed command must leave as it was."""
        listing = self.mirror("list")
        return listing, sorted(path for folder in ("blobs/sha256", "git") for path in (self.store / folder).rglob("*"))


class Daemon:
    def __init__(self, machine, *flags, launcher=()):
        self.machine = machine
        self.log_path = machine.home / f"daemon-{id(self)}.log"
        with self.log_path.open("w") as log:
            words = [*launcher, PROGRAMS / "mirror"] if launcher else ["mirror"]
            self.process = machine.start(*words, "serve", "--listen", "127.0.0.1:0", *flags, stdout=log, stderr=log)
        self.port = int(eventually(lambda: LISTENING.search(self.log()))[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def log(self):
        return self.log_path.read_text()

    def exchange(self, request):
        """Sends bytes as they are, and returns all that comes back."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=30) as link:
            link.sendall(request)
            link.shutdown(socket.SHUT_WR)
            return b"".join(iter(lambda: link.recv(1 << 20), b""))

    def get(self, target, *headers, method="GET"):
        """Returns the status, the header block and the body."""
        lines = [f"{method} {target} HTTP/1.0", *headers, "", ""]
        head, _, body = self.exchange("\r\n".join(lines).encode()).partition(b"\r\n\r\n")
        return int(head.split()[1]), head.decode(), body

    def open(self, url, headers=None, method="GET", body=None):
        """Returns the response once its header has come."""
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        link.request(method, url, body, {"Connection": "close"} | (headers or {}))
        return link.getresponse()

    def read(self, url, headers=None):
        with self.open(url, headers) as response:
            return response.read()

    def bytes_read(self):
        """All that it has read or sent from files."""
        return int(Path(f"/proc/{self.process.pid}/io").read_text().split()[1])

    def open_files(self):
        """Their names, which end in " (deleted)" once they are gone."""
        names = set()
        for link in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # It has just been closed.
                names.add(link.readlink().name)
        return names

    def settle(self):
        """Waits until what it has cached is in the store, as any command does."""
        self.machine.mirror("list")

    def reload(self):
        """Returns what the daemon says of it."""
        before = len(self.log())
        self.process.send_signal(signal.SIGHUP)
        return eventually(lambda: "reloaded" in (news := self.log()[before:]) and news)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log()


class Repository(Machine):
    def __init__(self, home, url):
        super().__init__(home)
        self.url = url
        self.git("init", "--initial-branch=main")

    def git(self, *words):
        return self.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words).strip()

    def commit(self, files=None, submodules=None, tag=None):
        """`submodules` maps each path to a URL and a commit, and then any further lines for .gitmodules."""
        files = dict(files or {})
        for path, (url, commit, *lines) in (submodules or {}).items():
            section = "\n".join([f'[submodule "x.{path}"]', f"path = {path}", f"url = {url}", *lines, ""])
            files[".gitmodules"] = files.get(".gitmodules", "") + section
            self.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        for name, content in files.items():
            self.git("add", self.write(name, content))
        self.git("commit", "--allow-empty", "--message=Change")
        if tag:
            self.git("tag", "--force", "--message=Release", tag)
        return self.git("rev-parse", "HEAD")
