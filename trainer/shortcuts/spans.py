"""Stray phrases to practise on: a few words from around a marker of some training row."""

import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from trainer.data.labelled import Rows, spelt
from trainer.models.huggingface import Pretrained
from trainer.shortcuts.markers import WORD

MOST_WORDS = 4
MOST_TOKENS = 16
# A row gets the strongest of this many spans. Weak ones would cost accuracy and teach little.
DRAWS = 5
# A uniform place would hardly ever be an end, which is where people put a phrase.
SHARE_AT_EACH_END = 0.12


class Span(NamedTuple):
    text: str
    opens: bool
    """Whether its own post starts with it."""


class SpanInserter:
    """Puts spans from around markers into rows of token ids."""

    def __init__(self, rows: Rows, markers: Mapping[str, float], model: Pretrained) -> None:
        self._model, self._markers = model, markers
        self._continues = model.tokenizer.continues
        # BERTweet marks the token before a break within a word, and not the one after it.
        is_bertweet = model.tokenizer.kind == "bertweet"
        self._goes_on = [is_bertweet and token.endswith("@@") for token in model.tokenizer.tokens]
        self._uses: dict[str, list[tuple[list[str], int]]] = defaultdict(list)
        rates: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        sizes = rows.counts
        for text, label in zip(model.normalize(rows.texts), map(spelt, rows.labels), strict=True):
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

    def alter(
        self, rows: Sequence[list[int]], length: int, draw: random.Random
    ) -> tuple[list[list[int]], list[tuple[int, int]]]:
        """The rows with a span each, as far as it fits in `length`, and its start and stop."""
        drawn = [self._strong_span(draw) for _ in rows]
        # With a space before it, or byte-level BPE would take the first word for the end of one.
        spans = self._model.tokenizer.encode([f" {text}" for text, _ in drawn])
        altered, marks = [], []
        for row, whole, (_, opens) in zip(rows, spans, drawn, strict=True):
            span, at = whole[: min(MOST_TOKENS, length - len(row))], self._place(row, opens, draw)
            altered.append(row[:at] + span + row[at:])
            marks.append((at, at + len(span)))
        return altered, marks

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
        within = (self._continues[own] or self._goes_on[last] for last, own in pairwise(row))
        return draw.choice([at for at, is_within in enumerate(within, 1) if not is_within])
