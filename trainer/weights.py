"""A BERT's weights as variables, under the names that transformers gives them."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import tensorflow as tf

from ctprep import InputError
from trainer.pretrained import Pretrained, Weights

NSP_HEAD = "cls.seq_relationship"
CLASSIFIER_HEAD = "classifier"
POOLER = "bert.pooler.dense"

Variables = dict[str, tf.Variable]


def load(
    model: Pretrained, classes: int | None, seed: int, discard: Collection[str]
) -> tuple[Variables, list[str]]:
    """`model`'s weights, and the names of those of its heads that had to start afresh."""
    random = np.random.default_rng(seed)
    variables, fresh = {}, []
    for name, shape in _shapes(model.config, classes).items():
        value: Any = None if name.rpartition(".")[0] in discard else model.weights.get(name)
        if value is None and name.startswith(("bert.embeddings.", "bert.encoder.")):
            raise InputError(f"{model.name} lacks the weight {name}; it is not a whole BERT")
        if value is None:
            fresh.append(name)
            if _is_kernel(name):
                value = random.normal(0, model.config["initializer_range"], shape)
            else:
                value = np.full(shape, float(name.endswith("LayerNorm.weight")))
        elif value.size != math.prod(shape):
            raise InputError(f"{model.name}: {name} does not have the shape in config.json")
        elif _is_kernel(name):
            value = tf.transpose(value)
        # The optimiser tells by a variable's name whether it decays.
        variables[name] = tf.Variable(tf.reshape(tf.cast(value, tf.float32), shape), name=name)
    return variables, fresh


def arrays(variables: Variables) -> Weights:
    """The weights as transformers lays them out: kernels are (outputs, inputs) matrices."""
    found = {}
    for name, value in variables.items():
        if _is_kernel(name):
            outputs = variables[name.removesuffix("weight") + "bias"].shape.num_elements()
            value = tf.transpose(tf.reshape(value, [-1, outputs]))
        elif name.endswith(".bias"):
            value = tf.reshape(value, [-1])
        found[name] = value.numpy()
    return found


def _is_kernel(name: str) -> bool:
    return name.endswith(".weight") and not name.endswith(("embeddings.weight", "Norm.weight"))


def _shapes(config: dict[str, Any], classes: int | None) -> dict[str, list[int]]:
    """Checkpoints hold these shapes. A kernel is its inputs and then its outputs."""
    count = config["num_attention_heads"]
    width, inner = [config["hidden_size"]], [config["intermediate_size"]]
    heads = [count, config["hidden_size"] // count]
    # The inputs and outputs of each layer. A layer norm has no inputs.
    block = {f"attention.self.{part}": (width, heads) for part in ("query", "key", "value")} | {
        "attention.output.dense": (heads, width),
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
    shapes = {
        "bert.embeddings.word_embeddings.weight": [config["vocab_size"], *width],
        "bert.embeddings.position_embeddings.weight": [config["max_position_embeddings"], *width],
        "bert.embeddings.token_type_embeddings.weight": [config["type_vocab_size"], *width],
    }
    if not classes:
        shapes["cls.predictions.bias"] = [config["vocab_size"]]
        layers["cls.predictions.transform.dense"] = (width, width)
        layers["cls.predictions.transform.LayerNorm"] = ([], width)
    for name, (inputs, outputs) in layers.items():
        shapes |= {f"{name}.weight": inputs + outputs, f"{name}.bias": outputs}
    return shapes
