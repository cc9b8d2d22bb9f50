"""An S3 bucket on SeaweedFS, on any machine. The scenarios' own can run only on loopback, and on its caller's core."""

import json
import os
import secrets
import time
from pathlib import Path

from bench.context import MIB, Context, random_file
from bench.network import Machine
from bench.processes import BOTH_CORES, Command, Failure, finish, require, started
from bench.servers.server import free_port, launch

WEED = Path(os.environ.get("MIRROR_WEED") or Path(__file__).parents[2] / "build-seaweedfs/bin/weed").resolve()
NAME, PREFIX, REGION, ACCESS_KEY = "bench", "mirror", "us-east-1", "bench"
PARTS = ("s3", "master", "volume", "filer")


class Bucket:
    def __init__(self, context: Context, machine: Machine) -> None:
        require(WEED.is_file(), f"there is no SeaweedFS at {WEED}; put micromamba on PATH, or set MIRROR_WEED")
        self._context, self.machine = context, machine
        ports, secret = _choose_ports(), secrets.token_hex(16)
        self.endpoint = f"http://{machine.address}:{ports['s3.port']}"
        # What mirror is given.
        self.flags = ["--bucket", f"s3://{NAME}/{PREFIX}"]
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_REGION": REGION,
        }
        self.curl: Command = [
            *("curl", "-q", "-sS", "--fail", "--max-time", 120, "--aws-sigv4", f"aws:amz:{REGION}:s3"),
            *("--user", f"{ACCESS_KEY}:{secret}", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"),
        ]
        self._start(ports, secret)

    def blob_url(self, sha256: str) -> str:
        return f"{self.endpoint}/{NAME}/{PREFIX}/blobs/sha256/{sha256}"

    def add(self, bundle: Path) -> None:
        store = self._context.folder("store")
        command: Command = [*self.machine.enter, self._context.program, "import", "--store", store, *self.flags, bundle]
        with started(command, BOTH_CORES, environment=self.environment) as process:
            finish(process)

    def _start(self, ports: dict[str, int], secret: str) -> None:
        folder = self._context.folder("seaweedfs")
        keys = [{"accessKey": ACCESS_KEY, "secretKey": secret}]
        identity = {"name": NAME, "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        settings = {
            **ports,
            "ip": self.machine.address,
            "ip.bind": self.machine.address,
            "dir": ".",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 100,
            "volume.minFreeSpace": 0,
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
        }
        for part in PARTS:  # No flag moves these.
            socket = Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock")
            self._context.cleanup.callback(socket.unlink, missing_ok=True)
        command: Command = [*self.machine.enter, "env", "--chdir", folder, WEED, "-logdir=.", "server"]
        flags = [f"-{name}={value}" for name, value in settings.items()]
        launch(self._context, [*command, *flags], self._takes_writes, cores=BOTH_CORES)
        # It then makes more volumes, and holds up larger writes for a quarter of a minute.
        self.machine.run(*self.curl, "-T", random_file(folder / "ready", MIB), f"{self.endpoint}/{NAME}/ready")

    def _takes_writes(self) -> bool:
        """SeaweedFS makes the bucket and its volumes at the first write."""
        try:
            self.machine.run(*self.curl, "-X", "PUT", "--data-binary", "ready", f"{self.endpoint}/{NAME}/ready")
        except Failure:
            time.sleep(0.2)
            return False
        return True


def _choose_ports() -> dict[str, int]:
    names = [f"{part}.port{kind}" for part in PARTS for kind in ("", ".grpc")]
    ports: set[int] = set()
    while len(ports) < len(names):
        ports.add(free_port())
    return dict(zip(names, ports, strict=True))
