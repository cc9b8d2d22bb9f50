"""How the cost of a command grows with ten times the input."""

from collections.abc import Callable
from pathlib import Path

from bench import repositories
from bench.context import Context
from bench.origin import HOST, Origin
from bench.processes import cpu_of, run
from bench.table import TIMES, Row, figure

Costs = dict[str, float]


def _snapshots(context: Context, origin: Origin, count: int) -> Costs:
    name, folder = f"history{count}.git", context.folder("snapshots")
    repositories.generate(origin.folder / name, 10, count, branches=count)
    for number in range(count):
        (folder / f"{number}.toml").write_text(f'[[git]]\nurl = "{origin.address(name)}"\nrefs = "b{number}"\n')
        run(context.program, "pack", "--store", folder / "store", "-o", folder / "out", folder / f"{number}.toml")
    store: list[str | Path] = ["--store", folder / "store"]
    return {
        "`check` of {} snapshots of one repository": cpu_of(context.program, "check", *store),
        "`inventory` of {} such snapshots": cpu_of(context.program, "inventory", *store, "-o", folder / "held"),
    }


def _changed_urls(context: Context, _origin: Origin, count: int) -> Costs:
    folder = context.folder("changed")
    for version in ("old", "new"):
        (folder / version).write_text(version)
        entries = (f'[[file]]\nurl = "http://{HOST}/{number}"\npath = "{version}"\n' for number in range(count))
        (manifest := folder / f"{version}.toml").write_text("".join(entries))
        run(context.program, "pack", "--no-store", "-o", folder / "out", manifest)
        cost = cpu_of(context.program, "import", "--store", folder / "store", folder / "out")
    return {"`import` of {} changed URLs": cost}


def _refs(context: Context, origin: Origin, count: int) -> Costs:
    name, folder = f"tags{count}.git", context.folder("refs")
    head = repositories.generate(origin.folder / name, 10, 1)
    tags = [f"refs/tags/v{number:06}" for number in range(count)]
    (origin.folder / name / "packed-refs").write_text("".join(f"{head} {tag}\n" for tag in tags))
    (manifest := folder / "refs.toml").write_text(f'[[git]]\nurl = "{origin.address(name)}"\nrefs = {tags}\n')
    return {"`pack` of {} named refs": cpu_of(context.program, "pack", "--no-store", "-o", folder / "out", manifest)}


def growth(context: Context) -> list[Row]:
    """the CPU for ten times the snapshots, changed URLs and refs"""
    origin, rows = Origin(context), []
    sizes: dict[Callable[[Context, Origin, int], Costs], int] = {_snapshots: 16, _changed_urls: 4000, _refs: 1000}
    for measure, full in sizes.items():
        count = context.size(full, 2)
        few, many = measure(context, origin, count), measure(context, origin, count * 10)
        for work, cost in many.items():
            ratio = cost / few[work]
            shown = f"{figure(cost)} CPU s, {figure(ratio)}{TIMES} a tenth's"
            rows.append(Row(work.format(f"{count * 10:,}"), shown, target=f"under 15{TIMES}", reached=ratio < 15))
    return rows
