"""A classifier, from raw text to a probability for each label."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

import ctprep
from ctprep import InputError
from ctprep._core import Instances
from ctprep.hub import model_file
from trainer.data.labelled import Label
from trainer.engines.choice import choose
from trainer.engines.device import Device
from trainer.engines.network import Network
from trainer.models.huggingface import FILES, MULTI_LABEL, Pretrained, is_student
from trainer.models.weights import CLASSIFIER_HEAD
from trainer.options import Hardware, Recipe
from trainer.results import calibration
from trainer.storage import files
from trainer.storage.output import Files, Source

# Posts that are packed together. More fill their rows better.
_BATCH_SIZE = 1024


class Classifier(ABC):
    """`Classifier.load(folder).predict(texts)` applies a fine-tuned model or a student."""

    role: str
    """What a table of predictions says in its column `source`."""
    labels: list[str]
    multi_label: bool
    thresholds: list[float]
    normalizer: dict[str, Any]
    source: Source

    @staticmethod
    def load(name: str, hardware: Hardware = Hardware()) -> Classifier:
        with files.local_copy(name := str(name)) as folder:
            config = model_file(folder, "config.json")
            if config and is_student(files.read_json(str(config))):
                return StudentClassifier(name, folder)
            return EncoderClassifier.open(Pretrained.read(name, folder), hardware)

    def predict(self, texts: Sequence[str]) -> list[Label]:
        """For each raw text a label or, from a multi-label classifier, a tuple of them."""
        return self.decide(self.probabilities(texts))

    def decide(self, probabilities: NDArray[np.float32]) -> list[Label]:
        if self.multi_label:
            return [tuple(compress(self.labels, row)) for row in probabilities >= self.thresholds]
        return [self.labels[index] for index in probabilities.argmax(axis=1)]

    def sureness(self, probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
        return calibration.margins(probabilities, self.thresholds if self.multi_label else None)

    @abstractmethod
    def probabilities(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row for each raw text, and one column for each of `labels`."""

    def normalize(self, texts: Sequence[str]) -> list[str]:
        return ctprep.normalize(texts, **self.normalizer)

    def forecast(self, like: Sequence[str], count: int, work: str, advice: str) -> None:
        """Say if `count` predictions, of texts like these, will take long."""
        return


class StudentClassifier(Classifier):
    """It runs in the core, with no engine."""

    role = "student"

    def __init__(self, name: str, folder: str) -> None:
        self.core = ctprep.Student(folder)
        self.labels, self.multi_label = self.core.labels, self.core.multi_label
        self.thresholds = self.core.thresholds
        self.normalizer = ctprep.Tokenizer(folder).normalizer
        stored = (files.join(folder, own) for own in FILES)
        checksum = files.digest(map(files.read, filter(files.exists, stored)))
        self.source = {"path": name, "checksum": checksum}

    def probabilities(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self.core.probabilities(texts)


class EncoderClassifier(Classifier):
    role = "teacher"

    def __init__(
        self,
        model: Pretrained,
        labels: list[str],
        max_seq_length: int,
        device: Device,
        seed: int,
        multi_label: bool = False,
    ) -> None:
        """Put a head for `labels` on `model`. It keeps its own head only if that has the same."""
        model.check_length(max_seq_length)
        self.model, self.labels, self.max_seq_length = model, labels, max_seq_length
        self.multi_label, self.thresholds = multi_label, [0.5] * len(labels)
        self.normalizer, self.source = model.normalizer, model.source
        discard = () if model.labels == labels else [CLASSIFIER_HEAD]
        self.network = Network(model, device, seed, len(labels), discard)
        self.device, self._packer = device, device.packer(max_seq_length)
        self._apply = self.network.compile(lambda bert, own: {"logits": bert.classify(own)})

    @classmethod
    def open(cls, model: Pretrained, hardware: Hardware) -> Self:
        name, kind = model.name, model.config.get("problem_type")
        if not model.labels or len(model.labels) < 2 or kind == "regression":
            raise InputError(f"{name} is not a classifier; make one with trainer.finetune")
        length = model.notes.get("max_seq_length", min(Recipe.max_seq_length, model.max_length))
        classifier = cls(
            model, model.labels, length, choose(hardware, model), 0, kind == MULTI_LABEL
        )
        classifier.thresholds = model.notes.get("thresholds", classifier.thresholds)
        if missing := list(map(model.family.name, classifier.network.fresh)):
            raise InputError(
                f"{name} lacks {', '.join(missing)}, so its answers would be random; "
                "copy it again, or train it with trainer.finetune"
            )
        return classifier

    def probabilities(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return calibration.probabilities(self.logits(texts), self.multi_label)

    def cool(self, temperature: float) -> None:
        """Divide the logits, in the head's own weights, so that transformers does so too."""
        self._change(CLASSIFIER_HEAD, lambda own: own / temperature)

    def start_from(self, shares: NDArray[np.float32]) -> None:
        """Let a new multi-label head give each label as often as it occurs.

        Otherwise the encoder itself learns that labels are rare, and takes long to recover.
        """
        if (bias := f"{CLASSIFIER_HEAD}.bias") in self.network.fresh:
            self._change(bias, lambda own: logit(shares.clip(1e-3, 1 - 1e-3)).astype(own.dtype))

    def _change(self, start: str, change: Callable[[Any], Any]) -> None:
        engine, placed = self.network.engine, self.network.weights
        chosen = {name: own for name, own in placed.items() if name.startswith(start)}
        engine.assign(chosen, {name: change(own) for name, own in engine.fetch(chosen).items()})
        placed |= chosen

    def logits(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows = self.encode(texts)
        result = np.zeros((len(rows), len(self.labels)), np.float32)
        for start in range(0, len(rows), _BATCH_SIZE):
            batch = self._packer.pack(Instances(rows[start : start + _BATCH_SIZE], []))
            used = batch["instances"] >= 0
            result[start + batch["instances"][used]] = self._apply(batch)["logits"][used]
        if not np.isfinite(result).all():
            raise InputError(f"{self.model.name} gives answers that are no numbers; it is damaged")
        return result

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Normalise as the model's corpus was, tokenise, and cut to length."""
        encoded = self.model.tokenizer.encode(self.model.normalize(texts))
        return [self.model.enclose(ids[: self.max_seq_length - 2]) for ids in encoded]

    def forecast(self, like: Sequence[str], count: int, work: str, advice: str) -> None:
        tokens = sum(map(len, self.encode(like))) * count // max(1, len(like))
        self.device.forecast(self.model, tokens, work, advice)

    def export(self, folder: str) -> Files:
        notes: dict[str, Any] = {"max_seq_length": self.max_seq_length}
        if self.multi_label:
            notes["thresholds"] = self.thresholds
        return self.model.export(folder, self.network.arrays(), self.labels, notes)
