"""The defence against shortcuts: a stray phrase must not change what a classifier says.

In each epoch every training row gets a few words from around a marker of some row. The model sees
the row with and without them. It learns the label (`softening`) from both views, and to give both
one answer.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tensorflow as tf

from trainer.bert import Bert
from trainer.labelled import Rows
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
# The altered view's share of the loss on labels, and the weight of disagreement between the views.
ALTERED_WEIGHT = 0.1
CONSISTENCY_WEIGHT = 1.8
# Hiding some of each view's own tokens keeps the model from trading markers for other single words.
HIDDEN_SHARE = 0.1


class Span(NamedTuple):
    text: str
    opens: bool
    """Whether its own post starts with it."""


class Intruder:
    """Puts spans from around markers into rows of token ids."""

    def __init__(self, rows: Rows, markers: Mapping[str, float], model: Pretrained) -> None:
        self._model, self._markers = model, markers
        self._continues = [token.startswith("##") for token in model.tokenizer.tokens]
        self._uses: dict[str, list[tuple[list[str], int]]] = defaultdict(list)
        rates: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        sizes = Counter(rows.labels)
        for text, label in zip(model.normalize(rows.texts), rows.labels, strict=True):
            for place, word in enumerate(words := text.split()):
                for marker in filter(markers.__contains__, WORD.findall(word.lower())):
                    self._uses[marker].append((words, place))
                    rates[marker][label] += 1 / sizes[label]
        by_class = defaultdict(list)
        for marker, own in rates.items():
            by_class[max(own, key=own.__getitem__)].append(marker)
        self._signs = list(by_class.values())
        # A class with few or weak signs needs practice too, or those become the new shortcut.
        self._shares = [math.sqrt(sum(markers[sign] for sign in signs)) for signs in self._signs]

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
        (signs,) = draw.choices(self._signs, self._shares)

        def strength(span: Span) -> float:
            words = WORD.findall(span.text.lower())
            return sum(math.sqrt(self._markers[word]) for word in words if word in signs)

        return max((self._span(signs, draw) for _ in range(DRAWS)), key=strength)

    def _span(self, signs: list[str], draw: random.Random) -> Span:
        # A marker first, by its score, so that the strongest shortcuts get the most practice.
        (marker,) = draw.choices(signs, [self._markers[sign] for sign in signs])
        words, place = draw.choice(self._uses[marker])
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

    def log_probabilities(view: Tensors) -> tf.Tensor:
        hidden = may_hide & (tf.random.uniform(tf.shape(may_hide)) < HIDDEN_SHARE)
        thinned = view | {"owners": tf.where(hidden, -1, view["owners"])}
        return tf.nn.log_softmax(bert(thinned, new_seed())["sentence_logits"])

    clean, altered = map(log_probabilities, views(batch))
    both = (1 - ALTERED_WEIGHT) * clean + ALTERED_WEIGHT * altered
    losses = CONSISTENCY_WEIGHT * tf.exp(clean) * (clean - altered)
    losses -= tf.gather(targets, tf.maximum(places, 0)) * both
    return tf.reduce_sum(tf.where(places[..., None] >= 0, losses, 0.0))
