"""The student: word embeddings, one convolution, pooling and a small head.

A token's share of the convolution does not depend on its neighbours, so the core computes it once
for each token. Labelling a post is then a few lookups and additions, whatever the embeddings' size.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import safetensors.numpy

from trainer.models import ops
from trainer.models.huggingface import STUDENT, Pretrained, Weights
from trainer.models.layers import Dropout
from trainer.models.ops import Tensor, Tensors
from trainer.storage import files
from trainer.storage.output import Files

FORMAT_VERSION = 1
EMBEDDINGS, OUTPUT = "embeddings", "output"
_DIMENSIONS, _WINDOW, _CHANNELS, _HIDDEN = 256, 3, 128, 64
_TOKEN_DROPOUT, _DROPOUT = 0.1, 0.1


def initial(teacher: Pretrained, classes: int, seed: int) -> Weights:
    """Random weights on the main directions of the teacher's word embeddings.

    Those place like words together, so the student knows something of words that its posts lack.
    """
    words = teacher.weights[teacher.family.name("bert.embeddings.word_embeddings.weight")]
    words = words - words.mean(axis=0)
    words /= np.linalg.norm(words, axis=1, keepdims=True) + 1e-12
    words = words @ np.linalg.eigh(words.T @ words)[1][:, ::-1][:, :_DIMENSIONS]
    weights, random = {EMBEDDINGS: words / words.std()}, np.random.default_rng(seed)
    for name, shape in {
        "convolution": (_WINDOW, words.shape[1], _CHANNELS),
        "hidden": (2 * _CHANNELS, _HIDDEN),
        OUTPUT: (_HIDDEN, classes),
    }.items():
        bound = np.prod(shape[:-1]) ** -0.5
        weights[f"{name}.weight"] = random.uniform(-bound, bound, shape).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(shape[-1], np.float32)
    return weights


def logits(weights: Tensors, batch: Tensors, dropout: Dropout) -> Tensor:
    """A line for each row of a micro-batch that `trainer.data.padding` made."""
    kernel, noise = weights["convolution.weight"], batch["noise"]
    (window, dimensions, channels), (rows, length) = kernel.shape, ops.shape(noise)
    present = ops.cast(batch["owners"] >= 0, "float32")[..., None]

    x = ops.take(weights[EMBEDDINGS], ops.reshape(batch["token_ids"], (-1,)), axis=0)
    x = dropout(x, noise, _DROPOUT) * dropout(ops.reshape(present, (-1, 1)), noise, _TOKEN_DROPOUT)
    shares = ops.matmul(x, ops.reshape(ops.transpose(kernel, (1, 0, 2)), (dimensions, -1)))
    shares = ops.reshape(shares, (rows, length, window * channels))
    shares = ops.pad(shares, ((0, 0), (window // 2, window // 2), (0, 0)))
    taps = ops.split(shares, window, axis=2)
    summed = sum(tap[:, place : place + length] for place, tap in enumerate(taps))
    features = ops.relu(summed + weights["convolution.bias"]) * present

    mean = ops.sum(features, axis=1) / ops.maximum(ops.sum(present, axis=1), 1.0)
    pooled = ops.reshape(ops.concatenate([ops.max(features, axis=1), mean], 1), (-1, 2 * channels))
    pooled = dropout(pooled, noise[:, 0], _DROPOUT)
    hidden = ops.relu(ops.matmul(pooled, weights["hidden.weight"]) + weights["hidden.bias"])
    return ops.matmul(hidden, weights[f"{OUTPUT}.weight"]) + weights[f"{OUTPUT}.bias"]


def export(
    folder: str, teacher: Pretrained, weights: Weights, labels: Sequence[str], notes: dict[str, Any]
) -> Files:
    """A folder that the core reads. It has the teacher's tokenizer and text rules."""
    for name, content in teacher.tokenizer.files(teacher.normalizer).items():
        yield f"{folder}/{name}", content
    yield f"{folder}/model.safetensors", safetensors.numpy.save(weights)
    config = {
        "model_type": STUDENT,
        "id2label": {str(index): label for index, label in enumerate(labels)},
        "ctprep": {"format_version": FORMAT_VERSION, "normalizer": teacher.normalizer} | notes,
    }
    # Last, so that a folder with a config is whole.
    yield f"{folder}/config.json", files.json_text(config)
