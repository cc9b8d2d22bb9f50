#!/usr/bin/env python3
"""Holds every #include to the layering that the mirror_module() calls in CMake declare."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# What may be included only in some places, each with a pattern for the including file's path.
CONFINED = {
    "boost/beast": r"src/net/http/\w+\.cpp",
    "boost/asio": r"(src|include/mirror)/(net|serve)/.*",
    "boost/property_tree": r"src/util/xml\.cpp",
    "boost/url": r"src/util/url\.cpp",
    "sqlite3.h": r"src/store/(split_)?database\.cpp",
    r"toml\+\+": r"include/mirror/util/toml\.hpp",
    "yaml.h": r"src/util/yaml\.cpp",
    "CLI/": r"mirror_tool/parser\.cpp",
    "spdlog/": r"daemon/log\.[ch]pp",
    # Other areas reach an ecosystem only through the table.
    r"mirror/ecosystems/\w+/": r"(src|include/mirror)/(ecosystems|scan|client)/.*",
}
# Its exceptions would pass the handlers of util::Error.
WRAPPERS_OF_STD_FILESYSTEM = ("include/mirror/util/filesystem.hpp", "src/util/filesystem.cpp")


@dataclass
class Module:
    name: str
    folders: list[str]
    include_prefix: str
    parts: list[str]
    uses: list[str]

    def rank_of(self, path: str) -> int:
        """The position of the part that a path lies in; -1 outside all parts."""
        return next((rank for rank, part in enumerate(self.parts) if f"/{self.name}/{part}/" in path), -1)


def words_after(keyword: str, call: str) -> list[str]:
    return re.split(r"\b[A-Z]{4,}\b", call.partition(keyword)[2])[0].split()


def read_modules(root: Path) -> list[Module]:
    """Lowest layer first."""
    modules = []
    for folder in ("src", "daemon", "mirror_tool"):
        for call in re.findall(r"^mirror_module\((.*?)\)", (root / folder / "CMakeLists.txt").read_text(), re.M | re.S):
            name, parts, uses = call.split()[0], words_after("PARTS", call), words_after("USES", call)
            if folder == "src":
                modules.append(Module(name, [f"src/{name}", f"include/mirror/{name}"], f"mirror/{name}/", parts, uses))
            else:
                modules.append(Module(name, [folder], f"{folder}/", parts, uses))
    return modules


def include_problem(path: str, included: str, module: Module, modules: list[Module]) -> str | None:
    if ".." in included:
        return "reaches out of its folder"
    for pattern, allowed in CONFINED.items():
        if re.match(pattern, included) and not re.fullmatch(allowed, path):
            return f"it belongs in {allowed}"
    for other in modules:
        if included.startswith(other.include_prefix) and other.name not in (module.name, *module.uses):
            return f"{module.name} may not use {other.name}"
    if (rank := module.rank_of(included)) > module.rank_of(path):
        return f"{module.parts[rank]} is a later part of {module.name}"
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
                if "std::filesystem" in line and path not in WRAPPERS_OF_STD_FILESYSTEM:
                    yield f"{path}:{number}: use mirror::fs, which throws util::Error"


def main() -> int:
    found = list(problems(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent))
    for problem in found:
        print(problem, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
