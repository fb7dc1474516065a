"""The defence against shortcuts: a stray phrase must not change what a classifier says.

In each epoch every training row gets a few words from around a marker of some row. The model sees
the row with and without them. It learns the label (`softening`) from the clean view, and pays for
whatever the span moves its answer beyond an allowance. So a marker may still count, but not decide.
"""

import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tensorflow as tf

from trainer.bert import Bert
from trainer.markers import WORD
from trainer.operations import new_seed
from trainer.packing import Arrays, Tensors, pad
from trainer.pretrained import Pretrained

MOST_WORDS = 4
MOST_TOKENS = 16
# A row gets the strongest of this many spans. Weak ones would cost accuracy and teach little.
DRAWS = 5
# A uniform place would hardly ever be an end, which is where people put a phrase.
SHARE_AT_EACH_END = 0.12
# How far a span may move the log odds of any two classes for free, and the cost of more.
FREE_SWAY = 1.5
SWAY_WEIGHT = 0.2
# Hiding some of each view's own tokens keeps the model from trading markers for other single words.
HIDDEN_SHARE = 0.2


class Span(NamedTuple):
    text: str
    opens: bool
    """Whether its own post starts with it."""


class Intruder:
    """Puts spans from around markers into rows of token ids."""

    def __init__(
        self, texts: Sequence[str], markers: Mapping[str, float], model: Pretrained
    ) -> None:
        self._model, self._markers = model, markers
        self._continues = [token.startswith("##") for token in model.tokenizer.tokens]
        uses = defaultdict(list)
        for words in map(str.split, model.normalize(texts)):
            for place, word in enumerate(words):
                for marker in WORD.findall(word.lower()):
                    if marker in markers:
                        uses[marker].append((words, place))
        self._uses, self._scores = list(uses.values()), [markers[marker] for marker in uses]

    def alter(self, rows: Sequence[list[int]], length: int, draw: random.Random) -> Arrays:
        """The rows with a span each, as far as it fits in `length`. `segment_ids` marks it."""
        drawn = [self._strong_span(draw) for _ in rows]
        spans = self._model.tokenizer.encode([text for text, _ in drawn])
        altered, marks = [], []
        for row, whole, (_, opens) in zip(rows, spans, drawn, strict=True):
            span, at = whole[: min(MOST_TOKENS, length - len(row))], self._place(row, opens, draw)
            altered.append(row[:at] + span + row[at:])
            marks.append([0] * at + [1] * len(span))
        return pad(altered, length) | {"segment_ids": pad(marks, length)["input_ids"]}

    def _strong_span(self, draw: random.Random) -> Span:
        def strength(span: Span) -> float:
            words = WORD.findall(span.text.lower())
            return sum(math.sqrt(self._markers.get(word, 0)) for word in words)

        return max((self._span(draw) for _ in range(DRAWS)), key=strength)

    def _span(self, draw: random.Random) -> Span:
        # A marker first, by its score, so that the strongest shortcuts get the most practice.
        words, place = draw.choice(draw.choices(self._uses, self._scores)[0])
        count = draw.randint(1, MOST_WORDS)
        start = max(0, place - draw.randrange(count))
        return Span(" ".join(words[start : start + count]), opens=start == 0)

    def _place(self, row: list[int], opens: bool, draw: random.Random) -> int:
        # What opens one post is most convincing at the start of another.
        if opens and draw.random() < 0.5:
            return 1
        if draw.random() < 2 * SHARE_AT_EACH_END:
            return draw.choice([1, len(row) - 1])
        return draw.choice([at for at in range(1, len(row)) if not self._continues[row[at]]])


def views(batch: Tensors) -> tuple[Tensors, Tensors]:
    """A pass of rows from `Intruder.alter`, without and with their spans.

    The clean view is the same pass with the spans hidden, so a pair never parts between devices.
    """
    inserted, positions = batch["type_ids"], batch["positions"]
    so_far = tf.cumsum(inserted, axis=1)
    starts = tf.range(tf.shape(positions)[1]) - positions
    altered = batch | {"type_ids": tf.zeros_like(inserted)}
    clean = altered | {
        "owners": tf.where(inserted > 0, -1, batch["owners"]),
        "positions": positions - so_far + tf.gather(so_far, starts, batch_dims=1),
    }
    return clean, altered


def loss(bert: Bert, batch: Tensors, targets: tf.Tensor) -> tf.Tensor:
    """Summed over the rows of a pass, whose `labels` are their places in `targets`."""
    places, may_hide = batch["labels"], (batch["positions"] > 0) & (batch["type_ids"] == 0)

    # Both views lose the same tokens and units, so that they differ by the span alone.
    hidden, seed = may_hide & (tf.random.uniform(tf.shape(may_hide)) < HIDDEN_SHARE), new_seed()
    clean, altered = (
        bert(view | {"owners": tf.where(hidden, -1, view["owners"])}, seed)["sentence_logits"]
        for view in views(batch)
    )
    sway = tf.reduce_max(altered - clean, axis=-1) - tf.reduce_min(altered - clean, axis=-1)
    wanted = tf.gather(targets, tf.maximum(places, 0))
    losses = tf.nn.softmax_cross_entropy_with_logits(wanted, clean)
    losses += SWAY_WEIGHT * tf.nn.relu(sway - FREE_SWAY)
    return tf.reduce_sum(tf.where(places >= 0, losses, 0.0))
