"""What the trainer needs of TensorFlow or JAX."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctprep import OptionError
from trainer.data.packing import Arrays
from trainer.models.huggingface import Weights
from trainer.models.ops import Tensor, Tensors

type Placed = dict[str, Any]
"""Arrays on the engine's devices. A step changes them in place."""

type Step = Callable[[Arrays, NDArray[np.float32]], Tensor]
"""Takes a packed batch and `adamw.rates`. It gives the loss and the gradients' norm, and may
return before they are computed."""


def cpu_features() -> set[str]:
    """The names of this CPU's instruction sets, where Linux lists them."""
    listing = Path("/proc/cpuinfo")
    return set(listing.read_text().split()) if listing.exists() else set()


class Engine(ABC):
    name: str
    kind: str
    """`CPU`, `GPU` or `TPU`."""
    replicas: int
    """The devices of all hosts."""
    hosts = 1
    few_shapes: bool
    """Whether each new shape of a batch costs a compilation."""
    gpu_generation = 0.0
    """NVIDIA's compute capability."""

    @abstractmethod
    def place(self, arrays: Weights) -> Placed: ...

    @abstractmethod
    def assign(self, placed: Placed, arrays: Weights) -> None:
        """Change this host's copy."""

    @abstractmethod
    def fetch(self, placed: Placed) -> Weights: ...

    @abstractmethod
    def compile(
        self, function: Callable[[Tensors, Tensors], Tensors], weights: Placed
    ) -> Callable[[Arrays], Arrays]:
        """Apply a function of the weights and a micro-batch to a batch, and stack its results."""

    @abstractmethod
    def compile_step(
        self, loss: Callable[[Tensors, Tensors], Tensor], weights: Placed, m: Placed, v: Placed
    ) -> Step:
        """Sum `loss` over a batch, and step with AdamW on those weights that have moments."""

    @abstractmethod
    def is_out_of_memory(self, error: Exception) -> bool: ...

    def lead[T](self, task: Callable[[], T]) -> T:
        """Run `task` on the first host alone. All get its result, as plain data, or its error."""
        return task()

    def require_same(self, settings: Any) -> None:
        """Stop every host unless all have the same plain data."""
        return

    def spread(self, placed: Placed) -> None:
        """Give every host the first one's copy."""
        return

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self.is_out_of_memory(error):
                raise
            raise OptionError(
                "the batch does not fit in the device's memory; pass a smaller "
                "--micro-batch-size, which leaves the results as they are"
            ) from None
