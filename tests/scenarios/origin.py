"""A scripted origin. It poses as a company proxy on loopback, and answers for every host itself."""

import contextlib
import http.server
import os
import socket
import ssl
import subprocess
import threading
from email.parser import BytesHeaderParser
from urllib.parse import urlsplit

HOSTS = [
    "github.com",
    "api.github.com",
    "codeload.github.com",
    "www.github.com",
    "gitee.com",
    "gitlab.com",
    "files.test",
    "cdn.test",
    "git.test",
    "index.test",
    "conda.test",
    "huggingface.co",
    "hub.test",
    "registry.test",
    "registry-1.docker.io",
    "auth.test",
    "images.test",
]


def make_certificate(folder):
    """One self-signed certificate for all of HOSTS, in a file with its key."""
    path = folder / "origin.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=origin"]
    names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)
    command += ["-addext", "basicConstraints=CA:FALSE"]  # Uv takes no authority's certificate for a server's.
    subprocess.run(
        [*command, "-addext", names, "-keyout", folder / "key", "-out", path], check=True, capture_output=True
    )
    path.write_text(path.read_text() + (folder / "key").read_text())
    return path


class Request(http.server.BaseHTTPRequestHandler):
    """What a script is given: `url`, `headers` and `body`, and the means to answer."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    site = ""

    def log_message(self, *arguments):
        pass

    def do_CONNECT(self):
        if self.server.admits(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            self.site = "https://" + self.path.removesuffix(":443")
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
            self.setup()
            self.close_connection = False

    def do_GET(self):
        self.url = self.site + self.path
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers["Transfer-Encoding"] and (chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]):
            self.body += chunk
        if self.site or self.server.admits(self):
            self.server.dispatch(self)

    do_POST = do_PUT = do_HEAD = do_GET

    def finish(self):
        super().finish()
        self.request.close()

    def send(self, status=200, body=b"", headers=None, cut_after=None):
        """With `cut_after`, the connection breaks after that many bytes of the body."""
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body[:cut_after])
        if cut_after is not None:
            self.hang_up()

    def hang_up(self):
        self.close_connection = True
        self.request.shutdown(socket.SHUT_RDWR)

    def send_ranged(self, body, etag=None, most=None):
        """Honours "Range: bytes=N-" and If-Range. With `most`, it breaks off after that many bytes."""
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        if self.headers.get("If-Range", etag) != etag:
            start = 0
        cut = most if most is not None and most < len(body) - start else None
        span = f"bytes {start}-{len(body) - 1}/{len(body)}" if start else None
        self.send(206 if start else 200, body[start:], {"ETag": etag, "Content-Range": span}, cut)


class RangedFile:
    """Serves any range of a body. `before` sees each request and its first byte, and returns true to stop there."""

    def __init__(self, origin, url, body, before=lambda request, first: False):
        self.body, self.before, self.etag, self.ranges, self.most = body, before, '"1"', [], None
        origin.on(url, self.answer)

    def answer(self, request):
        span = request.headers["Range"] if request.headers.get("If-Range", self.etag) == self.etag else None
        first, last = span.removeprefix("bytes=").split("-") if span else (0, "")
        first, last = int(first), int(last or len(self.body) - 1)
        self.ranges.append((first, last))
        if not self.before(request, first):
            self.send(request, first, last, bool(span))

    def send(self, request, first, last, is_range):
        headers = {"ETag": self.etag, "Accept-Ranges": "bytes"}
        headers["Content-Range"] = f"bytes {first}-{last}/{len(self.body)}" if is_range else None
        cut = self.most if self.most is not None and self.most <= last - first else None
        request.send(206 if is_range else 200, self.body[first : last + 1], headers, cut)


class Origin(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, certificate, folder):
        super().__init__(("127.0.0.1", 0), Request)
        self.certificate, self.folder = certificate, folder
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate)
        self.scripts = {}
        self.seen = []
        self.proxy_authorization = None
        self.takes_commit_ids = True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def address(self):
        return f"127.0.0.1:{self.server_port}"

    @property
    def variables(self):
        """For a machine that lies behind this proxy."""
        proxy = f"http://{self.address}"
        return {"http_proxy": proxy, "https_proxy": proxy, "SSL_CERT_FILE": str(self.certificate)}

    @property
    def cache_flags(self):
        """For a caching daemon that has this proxy as its parent."""
        return ["--mode", "cache", "--upstream-proxy", self.address, "--upstream-ca", self.certificate]

    def handle_error(self, request, client_address):
        """Connections are broken on purpose here."""

    def stop(self):
        self.scripts = {"": Request.hang_up}  # For connections that are kept alive.
        self.shutdown()
        self.server_close()

    def on(self, prefix, script):
        """The longest prefix of a URL chooses its script."""
        self.scripts[prefix] = script

    def put(self, url, body, headers=None, status=200):
        self.on(url, lambda request: request.send(status, body, headers))

    def asked_for(self, part):
        return [(url, headers) for url, headers in self.seen if part in url]

    def repository_path(self, url):
        parts = urlsplit(url)
        return self.folder / parts.hostname / parts.path.strip("/").removesuffix(".git").lower()

    def admits(self, request):
        admitted = request.headers["Proxy-Authorization"] == self.proxy_authorization
        if not admitted:
            request.send(407, headers={"Proxy-Authenticate": "Basic"})
        return admitted

    def dispatch(self, request):
        self.seen.append((request.url, request.headers))
        prefixes = [prefix for prefix in self.scripts if request.url.startswith(prefix)]
        if prefixes:
            self.scripts[max(prefixes, key=len)](request)
        else:
            request.send(*self.git_answer(request))

    def git_answer(self, request):
        """The status, body and headers that git's own CGI program gives."""
        url, _, query = request.url.partition("?")
        action = "/info/refs" if url.endswith("/info/refs") else "/git-upload-pack"
        if not url.endswith(action):
            return 404, b"", {}
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROJECT_ROOT": str(self.repository_path(url.removesuffix(action))),
            "PATH_INFO": "/.git" + action,
            "QUERY_STRING": query,
            "REQUEST_METHOD": request.command,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            # In protocol v0 a server refuses ids by default.
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", "") if self.takes_commit_ids else "",
        }
        output = subprocess.run(
            ["git", "http-backend"], input=request.body, env=environment, capture_output=True
        ).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(BytesHeaderParser().parsebytes(head))
        return int(headers.pop("Status", "200")[:3]), body, headers

    @contextlib.contextmanager
    def counting_git_bytes(self):
        """Yields a list that gets the size of each answer to git."""
        sizes = []

        def counted(request):
            answer = self.git_answer(request)
            sizes.append(len(answer[1]))
            request.send(*answer)

        self.on("", counted)
        yield sizes
        del self.scripts[""]
