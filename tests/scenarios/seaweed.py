"""A real S3 server on loopback: SeaweedFS, which scripts/test installs."""

import contextlib
import hashlib
import hmac
import http.client
import json
import os
import random
import secrets
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

WEED = Path(os.environ.get("MIRROR_WEED", "build-seaweedfs/bin/weed")).resolve()
BUCKET, REGION = "shared", "us-east-1"
ACCESS_KEY, SECRET_KEY = "SCENARIOACCESSKEY", "scenario/secret+key"
READER_KEY = "SCENARIOREADERKEY"


def free_ports(count):
    """They lie below those that the kernel hands out, so no other test takes one before the server does."""
    ports = []
    for port in random.SystemRandom().sample(range(10000, 30000), 1000):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            ports.append(port)
        if len(ports) == count:
            return ports
    raise AssertionError("too few ports are free")


def identity(key, *actions):
    return {"name": key.lower(), "credentials": [{"accessKey": key, "secretKey": SECRET_KEY}], "actions": actions}


class Seaweed:
    """`variables` lets mirror write to the server, and `reader_variables` lets it only read and list."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        identities = [identity(ACCESS_KEY, "Admin", "Read", "List", "Write"), identity(READER_KEY, "Read", "List")]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        parts = ("s3", "master", "volume", "filer")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        # No flag moves these.
        self.sockets = [Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock") for part in parts]
        self.address = f"127.0.0.1:{ports['s3.port']}"
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": REGION,
        }
        self.reader_variables = self.variables | {"AWS_ACCESS_KEY_ID": READER_KEY}
        flags = ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": ".",
            "master.telemetry": "false",
            "master.peers": "none",  # A lone master need not wait for an election.
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 100,
            "volume.minFreeSpace": "0",
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
        }
        self.log = folder / "weed.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [WEED, "-logdir=.", "server", *(f"-{name}={value}" for name, value in flags.items())],
                cwd=folder,
                env={"HOME": str(folder), "TMPDIR": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self._await_success("PUT", f"/{BUCKET}")
            # Version 4.18 takes one write, and holds the next until it is 15 seconds old. No test should meet that.
            for _ in range(2):
                self._await_success("PUT", f"/{BUCKET}/ready", b"ready")
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()
        for path in self.sockets:
            path.unlink(missing_ok=True)

    def new_bucket(self):
        return f"s3://{BUCKET}/{secrets.token_hex(8)}"

    def keys(self, url):
        """All that are under the URL's prefix, sorted, and without it."""
        bucket, _, prefix = self._path(url, "")[1:].partition("/")
        keys, query = [], {"list-type": "2", "prefix": prefix}
        while True:
            page = ElementTree.fromstring(self._require("GET", f"/{bucket}", query=query))
            keys += [key.text.removeprefix(prefix) for key in page.iterfind("{*}Contents/{*}Key")]
            if page.findtext("{*}IsTruncated") != "true":
                return sorted(key for key in keys if key and not key.endswith("/"))
            query["continuation-token"] = page.findtext("{*}NextContinuationToken")

    def read(self, url, key):
        return self._require("GET", self._path(url, key))

    def write(self, url, key, content):
        self._require("PUT", self._path(url, key), content)

    def delete(self, url, key):
        self._require("DELETE", self._path(url, key))

    @staticmethod
    def _path(url, key):
        return f"/{url.removeprefix('s3://').rstrip('/')}/{key}"

    def _await_success(self, *request):
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                if self._send(*request)[0] == 200:
                    return
            time.sleep(0.1)
        raise AssertionError(f"SeaweedFS did not start:\n{self.log.read_text()}")

    def _require(self, method, path, body=b"", query=None):
        status, answer = self._send(method, path, body, query)
        assert status in (200, 204), f"{method} {path}: {status} {answer!r}"
        return answer

    def _send(self, method, path, body=b"", query=None):
        path = quote(path)
        query = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted((query or {}).items()))
        moment, payload = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(body).hexdigest()
        headers = {"host": self.address, "x-amz-content-sha256": payload, "x-amz-date": moment}
        names, scope = ";".join(headers), f"{moment[:8]}/{REGION}/s3/aws4_request"
        canonical = [method, path, query, *(f"{name}:{value}" for name, value in headers.items()), "", names, payload]
        text = ["AWS4-HMAC-SHA256", moment, scope, hashlib.sha256("\n".join(canonical).encode()).hexdigest()]
        signature = f"AWS4{SECRET_KEY}".encode()
        for step in (*scope.split("/"), "\n".join(text)):
            signature = hmac.digest(signature, step.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
        )
        with contextlib.closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            connection.request(method, f"{path}?{query}" if query else path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
