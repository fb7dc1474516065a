"""The defence against shortcuts: a stray phrase must not change what a classifier says.

In each epoch every training row gets a span (`spans`). The model sees the row with and without
it. It learns the label (`softening`) from both views, and to give both one answer.
"""

import numpy as np
from numpy.typing import ArrayLike

from trainer.data.packing import Arrays
from trainer.models import ops
from trainer.models.bert import Bert
from trainer.models.ops import Tensor, Tensors

# The altered view's share of the loss on labels, and the weight of disagreement between the views.
ALTERED_WEIGHT = 0.1
CONSISTENCY_WEIGHT = 1.8
# Hiding some of each view's own tokens keeps the model from trading markers for other single words.
HIDDEN_SHARE = 0.1


def clean_view(batch: Arrays, spans: ArrayLike) -> Arrays:
    """What a packed batch is without its instances' `spans`, each a start and a stop.

    It is the same rows with the spans hidden, so that a pair of views never parts between devices.
    """
    owners, positions = batch["owners"], batch["positions"]
    start, stop = np.moveaxis(np.array(spans, np.int32)[owners], -1, 0)
    return {
        "clean_owners": np.where((start <= positions) & (positions < stop), -1, owners),
        "clean_positions": np.where(positions >= stop, positions - (stop - start), positions),
    }


def loss(bert: Bert, batch: Tensors) -> Tensor:
    """Summed over a micro-batch that has its `clean_view` and the `targets` of each slot."""
    may_hide = ops.logical_and(batch["positions"] > 0, batch["clean_owners"] >= 0)

    def log_probabilities(owners: Tensor, positions: Tensor) -> Tensor:
        stays = bert.dropout.keep(batch["noise"], 1, HIDDEN_SHARE)[..., 0]
        owners = ops.where(ops.logical_and(may_hide, ops.logical_not(stays)), -1, owners)
        return ops.log_softmax(bert.classify(batch | {"owners": owners, "positions": positions}))

    clean = log_probabilities(batch["clean_owners"], batch["clean_positions"])
    altered = log_probabilities(batch["owners"], batch["positions"])
    both = (1 - ALTERED_WEIGHT) * clean + ALTERED_WEIGHT * altered
    losses = CONSISTENCY_WEIGHT * ops.exp(clean) * (clean - altered) - batch["targets"] * both
    return ops.sum(ops.where(batch["instances"][..., None] >= 0, losses, 0.0))
