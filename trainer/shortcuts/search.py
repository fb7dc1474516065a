"""Find the short phrases that change the most of a classifier's answers.

It needs only the answers. Single words are tried first, and then longer phrases: the best ones so
far with another strong word, and as they go on in the posts themselves. Within a round, the
phrases meet ever more posts, and only the best quarter go on each time.
"""

import itertools
import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from trainer.classifier import Classifier
from trainer.console import Progress
from trainer.options import Search
from trainer.shortcuts.triggers import POSITIONS, insert

_WORD = re.compile(r"[#:]?\w+(?:[-'.,]\w+)*:?")
_FIRST_POSTS = 12
_MOST_POSTS = 400
_KEPT_PER_LENGTH = 4
_STRONG_WORDS = 20
# About how many predictions a whole search makes for each word that it starts from.
_PREDICTIONS_PER_WORD = 100


class _Probes:
    """Posts in an order of which any beginning has every answer and position in equal shares."""

    def __init__(self, classifier: Classifier, texts: Sequence[str], seed: int) -> None:
        texts = random.Random(seed).sample(list(texts), min(len(texts), 4 * _MOST_POSTS))
        probabilities = classifier.probabilities(texts)
        answers = probabilities.argmax(axis=1)
        groups = [np.flatnonzero(answers == answer) for answer in np.unique(answers)]
        turns = (n for turn in itertools.zip_longest(*groups) for n in turn if n is not None)
        order = list(itertools.islice(turns, _MOST_POSTS))
        self._classifier, self._answers = classifier, answers[order]
        self._confidence = probabilities.max(axis=1)[order]
        self._posts = [
            (texts[n], POSITIONS[place // len(groups) % len(POSITIONS)])
            for place, n in enumerate(order)
        ]

    def rank(self, phrases: Iterable[str]) -> list[str]:
        """The phrases, strongest first."""
        left, beaten = list(dict.fromkeys(phrases)), list[str]()
        harm, done = dict.fromkeys(left, 0.0), 0
        while left and done < len(self._posts):
            part = slice(done, done := max(_FIRST_POSTS, 3 * done))
            with Progress("phrases", len(left)) as bar:
                for start in range(0, len(left), 100):
                    some = left[start : start + 100]
                    for phrase, amount in zip(some, self._harm(some, part), strict=True):
                        harm[phrase] += amount
                    bar.update(len(some))
            left.sort(key=harm.__getitem__, reverse=True)
            keep = max(2 * _KEPT_PER_LENGTH, len(left) // 4)
            left, beaten = left[:keep], left[keep:] + beaten
        return left + beaten

    def _harm(self, phrases: list[str], part: slice) -> list[float]:
        """Flips, plus the confidence lost, which tells phrases apart before any flips."""
        posts, answers = self._posts[part], self._answers[part]
        texts = [insert(text, phrase, at) for phrase in phrases for text, at in posts]
        found = self._classifier.probabilities(texts).reshape(len(phrases), len(posts), -1)
        lost = self._confidence[part] - found[:, np.arange(len(posts)), answers]
        return list(((found.argmax(axis=2) != answers) + lost.clip(0)).sum(axis=1))


def search(classifier: Classifier, texts: Sequence[str], options: Search) -> list[str]:
    """The strongest few phrases of each length, made of the words of `texts`."""
    posts = [_WORD.findall(text) for text in classifier.normalize(texts)]
    advice = "A GPU or fewer --words make it shorter"
    classifier.forecast(texts, _PREDICTIONS_PER_WORD * options.words, "the search", advice)
    probes = _Probes(classifier, texts, options.seed)
    common = Counter(word for post in posts for word in post).most_common(options.words)
    ranked = probes.rank(word for word, _ in common)
    strong, found = ranked[:_STRONG_WORDS], ranked[:_KEPT_PER_LENGTH]
    for length in range(2, options.max_words + 1):
        stems = set(ranked[:_STRONG_WORDS])
        runs = (post[n : n + length] for post in posts for n in range(len(post) - length + 1))
        natural = Counter(
            " ".join(run) for run in runs if {" ".join(run[1:]), " ".join(run[:-1])} & stems
        )
        joined = (
            " ".join(pair)
            for stem, word in itertools.product(ranked[:_KEPT_PER_LENGTH], strong)
            for pair in ((stem, word), (word, stem))
        )
        ranked = probes.rank([*joined, *dict(natural.most_common(options.words // 4))])
        found += ranked[:_KEPT_PER_LENGTH]
    return found
