"""A BERT's weights, under the names that transformers gives them.

Here a kernel is inputs by outputs, and in a Hugging Face folder it is the other way round.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from ctprep import InputError
from trainer.models.huggingface import Pretrained, Weights

NSP_HEAD = "cls.seq_relationship"
CLASSIFIER_HEAD = "classifier"
POOLER = "bert.pooler.dense"


def load(
    model: Pretrained, classes: int | None, seed: int, discard: Collection[str]
) -> tuple[Weights, list[str]]:
    """`model`'s weights, and the names of those of its heads that had to start afresh."""
    random = np.random.default_rng(seed)
    found, fresh = {}, []
    for name, shape in shapes(model.config, classes).items():
        value: Any = None if name.rpartition(".")[0] in discard else model.weights.get(name)
        if value is None and name.startswith(("bert.embeddings.", "bert.encoder.")):
            raise InputError(f"{model.name} lacks the weight {name}; it is not a whole BERT")
        if value is None:
            fresh.append(name)
            if _is_kernel(name):
                value = random.normal(0, model.config["initializer_range"], shape)
            else:
                value = np.full(shape, float(name.endswith("LayerNorm.weight")))
        elif _is_kernel(name):
            value = value.T
        if list(value.shape) != shape:
            raise InputError(f"{model.name}: {name} does not have the shape in config.json")
        found[name] = np.asarray(value, np.float32)
    return found, fresh


def exported(weights: Weights) -> Weights:
    """The weights as transformers lays them out."""
    return {n: np.ascontiguousarray(w.T) if _is_kernel(n) else w for n, w in weights.items()}


def _is_kernel(name: str) -> bool:
    return name.endswith(".weight") and not name.endswith(("embeddings.weight", "Norm.weight"))


def shapes(config: dict[str, Any], classes: int | None) -> dict[str, list[int]]:
    width, inner = [config["hidden_size"]], [config["intermediate_size"]]
    # The inputs and outputs of each layer. A layer norm has no inputs.
    block = {f"attention.self.{part}": (width, width) for part in ("query", "key", "value")} | {
        "attention.output.dense": (width, width),
        "attention.output.LayerNorm": ([], width),
        "intermediate.dense": (width, inner),
        "output.dense": (inner, width),
        "output.LayerNorm": ([], width),
    }
    layers = {
        "bert.embeddings.LayerNorm": ([], width),
        POOLER: (width, width),
        CLASSIFIER_HEAD if classes else NSP_HEAD: (width, [classes or 2]),
    } | {
        f"bert.encoder.layer.{index}.{name}": sizes
        for index in range(config["num_hidden_layers"])
        for name, sizes in block.items()
    }
    found = {
        "bert.embeddings.word_embeddings.weight": [config["vocab_size"], *width],
        "bert.embeddings.position_embeddings.weight": [config["max_position_embeddings"], *width],
        "bert.embeddings.token_type_embeddings.weight": [config["type_vocab_size"], *width],
    }
    if not classes:
        found["cls.predictions.bias"] = [config["vocab_size"]]
        layers["cls.predictions.transform.dense"] = (width, width)
        layers["cls.predictions.transform.LayerNorm"] = ([], width)
    for name, (inputs, outputs) in layers.items():
        found |= {f"{name}.weight": inputs + outputs, f"{name}.bias": outputs}
    return found
