"""TensorFlow, which is the faster on a CPU. Its graphs take batches of any shape."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from trainer.data.packing import Arrays
from trainer.engines import adamw
from trainer.engines.engine import Engine, Placed, Step, cpu_features
from trainer.models.huggingface import Weights
from trainer.models.ops import Tensor, Tensors

# Each new model is traced once, which TensorFlow takes for a mistake when there are many.
tf.get_logger().addFilter(lambda record: "tf.function retracing" not in record.getMessage())


class TensorFlowEngine(Engine):
    name, few_shapes = "TensorFlow", False

    def __init__(self, devices: Sequence[str] = ()) -> None:
        """By default every GPU, or else the CPU."""
        gpus = tf.config.list_physical_devices("GPU")
        self.kind = "GPU" if gpus else "CPU"
        self._devices = devices or [f"GPU:{number}" for number in range(len(gpus))] or ["CPU:0"]
        self.replicas = len(self._devices)
        # With AVX2, oneDNN's fused products run at 40 to 60% of the speed of its plain ones.
        self._fuses = bool(gpus) or "avx512f" in cpu_features()
        details = (tf.config.experimental.get_device_details(gpu) for gpu in gpus)
        self.gpu_generation = min((d.get("compute_capability", [0])[0] for d in details), default=0)

    def place(self, arrays: Weights) -> Placed:
        return {name: tf.Variable(_tensor(array)) for name, array in arrays.items()}

    def assign(self, placed: Placed, arrays: Weights) -> None:
        for name, variable in placed.items():
            variable.assign(arrays[name])

    def fetch(self, placed: Placed) -> Weights:
        return {name: variable.numpy() for name, variable in placed.items()}

    def compile(
        self, function: Callable[[Tensors, Tensors], Tensors], weights: Placed
    ) -> Callable[[Arrays], Arrays]:
        run = self._side_by_side(function, weights, list)

        def apply(batch: Arrays) -> Arrays:
            results = [result for part in self._rounds(batch) for result in run(part)]
            return {name: np.stack([result[name] for result in results]) for name in results[0]}

        return apply

    def compile_step(
        self, loss: Callable[[Tensors, Tensors], Tensor], weights: Placed, m: Placed, v: Placed
    ) -> Step:
        def differentiate(values: Tensors, part: Tensors) -> list[Tensor]:
            trained = [values[name] for name in m]
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(trained)
                total = loss(values, part)
            return [total, *map(tf.convert_to_tensor, tape.gradient(total, trained))]

        def add(shares: list[list[Tensor]]) -> list[Tensor]:
            return [tf.add_n(own) for own in zip(*shares, strict=True)]

        run = self._side_by_side(differentiate, weights, add)
        states = [(name, (weights[name], m[name], v[name])) for name in m]
        # Captured, the variables are not looked through at every step.
        apply = tf.function(lambda sums, rates: _UPDATE(states, sums, rates), autograph=False)

        def step(batch: Arrays, rates: Any) -> Tensor:
            first, *rest = self._rounds(batch)
            sums = run(first)
            for part in rest:
                sums = add([sums, run(part)])
            return apply(sums, tf.constant(rates))

        return step

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, tf.errors.ResourceExhaustedError)

    def _rounds(self, batch: Arrays) -> list[Arrays]:
        starts = range(0, len(batch["instances"]), self.replicas)
        return [{n: array[at : at + self.replicas] for n, array in batch.items()} for at in starts]

    def _side_by_side(
        self,
        function: Callable[[Tensors, Tensors], Any],
        weights: Placed,
        gather: Callable[..., Any],
    ) -> Callable[[Arrays], Any]:
        """One graph in which each device has a micro-batch and a copy of the weights."""

        def graph(parts: Tensors) -> Any:
            results = []
            for number, device in enumerate(self._devices):
                with tf.device(device):
                    values = {name: tf.identity(variable) for name, variable in weights.items()}
                    results.append(function(values, {n: p[number] for n, p in parts.items()}))
            return gather(results)

        @cache
        def traced(features: tuple[tuple[str, int, Any], ...]) -> Any:
            specs = {name: tf.TensorSpec([None] * rank, dtype) for name, rank, dtype in features}
            return tf.function(graph, [specs], autograph=False)

        def run(parts: Arrays) -> Any:
            with fusing(self._fuses):
                return traced(tuple((n, p.ndim, p.dtype) for n, p in parts.items()))(parts)

        return run


def _update(states: list[tuple[str, Any]], sums: list[Tensor], rates: Tensor) -> Tensor:
    total, *gradients = sums
    norm, factor = adamw.clipping(gradients)
    for (name, (weight, m, v)), gradient in zip(states, gradients, strict=True):
        values = adamw.update(name, weight, m, v, factor * gradient, rates)
        for variable, value in zip((weight, m, v), values, strict=True):
            variable.assign(value, read_value=False)
    return tf.stack([total, norm])


# Compiling it takes as long as compiling the model, so all models of one shape share it.
_UPDATE = tf.function(_update, autograph=False, jit_compile=True)


@contextmanager
def fusing(allowed: bool) -> Iterator[None]:
    """Whether graphs that run meanwhile may fuse a matrix product with the operations after it."""
    before = tf.config.optimizer.get_experimental_options().get("remapping")
    tf.config.optimizer.set_experimental_options({"remapping": allowed})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"remapping": before})


def _tensor(array: Any) -> Tensor:
    """TensorFlow transposes a kernel several times as fast as NumPy does."""
    return tf.constant(array) if array.flags.c_contiguous else tf.transpose(array.T)


def read_checkpoint(stem: str) -> tuple[int, dict[str, Weights]]:
    """The step, and the weights and moments by name, of a checkpoint of format 1."""
    reader, slots = tf.train.load_checkpoint(stem), dict[str, Weights]()
    for key in reader.get_variable_to_shape_map():
        if len(parts := key.split("/")) == 4:
            slots.setdefault(parts[0], {})[parts[1].replace("..", ".")] = reader.get_tensor(key)
    return int(reader.get_tensor("step/.ATTRIBUTES/VARIABLE_VALUE")), slots
