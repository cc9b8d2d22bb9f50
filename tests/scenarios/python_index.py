"""A Python index on the origin, and source distributions for it."""

import json
import re
from urllib.parse import quote

from samples import sha256, tar_of, wheel

INDEX = "https://index.test/simple"
VENDOR = "https://cdn.test/whl/cu121"
JSON_PAGE = "application/vnd.pypi.simple.v1+json"
INSTALL = "python3 -m pip install -q --no-cache-dir --disable-pip-version-check --target site"


class PythonIndex:
    def __init__(self, origin, url=INDEX, files="https://files.test/python"):
        self.origin, self.url, self.files = origin, url, files
        self.pages = {}

    def add(self, filename, body, **facts):
        """Facts are keys of the JSON page, with _ for -. Returns the file's URL."""
        project = re.sub(r"[_.]+", "-", filename.partition("-")[0]).lower()
        url = f"{self.files}/{quote(filename)}"
        self.origin.put(url, body)
        self.origin.put(f"{url}.metadata", b"", status=404)
        listed = {"filename": filename, "url": url, "hashes": {"sha256": sha256(body)}}
        self.pages.setdefault(project, []).append(listed | {key.replace("_", "-"): facts[key] for key in facts})
        page = {"meta": {"api-version": "1.0"}, "name": project, "files": self.pages[project]}
        self.origin.put(f"{self.url}/{project}/", json.dumps(page).encode(), {"Content-Type": JSON_PAGE})
        return url

    def wheel(self, name, version="1.0", *needs, tag="py3-none-any", **facts):
        return self.add(*wheel(name, version, tag, "".join(f"Requires-Dist: {need}\n" for need in needs)), **facts)


def project_files(name, needs=(), builds_with=("maker",), trace="/dev/null"):
    """A project whose backend imports what it builds with, and touches `trace` whenever it runs."""
    filename, body = wheel(name, "1.0", metadata="".join(f"Requires-Dist: {need}\n" for need in needs))
    backend = f"""open({str(trace)!r}, "w").close()
import shutil, {", ".join(builds_with)}
def build_wheel(folder, *_, **__):
    shutil.copy({filename!r}, folder)
    return {filename!r}
build_editable = build_wheel
"""
    settings = f"""[project]
name = "{name}"
version = "1.0"
requires-python = ">=3.9"
dependencies = {json.dumps(needs)}
[build-system]
requires = {json.dumps(builds_with)}
build-backend = "backend"
backend-path = ["."]
"""
    return {"pyproject.toml": settings.encode(), "backend.py": backend.encode(), filename: body}


def sdist(name, files):
    """Returns its file name and its bytes."""
    files = {"PKG-INFO": f"Metadata-Version: 1.1\nName: {name}\nVersion: 1.0\n".encode()} | files
    return f"{name}-1.0.tar.gz", tar_of({f"{name}-1.0/{path}": body for path, body in files.items()}, "gz")
