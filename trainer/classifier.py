"""A BERT classifier, from raw text to a probability for each label."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from ctprep import InputError
from trainer import devices
from trainer.bert import Bert
from trainer.devices import Device
from trainer.inference import Inference
from trainer.options import Hardware, Recipe
from trainer.packing import Tensors, pad
from trainer.pretrained import Pretrained
from trainer.weights import CLASSIFIER_HEAD


class Classifier:
    """`Classifier.load(folder).predict(texts)` applies what `trainer.finetune` wrote."""

    def __init__(
        self, model: Pretrained, labels: list[str], max_seq_length: int, device: Device, seed: int
    ) -> None:
        """Put a head for `labels` on `model`. It keeps its own head only if that has the same."""
        model.check_length(max_seq_length)
        self.model, self.labels, self.max_seq_length = model, labels, max_seq_length
        discard = () if model.labels == labels else [CLASSIFIER_HEAD]
        self.bert = Bert(model, device, seed, len(labels), discard)
        self._inference = Inference(device, self._probabilities)

    @classmethod
    def load(cls, name: str, hardware: Hardware = Hardware()) -> "Classifier":
        model = Pretrained.load(name)
        single_label = model.config.get("problem_type") in (None, "single_label_classification")
        if not (model.labels and len(model.labels) > 1 and single_label):
            raise InputError(
                f"{name} is not a single-label classifier; make one with trainer.finetune"
            )
        length = model.notes.get("max_seq_length", Recipe.max_seq_length)
        return cls(model, model.labels, length, devices.choose(hardware), seed=0)

    def predict(self, texts: Sequence[str]) -> list[str]:
        return [self.labels[index] for index in self.probabilities(texts).argmax(axis=1)]

    def probabilities(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row for each raw text, and one column for each of `labels`."""
        result = np.zeros((len(texts), len(self.labels)), np.float32)
        instances = pad(self.encode(texts), self.max_seq_length)
        self._inference.fill(result, instances | {"labels": np.arange(len(texts), dtype=np.int32)})
        return result

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Normalise as the model's corpus was, tokenise, and cut to length."""
        encoded = self.model.tokenizer.encode(self.model.normalize(texts))
        return [self.model.enclose(ids[: self.max_seq_length - 2]) for ids in encoded]

    def export(self, folder: str) -> None:
        notes = {"max_seq_length": self.max_seq_length}
        self.model.export(folder, self.bert.arrays(), self.labels, notes)

    def _probabilities(self, batch: Tensors) -> Tensors:
        logits = self.bert(batch)["sentence_logits"]
        return {"places": batch["labels"], "values": tf.nn.softmax(logits)}
