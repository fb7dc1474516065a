"""The student: a layer on word embeddings, one convolution, pooling and a small head.

A token's share of the convolution does not depend on its neighbours. So it is computed once for
each distinct token of a batch here, and once for all in the core, where labelling a post is then a
few lookups and additions.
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
WORDS, OUTPUT = "words", "output"
_PROJECTION = "projection"
_DIMENSIONS, _WINDOW, _CHANNELS, _HIDDEN = 256, 3, 128, 64
_WORD_DROPOUT, _DROPOUT = 0.2, 0.1


def initial(teacher: Pretrained, classes: int, seed: int) -> Weights:
    """Random weights on the teacher's word embeddings, which are not trained.

    Those place like words together, so the student knows something of words that its posts lack.
    """
    words = teacher.weights[teacher.family.name("bert.embeddings.word_embeddings.weight")]
    words = words - words.mean(axis=0)
    words /= np.linalg.norm(words, axis=1, keepdims=True) / words.shape[1] ** 0.5 + 1e-12
    weights, random = {WORDS: words}, np.random.default_rng(seed)
    for name, shape in {
        _PROJECTION: (words.shape[1], _DIMENSIONS),
        "convolution": (_WINDOW, _DIMENSIONS, _CHANNELS),
        "hidden": (2 * _CHANNELS, _HIDDEN),
        OUTPUT: (_HIDDEN, classes),
    }.items():
        bound = np.prod(shape[:-1]) ** -0.5
        weights[f"{name}.weight"] = random.uniform(-bound, bound, shape).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(shape[-1], np.float32)
    return weights


def logits(weights: Tensors, batch: Tensors, dropout: Dropout) -> Tensor:
    """A line for each row of a micro-batch that `trainer.data.padding` made."""
    kernel, length = weights["convolution.weight"], ops.shape(batch["entries"])[1]
    window, dimensions, channels = kernel.shape

    words = ops.take(weights[WORDS], batch["tokens"], axis=0)
    words = dropout(words, batch["noise"], _WORD_DROPOUT)
    # The first entry stands for the places outside a post, which add nothing.
    embedded = ops.pad(_embed(weights, words)[1:], ((1, 0), (0, 0)))
    shares = ops.matmul(embedded, ops.reshape(ops.transpose(kernel, (1, 0, 2)), (dimensions, -1)))
    shares = ops.reshape(shares, (-1, channels))
    entries = ops.pad(batch["entries"], ((0, 0), (window // 2, window // 2)))
    lines = ops.stack([window * entries[:, at : at + length] + at for at in range(window)])
    summed = ops.sum(ops.take(shares, lines, axis=0), axis=0)
    present = ops.cast(batch["entries"] > 0, "float32")[..., None]
    features = ops.relu(summed + weights["convolution.bias"]) * present

    mean = ops.sum(features, axis=1) / ops.maximum(ops.sum(present, axis=1), 1.0)
    pooled = ops.reshape(ops.concatenate([ops.max(features, axis=1), mean], 1), (-1, 2 * channels))
    pooled = dropout(pooled, batch["row_noise"], _DROPOUT)
    return _dense(weights, OUTPUT, ops.relu(_dense(weights, "hidden", pooled)))


def _dense(weights: Tensors, name: str, x: Tensor) -> Tensor:
    return ops.matmul(x, weights[f"{name}.weight"]) + weights[f"{name}.bias"]


def _embed(weights: Tensors, words: Tensor) -> Tensor:
    return ops.relu(_dense(weights, _PROJECTION, words))


def export(
    folder: str, teacher: Pretrained, weights: Weights, labels: Sequence[str], notes: dict[str, Any]
) -> Files:
    """A folder that the core reads. It has the teacher's tokenizer and text rules."""
    for name, content in teacher.tokenizer.files(teacher.normalizer).items():
        yield f"{folder}/{name}", content
    stored = {n: own for n, own in weights.items() if not n.startswith((WORDS, _PROJECTION))}
    stored["embeddings"] = np.asarray(_embed(weights, weights[WORDS]))
    yield f"{folder}/model.safetensors", safetensors.numpy.save(stored)
    config = {
        "model_type": STUDENT,
        "id2label": {str(index): label for index, label in enumerate(labels)},
        "ctprep": {"format_version": FORMAT_VERSION, "normalizer": teacher.normalizer} | notes,
    }
    # Last, so that a folder with a config is whole.
    yield f"{folder}/config.json", files.json_text(config)
