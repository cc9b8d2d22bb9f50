"""A stand-in for a public index of wheels: PEP 503, 658 and 691, with the cache headers of a real one."""

import json
import re
import shutil
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.context import Context, digest
from bench.servers import nginx

JSON = "application/vnd.pypi.simple.v1+json"


@dataclass
class Wheel:
    project: str
    version: str
    sha256: str
    # The name of its .dist-info folder.
    info: str


def _write_page(folder: Path, links: dict[str, str], document: dict[str, object]) -> None:
    """Takes each link's attributes by its text."""
    folder.mkdir(parents=True, exist_ok=True)
    anchors = "".join(f"<a {attributes}>{text}</a>\n" for text, attributes in links.items())
    (folder / "index.html").write_text(f"<!DOCTYPE html>\n<html><body>\n{anchors}</body></html>\n")
    (folder / "index.json").write_text(json.dumps({"meta": {"api-version": "1.0"}, **document}))


class PythonIndex(nginx.FastOrigin):
    """Its pages are under /simple/."""

    def __init__(self, context: Context, wheels: Iterable[Path]) -> None:
        self._file_log = context.folder("index") / "files.log"
        super().__init__(context)
        (self.folder / "packages").mkdir()
        self.wheels = [self._add(path) for path in wheels]
        names = [wheel.project for wheel in self.wheels]
        links = {name: f'href="{name}/"' for name in names}
        _write_page(self.folder / "simple", links, {"projects": [{"name": name} for name in names]})

    def file_requests(self) -> list[str]:
        return self._file_log.read_text().splitlines()

    def _locations(self) -> str:
        return f"""
            location /simple/ {{
                types {{ text/html html; {JSON} json; }}
                set $page index.html;
                if ($http_accept ~ json) {{ set $page index.json; }}
                try_files $uri$page =404;
                add_header Cache-Control "max-age=600, public";
                add_header Vary Accept;
            }}
            location /packages/ {{
                default_type application/octet-stream;
                add_header Cache-Control "max-age=365000000, immutable, public";
                access_log {self._file_log};
            }}
        """

    def _add(self, path: Path) -> Wheel:
        name, version = path.name.split("-")[:2]
        project, sha256 = re.sub(r"[-_.]+", "-", name).lower(), digest(path)
        metadata = Path(f"{shutil.copy(path, self.folder / 'packages')}.metadata")
        with zipfile.ZipFile(path) as archive:
            [member] = (each for each in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", each))
            metadata.write_bytes(archive.read(member))
        url, metadata_sha256 = f"../../packages/{path.name}", digest(metadata)
        link = f'href="{url}#sha256={sha256}" data-core-metadata="sha256={metadata_sha256}"'
        file = {
            "filename": path.name,
            "url": url,
            "hashes": {"sha256": sha256},
            "core-metadata": {"sha256": metadata_sha256},
        }
        _write_page(self.folder / "simple" / project, {path.name: link}, {"name": project, "files": [file]})
        return Wheel(project, version, sha256, member.partition("/")[0])
