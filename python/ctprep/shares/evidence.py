"""The counts of the predictions, joined with the gold rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctprep.errors import InputError
from ctprep.shares import gold as golden
from ctprep.shares import tables
from ctprep.shares.gold import Gold, Row, left_out
from ctprep.shares.intervals import Floats
from ctprep.shares.results import By
from ctprep.shares.tables import counted

type Integers = NDArray[np.int64]
type Flags = NDArray[np.bool_]

_MOST_LABELS = 500
_NO_GROUP = "(none)"


class Strata(NamedTuple):
    """The posts of one cell with one prediction. A cell is a period of a group."""

    cell: Integers
    posts: Floats
    predicted: Flags
    """For each label, whether the prediction has it."""


class Labelled(NamedTuple):
    """The gold rows that are used."""

    stratum: Integers
    weight: Floats
    true: Flags
    """For each label, whether the row has it."""
    copies: Floats
    """How many rows of the predictions have its id."""
    day: Integers
    position: Integers
    """Its place in the table of predictions."""


class Evidence(NamedTuple):
    by: By
    labels: list[str]
    periods: list[date | None]
    groups: list[str]
    cells: Integers
    """For each cell, the number of its period and of its group."""
    strata: Strata
    gold: Labelled
    days: Integers
    """For each day that has posts: the day, its period's number and the posts."""


def ids(gold: Gold | None) -> list[str]:
    """The ids to look for: as they were meant, and as they are written."""
    return sorted({id for row in (gold.rows if gold else []) for id in (row.id, row.written_id)})


def join(counts: Mapping[str, Any], gold: Gold | None, by: By, notes: list[str]) -> Evidence:
    """`counts` is what the core found when it looked for `ids(gold)`."""
    cells, by = _dated(counts["cells"], by, notes)
    known = golden.predicted({cell[2] for cell in cells}, counts["labels"])
    names = frozenset(counts["labels"]).union(*known.values())
    if len(names) > _MOST_LABELS:
        raise InputError(
            f"the predictions have {len(names):,} distinct labels; see --prediction-column"
        )
    empty = sum(posts for cell, posts in cells.items() if not known[cell[2]])
    if empty and max(map(len, known.values())) == 1:
        notes.append(f"Counted {counted(empty, 'empty prediction')} as having no label.")
    meanings = golden.meanings(gold, names, notes) if gold else {}
    labels = sorted(names.union(*meanings.values()))
    if not labels:
        raise InputError("every prediction is empty; see --prediction-column")

    def flags(sets: Sequence[frozenset[str]]) -> Flags:
        rows = {names: [label in names for label in labels] for names in set(sets)}
        return np.array([rows[names] for names in sets], bool).reshape(-1, len(labels))

    starts, groups = (sorted({cell[n] for cell in cells}) for n in (0, 1))
    period_of, group_of = ({name: n for n, name in enumerate(all)} for all in (starts, groups))
    # Two spellings of a prediction are one stratum.
    numbers: dict[tuple[int, int, frozenset[str]], int] = {}
    stratum_of = {
        cell: numbers.setdefault(
            (period_of[cell[0]], group_of[cell[1]], known[cell[2]]), len(numbers)
        )
        for cell in cells
    }
    places, cell = np.unique([key[:2] for key in numbers], axis=0, return_inverse=True)
    posts = np.bincount(list(stratum_of.values()), list(cells.values())).astype(float)
    strata = Strata(cell, posts, flags([key[2] for key in numbers]))

    matched = _matched(gold, meanings, counts["found"], stratum_of, notes) if gold else []
    copies = np.array([len(found) for _, found in matched], float)
    # `ctprep sample` draws an id, which stands for all its copies. Others draw rows.
    weights = np.array([row.weight for row, _ in matched]) * (
        copies if gold and gold.has_weights else 1
    )
    firsts = [found[0] for _, found in matched]
    labelled = Labelled(
        np.array([stratum_of[tuple(first["cell"])] for first in firsts], int),
        weights,
        flags([meanings[row.label] for row, _ in matched]),
        copies,
        np.array([first["day"] or 0 for first in firsts], int),
        np.array([first["position"] for first in firsts], int),
    )
    days = np.array([(day, period_of[start], n) for day, start, n in counts["days"]], int)
    first_day = int(days[0, 0]) if len(days) else None
    periods = [_date(first_day if start is None else start) for start in starts]
    groups = [group or _NO_GROUP for group in groups]
    return Evidence(by, labels, periods, groups, places, strata, labelled, days.reshape(-1, 3))


def _date(day: int | None) -> date | None:
    return None if day is None else date(1970, 1, 1) + timedelta(day)


def _dated(
    counts: Sequence[Any], by: By, notes: list[str]
) -> tuple[dict[tuple[Any, ...], int], By]:
    """The cells that lie in a period, and the kind of period."""
    cells = {tuple(cell): posts for cell, posts in counts}
    if not cells:
        raise InputError("the table of predictions has no rows")
    if by == "all":
        return cells, by
    dated = {cell: posts for cell, posts in cells.items() if cell[0] is not None}
    if not dated:
        notes.append("The predictions have no times, so they are one period. See --time-column.")
        return cells, "all"
    if undated := sum(cells.values()) - sum(dated.values()):
        notes.append(f"Left out {counted(undated, 'prediction')} without a time.")
    return dated, by


def _matched(
    gold: Gold,
    meanings: Mapping[str, frozenset[str]],
    found: Sequence[dict[str, Any]],
    stratum_of: Mapping[tuple[Any, ...], int],
    notes: list[str],
) -> list[tuple[Row, list[dict[str, Any]]]]:
    """Each gold row that can be used, with the rows of the predictions that have its id."""
    wanted, matches, by_id = ids(gold), defaultdict(list), defaultdict(list)
    for match in found:
        matches[wanted[match["id"]]].append(match)
    for row in gold.rows:
        by_id[row.id].append(row)
    used, dropped = [], defaultdict[str, list[int]](list)
    for id, rows in sorted(by_id.items()):
        theirs = matches[id] or matches[rows[0].written_id]
        strata = {stratum_of.get(tuple(match["cell"])) for match in theirs}
        if not theirs:
            why = "whose id is not among the predictions"
        elif len({meanings[row.label] for row in rows}) > 1:
            why = "that give one post different labels"
        elif len(strata) > 1:
            why = "whose id has different predictions or periods"
        elif strata == {None}:
            why = "whose prediction has no time"
        else:
            why = "repeating an earlier one"
            used.append((rows.pop(0), theirs))
        dropped[why] += [row.line for row in rows]
    for why, numbers in sorted(dropped.items()):
        notes += left_out(gold.name, numbers, why)
    if not used:
        examples = [row.id for row in gold.rows]
        is_rounded = all(
            id.isdigit() and len(id) > 15 and not id[15:].strip("0") for id in examples
        )
        cause = "A spreadsheet kept only 15 digits of them" if is_rounded else "See --id-column"
        raise InputError(
            f"{gold.name}: none of its rows matches one prediction. Its ids are "
            f"{tables.some(examples[:3])} and so on. {cause}"
        )
    return used
