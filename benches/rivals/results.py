"""The results of `make bench`, as a table and as a chart."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

INTERFACES = ("CLI", "Python", "Arrow", "Rust")


class Row(NamedTuple):
    """Seconds for the same work, and the counts that show it was the same."""

    work: str
    input: str
    rival: str
    theirs: float
    ours: dict[str, float]
    counts: str
    target: float | None = None
    is_limit: bool = False
    """The rival does only a part that ctprep must do too, so the ratio is our time over its."""

    def ratio(self, interface: str) -> float:
        return (self.theirs / self.ours[interface]) ** (-1 if self.is_limit else 1)

    def __str__(self) -> str:
        target = f"{'≤' if self.is_limit else '≥'} {self.target:.3g}" if self.target else ""
        cells = [self.work, self.input, self.rival, _time(self.theirs)]
        return f"| {' | '.join([*cells, *map(self._cell, INTERFACES), target, self.counts])} |"

    def _cell(self, interface: str) -> str:
        if interface not in self.ours:
            return ""
        ratio, target = self.ratio(interface), self.target
        is_missed = target and (ratio > target if self.is_limit else ratio < target)
        return f"**{_ratio(ratio)}**" if is_missed else _ratio(ratio)


def _ratio(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 0}f}"


def _time(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * factor:.3g}'):g} {unit}"


def table(rows: Iterable[Row]) -> str:
    header = ["Work", "Input", "Rival", "Its time", *INTERFACES, "Target", "Equal work"]
    rule = "|---|---|---|" + "--:|" * (len(INTERFACES) + 2) + "---|"
    return "\n".join([f"| {' | '.join(header)} |", rule, *map(str, rows)])


def chart(rows: Iterable[Row], path: Path) -> None:
    """For each kind of work, the first input and rival with a target, from Python.

    Where Python has two ways it is Arrow's, since the fastest rivals give flat arrays too.
    """
    from matplotlib.figure import Figure

    first: dict[str, Row] = {}
    for row in rows:
        if row.target and row.target >= 2 and not row.is_limit:
            first.setdefault(row.work.replace("`", ""), row)
    bars = sorted(
        (
            row.ratio("Arrow" if "Arrow" in row.ours else "Python"),
            f"{work}  vs  {row.rival.replace('`', '')}",
        )
        for work, row in first.items()
    )
    figure = Figure((8, 0.7 + 0.27 * len(bars)), layout="constrained")
    axes = figure.subplots()
    axes.barh([name for _, name in bars], [ratio - 1 for ratio, _ in bars], left=1)
    for place, (ratio, _) in enumerate(bars):
        axes.text(1.06 * max(ratio, 1), place, f"{ratio:.{int(ratio < 10)}f}×", va="center")
    axes.set(xscale="log", xlim=(1, 2.5 * bars[-1][0]), xlabel="Times as fast, on one core")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(y=0.02)
    figure.savefig(path, dpi=110)
