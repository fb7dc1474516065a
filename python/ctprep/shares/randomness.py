"""Signs that gold rows are no random sample. Each test is wrong less than once in 100,000 runs."""

import math

import numpy as np

from ctprep.shares.evidence import Evidence, Integers
from ctprep.shares.gold import Gold
from ctprep.shares.intervals import Floats, ratio
from ctprep.shares.results import FEWEST_GOLD
from ctprep.shares.tables import counted, some

_LOG_CHANCE = math.log(1e-5)
_MOST_DEVIATIONS = 4.5


def doubts(evidence: Evidence, gold: Gold) -> list[str]:
    """A sentence for each sign."""
    return [*_blanks(evidence, gold), *_mix(evidence), *_days(evidence), *_neighbours(evidence)]


def _relative(weights: Floats, among: Integers) -> Floats:
    """Weights whose mean is 1 in each set."""
    return weights * ratio(np.bincount(among).astype(float), np.bincount(among, weights))[among]


def _kish(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())


def _blanks(evidence: Evidence, gold: Gold) -> list[str]:
    true = evidence.gold.true
    predicted = evidence.strata.predicted.T @ evidence.strata.posts / evidence.strata.posts.sum()
    is_unexpected = true[0].any() and predicted[true[0]].min() ** len(true) < 1e-5
    if gold.unlabelled and (true == true[0]).all() and is_unexpected:
        return [
            f"All labelled rows have the same label, and {counted(gold.unlabelled, 'row')} none. "
            "An empty cell means that nobody has read the post, so give the others a label too."
        ]
    return []


def _mix(evidence: Evidence) -> list[str]:
    """The classifier must say of the sample what it says of all posts."""
    strata, gold = evidence.strata, evidence.gold
    shares = np.zeros((len(evidence.cells), len(evidence.labels)))
    np.add.at(shares, strata.cell, strata.predicted * strata.posts[:, None])
    cell = strata.cell[gold.stratum]
    expected = (shares / np.bincount(strata.cell, strata.posts)[:, None])[cell]
    weights, seen = _relative(gold.weight, cell), strata.predicted[gold.stratum]
    # For a rare label, either variance alone is often far too small.
    variances = (weights**2 @ v for v in ((seen - expected) ** 2, expected * (1 - expected)))
    deviations = ratio(np.abs(weights @ (seen - expected)), np.sqrt(np.maximum(*variances)))
    if deviations[worst := int(deviations.argmax())] < _MOST_DEVIATIONS:
        return []
    there, everywhere = (weights @ v[:, worst] / len(weights) for v in (seen, expected))
    return [
        f"The classifier gives {evidence.labels[worst]!r} to {there:.1%} of the gold rows, but to "
        f"{everywhere:.1%} of all posts in their periods. The rows seem chosen by their content, "
        "or the column `weight` was lost or changed."
    ]


def _days(evidence: Evidence) -> list[str]:
    """Within a period, the sample must be spread over the days as the posts are."""
    gold, (days, period_of_day, posts) = evidence.gold, evidence.days.T
    period = evidence.cells[evidence.strata.cell[gold.stratum], 0]
    is_dated, uneven, lean, variance = np.isin(gold.day, days), [], 0.0, 0.0
    periods = np.unique(period[is_dated])
    for number in periods:
        rows, ours = is_dated & (period == number), period_of_day == number
        weights, expected = (
            gold.weight[rows] / gold.weight[rows].mean(),
            posts[ours] / posts[ours].sum(),
        )
        place = np.searchsorted(days[ours], gold.day[rows])
        gap = np.abs(
            np.cumsum(np.bincount(place, weights, len(expected)) / len(weights) - expected)
        )
        # The bound of Dvoretzky, Kiefer and Wolfowitz.
        if math.log(2 * len(periods)) - 2 * _kish(weights) * gap.max() ** 2 < _LOG_CHANCE:
            uneven.append(evidence.periods[number])
        lean += weights @ ((np.cumsum(expected) - expected / 2)[place] - 0.5)
        variance += weights @ weights / 12
    if not uneven and lean**2 <= _MOST_DEVIATIONS**2 * variance:
        return []
    where = f" ({some(uneven)})" if uneven and evidence.by != "all" else ""
    return [
        f"The gold rows crowd on some days of their period{where}, unlike the posts. If they were "
        "drawn from shorter periods or before the archive grew, pass a shorter --by or enlarge "
        "the sample."
    ]


def _neighbours(evidence: Evidence) -> list[str]:
    """Rows drawn at random do not lie side by side in the table."""
    gold, posts = evidence.gold, np.bincount(evidence.strata.cell, evidence.strata.posts)
    cell = evidence.strata.cell[gold.stratum]
    cells, crowded = np.flatnonzero(np.bincount(cell) >= FEWEST_GOLD / 2), set()
    for number in cells:
        rows = cell == number
        # Of a post with several copies, only the first has its position here.
        span = (np.ptp(gold.position[rows]) + 1) * gold.copies[rows].max() / posts[number]
        size = _kish(gold.weight[rows])
        if math.log(size * len(cells)) + (size - 1) * math.log(span) < _LOG_CHANCE:
            crowded.add(evidence.cells[number, 0])
    if not crowded:
        return []
    periods = [evidence.periods[number] for number in sorted(crowded)]
    where = "" if evidence.by == "all" else f" of their period ({some(periods)})"
    return [f"The gold rows lie close together among the posts{where}, as a file's first rows do."]
