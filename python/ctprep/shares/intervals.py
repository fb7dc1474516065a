"""The estimate of a share, and its 95% interval, from a classifier's counts and a sample.

The posts fall into *parts*: those that the classifier gave the label, and the others. The size of
each part is known, and the sample shows the label's rate within it. This is prediction-powered
inference with a tuned weight, for predictions that are 0 or 1. The usual normal interval fails for
few rows or a rare label, so each part gets Wilson's limits, which are then added in squares.

All functions take arrays. The last axis of a part's array runs over the parts.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]

Z = 1.959963984540054

# Wilson's lower limit is too high after a few events. Brown, Cai and DasGupta replace it by the
# one-sided 95% bound on a Poisson mean, for up to three. For a rare label we go on to ten, where
# the two meet.
_FEW_EVENTS = (0.0, 0.0513, 0.3554, 0.8177, 1.366, 1.970, 2.613, 3.285, 3.981, 4.695, 5.425)
_RARE = 0.1
# As good as infinitely many rows.
_CERTAIN = 1e30


class Interval(NamedTuple):
    estimate: Floats
    low: Floats
    high: Floats


class Sums(NamedTuple):
    """Of the weights of some gold rows and of their squares, with the label and without it."""

    hits: Floats
    misses: Floats
    squared_hits: Floats
    squared_misses: Floats

    def rate(self, otherwise: Floats | float = 0.0) -> Floats:
        return ratio(self.hits, self.hits + self.misses, otherwise)

    def size(self) -> Floats:
        """How many rows of equal weight would tell as much.

        Kish's number is too high when the heavy rows are the ones that vary. The number that the
        observed variance gives is too high when by chance they do not. So this is the lesser.
        """
        total, rate = self.hits + self.misses, self.rate()
        kish = ratio(total**2, self.squared_hits + self.squared_misses)
        spread = self.squared_hits * (1 - rate) ** 2 + self.squared_misses * rate**2
        return np.minimum(kish, ratio(rate * (1 - rate) * total**2, spread, kish))


def ratio(above: Floats, below: Floats, otherwise: Floats | float = 0.0) -> Floats:
    """`above / below`, where `below` is not zero."""
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)


def rate_interval(rate: Floats, size: Floats) -> Interval:
    """The limits of a rate that was seen in `size` rows. Without rows, they are 0 and 1."""

    def low(rate: Floats) -> Floats:
        events = rate * size
        wilson = events + Z**2 / 2 - Z * np.sqrt(events * (1 - rate) + Z**2 / 4)
        poisson = ratio(np.interp(events, range(len(_FEW_EVENTS)), _FEW_EVENTS), size)
        is_few = events < np.where(rate < _RARE, len(_FEW_EVENTS) - 1, 3.5)
        return np.clip(np.minimum(wilson / (size + Z**2), np.where(is_few, poisson, 1)), 0, rate)

    return Interval(rate, low(rate), 1 - low(1 - rate))


def share_interval(parts: Floats, rate: Floats, size: Floats) -> Interval:
    """The share in the whole, of which `parts` are the fractions."""
    _, low, high = rate_interval(rate, size)

    def reach(distances: Floats) -> Floats:
        # The error of a part without rows is no matter of chance, so it cannot cancel another.
        unseen = np.where(size > 0, 0, distances)
        return np.asarray(np.linalg.norm(distances - unseen, axis=-1) + unseen.sum(-1))

    estimate = np.minimum((parts * rate).sum(-1), 1)
    below, above = reach(parts * (rate - low)), reach(parts * (high - rate))
    # Squares make too much of parts that are small or have few events. So the interval is at
    # least that of one rate with the same variance.
    variance = ratio(parts**2 * rate * (1 - rate), size).sum(-1)
    whole = rate_interval(estimate, ratio(estimate * (1 - estimate), variance, _CERTAIN))
    low, high = np.minimum(estimate - below, whole.low), np.maximum(estimate + above, whole.high)
    return Interval(estimate, np.maximum(low, 0), np.minimum(high, 1))


def difference(first: Interval, second: Interval) -> Interval:
    """The second share less the first, where the two rest on different rows."""
    change = second.estimate - first.estimate
    below = np.hypot(second.estimate - second.low, first.high - first.estimate)
    above = np.hypot(second.high - second.estimate, first.estimate - first.low)
    return Interval(change, change - below, change + above)
