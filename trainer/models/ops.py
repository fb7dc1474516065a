"""`keras.ops`, imported at its first use: importing Keras fixes the engine of the process."""

from typing import Any

type Tensor = Any
type Tensors = dict[str, Tensor]


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    import keras

    return getattr(keras.ops, name)
