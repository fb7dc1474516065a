"""The intervals of `ctprep trends`, against simulations and against other implementations."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import ctprep
from ctprep.shares import intervals
from labelling import answered, population

sys.path.append(str(Path(__file__).parents[1]))
from benches.experiments import coverage


def test_a_part_of_the_grid_is_covered_and_no_wider_than_wilsons():
    results = list(coverage.simulate(1000, (0.02, 0.3), (20, 200)))
    _, held, width, alone, _, differences = map(np.array, zip(*results, strict=True))
    assert held.min() >= 0.92 and held.mean() >= 0.95 and differences.min() >= 0.92
    assert width.mean() <= alone.mean()
    cell = coverage.Cell(0.3, 200, "95%", False, "simple")
    assert next(r.width for r in results if r.cell == cell) <= coverage.wilson_width(0.3, 600)


@pytest.mark.parametrize(("hits", "rows"), [(0, 20), (20, 20), (15, 40), (300, 1000)])
def test_the_limits_of_a_rate_are_wilsons(hits, rows):
    _, low, high = intervals.rate_interval(np.array(hits / rows), np.array(float(rows)))
    assert (low, high) == pytest.approx(binomtest(hits, rows).proportion_ci(method="wilson"))


def test_a_difference_of_two_rates_is_newcombes():
    from statsmodels.stats.proportion import confint_proportions_2indep

    first, second = (intervals.rate_interval(np.array(k / 80), np.array(80.0)) for k in (30, 48))
    _, low, high = intervals.difference(first, second)
    assert (low, high) == pytest.approx(confint_proportions_2indep(48, 80, 30, 80, "newcomb"))


def test_large_simple_samples_agree_with_ppi_python():
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    errors = [(0.05, 0.05), (0.05, 0.4), (0.5, 0.5)]
    posts = population(100_000, [0.3, 0.1, 0.5], errors)
    gold = posts.filter(pl.int_range(pl.len()).shuffle(seed=1).over("week") < 2000)
    found = ctprep.trends(posts, gold.select("id", "label")).shares
    for week, row in enumerate(row for row in found if row["label"] == "yes"):
        true, predicted, everywhere = (
            (table.filter(week=week)[name] == "yes").to_numpy().astype(float)
            for table, name in ((gold, "label"), (gold, "prediction"), (posts, "prediction"))
        )
        low, high = np.ravel(ppi_mean_ci(true, predicted, everywhere, alpha=0.05))
        [estimate] = ppi_mean_pointestimate(true, predicted, everywhere)
        expected = pytest.approx([estimate, low, high], abs=0.05 * (high - low))
        assert [row["estimate"], row["low"], row["high"]] == expected


@pytest.mark.parametrize(("drawn_by", "with_predictions"), [("week", False), ("day", True)])
def test_the_commands_cover_shares_whose_errors_drift(drawn_by, with_predictions):
    random, weeks = np.random.default_rng(0), 200
    shares = random.choice([0.01, 0.05, 0.3, 0.5], weeks)
    posts = population(400, shares, random.uniform(0.02, 0.5, (weeks, 2)))
    predictions = posts if with_predictions else None
    drawn = ctprep.sample(posts, 42 * weeks, by=drawn_by, predictions=predictions)
    found = pl.DataFrame(ctprep.trends(posts, answered(drawn, posts)).shares).filter(label="yes")
    truth = posts.group_by("week").agg((pl.col("label") == "yes").mean()).sort("week")["label"]
    assert truth.is_between(found["low"], found["high"]).mean() >= 0.93
    assert abs((found["estimate"] - truth).mean()) < 0.01 < (found["counted"] - truth).mean()


def test_on_real_posts_the_count_misses_what_the_intervals_cover(data):
    from benches.experiments import shifted

    found = shifted.trial(shifted.predicted(data / "labelled/covid-fake-news"), seed=0)
    assert (found["counted"] - found["truth"]).abs().max() > 0.1
    assert found["truth"].is_between(found["low"], found["high"]).sum() >= len(found) - 1
