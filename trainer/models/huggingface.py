"""A model as Hugging Face stores it: config, weights and vocabulary, plus ctprep's text rules."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

import ctprep
from ctprep import InputError
from ctprep.hub import model_file
from ctprep.text import TOKENIZER_FILES
from trainer.models import pickled
from trainer.models.families import FAMILIES, Architecture, Family
from trainer.storage import files
from trainer.storage.output import Files, Source

FORMAT_VERSION = 1
FILES = (*TOKENIZER_FILES, "model.safetensors", "config.json")
"""All that an exported folder can hold."""

MULTI_LABEL, STUDENT = "multi_label_classification", "ctprep-student"
_ENCODER_PARTS = "embeddings|encoder|pooler|transformer|layers|final_norm"

Weights = dict[str, NDArray[np.float32]]


@dataclass(frozen=True)
class Pretrained:
    name: str
    config: dict[str, Any]
    architecture: Architecture
    weights: Weights
    """Under the names of its own family."""
    tokenizer: ctprep.Tokenizer
    checksum: str

    @classmethod
    def load(cls, model: str) -> Pretrained:
        """Read a hub name, a local folder or a folder in a bucket."""
        with files.local_copy(model) as local:
            return cls.read(model, local)

    @classmethod
    def read(cls, name: str, source: str) -> Pretrained:
        """`source` is a hub name or a local copy of the model `name`."""
        config_path = model_file(source, "config.json")
        if config_path is None:
            raise InputError(f"{name} has no config.json; name a Hugging Face model")
        config, architecture = _understand(name, files.read_json(str(config_path)))
        path = model_file(source, "model.safetensors") or model_file(source, "pytorch_model.bin")
        if path is None:
            raise InputError(f"{name} has neither model.safetensors nor pytorch_model.bin")
        weights = _weights(path, FAMILIES[config["model_type"]].prefix)
        with path.open("rb") as file:
            checksum = files.digest(iter(lambda: file.read(1 << 24), b""))
        tokenizer = ctprep.Tokenizer(source)
        if (count := len(tokenizer.tokens)) > architecture.words:
            raise InputError(
                f"{name} has {count:,} tokens in its vocabulary and weights for only "
                f"{architecture.words:,}; its files do not belong together"
            )
        return cls(name, config, architecture, weights, tokenizer, checksum)

    @property
    def source(self) -> Source:
        """Checksums of the weights, and of all else that decides what the model computes."""
        setup = [self.config, self.tokenizer.fingerprint]
        return {"path": self.name, "checksum": self.checksum, "setup": files.fingerprint(setup)}

    @property
    def family(self) -> Family:
        return FAMILIES[self.config["model_type"]]

    @property
    def max_length(self) -> int:
        return self.architecture.positions - self.architecture.position_offset

    @property
    def notes(self) -> dict[str, Any]:
        """What ctprep saved with the model; empty for a model from elsewhere."""
        return dict(self.config.get("ctprep", {}))

    @property
    def normalizer(self) -> dict[str, Any]:
        return dict(self.tokenizer.normalizer)

    @property
    def labels(self) -> list[str] | None:
        """The labels of its classification head, in the order of the logits."""
        if (bias := self.weights.get(self.family.name("classifier.bias"))) is None:
            return None
        names = self.config.get("id2label", {})
        return [str(names.get(str(index), f"LABEL_{index}")) for index in range(len(bias))]

    @cached_property
    def _ends(self) -> tuple[int, int]:
        return self.tokenizer.specials["cls"], self.tokenizer.specials["sep"]

    def normalize(self, texts: Sequence[str]) -> list[str]:
        return ctprep.normalize(texts if isinstance(texts, str) else list(texts), **self.normalizer)

    def enclose(self, ids: list[int]) -> list[int]:
        return [self._ends[0], *ids, self._ends[1]]

    def check_length(self, length: int) -> None:
        if length > (limit := self.max_length):
            raise InputError(
                f"{self.name} takes at most {limit} tokens, not {length}; "
                "use a smaller --max-seq-length"
            )

    def export(
        self, folder: str, weights: Weights, labels: list[str] | None, notes: dict[str, Any]
    ) -> Files:
        """Its files with new weights: a classifier, or without `labels` a pretrained model."""
        stale = {"id2label", "label2id", "problem_type", "torch_dtype", "transformers_version"}
        config: dict[str, Any] = {
            key: value for key, value in self.config.items() if key not in stale
        } | {
            "architectures": [self.family.classes[bool(labels)]],
            "dtype": "float32",
            "ctprep": {"format_version": FORMAT_VERSION, "normalizer": self.normalizer} | notes,
        }
        if "thresholds" in notes:
            config["problem_type"] = MULTI_LABEL
        if labels:
            config["id2label"] = {str(index): label for index, label in enumerate(labels)}
            config["label2id"] = {label: index for index, label in enumerate(labels)}
        for name, content in self.tokenizer.files(config["ctprep"]["normalizer"]).items():
            if name == "tokenizer_config.json":
                own = json.loads(content)
                own["model_max_length"] = notes.get("max_seq_length", self.max_length)
                if self.architecture.types > 1:
                    own["model_input_names"].insert(1, "token_type_ids")
                content = files.json_text(own)
            yield f"{folder}/{name}", content
        yield f"{folder}/model.safetensors", safetensors.numpy.save(weights, {"format": "pt"})
        # Last, so that a folder with a config is whole.
        yield f"{folder}/config.json", files.json_text(config)


def is_student(config: Any) -> bool:
    return isinstance(config, dict) and config.get("model_type") == STUDENT


def _understand(name: str, stated: Any) -> tuple[dict[str, Any], Architecture]:
    """The config with its defaults, unless the trainer would compute something else."""
    if is_student(stated):
        raise InputError(f"{name} is a student, and this needs an encoder, such as its teacher")
    kind = stated.get("model_type", "bert") if isinstance(stated, dict) else None
    if kind not in FAMILIES:
        raise InputError(f"{name} is of the type {kind!r}; the trainer takes {', '.join(FAMILIES)}")
    family = FAMILIES[kind]
    config: dict[str, Any] = {"model_type": kind, **family.defaults, **stated}
    for key, required in family.required.items():
        if config.get(key, required) != required:
            raise InputError(f"{name} has {key} = {config[key]!r}; the trainer needs {required!r}")
    if config.get("ctprep", {}).get("format_version", 0) > FORMAT_VERSION:
        raise InputError(f"{name} was written by a later ctprep; upgrade to read it")
    try:
        return config, family.describe(config)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _weights(path: Path, prefix: str) -> Weights:
    """Older files say gamma and beta, and those of a bare encoder lack the `prefix`."""
    try:
        stored = pickled.load(path) if path.suffix == ".bin" else safetensors.numpy.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}); copy or download it again") from None
    weights = {}
    for key, value in stored.items():
        key = key.replace("LayerNorm.gamma", "LayerNorm.weight")
        key = key.replace("LayerNorm.beta", "LayerNorm.bias")
        key = re.sub(rf"^(?=({_ENCODER_PARTS})\.)", f"{prefix}.", key)
        weights[key] = np.asarray(value, np.float32)
    return weights
