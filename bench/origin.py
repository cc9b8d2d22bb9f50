"""The upstream server, which counts its requests: files and git with any delay, and a slow file."""

import abc
import contextlib
import http.server
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bench.context import KIB, Context
from bench.processes import ENVIRONMENT, require, run

# It never resolves: every server is told that it is the origin on loopback.
HOST = "origin.test"
CACHE_CONTROL = "public, max-age=86400"
SLOW_PIECE = 64 * KIB
SLOW_PAUSE = 0.05


class Upstream(abc.ABC):
    """Serves `folder` over HTTP and HTTPS."""

    def __init__(self, context: Context) -> None:
        self.folder = context.folder("origin")
        self._make_certificates(context)
        self.ports = {scheme: self._listen(context, scheme) for scheme in ("http", "https")}

    def url(self, name: str, scheme: str = "http") -> str:
        """As clients of a proxy ask for it."""
        return f"{scheme}://{HOST}:{self.ports[scheme]}/{name}"

    def address(self, name: str, scheme: str = "http") -> str:
        return f"{scheme}://127.0.0.1:{self.ports[scheme]}/{name}"

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def _make_certificates(self, context: Context) -> None:
        folder = context.folder("tls")
        self.ca, self.ca_key = folder / "ca.pem", folder / "ca.key"
        self.certificate, self.key = folder / "leaf.pem", folder / "leaf.key"
        request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        run(*request, "-subj", "/CN=bench", "-keyout", self.ca_key, "-out", self.ca)
        request += ["-addext", f"subjectAltName=DNS:{HOST},IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
        request += ["-CA", str(self.ca), "-CAkey", str(self.ca_key)]
        run(*request, "-subj", f"/CN={HOST}", "-keyout", self.key, "-out", self.certificate)

    @abc.abstractmethod
    def _listen(self, context: Context, scheme: str) -> int:
        """Returns the port."""


class Origin(Upstream):
    """Serves /NAME at once, /NAME?slow... in pieces, and /NAME.git by smart HTTP."""

    def __init__(self, context: Context) -> None:
        self.requests: list[str] = []
        self.git_delay = self.file_delay = 0.0
        # A repeated request is answered from here, so that the origin takes little CPU from what is measured.
        self.git_replies: dict[tuple[str, str, bytes], bytes] = {}
        super().__init__(context)

    @contextlib.contextmanager
    def unasked(self) -> Iterator[None]:
        before = len(self.requests)
        yield
        require(len(self.requests) == before, f"a hit reached the origin: {self.requests[before:][:3]}")

    def _listen(self, context: Context, scheme: str) -> int:
        server = context.cleanup.enter_context(_Server(("127.0.0.1", 0), _Handler))
        server.origin = self
        if scheme == "https":
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(self.certificate, self.key)
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        context.cleanup.callback(server.shutdown)
        return server.server_port


class _Server(http.server.ThreadingHTTPServer):
    origin: Origin
    request_queue_size = 256


class _Handler(http.server.BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def do_GET(self) -> None:
        self.server.origin.requests.append(self.path)
        _, _, path, query, _ = urlsplit(self.path)  # A whole URL, if the origin was asked as a proxy.
        if ".git/" in path:
            self._git(path, query)
        else:
            self._file(path.lstrip("/"), query.startswith("slow"))

    do_POST = do_GET

    def _file(self, name: str, slow: bool) -> None:
        path = self.server.origin.folder / name
        if ".." in path.parts or not path.is_file():
            self.send_error(404)
            return
        time.sleep(self.server.origin.file_delay)
        self.send_response(200)
        self.send_header("Content-Length", str(path.stat().st_size))
        self.send_header("Content-Type", "application/octet-stream")
        self.send_header("Cache-Control", CACHE_CONTROL)
        self.send_header("ETag", f'"{name}"')
        self.end_headers()
        with path.open("rb") as file:
            while piece := file.read(SLOW_PIECE):
                self.wfile.write(piece)
                if slow:
                    time.sleep(SLOW_PAUSE)

    def _git(self, path: str, query: str) -> None:
        origin = self.server.origin
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers["Transfer-Encoding"] and (chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]):
            body += chunk
        key = (self.path, self.headers.get("Git-Protocol", ""), body)
        if key not in origin.git_replies:
            variables = {
                "GIT_PROJECT_ROOT": str(origin.folder),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": key[1],
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            }
            origin.git_replies[key] = subprocess.run(
                ["git", "http-backend"], input=body, env=ENVIRONMENT | variables, capture_output=True, timeout=120
            ).stdout
        head, _, content = origin.git_replies[key].partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        time.sleep(origin.git_delay)
        self.send_response(int(headers.pop("Status", "200").split()[0]))
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
