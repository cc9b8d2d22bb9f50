"""Machines that share a bucket, each behind a gateway of its own that a test can watch, hold up or cut."""

import http.client
import http.server
import json
import threading
from urllib.parse import unquote

from machines import Daemon, eventually
from samples import sha256


class Forwarding(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        line = f"{self.command} {unquote(self.path)}"
        self.server.seen.append(line)
        if self.server.before(line):
            self.close_connection = True
            return
        link = http.client.HTTPConnection(self.server.target, timeout=60)
        link.request(self.command, self.path, body, dict(self.headers))
        with link.getresponse() as response:
            answer = response.read()
        link.close()
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_PUT = do_POST = do_DELETE = forward


class Gateway(http.server.ThreadingHTTPServer):
    """`before` gets "METHOD PATH" of each request, and may wait. If it returns true, the connection is dropped."""

    request_queue_size = 128

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Forwarding)
        self.target, self.seen, self.closing = target, [], threading.Event()
        self.mend()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Connections are broken on purpose here."""

    def cut(self):
        self.before = lambda line: True

    def silence(self):
        self.before = lambda line: self.closing.wait()

    def mend(self):
        self.before = lambda line: False

    def hold(self, *parts):
        """Holds up the requests that have all these. Returns an event for the first, and one that lets them go."""
        reached, release = threading.Event(), threading.Event()

        def before(line):
            if all(part in line for part in parts):
                reached.set()
                release.wait(120)

        self.before = before
        return reached, release

    def count(self, *parts):
        return sum(all(part in line for part in parts) for line in self.seen)

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Site:
    def __init__(self, s3, make_machine):
        self.s3, self.make_machine, self.url = s3, make_machine, s3.new_bucket()
        self.gateways, self.daemons = [], []
        self.admin = self.node()

    def node(self):
        node = self.make_machine()
        node.gateway = Gateway(self.s3.address)
        self.gateways.append(node.gateway)
        endpoint = f"http://127.0.0.1:{node.gateway.server_port}"
        node.env |= self.s3.variables | {"AWS_ENDPOINT_URL": endpoint, "MIRROR_BUCKET": self.url}
        return node

    def daemon(self, *flags, node=None, **options):
        self.daemons.append(Daemon(node or self.node(), *flags, **options))
        return self.daemons[-1]

    def report(self, *words, status=0):
        self.admin.mirror(*words, "--json", status=status)
        return json.loads(self.admin.stdout)

    def names(self):
        return [snapshot["name"] for snapshot in self.report("list")["snapshots"]]

    def objects(self, folder=""):
        return [key for key in self.s3.keys(self.url) if key.startswith(folder)]

    def has(self, content):
        return f"blobs/sha256/{sha256(content)}" in self.objects()

    def spoil(self, key, position=0):
        content = bytearray(self.s3.read(self.url, key))
        content[position] ^= 0x10
        self.s3.write(self.url, key, bytes(content))

    def await_shared(self, url):
        eventually(lambda: f"cache/records/{sha256(url.encode())}" in self.objects())

    def stop(self):
        try:
            for daemon in self.daemons:
                if daemon.process.poll() is None:
                    daemon.stop()
                assert self.s3.variables["AWS_SECRET_ACCESS_KEY"] not in daemon.log()
        finally:
            for gateway in self.gateways:
                gateway.stop()


def copies_on(node):
    """The files of content in the node's local copy."""
    folders = ("blobs/sha256", "git", "cache/files")
    return [path for folder in folders for path in node.store.glob(f"buckets/*/{folder}/**/*") if path.is_file()]
