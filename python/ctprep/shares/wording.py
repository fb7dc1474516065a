"""Sentences and figures that the report and the terminal share."""

from collections.abc import Callable

from ctprep.shares.results import Accuracy, Difference, Trends
from ctprep.shares.tables import counted

UNCORRECTED = (
    "These counts are uncorrected.",
    "A classifier's errors can move them far from the true shares, and can fake a trend.",
    "Draw posts with `ctprep sample`, label them, and pass the file as --gold.",
)
_MOST_LINES = 8


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.{2 if 0 < share < 0.001 else 1}%}"


def points(change: float | None) -> str:
    return "" if change is None else f"{100 * change:+z.1f}".replace("-", "−")


def limits(low: float | None, high: float | None, spell: Callable[[float], str]) -> str:
    return "" if low is None or high is None else f"{spell(low)} to {spell(high)}"


def verdict(row: Difference) -> str:
    if row["low"] is None or row["high"] is None:
        return "too few gold rows"
    return "higher" if row["low"] > 0 else "lower" if row["high"] < 0 else "no clear difference"


def extent(found: Trends) -> str:
    periods = len({row["period"] for row in found.shares})
    line = counted(found.posts, "post") + f" in {counted(periods, found.by)}" * (found.by != "all")
    return line + f", with {counted(found.gold, 'gold row')}" * bool(found.gold)


def accuracy(of: Accuracy) -> str:
    interval = limits(of.low, of.high, percent)
    return f"The classifier's accuracy is {percent(of.estimate)} (95% interval {interval})"


def summary(found: Trends) -> list[str]:
    """The lines for a terminal."""
    lines = [*found.doubts, *found.notes, extent(found)]
    if found.accuracy is None:
        return [*lines, " ".join(UNCORRECTED)]
    lines.append(accuracy(found.accuracy))
    if found.by == "all" and "group" not in found.shares[0]:
        lines += [
            f"{row['label']}: {percent(row['estimate'])} "
            f"({limits(row['low'], row['high'], percent)}); counted {percent(row['counted'])}"
            for row in found.shares[:_MOST_LINES]
            if row["estimate"] is not None
        ]
    for row in found.differences[:_MOST_LINES]:
        interval = limits(row["low"], row["high"], points)
        change = f"{points(row['estimate'])} points ({interval}), " * bool(interval)
        lines.append(f"{row['label']}, {row['first']} to {row['second']}: {change}{verdict(row)}")
    return lines
