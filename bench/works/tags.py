"""Packing and recording a repository with very many tags."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import repositories
from bench.context import Context
from bench.origin import Origin
from bench.processes import Command, cpu_of, require, run
from bench.table import TIMES, Row, figure

MOST_CLONES = 3


def _costs(context: Context, origin: Origin, name: str, count: int) -> dict[str, float]:
    # `record` leaves loopback addresses alone, so the origin is reached as a proxy.
    proxied: Command = ["env", f"http_proxy={origin.address('')}"]
    clone: Command = ["git", "clone", "--quiet", origin.url(name)]

    def require_tags(bundle: Path) -> None:
        refs = json.loads(run("tar", "-xOf", bundle, "index.json"))["repositories"][0]["refs"]
        require(len(refs) == count + 1, f"the bundle has {len(refs)} refs")

    def pack() -> float:
        command, bundle = repositories.pack_command(context, origin, name, "*")
        cost = cpu_of(*command)
        require_tags(bundle)
        shutil.rmtree(bundle.parent)
        return cost

    def record(folder: Path) -> float:
        command: Command = [context.program, "record", "--store", folder / "store", "-o", folder / "out.mirror"]
        cost = cpu_of(*proxied, *command, "--", *clone, folder / "clone")
        require_tags(folder / "out.mirror")
        return cost

    trials: dict[str, Callable[[], float]] = {
        "git clone": partial(context.in_fresh_folder, lambda folder: cpu_of(*proxied, *clone, folder)),
        "pack": pack,
        "record": partial(context.in_fresh_folder, record),
    }
    return context.medians(trials)


def tags(context: Context) -> list[Row]:
    """the CPU to pack 20,000 tags, or to record their clone, beside a plain clone's"""
    origin, rows, count = Origin(context), [], context.size(20000, 150)
    for kind in ("lightweight", "annotated"):
        for commits in (10, count):
            name = f"{kind}{commits}.git"
            repositories.tagged(origin.folder / name, count, commits, annotated=kind == "annotated")
            costs = _costs(context, origin, name, count)
            clone = costs.pop("git clone")
            for command, cost in costs.items():
                work = f"`{command}` of {count:,} {kind} tags on {commits:,} commits"
                row = Row(work, f"{figure(cost)} CPU s", f"git clone {figure(clone)}", f"{clone / cost:.2f}{TIMES}")
                row.target, row.reached = f"at most {MOST_CLONES} clones", cost <= MOST_CLONES * clone
                rows.append(row)
    return rows
