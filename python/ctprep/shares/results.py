"""What `ctprep trends` finds. A list of rows is what `polars.DataFrame` and pandas take."""

from datetime import date
from typing import Literal, NamedTuple, NotRequired, TypedDict

By = Literal["day", "week", "month", "all"]

FEWEST_GOLD = 10
"""With fewer gold rows, a period gets no estimate."""


class Share(TypedDict):
    """One label in one period. The last three are None where there are too few gold rows."""

    period: date | None
    group: NotRequired[str]
    label: str
    posts: int
    gold: int
    counted: float
    estimate: float | None
    low: float | None
    high: float | None


class Difference(TypedDict):
    """A label's share in the second set of posts, less its share in the first."""

    first: str
    second: str
    label: str
    counted: float
    estimate: float | None
    low: float | None
    high: float | None


class Score(TypedDict):
    """How well the classifier finds one label, weighted to stand for all posts."""

    label: str
    gold: int
    """The gold rows that have this label."""
    precision: float | None
    recall: float | None
    f1: float | None
    width: float | None
    """The mean width of its intervals."""
    more_gold: int | None
    """About how many more gold rows would halve that."""


class Accuracy(NamedTuple):
    """The share of posts whose prediction is wholly right, with its 95% interval."""

    estimate: float
    low: float
    high: float


class Trends(NamedTuple):
    shares: list[Share]
    differences: list[Difference]
    scores: list[Score]
    accuracy: Accuracy | None
    """None without gold rows, when nothing is corrected."""
    notes: list[str]
    """What was left out or assumed."""
    doubts: list[str]
    """Signs that the gold rows are no random sample, which `assume_random` overruled."""
    by: By
    posts: int
    gold: int
    is_weighted: bool
