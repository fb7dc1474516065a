"""The model, rate and epochs of a fine-tuning whose user names none."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ctprep import _core
from trainer.console import say
from trainer.data.labelled import Rows
from trainer.models.families import Architecture
from trainer.options import Pretraining, Recipe
from trainer.storage import files

ENGLISH, MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
# The detector takes hardly any English post for another language, but misses short foreign ones.
_MOST_FOREIGN = 0.1
_JUDGED_TEXTS = 2000

_PAPER_WIDTH, _PAPER_RATE, _PAPER_EPOCHS = 1024, 2e-5, 3
_LEAST_STEPS, _MOST_EPOCHS = 400, 10


def model(texts: Sequence[str]) -> str:
    """The adapted model if a pretraining has begun here, or else an encoder that suits `texts`."""
    if files.exists(Pretraining.output):
        return files.join(Pretraining.output, "model")
    judged = list(texts[:: math.ceil(len(texts) / _JUDGED_TEXTS)])
    foreign = _core.count_foreign(judged, "en") / len(judged)
    name = MULTILINGUAL if foreign > _MOST_FOREIGN else ENGLISH
    why = f", since {foreign:.0%} of the texts are not English" if name == MULTILINGUAL else ""
    say(f"There is no adapted model in {Pretraining.output}. Starting from {name}{why}")
    return name


def rate(architecture: Architecture, factor: float = 1.0) -> float:
    """A narrower model needs a higher one. It is rounded to one digit."""
    return float(f"{factor * _PAPER_RATE * _narrowing(architecture) ** 1.3:.0e}")


def _narrowing(architecture: Architecture) -> float:
    return _PAPER_WIDTH / min(architecture.width, _PAPER_WIDTH)


def recipe(given: Recipe, architecture: Architecture, rows: Rows) -> Recipe:
    """`given`, with a rate and epochs where it has none. BERT-Large gets those of the paper."""
    narrowing, epochs = _narrowing(architecture), _PAPER_EPOCHS
    if narrowing > 1:
        needed = math.ceil(_LEAST_STEPS / math.ceil(len(rows) / given.batch_size))
        # Each of several labels is rare, and the model first learns to give none.
        factor = 2 if rows.multi_label else 1
        epochs = min(factor * max(needed, 2 if narrowing < 2 else 4), _MOST_EPOCHS)
    chosen = given.learning_rate or rate(architecture)
    return replace(given, learning_rate=chosen, epochs=given.epochs or epochs)
