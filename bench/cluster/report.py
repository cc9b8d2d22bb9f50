"""Sums up the ledger."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from bench.cluster.faults import Fault
from bench.cluster.ledger import Operation, Setback
from bench.table import Row

# Retries of lost packets, and the daemons' next look at the bucket, come after a fault has ended.
AFTERMATH_SECONDS = 15
MOST_REASONS = 8


def must_be_none(work: str, names: Sequence[str]) -> Row:
    return Row(work, _tally(names), target="0", reached=not names, fails=bool(names))


def rows(operations: Sequence[Operation], faults: Sequence[Fault], kinds: Iterable[str]) -> list[Row]:
    firsts = [(each.kind, each.setbacks[0]) for each in operations if each.setbacks]
    moments = [(kind, _moment(setback, faults)) for kind, setback in firsts]
    reasons = Counter(f"{kind}: {_gist(setback.reason)}" for kind, setback in firsts)
    most, longest = max(operations, key=lambda each: each.attempts), max(operations, key=lambda each: each.seconds)
    return [
        Row("Operations", _tally([each.kind for each in operations])),
        must_be_none("Kinds that never ran", sorted(set(kinds) - {each.kind for each in operations})),
        must_be_none("Wrong results", [each.kind for each in operations if each.wrong]),
        must_be_none("Never succeeded", [each.kind for each in operations if not (each.passed or each.wrong)]),
        Row("Failed first attempts", _tally([kind for kind, _ in firsts])),
        *(
            Row(f"Of those, {moment}", _tally([kind for kind, when in moments if when == moment]))
            for moment in dict.fromkeys(when for _, when in moments)
        ),
        *(Row(f"Of those, {reason}", str(count)) for reason, count in reasons.most_common(MOST_REASONS)),
        Row("Most attempts", f"{most.attempts} ({most.kind})"),
        Row("Longest operation, with its retries", f"{longest.seconds:.1f} s ({longest.kind})"),
    ]


def _tally(names: Sequence[str]) -> str:
    counts = ", ".join(f"{name} {count:,}" for name, count in sorted(Counter(names).items()))
    return f"{len(names):,}: {counts}" if names else "0"


def _moment(setback: Setback, faults: Sequence[Fault]) -> str:
    for slack, label in ((0, "during"), (AFTERMATH_SECONDS, f"within {AFTERMATH_SECONDS} s after")):
        for fault in reversed(faults):
            if setback.start <= fault.end + slack and setback.end >= fault.start:
                return f"{label} {fault.name}"
    return "at other times"


def _gist(reason: str) -> str:
    """Its first line, without what differs from one case to the next. A status stays."""
    line = re.sub(r"time=\S+|\S*/\S*", "", reason.splitlines()[0])
    line = re.sub(r"\b(?![45]0\d\b)\w*\d\w*", "N", line)
    return " ".join(line.replace("|", " ").split())[:140]
