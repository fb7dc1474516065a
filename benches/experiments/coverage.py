"""How often the intervals of `ctprep trends` hold the true share, and how wide they are.

Each trial is one period, with two halves. It draws the gold rows of each half and predicted class
as counts, and gives their sums to the command's own formulas.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import click
import numpy as np
from scipy.stats import binom

from ctprep.shares import intervals
from ctprep.shares.intervals import Interval, Sums, Z

SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
ROWS = (20, 50, 100, 200, 500, 1000)
# From the true share, how often the classifier misses the label and how often it invents it.
CLASSIFIERS: dict[str, Callable[[float], tuple[float, float]]] = {
    "a coin": lambda share: (0.5, 0.5),
    "useless, with the right share": lambda share: (1 - share, share),
    "70%": lambda share: (0.3, 0.3),
    "85%": lambda share: (0.15, 0.15),
    "95%": lambda share: (0.05, 0.05),
    "says yes too often": lambda share: (0.05, 0.4),
    "says yes too seldom": lambda share: (0.5, 0.01),
}
SAMPLES = ("simple", "by prediction", "by prediction, from uneven halves")


class Cell(NamedTuple):
    share: float
    rows: int
    classifier: str
    drifts: bool
    sample: str


class Result(NamedTuple):
    cell: Cell
    coverage: float
    width: float
    alone: float
    """The mean width of Wilson's interval from the same rows; at Kish's size, with weights."""
    simple: float
    """That of Wilson's interval from a simple sample of as many rows."""
    difference_coverage: float
    """For the change from this cell's share to one that is half as large again."""


def _wilson(rate: np.ndarray, rows: np.ndarray | int) -> np.ndarray:
    return 2 * Z * np.sqrt(rows * rate * (1 - rate) + Z**2 / 4) / (rows + Z**2)


@cache
def wilson_width(share: float, rows: int) -> float:
    hits = np.arange(rows + 1)
    return float(binom.pmf(hits, rows, share) @ _wilson(hits / rows, rows))


def trials(cell: Cell, count: int, random: np.random.Generator) -> tuple[Interval, float]:
    """The intervals, and the mean width of Wilson's from the same rows.

    An array's axes are the trial, the half and the predicted class.
    """
    errors = np.broadcast_to(CLASSIFIERS[cell.classifier](cell.share), (count, 2, 2))
    if cell.drifts:
        # Each half of each period has its own odds of both errors, from a third to three times.
        odds = errors / (1 - errors) * 3 ** random.uniform(-1, 1, errors.shape)
        errors = odds / (1 + odds)
    missed, invented = errors[..., 0], errors[..., 1]
    volume = np.array([0.2, 0.8] if "uneven" in cell.sample else [0.5, 0.5])[:, None]
    labelled = volume * cell.share * np.stack([missed, 1 - missed], -1)
    posts = labelled + volume * (1 - cell.share) * np.stack([1 - invented, invented], -1)

    def by_root(sizes: np.ndarray, rows: int) -> np.ndarray:
        first = np.sqrt(sizes[..., 0]) / np.sqrt(sizes).sum(-1)
        first = np.clip(np.round(first * rows), 1, rows - 1).astype(int)
        return np.stack([first, rows - first], -1)

    if cell.sample == "simple":
        rows = random.multinomial(cell.rows, posts.reshape(count, 4)).reshape(posts.shape)
        weights = np.ones(posts.shape)
    elif cell.sample == "by prediction":
        quota = by_root(posts.sum(1), cell.rows)
        first = random.binomial(quota, posts[:, 0] / posts.sum(1))
        rows = np.stack([first, quota - first], 1)
        weights = np.broadcast_to((posts.sum(1) / quota)[:, None], posts.shape)
    else:
        rows = by_root(posts, cell.rows // 2)
        weights = posts / rows
    hits = random.binomial(rows, labelled / posts)
    sums = Sums(*((w * n).sum(1) for w in (weights, weights**2) for n in (hits, rows - hits)))
    found = intervals.share_interval(posts.sum(1), sums.rate(np.array([0.0, 1.0])), sums.size())
    whole = Sums(*(values.sum(1) for values in sums))
    kish = (whole.hits + whole.misses) ** 2 / (whole.squared_hits + whole.squared_misses)
    return found, float(_wilson(whole.rate(), kish).mean())


def simulate(
    count: int, shares: Sequence[float] = SHARES, rows: Sequence[int] = ROWS
) -> Iterator[Result]:
    random = np.random.default_rng(0)
    for cell in map(Cell._make, product(shares, rows, CLASSIFIERS, (False, True), SAMPLES)):
        first, alone = trials(cell, count, random)
        second, _ = trials(cell._replace(share=1.5 * cell.share), count, random)
        change = intervals.difference(first, second)
        held, change_held = (
            float(((found.low <= truth) & (truth <= found.high)).mean())
            for found, truth in ((first, cell.share), (change, cell.share / 2))
        )
        width = float((first.high - first.low).mean())
        yield Result(cell, held, width, alone, wilson_width(cell.share, cell.rows), change_held)


def _line(name: object, results: Sequence[Result]) -> str:
    _, coverage, width, alone, simple, change = map(np.array, zip(*results, strict=True))
    figures = [f"{f(values):.1%}" for values in (coverage, change) for f in (np.mean, np.min)]
    ratios = [f"{width.sum() / wilson.sum():.2f}" for wilson in (alone, simple)]
    return f"| {' | '.join([str(name), *figures, *ratios])} |"


@click.command(context_settings={"show_default": True})
@click.option("--trials", "count", default=4000, help="For each cell of the grid.")
def main(count: int) -> None:
    results = list(simulate(count))
    click.echo(
        "| Cells | Coverage | Lowest | Of a difference | Lowest | Width: same rows | Simple |"
    )
    click.echo("|---|" + "--:|" * 6)
    click.echo(_line(f"All {len(results):,}", results))
    for place, field in enumerate(Cell._fields):
        for value in dict.fromkeys(result.cell[place] for result in results):
            click.echo(_line(f"{field} {value}", [r for r in results if r.cell[place] == value]))
    click.echo(f"\nThe lowest: {min(results, key=lambda result: result.coverage)}")
    click.echo(
        "\nA 95% classifier and a share of 30%: width over Wilson's with three times the rows"
    )
    for cell, _, width, *_ in results:
        if (cell.share, cell.classifier, cell.drifts) == (0.3, "95%", False):
            ratio = width / wilson_width(cell.share, 3 * cell.rows)
            click.echo(f"{cell.rows:>5} rows, {cell.sample}: {ratio:.2f}")


if __name__ == "__main__":
    main()
