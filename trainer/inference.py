"""Apply a model to packed rows without training it."""

from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf
from numpy.typing import NDArray

from trainer.devices import Device
from trainer.packing import Arrays, Packer, Tensors

_BATCH_SIZE = 256


class Inference:
    def __init__(self, device: Device, function: Callable[[Tensors], Tensors]) -> None:
        def one_pass(passes: Iterator[Tensors]) -> Any:
            batch = next(passes)
            local = device.strategy.experimental_local_results
            return local(device.strategy.run(function, (batch,))), local(batch["last"])[0]

        self._device = device
        self._one_pass = tf.function(one_pass)
        self._packer: Packer | None = None

    def batch(self, passes: Iterator[Tensors]) -> Iterator[Tensors]:
        """The results of every pass of the next batch."""
        last = False
        while not last:
            results, last = self._one_pass(passes)
            yield from results

    def fill(self, result: NDArray[Any], instances: Arrays) -> None:
        """Put the `values` that the function gives at their `places` in `result`.

        It finds a place in an instance's `labels` or `masked_lm_ids`, and -1 in an unused slot.
        """
        count, length = instances["input_ids"].shape
        if not count:
            return
        batches = tf.data.Dataset.from_tensor_slices(instances).batch(_BATCH_SIZE)
        if self._packer is None:
            self._packer = self._device.packer(length, self._device.per_pass, lambda: batches)
        passes = self._device.feed(self._packer, lambda: batches)
        for _ in range(0, count, _BATCH_SIZE):
            for outputs in self.batch(passes):
                places, values = outputs["places"].numpy(), outputs["values"].numpy()
                result[places[places >= 0]] = values[places >= 0]
