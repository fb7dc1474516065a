"""The one training loop: sum gradients over passes and replicas, clip, and step with AdamW."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from ctprep import CtprepError
from trainer.devices import Device
from trainer.packing import Tensors

CLIP_NORM = 1.0
WEIGHT_DECAY, BETA_1, BETA_2, EPSILON = 0.01, 0.9, 0.999, 1e-6

# Each new model is traced once, which TensorFlow takes for a mistake when there are many.
tf.get_logger().addFilter(lambda record: "tf.function retracing" not in record.getMessage())


@dataclass(frozen=True)
class Schedule:
    rate: float
    steps: int
    warmup_steps: int
    decay: bool

    def at(self, step: tf.Tensor) -> tf.Tensor:
        """As in BERT's own code, the decay counts from step 0 and not from the end of warm-up."""
        step = tf.cast(step, tf.float32)
        later = 1 - step / self.steps if self.decay else 1.0
        return self.rate * tf.where(step < self.warmup_steps, step / self.warmup_steps, later)


class Loop:
    """Trains `variables` to lower `loss`, which gives one pass's share of its batch's loss."""

    def __init__(
        self,
        device: Device,
        loss: Callable[[Tensors], tf.Tensor],
        variables: dict[str, tf.Variable],
        schedule: Schedule,
    ) -> None:
        self._strategy, self._loss = device.strategy, loss
        self._variables = list(variables.values())
        with device.strategy.scope():
            self._step = tf.Variable(0, dtype=tf.int64)
            self._sums = [_per_replica([]), *(_per_replica(v.shape) for v in self._variables)]
            # Keyed by transformers' names, so that a checkpoint outlives changes to the classes.
            m, v = ({n: tf.Variable(tf.zeros(w.shape)) for n, w in variables.items()} for _ in "mv")
            self._slots = [(name, weight, m[name], v[name]) for name, weight in variables.items()]
            self.state = tf.train.Checkpoint(step=self._step, weights=dict(variables), m=m, v=v)
        self._schedule = schedule
        self._run = tf.function(self._steps)

    @property
    def step(self) -> int:
        return int(self._step.numpy())

    @property
    def learning_rate(self) -> float:
        return float(self._schedule.at(self._step))

    def train(self, passes: Iterator[Tensors], steps: int) -> float:
        """Take `steps` steps in one call to the device, and return their mean loss."""
        loss, norm = map(float, self._run(passes, tf.constant(steps)))
        if not math.isfinite(loss + norm):
            raise CtprepError(
                f"the loss or its gradient stopped being finite by step {self.step:,}; nothing "
                "from that step was saved. Start again with a lower --learning-rate"
            )
        return loss / steps

    def accumulate(self, batch: Tensors, first: tf.Tensor) -> None:
        """On one replica, add one pass's gradients to the sums, or start the sums with them."""
        with tf.GradientTape() as tape:
            loss = self._loss(batch)
        shares = [loss, *map(tf.convert_to_tensor, tape.gradient(loss, self._variables))]

        # Assigning only moves a buffer, so a batch of one pass is never added or zeroed.
        def start() -> None:
            for total, share in zip(self._sums, shares, strict=True):
                total.assign(share, read_value=False)

        def add() -> None:
            for total, share in zip(self._sums, shares, strict=True):
                total.assign_add(share, read_value=False)

        tf.cond(first, start, add)

    def apply(self) -> tuple[tf.Tensor, tf.Tensor]:
        """On every replica at once, take a step; return the batch's loss and gradient norm."""
        # Not the replica context's `all_reduce`, which keeps every graph and its weights for ever.
        loss, norm = tf.distribute.get_replica_context().merge_call(
            self._update, ([total.read_value() for total in self._sums],)
        )
        return loss, norm

    def _update(self, strategy: Any, shares: list[Any]) -> tuple[tf.Tensor, tf.Tensor]:
        loss, *gradients = (strategy.reduce("SUM", share, axis=None) for share in shares)
        gradients, norm = tf.clip_by_global_norm(gradients, CLIP_NORM)
        rate, count = self._schedule.at(self._step), tf.cast(self._step + 1, tf.float32)

        def adamw(weight: Any, m: Any, v: Any, gradient: tf.Tensor, decays: bool) -> None:
            if decays:
                weight.assign_sub(rate * WEIGHT_DECAY * weight)
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle, m=m.handle, v=v.handle, grad=gradient, lr=rate, epsilon=EPSILON,
                beta1=BETA_1, beta2=BETA_2, beta1_power=BETA_1**count, beta2_power=BETA_2**count,
            )  # fmt: skip

        for (name, weight, m, v), gradient in zip(self._slots, gradients, strict=True):
            decays = "LayerNorm" not in name and "bias" not in name
            strategy.extended.update(weight, adamw, (m, v, gradient, decays))
        self._step.assign_add(1)
        return loss, norm

    def _steps(self, passes: Iterator[Tensors], steps: tf.Tensor) -> tf.Tensor:
        strategy = self._strategy
        totals = tf.zeros([2])
        for _ in tf.range(steps):
            first, last = tf.constant(True), tf.constant(False)
            while not last:
                batch = next(passes)
                strategy.run(self.accumulate, (batch, first))
                first, last = False, strategy.experimental_local_results(batch["last"])[0]
            totals += tf.stack(strategy.experimental_local_results(strategy.run(self.apply))[0])
        return totals


def cross_entropy(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Summed over the slots in use, which are those whose target is not -1."""
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.maximum(targets, 0), logits)
    return tf.reduce_sum(losses * tf.cast(targets >= 0, losses.dtype))


def _per_replica(shape: Any) -> tf.Variable:
    return tf.Variable(
        tf.zeros(shape),
        trainable=False,
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.SUM,
    )
