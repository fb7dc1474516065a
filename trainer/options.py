"""What each command can be told, with the papers' values as defaults."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ctprep import OptionError
from ctprep.options import listed

LINEAR_WARMUP_STEPS = 10_000
FINETUNE_OUTPUT, DISTIL_OUTPUT = "runs/finetune", "runs/distil"
POOL, SHARE_SENT = 20_000, 0.2


@dataclass(frozen=True)
class Hardware:
    """Where and how to compute. None of it changes what is computed, beyond rounding."""

    tpu: str | None = None
    precision: str | None = None
    micro_batch_size: int | None = None
    engine: str | None = None


@dataclass(frozen=True)
class Cluster:
    """How several hosts find each other. Those of a TPU slice need none of it."""

    coordinator: str | None = None
    hosts: int = 1
    host: int = 0

    def __post_init__(self) -> None:
        if self.coordinator and not self.coordinator.rpartition(":")[2].isdecimal():
            raise OptionError("--coordinator needs a port, as in first-host:8476")
        if bool(self.coordinator) != (self.hosts > 1) or self.host >= self.hosts:
            raise OptionError(
                "--coordinator goes with --hosts of 2 or more, and a --host below that"
            )


@dataclass(frozen=True)
class Pretraining:
    instances: str = "instances"
    model: str = "google-bert/bert-large-uncased-whole-word-masking"
    output: str = "runs/pretrain"
    steps: int = 500_000
    batch_size: int = 1024
    learning_rate: float = 2e-5
    schedule: str = "constant"
    warmup_steps: int | None = None
    seed: int = 42
    eval_every: int = 25_000
    eval_batches: int = 1000
    keep_every: int = 100_000
    checkpoint_minutes: float = 15.0
    time_limit: float | None = None
    """In seconds."""
    allow_outdated: bool = False
    max_seq_length: int | None = None
    masked_lm_prob: float | None = None
    max_predictions: int | None = None
    nsp: str | None = None

    def __post_init__(self) -> None:
        if self.warmup >= self.steps and not self.time_limit:
            raise OptionError(
                f"{self.warmup:,} warm-up steps leave nothing of {self.steps:,} steps; "
                "pass a smaller --warmup-steps"
            )

    @property
    def masking(self) -> dict[str, Any]:
        """The options of `make-instances` that apply when training straight from a corpus."""
        names = ("max_seq_length", "masked_lm_prob", "max_predictions", "nsp")
        return {name: getattr(self, name) for name in names}

    @property
    def warmup(self) -> int:
        if self.warmup_steps is not None:
            return self.warmup_steps
        return LINEAR_WARMUP_STEPS if self.schedule == "linear" else 0


@dataclass(frozen=True)
class Recipe:
    """How a classifier is fine-tuned. A missing rate or length is chosen to suit the model."""

    learning_rate: float | None = None
    epochs: int | None = None
    batch_size: int = 32
    max_seq_length: int = 96
    seed: int = 42
    keep: str = "last"
    augment: str = "none"
    markers: int = 20
    fill_model: str | None = None


@dataclass(frozen=True)
class Distilling:
    """How a student is trained."""

    pool: int | None = None
    """By default `POOL`, or as many as fit in a time limit."""
    time_limit: float | None = None
    """In seconds."""
    epochs: int = 12
    seed: int = 42


@dataclass(frozen=True)
class Tables:
    """The files of one labelled data set, and how to read them."""

    train: str | Sequence[str]
    dev: str | Sequence[str] | None = None
    test: str | Sequence[str] | None = None
    text_column: str | None = None
    label_column: str | None = None
    encoding: str | None = None
    dev_fraction: float = 0.1
    skip_bad_rows: bool = False

    def paths(self, split: str) -> list[str]:
        given = getattr(self, split)
        named = reversed(list(map(str, listed(given or []))))
        return list({os.path.realpath(path): path for path in named}.values())[::-1]

    def name(self, split: str) -> str:
        return ", ".join(self.paths(split))


@dataclass(frozen=True)
class Search:
    """How hard to look for phrases that flip predictions."""

    words: int = 1000
    max_words: int = 3
    seed: int = 42


@dataclass(frozen=True)
class Task:
    """One data set of a study."""

    name: str
    tables: Tables
    epochs: int | None = None
