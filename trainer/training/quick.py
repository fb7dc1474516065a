"""The quick recipe: pretraining for a laptop or one GPU, on posts like those of one task."""

import math
from dataclasses import replace
from typing import Any

from ctprep import InputError
from ctprep.options import DEFAULTS
from ctprep.pipeline import SELECTED
from trainer.console import say
from trainer.data import corpus
from trainer.models.huggingface import Pretrained
from trainer.options import Pretraining
from trainer.training import defaults

_BATCH_SIZE, _MASKED_SHARE, _EPOCHS, _SECONDS = 64, 0.25, 100, 30 * 60
_MOST_WARMUP_STEPS, _EVAL_BATCHES, _EVALUATIONS = 300, 50, 20
# Times the rate of fine-tuning. That gives a Base model 1e-4, and BERT-Tiny 1e-3.
_RATE_FACTOR = 3.5
_MODELS = {
    ("ct-bert", False): "google-bert/bert-base-uncased",
    ("ct-bert", True): "google-bert/bert-base-cased",
    ("cardiff", True): defaults.ENGLISH,
    ("bertweet", True): "vinai/bertweet-base",
}


def quick(instances: str = SELECTED, **given: Any) -> Pretraining:
    """The recipe's options for a corpus. `given` names fields of `Pretraining` to have instead."""
    if not (manifest := corpus.manifest(instances)):
        raise InputError(
            f"{instances} is no corpus, which --recipe quick needs. Choose posts like your task's "
            "with `ctprep select --like train.csv -n 30000`, or name a corpus"
        )
    if not (name := given.get("model")):
        name = _MODELS[corpus.style(manifest["normalizer"]), manifest["normalizer"]["cased"]]
        say(f"Starting from {name}, which suits the corpus's text style")
    posts = manifest["counts"]["train"]
    size = given.get("batch_size", max(1, min(_BATCH_SIZE, posts)))
    steps = given.get("steps", math.ceil(_EPOCHS * posts / size))
    options = Pretraining(
        instances,
        name,
        steps=steps,
        batch_size=size,
        learning_rate=defaults.rate(Pretrained.load(name).architecture, _RATE_FACTOR),
        schedule="linear",
        warmup_steps=min(_MOST_WARMUP_STEPS, steps // 10),
        eval_every=math.ceil(max(steps, 10_000) / _EVALUATIONS),
        eval_batches=_EVAL_BATCHES,
        time_limit=None if "steps" in given else _SECONDS,
        masked_lm_prob=_MASKED_SHARE,
        nsp="off",
    )
    options = replace(options, **given)
    length = options.max_seq_length or DEFAULTS["instances"]["max_seq_length"]
    most = math.ceil((options.masked_lm_prob or _MASKED_SHARE) * length)
    return replace(options, max_predictions=options.max_predictions or most)
