"""Shares, differences and scores from the evidence."""

from typing import NamedTuple

import numpy as np

from ctprep.shares import intervals
from ctprep.shares.evidence import Evidence, Flags, Integers
from ctprep.shares.intervals import Floats, Interval, Sums, ratio
from ctprep.shares.results import FEWEST_GOLD, Accuracy, Difference, Score, Share


class Estimates(NamedTuple):
    """For some sets of cells. An array's axes are the set, the label and the part."""

    posts: Floats
    gold: Integers
    is_known: Flags
    """Whether there are enough gold rows."""
    counted: Floats
    interval: Interval
    parts: Floats
    rate: Floats
    size: Floats


def _add(into: Integers, values: Floats, sets: int) -> Floats:
    """The sum of the rows of each set. A row of set -1 belongs to none."""
    sums = np.zeros((sets + 1, *values.shape[1:]))
    np.add.at(sums, into, values)
    return sums[:-1]


def _weights(evidence: Evidence) -> Floats:
    """The gold rows' weights, scaled to add up to the posts that they are known to stand for."""
    strata, gold = evidence.strata, evidence.gold
    weights = gold.weight
    # Where a post has one label, the estimates of all labels then add up to one.
    if strata.predicted.sum(1).max() <= 1:
        weights = (
            weights * strata.posts[gold.stratum] / np.bincount(gold.stratum, weights)[gold.stratum]
        )
    cell = strata.cell[gold.stratum]
    return weights * np.bincount(strata.cell, strata.posts)[cell] / np.bincount(cell, weights)[cell]


def estimate(evidence: Evidence, sets: Integers, count: int) -> Estimates:
    """`sets` has for each cell the number of its set, or -1."""
    strata, gold, period = evidence.strata, evidence.gold, evidence.cells[:, 0]
    cell, weights = strata.cell[gold.stratum], _weights(evidence)[:, None, None]

    # The parts are the posts without the label and with it, in periods that have gold rows. The
    # same two follow for the other periods, of which nothing is known.
    is_blind = ~np.isin(period, period[cell])[strata.cell]
    part = np.eye(4)[strata.predicted + 2 * is_blind[:, None]]
    sizes = _add(sets[strata.cell], part * strata.posts[:, None, None], count)
    posts = sizes[:, 0].sum(-1)
    parts = ratio(sizes, posts[:, None, None])

    hits, misses = (part[gold.stratum] * has[..., None] for has in (gold.true, ~gold.true))
    terms = (hits * weights, misses * weights, hits * weights**2, misses * weights**2)
    sums = Sums(*(_add(sets[cell], term, count) for term in terms))
    # A part without gold rows takes its rate from all periods. Its limits stay 0 and 1.
    usual = Sums(*(term.sum(0)[:, :2] for term in terms)).rate(np.array([0.0, 1.0]))
    rate, size = sums.rate(np.tile(usual, 2)), sums.size()
    interval = intervals.share_interval(parts, rate, size)

    # The labelled posts themselves are certain, which matters in a period of few posts.
    least, not_least = (
        ratio(_add(sets[cell], has * gold.copies[:, None], count), posts[:, None])
        for has in (gold.true, ~gold.true)
    )
    interval = Interval(*(np.clip(values, least, 1 - not_least) for values in interval))
    rows = _add(sets[cell], np.ones(len(cell)), count).astype(int)
    is_known = (rows >= FEWEST_GOLD) | np.isclose(least + not_least, 1, 0, 1e-12)[:, 0]
    return Estimates(posts, rows, is_known, parts[..., 1::2].sum(-1), interval, parts, rate, size)


def _figures(interval: Interval, at: tuple[int, ...], is_known: bool) -> list[float | None]:
    return [float(values[at]) if is_known else None for values in interval]


def shares(evidence: Evidence, found: Estimates, has_groups: bool) -> list[Share]:
    """The rows of `trends.csv`, from the estimates of each cell."""
    rows = []
    for cell, (period, group) in enumerate(evidence.cells):
        for number, label in enumerate(evidence.labels):
            estimate, low, high = _figures(found.interval, (cell, number), found.is_known[cell])
            row = Share(
                period=evidence.periods[period],
                group=evidence.groups[group],
                label=label,
                posts=int(found.posts[cell]),
                gold=int(found.gold[cell]),
                counted=float(found.counted[cell, number]),
                estimate=estimate,
                low=low,
                high=high,
            )
            if not has_groups:
                del row["group"]
            rows.append(row)
    return rows


def differences(
    evidence: Evidence, names: tuple[str, str], cells: tuple[Flags, Flags]
) -> list[Difference]:
    """For each label, from one set of cells to another."""
    found = estimate(evidence, np.select(cells, [0, 1], -1), 2)
    first, second = (Interval(*(values[n] for values in found.interval)) for n in (0, 1))
    change, rows = intervals.difference(first, second), []
    for number, label in enumerate(evidence.labels):
        middle, low, high = _figures(change, (number,), bool(found.is_known.all()))
        counted = float(found.counted[1, number] - found.counted[0, number])
        rows.append(
            Difference(
                first=names[0], second=names[1], label=label, counted=counted,
                estimate=middle, low=low, high=high,
            )
        )  # fmt: skip
    return rows


def accuracy(evidence: Evidence) -> Accuracy:
    weights, gold = _weights(evidence), evidence.gold
    is_right = (evidence.strata.predicted[gold.stratum] == gold.true).all(1)
    sums = Sums(
        *(np.array(w @ rows) for w in (weights, weights**2) for rows in (is_right, ~is_right))
    )
    return Accuracy(*map(float, intervals.rate_interval(sums.rate(), sums.size())))


def scores(evidence: Evidence, found: Estimates) -> list[Score]:
    """`found` has the estimates of each cell."""
    weights, true = _weights(evidence), evidence.gold.true
    predicted = evidence.strata.predicted[evidence.gold.stratum]
    right, said, meant = (weights @ rows for rows in (predicted & true, predicted, true))
    widths = (found.interval.high - found.interval.low)[found.is_known]

    def share(above: float, below: float) -> float | None:
        return float(above / below) if below else None

    return [
        Score(
            label=label,
            gold=int(true[:, n].sum()),
            precision=share(right[n], said[n]),
            recall=share(right[n], meant[n]),
            f1=share(2 * right[n], said[n] + meant[n]),
            width=share(widths[:, n].sum(), len(widths)),
            more_gold=_more_gold(found, n) if widths[:, n].any() else None,
        )
        for n, label in enumerate(evidence.labels)
    ]


def _more_gold(found: Estimates, label: int) -> int:
    """How many rows to add, in the same proportions, for intervals of half the mean width."""
    parts, rate, size = (v[found.is_known, label] for v in (found.parts, found.rate, found.size))
    wanted = (found.interval.high - found.interval.low)[found.is_known, label].mean() / 2
    rows = found.gold[found.is_known, None]
    # A few rows often show no error at all, which more rows will. So each part gets a few rows
    # at the rate of all periods, and one that has none yet gets its share of the new ones.
    usual = ratio((rate * size).sum(0) + 0.25, size.sum(0) + 0.5)
    rate, size = (rate * size + 10 * usual) / (size + 10), np.where(size > 0, size, rows * parts)
    factors = np.geomspace(1.1, 16, 60)
    _, low, high = intervals.share_interval(
        parts, rate + 0 * factors[:, None, None], size * factors[:, None, None]
    )
    factor = factors[min(int(((high - low).mean(1) > wanted).sum()), len(factors) - 1)]
    more = min((factor - 1) * found.gold.sum(), found.posts.sum() - found.gold.sum())
    return int(float(f"{more:.2g}"))
