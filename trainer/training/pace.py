"""How many steps fit in a time limit, and how long a run will take."""

import time

from trainer.console import duration, say
from trainer.engines.device import Device
from trainer.models.huggingface import Pretrained

# A shorter run is over, or has measured its own pace, before anyone wonders.
_LONG_RUN_SECONDS = 600


def forecast(device: Device, model: Pretrained, steps: int, tokens: int, advice: str) -> None:
    """Say before the first step, which may itself take an hour, that a run is long."""
    seconds = device.rough_seconds(model, steps * tokens)
    if seconds and seconds > _LONG_RUN_SECONDS:
        say(f"On this CPU, {steps:,} steps will take roughly {duration(seconds)}. {advice}")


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
