"""The steps of BERT between its matrix products, in the forms that are quickest on a CPU."""

import math

import numpy as np

from trainer.models import ops
from trainer.models.ops import Tensor, Tensors


def gelu(x: Tensor) -> Tensor:
    """Exact gelu. The library's goes through erfc, which takes twice as long on a CPU."""
    return (0.5 * x) * (1.0 + ops.erf(x * math.sqrt(0.5)))


def standardize(x: Tensor, epsilon: float) -> Tensor:
    """Each line with mean 0 and variance 1."""
    centred = x - ops.mean(x, axis=1, keepdims=True)
    return centred * ops.rsqrt(ops.mean(ops.square(centred), axis=1, keepdims=True) + epsilon)


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Summed over the slots in use, which are those whose target is not -1."""
    losses = ops.sparse_categorical_crossentropy(ops.maximum(targets, 0), logits, from_logits=True)
    return ops.sum(ops.where(targets >= 0, losses, 0.0))


def classification_loss(logits: Tensor, batch: Tensors, multi_label: bool) -> Tensor:
    """A micro-batch's share of the cross-entropy with its `targets`, which are probabilities."""
    if multi_label:
        losses = ops.binary_crossentropy(batch["targets"], logits, from_logits=True)
        losses = ops.mean(losses, axis=-1)
    else:
        losses = -ops.sum(batch["targets"] * ops.log_softmax(logits), axis=-1)
    return ops.sum(ops.where(batch["instances"] >= 0, losses, 0.0)) / batch["instance_count"]


class Dropout:
    """The dropout of one step, drawn from the `noise` that the core gives each token.

    A draw is the token's 32 bits times an odd constant, which is a multiply-shift hash. It is
    cheaper than an engine's generator, and the same on every engine, device and layout of rows.
    """

    def __init__(self, active: bool = True) -> None:
        self._active, self._constants = active, np.random.PCG64(0)

    def __call__(self, x: Tensor, noise: Tensor, rate: float) -> Tensor:
        """`x` has a line for each value of `noise`."""
        if not (self._active and rate):
            return x
        return _scaled(x, self.keep(ops.reshape(noise, (-1,)), x.shape[-1], rate), rate)

    def attention(self, shares: Tensor, asking: Tensor, noise: Tensor, rate: float) -> Tensor:
        """`shares` are by row, head, query and key. Queries have `asking`, and keys `noise`."""
        if not (self._active and rate):
            return shares
        by_head, shift = (self._odd(shares.shape[1])[:, None, None] for _ in range(2))
        # Without the even shift, two tokens would always lose each other together.
        keys = noise[:, None, None, :] + (shift + shift)
        return _scaled(shares, _reaches(asking[:, None, :, None] * by_head * keys, rate), rate)

    def keep(self, noise: Tensor, width: int, rate: float) -> Tensor:
        """`width` new draws for each value of `noise`, each false with probability `rate`."""
        return _reaches(noise[..., None] * self._odd(width), rate)

    def _odd(self, count: int) -> Tensor:
        return ops.convert_to_tensor(self._constants.random_raw(count).astype(np.uint32) | 1)


def _reaches(draws: Tensor, rate: float) -> Tensor:
    return draws >= ops.convert_to_tensor(np.uint32(rate * (2**32 - 1)))


def _scaled(x: Tensor, keep: Tensor, rate: float) -> Tensor:
    return x * (ops.cast(keep, x.dtype) * (1 / (1 - rate)))
