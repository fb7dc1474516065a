"""A BERT classifier, from raw text to a probability for each label."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ctprep import InputError
from ctprep._core import Instances
from trainer.engines.choice import choose
from trainer.engines.device import Device
from trainer.engines.network import Network
from trainer.models import ops
from trainer.models.bert import Bert
from trainer.models.huggingface import Pretrained
from trainer.models.ops import Tensors
from trainer.models.weights import CLASSIFIER_HEAD
from trainer.options import Hardware, Recipe
from trainer.storage.output import Files

# Posts that are packed together. More fill their rows better.
_BATCH_SIZE = 1024


class Classifier:
    """`Classifier.load(folder).predict(texts)` applies what `trainer.finetune` wrote."""

    def __init__(
        self, model: Pretrained, labels: list[str], max_seq_length: int, device: Device, seed: int
    ) -> None:
        """Put a head for `labels` on `model`. It keeps its own head only if that has the same."""
        model.check_length(max_seq_length)
        self.model, self.labels, self.max_seq_length = model, labels, max_seq_length
        discard = () if model.labels == labels else [CLASSIFIER_HEAD]
        self.network = Network(model, device, seed, len(labels), discard)
        self._device, self._packer = device, device.packer(max_seq_length)
        self._apply = self.network.compile(_probabilities)

    @classmethod
    def load(cls, name: str, hardware: Hardware = Hardware()) -> Self:
        model = Pretrained.load(str(name))
        single_label = model.config.get("problem_type") in (None, "single_label_classification")
        if not (model.labels and len(model.labels) > 1 and single_label):
            raise InputError(
                f"{name} is not a single-label classifier; make one with trainer.finetune"
            )
        length = model.notes.get("max_seq_length", Recipe.max_seq_length)
        classifier = cls(model, model.labels, length, choose(hardware, model), seed=0)
        if missing := classifier.network.fresh:
            raise InputError(
                f"{name} lacks {', '.join(missing)}, so its answers would be random; "
                "copy it again, or train it with trainer.finetune"
            )
        return classifier

    def predict(self, texts: Sequence[str]) -> list[str]:
        return [self.labels[index] for index in self.probabilities(texts).argmax(axis=1)]

    def probabilities(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row for each raw text, and one column for each of `labels`."""
        rows = self.encode(texts)
        result = np.zeros((len(rows), len(self.labels)), np.float32)
        for start in range(0, len(rows), _BATCH_SIZE):
            batch = self._packer.pack(Instances(rows[start : start + _BATCH_SIZE], []))
            used = batch["instances"] >= 0
            result[start + batch["instances"][used]] = self._apply(batch)["probabilities"][used]
        return result

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Normalise as the model's corpus was, tokenise, and cut to length."""
        encoded = self.model.tokenizer.encode(self.model.normalize(texts))
        return [self.model.enclose(ids[: self.max_seq_length - 2]) for ids in encoded]

    def forecast(self, like: Sequence[str], count: int, work: str, advice: str) -> None:
        """Say if `count` predictions, of texts like these, will take long."""
        tokens = sum(map(len, self.encode(like))) * count // max(1, len(like))
        self._device.forecast(self.model, tokens, work, advice)

    def export(self, folder: str) -> Files:
        notes = {"max_seq_length": self.max_seq_length}
        return self.model.export(folder, self.network.arrays(), self.labels, notes)


def _probabilities(bert: Bert, batch: Tensors) -> Tensors:
    return {"probabilities": ops.softmax(bert.classify(batch))}
