"""Training a student on texts and their target probabilities."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainer.classifier import Classifier, EncoderClassifier
from trainer.console import Progress
from trainer.data.packing import Arrays, prefetched
from trainer.data.padding import Padded
from trainer.models import student
from trainer.models.layers import Dropout, classification_loss
from trainer.models.ops import Tensor, Tensors
from trainer.results import calibration
from trainer.storage.output import Files
from trainer.training.loop import Loop, Schedule
from trainer.training.pace import Clock

_RATE, _WARMUP_SHARE = 2e-3, 0.05
# A larger batch repeats more of its tokens, and so is cheaper. Few posts need small ones.
_SMALLEST_BATCH, _LARGEST_BATCH, _EPOCH_STEPS = 32, 128, 200
_STEPS_AT_ONCE = 20

type Logits = Callable[[Tensors], Tensor]


class StudentInTraining(Classifier):
    """A student on an engine, in full precision. It has its teacher's labels and tokenizer."""

    def __init__(self, teacher: EncoderClassifier, seed: int) -> None:
        self.labels, self.multi_label = teacher.labels, teacher.multi_label
        self.thresholds, self.normalizer = teacher.thresholds, teacher.normalizer
        self.engine, self._teacher, self._seed = teacher.device.engine, teacher, seed
        self.weights = self.engine.place(student.initial(teacher.model, len(self.labels), seed))
        self._apply = self.engine.compile(
            self.bind(lambda logits, batch: {"logits": logits(batch)}, training=False), self.weights
        )

    def bind(
        self, function: Callable[[Logits, Tensors], Any], *, training: bool
    ) -> Callable[[Tensors, Tensors], Any]:
        return lambda own, batch: function(
            partial(student.logits, own, dropout=Dropout(training)), batch
        )

    def train(
        self,
        texts: Sequence[str],
        targets: NDArray[np.float32],
        epochs: int,
        seconds: float = math.inf,
    ) -> int:
        """Train for so many epochs or, if they do not fit, seconds. It gives the steps taken."""
        size = min(max(len(texts) // _EPOCH_STEPS, _SMALLEST_BATCH), _LARGEST_BATCH)
        steps = epochs * math.ceil(len(texts) / size)
        schedule = Schedule(_RATE, steps, int(_WARMUP_SHARE * steps), decay=True)
        loop, clock = Loop(self, self._loss, schedule, (student.WORDS,)), Clock()
        batches = prefetched(self._batches(self._padded(texts), targets, size), 4)
        with Progress("steps", steps) as progress:
            while (count := min(_STEPS_AT_ONCE, loop.schedule.steps - loop.step)) > 0:
                for batch in itertools.islice(batches, count):
                    loop.train(batch)
                loop.wait()
                progress.update(count)
                if seconds < math.inf and (last := clock.last_step(loop.step, seconds)):
                    warmup = min(schedule.warmup_steps, int(_WARMUP_SHARE * last))
                    loop.schedule = replace(schedule, steps=min(steps, last), warmup_steps=warmup)
        return loop.step

    def logits(self, texts: Sequence[str]) -> NDArray[np.float32]:
        result = np.zeros((len(texts), len(self.labels)), np.float32)
        for batch in self._padded(texts).batches(_LARGEST_BATCH, self.engine.replicas):
            used = batch["instances"] >= 0
            result[batch["instances"][used]] = self._apply(batch)["logits"][used]
        return result

    def probabilities(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return calibration.probabilities(self.logits(texts), self.multi_label)

    def export(self, folder: str, temperature: float) -> Files:
        """Its files, with the logits divided by `temperature`."""
        weights = {
            name: array / np.float32(temperature) if name.startswith(student.OUTPUT) else array
            for name, array in self.engine.fetch(self.weights).items()
        }
        notes: dict[str, Any] = {"max_tokens": self._teacher.max_seq_length - 2}
        if self.multi_label:
            notes["thresholds"] = self.thresholds
        return student.export(folder, self._teacher.model, weights, self.labels, notes)

    def _padded(self, texts: Sequence[str]) -> Padded:
        return Padded([ids[1:-1] for ids in self._teacher.encode(texts)], self.engine.few_shapes)

    def _loss(self, logits: Logits, batch: Tensors) -> Tensor:
        return classification_loss(logits(batch), batch, self.multi_label)

    def _batches(self, posts: Padded, targets: NDArray[np.float32], size: int) -> Iterator[Arrays]:
        random = np.random.default_rng(self._seed)
        while True:
            for batch in posts.batches(size, self.engine.replicas, random):
                yield batch | {"targets": targets[batch["instances"]]}
