"""Markers: the words whose counts depend most on the label."""

import re

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2

import ctprep
from ctprep import InputError
from trainer.data.labelled import Rows

# Two or more letters. Numbers are left out, since no single one stands for its kind.
WORD = re.compile(r"\b([^\W\d_]{2,})\b")


def find(rows: Rows, count: int) -> dict[str, float]:
    """The `count` best words by chi-squared, with their scores. English stop words are left out."""
    rows.require_single_label("finding markers")
    words = CountVectorizer(token_pattern=WORD.pattern, stop_words="english")
    try:
        counts = words.fit_transform(ctprep.normalize(rows.texts))
    except ValueError:
        raise InputError("the training texts have no words that could be markers") from None
    scores, _ = chi2(counts, rows.labels)
    names = words.get_feature_names_out()
    return {str(names[n]): float(scores[n]) for n in np.argsort(-scores, kind="stable")[:count]}
