#!/usr/bin/env python3
"""Holds every #include to the layering that the mirror_module() calls in CMake declare."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Where each library may appear, as a pattern for the including file's path.
CONFINED = {
    "boost/beast": r"src/http/\w+\.cpp",
    "boost/asio": r"(src|include/mirror)/(http|upstream|proxy|transfer|cache)/.*|src/fetch/\w+\.cpp",
    "boost/url": r"src/util/url\.cpp",
    "sqlite3.h": r"src/store/database\.cpp",
    "toml++": r"include/mirror/document/.*|src/manifest/write\.cpp",
    "CLI/": r"mirror_tool/parser\.cpp",
    "spdlog/": r"daemon/(log|batching_sink)\.[ch]pp",
}


@dataclass
class Module:
    name: str
    folders: list[str]
    include_prefix: str
    uses: list[str]


def read_modules(root: Path) -> list[Module]:
    """Lowest layer first."""
    modules = []
    for folder in ("src", "daemon", "mirror_tool"):
        for call in re.findall(r"^mirror_module\((.*?)\)", (root / folder / "CMakeLists.txt").read_text(), re.M | re.S):
            declared = call.split("LIBRARIES")[0]
            name, uses = declared.split()[0], declared.partition("USES")[2].split()
            if folder == "src":
                modules.append(Module(name, [f"src/{name}", f"include/mirror/{name}"], f"mirror/{name}/", uses))
            else:
                modules.append(Module(name, [folder], f"{folder}/", uses))
    return modules


def include_problem(path: str, included: str, module: Module, modules: list[Module]) -> str | None:
    if ".." in included:
        return "reaches out of its folder"
    for library, allowed in CONFINED.items():
        if included.startswith(library) and not re.fullmatch(allowed, path):
            return f"{library} belongs in {allowed}"
    for other in modules:
        if included.startswith(other.include_prefix) and other.name not in (module.name, *module.uses):
            return f"{module.name} may not use {other.name}"
    return None


def problems(root: Path) -> Iterator[str]:
    modules = read_modules(root)
    for position, module in enumerate(modules):
        lower = {other.name for other in modules[:position]}
        for used in sorted(set(module.uses) - lower):
            yield f"{module.name} uses {used}, which is not a lower layer"
        for source in sorted(file for folder in module.folders for file in (root / folder).rglob("*.[ch]pp")):
            path = source.relative_to(root).as_posix()
            for number, line in enumerate(source.read_text().splitlines(), 1):
                match = re.match(r'#include [<"](.*?)[>"]', line)
                if match and (problem := include_problem(path, match[1], module, modules)):
                    yield f"{path}:{number}: {match[1]}: {problem}"


def main() -> int:
    found = list(problems(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent))
    for problem in found:
        print(problem, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
