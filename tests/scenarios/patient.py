"""A shell for `mirror doctor` to examine, and servers for it to find."""

import contextlib
import json
import shutil
import socketserver
import threading

from machines import PROGRAMS

SECRET = "hunter2"


class Patient:
    """A machine with only the tools named, so that the host's own settings stay out of it."""

    def __init__(self, machine, *tools):
        self.machine = machine
        self.tools = machine.home / "tools"
        self.tools.mkdir(exist_ok=True)
        for name in {"git", "sed", "rm", "mkdir", *tools}:
            if name in ("npm", "conda"):  # These are judged by their files, and never run.
                self.script(name, "exit 99")
            else:
                (self.tools / name).symlink_to(shutil.which(name, path="/usr/bin:/bin"))
        apt = machine.write("apt.conf", 'Dir::Etc::Parts "/dev/null";\nDir::Etc::Main "/dev/null";\n')
        self.start = f'PATH="{PROGRAMS}:{self.tools}"; export APT_CONFIG="{apt}"'

    def script(self, name, text):
        (self.tools / name).unlink(missing_ok=True)
        self.machine.write(self.tools / name, f"#!/bin/sh\n{text}\n").chmod(0o755)

    def set_up(self, daemon):
        self.start += f'\neval "$(mirror env --server {daemon.url})"'
        return self

    def examine(self, script="", *flags, within=()):
        """Returns what is not well. The host's disks may be filling, so their warnings count only in a namespace."""
        command = f"{self.start}\n{script}\nmirror doctor --json {' '.join(flags)} && echo 0 >&2 || echo $? >&2"
        output = self.machine.run(*within, "/bin/sh", "-ec", command)
        assert SECRET not in output + self.machine.stderr
        self.report = json.loads(output)
        checks = self.report["checks"]
        has_failed = any(check["status"] == "failed" for check in checks)
        assert (self.machine.stderr.split()[-1], self.report["ok"]) == (str(int(has_failed)), not has_failed)
        faults = [check for check in checks if check["status"] in ("failed", "warning")]
        return [f for f in faults if within or f["status"] == "failed" or not f["check"].endswith("-disk")]

    def said(self, name):
        return " ".join(f"{c['status']}: {c['message']}" for c in self.report["checks"] if c["check"] == name)

    def cured(self, script, check, words, *flags):
        """The fault is named, and pasting what the doctor prints leaves nothing wrong."""
        faults = self.examine(script, *flags)
        assert words in self.said(check), faults
        cures = dict.fromkeys(command for fault in faults for command in fault["commands"])
        assert self.examine("\n".join([script, *cures]), *flags) == []
        return faults


@contextlib.contextmanager
def listening(answer):
    """A server on loopback that sends `answer(request)` and closes. It keeps the requests in `seen`."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            server.seen.append(request := self.request.recv(65536))
            self.request.sendall(answer(request))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
