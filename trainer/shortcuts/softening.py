"""Soft labels, for a model that is kept from its shortcuts and would learn rows by heart instead.

Half of a row's target is what a linear model says that was fitted without that row. So a label
that no words explain pulls less.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

LINEAR_SHARE = 0.5
_FOLDS = 5


def soften(texts: Sequence[str], labels: NDArray[np.integer]) -> NDArray[np.float32]:
    """A probability for each normalised text and class. Its own label keeps at least half."""
    words = TfidfVectorizer(
        preprocessor=lambda text: re.sub(r"\d", "0", text.lower()),
        token_pattern=r"\w+|[^\w\s]",
        ngram_range=(1, 2),
        max_features=30_000,
        sublinear_tf=True,
    ).fit_transform(texts)
    own = np.eye(labels.max() + 1)[labels]
    # Each class is dealt out in turn, so that every fit sees all. A class of one row stays hard.
    ranks = own.cumsum(axis=0)[own > 0]
    folds = np.where(own.sum(axis=0)[labels] > 1, ranks % _FOLDS, -1)
    guesses = own.copy()
    for held in (folds == fold for fold in np.unique(folds[folds >= 0])):
        linear = LogisticRegression(alpha=0.1, class_weight="balanced", max_iter=1000)
        guesses[held] = linear.fit(words[~held], labels[~held]).predict_proba(words[held])
    return np.asarray((1 - LINEAR_SHARE) * own + LINEAR_SHARE * guesses, np.float32)
