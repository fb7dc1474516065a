"""An encoder's weights, under the names that transformers gives those of BERT.

Here a kernel is inputs by outputs, and in a Hugging Face folder it is the other way round.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from ctprep import InputError
from trainer.models.families import Architecture
from trainer.models.huggingface import Pretrained, Weights

NSP_HEAD = "cls.seq_relationship"
CLASSIFIER_HEAD = "classifier"
POOLER = "bert.pooler.dense"
TRANSFORM = "cls.predictions.transform"


def load(
    model: Pretrained, classes: int | None, seed: int, discard: Collection[str]
) -> tuple[Weights, list[str]]:
    """`model`'s weights, and the names of those of its heads that had to start afresh."""
    random = np.random.default_rng(seed)
    found, fresh = {}, []
    for name, shape in shapes(model.architecture, classes).items():
        theirs = model.family.name(name)
        value: Any = None if name.rpartition(".")[0] in discard else model.weights.get(theirs)
        if value is None and name.startswith(("bert.embeddings.", "bert.encoder.")):
            raise InputError(f"{model.name} lacks the weight {theirs}; it is not a whole model")
        if value is None:
            fresh.append(name)
            if _is_kernel(name):
                value = random.normal(0, model.architecture.initializer_range, shape)
            else:
                value = np.full(shape, float(name.endswith("LayerNorm.weight")))
        elif _is_kernel(name):
            value = value.T
        if list(value.shape) != shape:
            raise InputError(f"{model.name}: {theirs} does not have the shape in config.json")
        found[name] = np.asarray(value, np.float32)
    return found, fresh


def exported(model: Pretrained, weights: Weights) -> Weights:
    """The weights as transformers names and lays out those of `model`'s family."""
    return {
        model.family.name(name): np.ascontiguousarray(value.T) if _is_kernel(name) else value
        for name, value in weights.items()
    }


def _is_kernel(name: str) -> bool:
    return name.endswith(".weight") and not name.endswith(("embeddings.weight", "Norm.weight"))


def shapes(model: Architecture, classes: int | None) -> dict[str, list[int]]:
    """With the heads for pretraining or, given a number of `classes`, a classifier's."""
    width, inner, is_modern = model.width, model.inner, bool(model.rotary)
    # The inputs and outputs of each layer. A layer norm has only outputs.
    block = {"attention.output.dense": [width, width], "output.dense": [inner, width]}
    layers = {"bert.embeddings.LayerNorm": [width]}
    if is_modern:
        block |= {
            "attention.self.all": [width, 3 * width],
            "intermediate.dense": [width, 2 * inner],
        }
        block |= {f"{part}.LayerNorm": [width] for part in ("attention", "intermediate")}
        layers["bert.encoder.LayerNorm"] = [width]
    else:
        block |= {f"attention.self.{part}": [width, width] for part in ("query", "key", "value")}
        block |= {f"{part}.LayerNorm": [width] for part in ("attention.output", "output")}
        block["intermediate.dense"] = [width, inner]
    for number in range(model.layers):
        layers |= {f"bert.encoder.layer.{number}.{name}": sizes for name, sizes in block.items()}
    # The embeddings have just had a layer norm.
    layers.pop("bert.encoder.layer.0.attention.LayerNorm", None)

    if not is_modern and (classes or model.has_nsp):
        layers[POOLER] = [width, width]
    if classes or model.has_nsp:
        layers[CLASSIFIER_HEAD if classes else NSP_HEAD] = [width, classes or 2]
    if is_modern or not classes:
        layers |= {f"{TRANSFORM}.dense": [width, width], f"{TRANSFORM}.LayerNorm": [width]}

    tables = {"word": model.words, "position": 0 if is_modern else model.positions}
    tables["token_type"] = model.types
    found = {f"bert.embeddings.{n}_embeddings.weight": [s, width] for n, s in tables.items() if s}
    if not classes:
        found["cls.predictions.bias"] = [model.words]
    for name, sizes in layers.items():
        found[f"{name}.weight"] = sizes
        if not is_modern or name == CLASSIFIER_HEAD:
            found[f"{name}.bias"] = sizes[-1:]
    return found
