"""The student beside the fastest classifiers that people use, and `label` beside unpacking."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import batched

import fasttext
import numpy as np
import pyarrow as pa
from model2vec import StaticModel

import ctprep
from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import CTPREP, best, call, command, least

TRAINING_POSTS = 7000
WARM_UP = 20_000
TURN = 2000
MOST_POSTS = 100_000


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))


def _copies(texts: Iterable[str]) -> list[str]:
    """A string keeps its UTF-8 once anyone has asked for it."""
    return [text.encode().decode() for text in texts]


def _fasttext(texts: list[str], inputs: Inputs) -> Callable[[list[str]], list[str]]:
    """With word pairs, and otherwise its defaults. Its speed does not depend on its labels."""
    path = inputs.scratch / "fasttext.txt"
    path.write_text("".join(f"__label__{n % 2} {_words(t)}\n" for n, t in enumerate(texts)))
    model = fasttext.train_supervised(str(path), wordNgrams=2, epoch=1, thread=1, verbose=0)
    return lambda split: model.predict(split)[0]


def _model2vec() -> Callable[[list[str]], np.ndarray]:
    """With the cheapest head there is, a linear one."""
    model = StaticModel.from_pretrained("minishlab/potion-base-8M", force_download=False)
    head = np.random.default_rng(0).standard_normal((model.dim, 2), np.float32)
    return lambda texts: (model.encode(texts) @ head).argmax(axis=1)


def students(inputs: Inputs) -> Iterator[Row]:
    """Each post is seen once, so that no cache of texts helps. The sides take turns."""
    texts = list(dict.fromkeys(text for kind in inputs.texts().values() for text in kind))
    random.Random(0).shuffle(texts)
    texts = texts[:MOST_POSTS]
    sides = {
        "fastText": (_fasttext(texts[:TRAINING_POSTS], inputs), lambda t: list(map(_words, t))),
        "Model2Vec": (_model2vec(), _copies),
    }
    for name, folder in inputs.students().items():
        # A student for each, since it remembers the words that it has seen.
        sides[name, "Python"] = (ctprep.Student(folder).predict, _copies)
        sides[name, "Arrow"] = (ctprep.Student(folder).predict, pa.array)
    seconds, counts = dict.fromkeys(sides, 0.0), dict.fromkeys(sides, 0)
    for number, turn in enumerate(batched(texts, TURN, strict=False)):
        for side, (predict, prepare) in sides.items():
            given = prepare(turn)
            time, answers = call(lambda: predict(given))
            if number * TURN >= min(WARM_UP, len(texts) // 5):
                seconds[side], counts[side] = seconds[side] + time, counts[side] + len(answers)
    for name in inputs.students():
        own = {interface: seconds[name, interface] for interface in ("Python", "Arrow")}
        for rival, target in (("fastText", 2.5), ("Model2Vec", 1)):
            shown = f"{counts[name, 'Python']:,} / {counts[rival]:,} labels"
            yield Row(f"`Student`, {name}", "posts", rival, seconds[rival], own, shown, target)


def labels(inputs: Inputs) -> Iterator[Row]:
    for about, files in inputs.archives().items():
        inflate = least(lambda: command(["igzip", "-dc", *files]).cpu)
        for name, folder in inputs.students().items():
            line = [*CTPREP, "label", *files, "--model", folder, "-o"]
            ours = {"CLI": least(lambda: command([*line, inputs.fresh()]).cpu)}
            ours["Python"], manifest = best(
                lambda: ctprep.label(files, inputs.fresh(), model=folder)
            )
            shown = "{kept:,} rows of {read:,} tweets".format(**manifest["counts"])
            work, given = f"`label`, {name}", f"{about} v1.1 gzip"
            yield Row(work, given, "`igzip -dc`", inflate, ours, shown, 3, is_limit=True)
