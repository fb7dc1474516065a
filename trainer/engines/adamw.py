"""BERT's optimiser: clipping by the joint norm, then Adam with decoupled weight decay."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from trainer.models import ops
from trainer.models.ops import Tensor

CLIP_NORM = 1.0
WEIGHT_DECAY, BETA_1, BETA_2, EPSILON = 0.01, 0.9, 0.999, 1e-6


def rates(rate: float, step: int) -> NDArray[np.float32]:
    """The share of a weight that decays in this step, and the rate corrected for Adam's bias."""
    correction = math.sqrt(1 - BETA_2 ** (step + 1)) / (1 - BETA_1 ** (step + 1))
    return np.array([rate * WEIGHT_DECAY, rate * correction], np.float32)


def clipping(gradients: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
    """The joint norm, and the factor that brings it down to the limit."""
    norm = ops.sqrt(sum(ops.sum(ops.square(gradient)) for gradient in gradients))
    return norm, CLIP_NORM / ops.maximum(norm, CLIP_NORM)


def update(
    name: str, weight: Tensor, m: Tensor, v: Tensor, gradient: Tensor, rates: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """A weight and its two moments after one step."""
    m = m + (1 - BETA_1) * (gradient - m)
    v = v + (1 - BETA_2) * (gradient * gradient - v)
    if "LayerNorm" not in name and "bias" not in name:
        weight = weight - rates[0] * weight
    return weight - rates[1] * m / (ops.sqrt(v) + EPSILON), m, v
