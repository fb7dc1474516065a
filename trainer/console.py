"""Progress and notes. Both go to standard error, which leaves standard output for results."""

import sys
import time
from typing import Self

from tqdm import tqdm

_UNITS = {"year": 365 * 86400, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
# Work is timed for this many seconds before its end is foretold, if that is a minute or more away.
_SECONDS_TO_MEASURE = 5


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def duration(seconds: float) -> str:
    unit = next((unit for unit, size in _UNITS.items() if seconds >= 2 * size), "second")
    return f"{seconds / _UNITS[unit]:,.0f} {unit}s"


class Progress:
    """A bar if standard error is a terminal. Either way it says early how long the work takes."""

    def __init__(self, unit: str, total: int | None = None, done: int = 0) -> None:
        self.bar = tqdm(
            total=total,
            initial=done,
            unit=f" {unit}",
            disable=None,
            leave=False,
            dynamic_ncols=True,
        )
        self._unit, self._total, self._done = unit, total, done
        self._first: tuple[float, int] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()

    def update(self, count: int = 1) -> None:
        self.bar.update(count)
        self._done += count
        # The clock starts after the first piece, which includes compiling.
        since, before = self._first = self._first or (time.monotonic(), self._done)
        seconds = time.monotonic() - since
        if self._total and seconds >= _SECONDS_TO_MEASURE and self._done > before:
            left, self._total = self._total - self._done, None
            if (needed := seconds * left / (self._done - before)) >= 60:
                say(f"At this pace, the {left:,} {self._unit} left take about {duration(needed)}")
