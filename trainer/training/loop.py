"""The one training loop, for every task and on every engine."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ctprep import CtprepError
from trainer.data.packing import Arrays
from trainer.engines import adamw
from trainer.engines.engine import Engine, Placed
from trainer.models.ops import Tensor, Tensors


@dataclass(frozen=True)
class Schedule:
    rate: float
    steps: int
    warmup_steps: int
    decay: bool

    def at(self, step: int) -> float:
        """As in BERT's own code, the decay counts from step 0 and not from the end of warm-up."""
        if step < self.warmup_steps:
            return self.rate * step / self.warmup_steps
        return self.rate * (1 - step / self.steps) if self.decay else self.rate


class Trainable[Model](Protocol):
    engine: Engine
    weights: Placed

    def bind(
        self, function: Callable[[Model, Tensors], Any], *, training: bool
    ) -> Callable[[Tensors, Tensors], Any]: ...


class Loop:
    """Trains a network to lower `loss`, which gives one micro-batch's share of its batch's loss."""

    def __init__[Model](
        self,
        network: Trainable[Model],
        loss: Callable[[Model, Tensors], Tensor],
        schedule: Schedule,
        idle: tuple[str, ...] = (),
    ) -> None:
        """Weights whose names start with one of `idle` stay as they are."""
        self.engine, self.schedule, self.step = network.engine, schedule, 0
        trained = {n: w for n, w in network.weights.items() if not n.startswith(idle)}
        m, v = (
            self.engine.place({name: np.zeros(w.shape, np.float32) for name, w in trained.items()})
            for _ in range(2)
        )
        self.state = {"weights": network.weights, "m": m, "v": v}
        self._take = self.engine.compile_step(
            network.bind(loss, training=True), network.weights, m, v
        )
        self._outcomes: list[Tensor] = []

    def train(self, batch: Arrays) -> None:
        """Start one step. An accelerator takes it while Python goes on."""
        with self.engine.explained():
            self._outcomes.append(
                self._take(batch, adamw.rates(self.schedule.at(self.step), self.step))
            )
        self.step += 1

    def wait(self) -> float:
        """The mean loss of the steps since the last call, once they are done."""
        with self.engine.explained():
            loss, norm = np.mean([np.asarray(outcome) for outcome in self._outcomes], axis=0)
        self._outcomes.clear()
        self.require_finite(loss + norm)
        return float(loss)

    def require_finite(self, measured: float) -> None:
        if not math.isfinite(measured):
            raise CtprepError(
                f"the loss or its gradient stopped being finite by step {self.step:,}; nothing "
                "from that step was saved. Start again with a lower --learning-rate"
            )
