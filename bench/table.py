"""The Markdown table of results."""

import os
import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.processes import BOTH_CORES, run

TIMES = "\N{MULTIPLICATION SIGN}"


@dataclass
class Row:
    work: str
    mirror: str
    peers: str = ""
    ratio: str = ""
    target: str = ""
    reached: bool | None = None
    # Unlike a missed target, it makes the exit status 1.
    fails: bool = False


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def compared(
    work: str,
    unit: str,
    own: float,
    peers: Mapping[str, float],
    targets: Mapping[str, float],
    *,
    is_rate: bool = False,
) -> Row:
    """The figures are costs unless they are rates. Either way, a ratio over 1 is in mirror's favour."""
    ratios = {name: own / value if is_rate else value / own for name, value in peers.items()}
    return Row(
        work,
        f"{figure(own)} {unit}",
        "; ".join(f"{name} {figure(value)}" for name, value in peers.items()),
        "; ".join(f"{ratio:.2f}{TIMES}" for ratio in ratios.values()),
        "; ".join(f"{least:g}{TIMES} {name}" for name, least in targets.items()),
        all(ratios[name] >= least for name, least in targets.items()) if targets else None,
    )


def render(rows: Iterable[Row]) -> str:
    verdicts = {True: "yes", False: "**no**", None: ""}
    lines = [["Work", "mirror", "Peers", "Ratio", "Target", "Reached"], ["---"] * 6]
    lines += [[row.work, row.mirror, row.peers, row.ratio, row.target, verdicts[row.reached]] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def hardware() -> str:
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip(" \t:")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    nginx = run("sh", "-c", "nginx -v 2>&1").partition("/")[2].split()[0]
    squid = run("squid", "-v").partition("Version")[2].split()[0]
    return (
        f"{model or platform.machine()}, {len(BOTH_CORES)} cores used, {memory:.0f} GiB, Linux {platform.release()}; "
        f"nginx {nginx}, Squid {squid}, git {run('git', 'version').split()[2]}."
    )
