"""Each tokenizer beside its fastest rival.

In every turn each side starts afresh, warms its caches on one half of the texts, and is timed on
the other. No text occurs twice. Only a rival that gives the same ids counts.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import pyarrow as pa
import tiktoken
import tokenizers as hugging_face
import tokie

import ctprep
from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.rivals.text import agreement, stored
from benches.timing import REPEATS, call, rust
from ctprep.hub import model_file
from ctprep.options import DEFAULTS

MODELS = {
    "WordPiece": DEFAULTS["instances"]["vocab"],
    "RoBERTa's BPE": "FacebookAI/roberta-base",
    "ModernBERT's BPE": "answerdotai/ModernBERT-base",
    "XLM-R's Unigram": "FacebookAI/xlm-roberta-base",
    "BERTweet's BPE": None,
}
GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

type Timing = tuple[float, list[list[int]]]


class Work(NamedTuple):
    """The model as ctprep and as the rivals read it, and the files of the two halves."""

    ours: str
    theirs: str
    warm: Path
    timed: Path

    def halves(self) -> list[list[str]]:
        """New strings, since Python keeps the UTF-8 form of one that was used."""
        return [json.loads(path.read_text()) for path in (self.warm, self.timed)]


def tokenizers(inputs: Inputs) -> Iterator[Row]:
    kinds = inputs.texts()
    for name, model in MODELS.items():
        if model:
            ours = theirs = str(model_file(model, "tokenizer.json"))
        else:
            ours, theirs = _like_bertweet(kinds["posts"], inputs.fresh("bertweet"))
        for kind, posts in kinds.items():
            normal = ctprep.normalize(posts, **ctprep.Tokenizer(ours).normalizer)
            texts = list(dict.fromkeys(normal))
            warm = stored(texts[::2], inputs.scratch / "warm.json")
            timed = stored(texts[1::2], inputs.scratch / "timed.json")
            yield _compare(name, kind, Work(ours, theirs, warm, timed))


def _like_bertweet(posts: list[str], folder: Path) -> tuple[str, str]:
    """A model in BERTweet's layout, and the same as a `tokenizer.json`, which BERTweet lacks."""
    model = hugging_face.models.BPE(unk_token="<unk>", end_of_word_suffix="</w>")
    learner = hugging_face.Tokenizer(model)
    learner.pre_tokenizer = hugging_face.pre_tokenizers.WhitespaceSplit()
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    trainer = hugging_face.trainers.BpeTrainer(
        vocab_size=64_000, special_tokens=specials, end_of_word_suffix="</w>", show_progress=False
    )
    learner.train_from_iterator(ctprep.normalize(posts[::2], style="bertweet"), trainer)
    learnt = json.loads(learner.to_str())["model"]
    pieces = sorted(learnt["vocab"], key=learnt["vocab"].get)[len(specials) :]
    tokens = (piece[:-4] if piece.endswith("</w>") else f"{piece}@@" for piece in pieces)
    folder.mkdir()
    (folder / "vocab.txt").write_text("".join(f"{token} 1\n" for token in tokens))
    (folder / "bpe.codes").write_text("".join(f"{a} {b} 1\n" for a, b in learnt["merges"]))
    learner.save(theirs := str(folder / "rivals.json"))
    return str(folder / "vocab.txt"), theirs


def _compare(name: str, kind: str, work: Work) -> Row:
    _, expected = _ctprep(work, list)
    rivals = {"tokenizers 1": _tokenizers_one, "tokie": _tokie, "tokenizers 0.23": _tokenizers}
    rivals |= {"tiktoken": _tiktoken} if name == "RoBERTa's BPE" else {}
    theirs, shown = {}, {}
    for rival, run in rivals.items():
        seconds, ids = run(work)
        if not ids:
            continue
        shown[rival] = agreement(expected, ids)
        click.echo(f"{name}, {kind}: {rival} takes {seconds:.3f} s, {shown[rival]}", err=True)
        if sum(map(list.__eq__, expected, ids, strict=True)) >= 0.99 * len(expected):
            theirs[rival] = seconds
    rival = min(theirs, key=theirs.__getitem__)
    # In turns, so that both sides meet the same load on the machine.
    turns = [
        {
            rival: rivals[rival](work)[0],
            "Arrow": _ctprep(work, pa.array)[0],
            "Python": _ctprep(work, list)[0],
            "Rust": rust("encode", work.timed, work.warm, work.ours),
        }
        for _ in range(REPEATS)
    ]
    best = {side: min(turn[side] for turn in turns) for side in turns[0]}
    return Row(name, f"{len(expected):,} {kind}", rival, best.pop(rival), best, shown[rival], 2)


def _ctprep(work: Work, convert: Any) -> Timing:
    tokenizer, (warm, timed) = ctprep.Tokenizer(work.ours), map(convert, work.halves())
    tokenizer.encode(warm)
    return call(lambda: tokenizer.encode(timed))


def _tokenizers_one(work: Work) -> Timing:
    script = [sys.executable, "-m", "benches.rivals.tokenizers_one"]
    return tuple(json.loads(subprocess.check_output([*script, work.theirs, work.warm, work.timed])))


def _tokenizers(work: Work) -> Timing:
    encode = hugging_face.Tokenizer.from_file(work.theirs).encode_batch_fast
    warm, timed = work.halves()
    encode(warm, add_special_tokens=False)
    seconds, encodings = call(lambda: encode(timed, add_special_tokens=False))
    return seconds, [encoding.ids for encoding in encodings]


def _tokie(work: Work) -> Timing:
    """It has no call for a batch. Where it refuses a model or a text, it gives no ids."""
    warm, timed = work.halves()
    try:
        encode = tokie.Tokenizer.from_file(work.theirs).encode
        list(map(encode, warm))
        seconds, rows = call(lambda: list(map(encode, timed)))
    except tokie.TokieError as refusal:
        click.echo(f"tokie: {refusal}", err=True)
        return float("inf"), []
    return seconds, [row.tolist() for row in rows]


def _tiktoken(work: Work) -> Timing:
    """It numbers tokens in the order of their merges. Turning those into ids is not timed."""
    model = json.loads(Path(work.theirs).read_text())["model"]
    visible = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
    others = (byte for byte in range(256) if byte not in visible)
    spelt = {chr(b): b for b in visible} | {chr(n): b for n, b in enumerate(others, 256)}
    tokens = [*spelt, *(merge.replace(" ", "") for merge in model["merges"])]
    ranks = {bytes(map(spelt.__getitem__, token)): rank for rank, token in enumerate(tokens)}
    encoding = tiktoken.Encoding("", pat_str=GPT2_PATTERN, mergeable_ranks=ranks, special_tokens={})
    warm, timed = work.halves()
    list(map(encoding.encode_ordinary, warm))
    seconds, rows = call(lambda: list(map(encoding.encode_ordinary, timed)))
    return seconds, [[model["vocab"][tokens[rank]] for rank in row] for row in rows]
