"""The functions of texts beside their rivals. No text occurs twice, except for deduplicating."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import tokie

import ctprep
from benches.rivals import usual_tools
from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import CTPREP, REPEATS, best, call, command, least, rust
from ctprep.hub import model_file
from ctprep.options import DEFAULTS

# What the slowest rivals get. Their time is scaled by the number of characters.
SAMPLE = 8000
MANY = 50_000
TOKENIZERS = {
    "WordPiece": DEFAULTS["instances"]["vocab"],
    "RoBERTa's BPE": "FacebookAI/roberta-base",
    "ModernBERT's BPE": "answerdotai/ModernBERT-base",
    "XLM-R's Unigram": "FacebookAI/xlm-roberta-base",
}


def texts(inputs: Inputs) -> Iterator[Row]:
    kinds = inputs.texts()
    for compare in (_normalising, _splitting, _deduplicating, _tokenising):
        for kind, posts in kinds.items():
            yield from compare(kind, posts, inputs.scratch)


def _stored(texts: list[str], path: Path) -> Path:
    path.write_text(json.dumps(texts))
    return path


def _ours(function: Callable[..., Any], job: str, texts: list[str], scratch: Path) -> dict:
    # Python keeps a string's UTF-8 form once it is asked for, so each try gets new strings.
    def on_a_list() -> float:
        copies = json.loads(path.read_text())
        return call(lambda: function(copies))[0]

    column, path = pa.array(texts), _stored(texts, scratch / "texts.json")
    return {
        "Python": least(on_a_list),
        "Arrow": best(lambda: function(column))[0],
        "Rust": least(lambda: rust(job, path)),
    }


def _agreement(ours: list[Any], theirs: list[Any]) -> str:
    return f"{sum(a == b for a, b in zip(ours, theirs, strict=False)) / len(theirs):.1%} equal"


def _on_a_sample(rival: Callable[[list[str]], list[Any]], texts: list[str]) -> tuple[float, Any]:
    """The rival first fills its tables and caches on other texts."""
    sample = texts[: min(SAMPLE, len(texts) // 2)]
    rival(texts[-len(sample) :])
    seconds, results = call(lambda: rival(sample))
    return seconds * sum(map(len, texts)) / sum(map(len, sample)), results


def _normalising(kind: str, posts: list[str], scratch: Path) -> Iterator[Row]:
    texts = list(dict.fromkeys(posts))
    seconds, expected = _on_a_sample(lambda some: list(map(usual_tools.normalize, some)), texts)
    ours = _ours(ctprep.normalize, "normalize", texts, scratch)
    if len(texts) >= MANY:
        lines = scratch / "lines.txt"
        lines.write_text("".join(text.replace("\n", " ") + "\n" for text in texts))

        def as_a_filter() -> float:
            with lines.open() as file:
                return command([*CTPREP, "normalize"], stdin=file).cpu

        ours["CLI"] = least(as_a_filter)
    shown = _agreement(ctprep.normalize(texts), expected)
    yield Row("`normalize`", f"{len(texts):,} {kind}", "Python, `emoji`", seconds, ours, shown, 100)


def _splitting(kind: str, posts: list[str], scratch: Path) -> Iterator[Row]:
    texts = list(dict.fromkeys(ctprep.normalize(posts)))
    seconds, expected = _on_a_sample(usual_tools.sentencizer(), texts)
    ours = _ours(ctprep.split_sentences, "split", texts, scratch)
    shown = _agreement(ctprep.split_sentences(texts), expected)
    yield Row("`split_sentences`", f"{len(texts):,} {kind}", "spaCy", seconds, ours, shown, 100)


def _deduplicating(kind: str, posts: list[str], scratch: Path) -> Iterator[Row]:
    for rival, function, texts, target in (
        ("rensa", usual_tools.with_rensa, posts[:MANY], 2),
        ("datasketch", usual_tools.with_datasketch, posts[:SAMPLE], 30),
    ):
        seconds, _ = best(lambda: function(texts))
        ours = _ours(ctprep.find_duplicates, "deduplicate", texts, scratch)
        about = f"{len(texts):,} {kind}"
        yield Row(
            "`find_duplicates`", about, rival, seconds, ours, _accuracy(function, texts), target
        )


def _accuracy(rival: Callable[[list[str]], list[int]], texts: list[str]) -> str:
    """Against an exhaustive pass, on bare words so that all three compare the same sets."""
    words = ([word for word in usual_tools.words(text) if word.isascii()] for text in texts)
    bare = [" ".join(own) for own in words if len(own) >= 5]
    everything = set(range(len(bare)))
    true = everything - set(usual_tools.exhaustively(bare))
    ours = {n for n, found in enumerate(ctprep.find_duplicates(bare)) if found is not None}
    theirs = everything - set(rival(bare))
    found = f"{len(ours & true):,} / {len(theirs & true):,} of {len(true):,}"
    return f"{found}; {len(ours - true)} / {len(theirs - true)} others"


def _tokenising(kind: str, posts: list[str], scratch: Path) -> Iterator[Row]:
    for name in TOKENIZERS:
        yield _tokenizer(name, kind, posts, scratch)


def _tokenizer(name: str, kind: str, posts: list[str], scratch: Path) -> Row:
    """All warm their caches on one half of the texts, and are timed once on the other."""
    model = str(model_file(TOKENIZERS[name], "tokenizer.json"))
    texts = list(dict.fromkeys(ctprep.normalize(posts, **ctprep.Tokenizer(model).normalizer)))
    warm, timed = texts[::2], texts[1::2]
    paths = _stored(warm, scratch / "warm.json"), _stored(timed, scratch / "timed.json")

    def own(convert: Callable[[list[str]], Any]) -> float:
        tokenizer, column = ctprep.Tokenizer(model), convert(json.loads(paths[1].read_text()))
        tokenizer.encode(warm)
        return call(lambda: tokenizer.encode(column))[0]

    def by_tokie() -> tuple[float, list[list[int]]]:
        encode = tokie.Tokenizer.from_json(model).encode_batch_flat
        encode(warm, add_special_tokens=False)
        seconds, (flat, lengths) = call(lambda: encode(timed, add_special_tokens=False))
        return seconds, [row.tolist() for row in np.split(flat, np.cumsum(lengths, dtype=int)[:-1])]

    def by_tokenizers() -> tuple[float, list[list[int]]]:
        script = [sys.executable, "-m", "benches.rivals.tokenizers_one"]
        return tuple(json.loads(subprocess.check_output([*script, model, *paths])))

    ours = {
        "Python": least(lambda: own(list)),
        "Arrow": least(lambda: own(pa.array)),
        "Rust": least(lambda: rust("encode", paths[1], paths[0], model)),
    }
    (seconds, expected), rival = min(
        (function(), rival)
        for function, rival in ((by_tokie, "tokie"), (by_tokenizers, "tokenizers 1"))
        for _ in range(REPEATS)
    )
    shown = _agreement(ctprep.Tokenizer(model).encode(timed), expected)
    return Row(name, f"{len(timed):,} {kind}", rival, seconds, ours, shown, 2)
