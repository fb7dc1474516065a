"""The functions of texts beside their rivals. No text occurs twice, except for deduplicating."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

import ctprep
from benches.rivals import usual_tools
from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import CTPREP, best, call, command, least, rust

# What the slowest rivals get. Their time is scaled by the number of characters.
SAMPLE = 8000
MANY = 50_000


def texts(inputs: Inputs) -> Iterator[Row]:
    kinds = inputs.texts()
    for compare in (_normalising, _splitting, _deduplicating):
        for kind, posts in kinds.items():
            yield from compare(kind, posts, inputs.scratch)


def stored(texts: list[str], path: Path) -> Path:
    path.write_text(json.dumps(texts))
    return path


def _ours(function: Callable[..., Any], job: str, texts: list[str], scratch: Path) -> dict:
    # Python keeps a string's UTF-8 form once it is asked for, so each try gets new strings.
    def on_a_list() -> float:
        copies = json.loads(path.read_text())
        return call(lambda: function(copies))[0]

    column, path = pa.array(texts), stored(texts, scratch / "texts.json")
    return {
        "Python": least(on_a_list),
        "Arrow": best(lambda: function(column))[0],
        "Rust": least(lambda: rust(job, path)),
    }


def agreement(ours: list[Any], theirs: list[Any]) -> str:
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
    shown = agreement(ctprep.normalize(texts), expected)
    yield Row("`normalize`", f"{len(texts):,} {kind}", "Python, `emoji`", seconds, ours, shown, 100)


def _splitting(kind: str, posts: list[str], scratch: Path) -> Iterator[Row]:
    texts = list(dict.fromkeys(ctprep.normalize(posts)))
    seconds, expected = _on_a_sample(usual_tools.sentencizer(), texts)
    ours = _ours(ctprep.split_sentences, "split", texts, scratch)
    shown = agreement(ctprep.split_sentences(texts), expected)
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
