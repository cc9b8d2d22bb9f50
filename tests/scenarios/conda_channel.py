"""A conda channel on the origin."""

import hashlib
import io
import json
import subprocess
import zipfile

from samples import sha256, tar_of

CHANNEL = "https://conda.test/main"
SUBDIRS = ("linux-64", "linux-aarch64")


def zstd(content):
    return subprocess.run(["zstd"], input=content, capture_output=True, check=True).stdout


def create(*words, channel=CHANNEL):
    return f"micromamba create -qy -r ./root -p ./env --override-channels -c {channel} {' '.join(words)}"


class Channel:
    def __init__(self, origin, url=CHANNEL):
        self.origin, self.url = origin, url
        self.records = {subdir: {} for subdir in (*SUBDIRS, "noarch")}
        self._publish()

    def add(self, name, version="1.0", depends=(), patched=None, build="0", kind="conda", files=None, **fields):
        """The package installs share/NAME, which holds its version, build and subdir."""
        for subdir in SUBDIRS:
            stem, path = f"{name}-{version}-{build}", f"share/{name}"
            index = {"name": name, "version": version, "build": build, "build_number": 0, "subdir": subdir}
            index |= {"depends": list(depends)} | fields
            content = {path: f"{version} {build} {subdir}\n".encode()} | (files or {})
            linked = {"_path": path, "path_type": "hardlink", "size_in_bytes": len(content[path])}
            paths = {"paths_version": 1, "paths": [linked]}
            info = {"info/index.json": json.dumps(index).encode(), "info/paths.json": json.dumps(paths).encode()}
            body = tar_of(info | content, "bz2") if kind == "tar.bz2" else self._zip(stem, info, content)
            digests = {"md5": hashlib.md5(body).hexdigest(), "sha256": sha256(body), "size": len(body)}
            self.records[subdir][f"{stem}.{kind}"] = index | digests | {"depends": list(patched or depends)}
            self.origin.put(f"{self.url}/{subdir}/{stem}.{kind}", body)
        self._publish()

    @staticmethod
    def _zip(stem, info, content):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("metadata.json", '{"conda_pkg_format_version": 2}')
            archive.writestr(f"pkg-{stem}.tar.zst", zstd(tar_of(content)))
            archive.writestr(f"info-{stem}.tar.zst", zstd(tar_of(info)))
        return buffer.getvalue()

    def _publish(self):
        for subdir, records in self.records.items():
            repodata = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
            for filename, record in records.items():
                repodata["packages.conda" if filename.endswith(".conda") else "packages"][filename] = record
            text = json.dumps(repodata).encode()
            self.origin.put(f"{self.url}/{subdir}/repodata.json", text)
            self.origin.put(f"{self.url}/{subdir}/repodata.json.zst", zstd(text))
