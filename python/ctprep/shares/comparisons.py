"""Which two sets of posts a difference is between."""

import calendar
import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import numpy as np

from ctprep.errors import OptionError
from ctprep.shares import estimates
from ctprep.shares.evidence import Evidence, Flags
from ctprep.shares.results import Difference
from ctprep.shares.tables import some

_MOST_GROUPS = 12
_DATE = r"[0-9]{4}-[0-9]{2}(?:-[0-9]{2})?"
_TERM = re.compile(rf"(?:(.+)@)?({_DATE})(?:\.\.({_DATE}))?")


def differences(evidence: Evidence, asked: Sequence[tuple[object, object]]) -> list[Difference]:
    """Those that were asked for, or else the usual ones."""
    rows = []
    for first, second in asked:
        names = str(first), str(second)
        cells = _cells(evidence, names[0]), _cells(evidence, names[1])
        if (cells[0] & cells[1]).any():
            raise OptionError(f"--compare {first} {second}: the two have posts in common")
        rows += estimates.differences(evidence, names, cells)
    if asked or not len(evidence.gold.stratum):
        return rows
    return [row for pair in _usual(evidence) for row in estimates.differences(evidence, *pair)]


def _usual(evidence: Evidence) -> Iterator[tuple[tuple[str, str], tuple[Flags, Flags]]]:
    """The first period against the last, and the largest group against each of the next."""
    period, group = evidence.cells.T
    known = np.flatnonzero(estimates.estimate(evidence, period, len(evidence.periods)).is_known)
    if len(known) > 1:
        a, b = known[[0, -1]]
        yield (str(evidence.periods[a]), str(evidence.periods[b])), (period == a, period == b)
    posts = np.bincount(group[evidence.strata.cell], evidence.strata.posts)
    a, *others = np.argsort(-posts, kind="stable")[:_MOST_GROUPS]
    for b in others:
        yield (evidence.groups[a], evidence.groups[b]), (group == a, group == b)


def _cells(evidence: Evidence, term: str) -> Flags:
    """A term is a group, a date, a range of dates, or a group with `@` and one of those."""
    period, group = evidence.cells.T
    parsed = None if term in evidence.groups else _TERM.fullmatch(term)
    name, first, last = parsed.groups() if parsed else (term, None, None)
    if name is not None and name not in evidence.groups:
        known = f"one of the groups {some(evidence.groups)}"
        raise OptionError(
            f"--compare {term}: give a date such as 2020-03-16, a range such as "
            f"2020-03-02..2020-03-29, or {known if group.any() else 'a value of --group'}"
        )
    cells = np.full(len(group), True) if name is None else group == evidence.groups.index(name)
    if first is not None:
        if evidence.by == "all":
            raise OptionError(f"--compare {term}: to compare dates, pass --by day, week or month")
        start, end = _span(first, term)[0], _span(last or first, term)[1]
        # A date stands for the period that holds it, and a longer span for those that start in it.
        if (first == (last or first) and start == end) or (last and len(first) > len("2020-03")):
            start = _period_of(start, evidence.by)
        cells &= np.array([bool(day and start <= day <= end) for day in evidence.periods])[period]
    if not cells.any():
        periods = f"{evidence.periods[0]} to {evidence.periods[-1]}"
        raise OptionError(f"--compare {term}: it has no posts. The periods run from {periods}")
    return cells


def _span(text: str, term: str) -> tuple[date, date]:
    """The first and the last day of a day or a month."""
    is_month = len(text) == len("2020-03")
    try:
        day = date.fromisoformat(f"{text}-01" if is_month else text)
    except ValueError:
        raise OptionError(f"--compare {term}: {text} is no date; write it as 2020-03-16") from None
    return day, day.replace(day=calendar.monthrange(day.year, day.month)[1]) if is_month else day


def _period_of(day: date, by: str) -> date:
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[by])
