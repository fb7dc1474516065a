"""A model as Hugging Face stores it: config, weights and vocabulary, plus ctprep's text rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ml_dtypes  # noqa: F401  (it lets NumPy read weights in bfloat16)
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

import ctprep
from ctprep import InputError
from ctprep.hub import model_file
from trainer.storage import files
from trainer.storage.output import Files, Source

FORMAT_VERSION = 1
FILES = ("vocab.txt", "tokenizer_config.json", "model.safetensors", "config.json")

Weights = dict[str, NDArray[np.float32]]

# What transformers assumes where a config is silent.
_CONFIG_DEFAULTS = {
    "model_type": "bert",
    "vocab_size": 30522,
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
    "hidden_act": "gelu",
    "hidden_dropout_prob": 0.1,
    "attention_probs_dropout_prob": 0.1,
    "max_position_embeddings": 512,
    "type_vocab_size": 2,
    "initializer_range": 0.02,
    "layer_norm_eps": 1e-12,
}
_SUPPORTED = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "tie_word_embeddings": True,
    "is_decoder": False,
}


@dataclass(frozen=True)
class Pretrained:
    name: str
    config: dict[str, Any]
    weights: Weights
    tokenizer: ctprep.Tokenizer
    checksum: str

    @classmethod
    def load(cls, model: str) -> Pretrained:
        """Read a hub name, a local folder or a folder in a bucket."""
        with files.local_copy(model) as local:
            return cls._read(model, local)

    @classmethod
    def _read(cls, name: str, source: str) -> Pretrained:
        config_path = model_file(source, "config.json")
        if config_path is None:
            raise InputError(f"{name} has no config.json; name a Hugging Face BERT model")
        config = _CONFIG_DEFAULTS | files.read_json(str(config_path))
        for key, supported in _SUPPORTED.items():
            if config.get(key, supported) != supported:
                raise InputError(
                    f"{name} has {key} = {config[key]!r}; "
                    f"the trainer takes only BERT models with {supported!r}"
                )
        if config.get("ctprep", {}).get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{name} was written by a later ctprep; upgrade to read it")

        path = model_file(source, "model.safetensors")
        if path is None:
            raise InputError(
                f"{name} has no model.safetensors; load it in transformers and call "
                "save_pretrained() to convert it"
            )
        try:
            stored = safetensors.numpy.load_file(path)
        except safetensors.SafetensorError as error:
            raise InputError(f"{path} is damaged ({error}); copy or download it again") from None
        weights = {_canonical(key): np.asarray(value, np.float32) for key, value in stored.items()}
        with path.open("rb") as file:
            checksum = files.digest(iter(lambda: file.read(1 << 24), b""))
        return cls(name, config, weights, ctprep.Tokenizer(source), checksum)

    @property
    def source(self) -> Source:
        """Checksums of the weights, and of all else that decides what the model computes."""
        tokenizer = self.tokenizer
        setup = [self.config, tokenizer.tokens, tokenizer.lower_case, tokenizer.strip_accents]
        return {"path": self.name, "checksum": self.checksum, "setup": files.fingerprint(setup)}

    @property
    def notes(self) -> dict[str, Any]:
        """What ctprep saved with the model; empty for a model from elsewhere."""
        return dict(self.config.get("ctprep", {}))

    @property
    def normalizer(self) -> dict[str, bool]:
        return dict(self.notes.get("normalizer", {"cased": not self.tokenizer.lower_case}))

    @property
    def labels(self) -> list[str] | None:
        """The labels of its classification head, in the order of the logits."""
        if "classifier.bias" not in self.weights:
            return None
        names = self.config.get("id2label", {})
        count = len(self.weights["classifier.bias"])
        return [str(names.get(str(index), f"LABEL_{index}")) for index in range(count)]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.tokenizer.tokens)}

    def normalize(self, texts: Sequence[str]) -> list[str]:
        return ctprep.normalize(texts if isinstance(texts, str) else list(texts), **self.normalizer)

    def enclose(self, ids: list[int]) -> list[int]:
        return [self.ids["[CLS]"], *ids, self.ids["[SEP]"]]

    def check_length(self, length: int) -> None:
        if length > (limit := self.config["max_position_embeddings"]):
            raise InputError(
                f"{self.name} takes at most {limit} tokens, not {length}; "
                "use a smaller --max-seq-length"
            )

    def export(
        self, folder: str, weights: Weights, labels: list[str] | None, notes: dict[str, Any]
    ) -> Files:
        """Its files with new weights: a classifier, or without `labels` a pretrained model."""
        stale = {"id2label", "label2id", "problem_type", "torch_dtype", "transformers_version"}
        config = {key: value for key, value in self.config.items() if key not in stale} | {
            "architectures": ["BertForSequenceClassification" if labels else "BertForPreTraining"],
            "dtype": "float32",
            "ctprep": {"format_version": FORMAT_VERSION, "normalizer": self.normalizer} | notes,
        }
        if labels:
            config["id2label"] = {str(index): label for index, label in enumerate(labels)}
            config["label2id"] = {label: index for index, label in enumerate(labels)}
        tokenizer = {
            "tokenizer_class": "BertTokenizer",
            "do_lower_case": self.tokenizer.lower_case,
            "strip_accents": self.tokenizer.strip_accents,
            "model_max_length": notes.get("max_seq_length", config["max_position_embeddings"]),
        }
        yield f"{folder}/vocab.txt", "\n".join(self.tokenizer.tokens) + "\n"
        yield f"{folder}/tokenizer_config.json", files.json_text(tokenizer)
        yield f"{folder}/model.safetensors", safetensors.numpy.save(weights, {"format": "pt"})
        # Last, so that a folder with a config is whole.
        yield f"{folder}/config.json", files.json_text(config)


def _canonical(key: str) -> str:
    """Older checkpoints say gamma and beta, and a bare encoder has no `bert.` prefix."""
    key = key.replace("LayerNorm.gamma", "LayerNorm.weight")
    key = key.replace("LayerNorm.beta", "LayerNorm.bias")
    return re.sub(r"^(?=(embeddings|encoder|pooler)\.)", "bert.", key)
