"""Writes bundles directly, as docs/formats.md describes them, which is far quicker than packing."""

import hashlib
import json
import tarfile
from collections.abc import Iterable
from pathlib import Path

from bench.context import Context, digest


def write(context: Context, files: Iterable[tuple[str, Path]], name: str = "bench") -> Path:
    """Takes URLs and their content. Any number of them may share a path."""
    folder = context.folder("bundle")
    blobs: dict[Path, tuple[str, int]] = {}
    entries = []
    for url, path in files:
        if path not in blobs:
            blobs[path] = digest(path), path.stat().st_size
        sha256, size = blobs[path]
        entries.append(json.dumps({"url": url, "origin": url, "sha256": sha256, "size": size, "secure": True}))
    members = [
        {"name": f"blobs/sha256/{sha256}", "size": size, "sha256": sha256, "content_size": size}
        for sha256, size in blobs.values()
    ]
    text = (
        f'{{\n  "format": 1, "name": "{name}", "created": "2026-01-01T00:00:00Z", "repositories": [],\n'
        f'  "files": [{",".join(entries)}],\n  "members": {json.dumps(members)},\n'
    ).encode()
    index, bundle = folder / "index.json", folder / "bench.mirror"
    index.write_bytes(text + f'  "checksum": "{hashlib.sha256(text).hexdigest()}"\n}}\n'.encode())
    with tarfile.open(bundle, "w", format=tarfile.PAX_FORMAT) as tar:
        tar.add(index, index.name)
        for path, (sha256, _) in blobs.items():
            tar.add(path, f"blobs/sha256/{sha256}")
    index.unlink()
    return bundle
