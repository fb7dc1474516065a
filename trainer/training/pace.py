"""How many steps fit in a time limit."""

import time


class Clock:
    """The time that a run has used, over all the commands that worked on it."""

    def __init__(self) -> None:
        self.earlier = 0.0
        """The seconds of commands before this one."""
        self._start = time.monotonic()
        self._first: tuple[float, int] | None = None

    @property
    def seconds(self) -> float:
        return self.earlier + time.monotonic() - self._start

    def last_step(self, step: int, deadline: float) -> int | None:
        """The step that the run will have reached by `deadline`, once its pace is known."""
        now = self.seconds
        # The pace counts from the first call, since the steps before it include compiling.
        since, first = self._first = self._first or (now, step)
        if now >= deadline:
            return step
        return (
            step + int((deadline - now) * (step - first) / (now - since)) if step > first else None
        )
