"""A model whose weights lie on a device."""

from collections.abc import Callable, Collection
from typing import Any

from trainer.data.packing import Arrays
from trainer.engines.device import Device
from trainer.models import weights
from trainer.models.bert import Bert
from trainer.models.huggingface import Pretrained, Weights
from trainer.models.layers import Dropout
from trainer.models.modernbert import ModernBert
from trainer.models.ops import Tensors


class Network:
    def __init__(
        self,
        model: Pretrained,
        device: Device,
        seed: int = 0,
        classes: int | None = None,
        discard: Collection[str] = (),
    ) -> None:
        """With both pretraining heads or, given a number of `classes`, a classifier's.

        Heads that `model` lacks, or that are in `discard`, are drawn and listed in `fresh`.
        """
        self._model, self._precision, self.engine = model, device.precision, device.engine
        arrays, self.fresh = weights.load(model, classes, seed, discard)
        self.weights = self.engine.place(arrays)

    def arrays(self) -> Weights:
        """The weights as transformers lays them out."""
        return weights.exported(self._model, self.engine.fetch(self.weights))

    def bind(
        self, function: Callable[[Bert, Tensors], Any], *, training: bool
    ) -> Callable[[Tensors, Tensors], Any]:
        """A function of the model and a micro-batch, as one of the weights and a micro-batch."""
        model, precision = self._model.architecture, self._precision
        kind = ModernBert if model.rotary else Bert
        return lambda own, batch: function(kind(model, own, precision, Dropout(training)), batch)

    def compile(self, function: Callable[[Bert, Tensors], Tensors]) -> Callable[[Arrays], Arrays]:
        """Apply `function` to every micro-batch of a batch, without dropout."""
        apply = self.engine.compile(self.bind(function, training=False), self.weights)
        return self.engine.explained()(apply)
