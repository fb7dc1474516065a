"""Shards and the stream. The rivals take some of the posts; their time is scaled by the count."""

import json
import os
import random
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import ctprep
from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import CTPREP, best, call, command, least, rust
from ctprep.hub import vocabulary_file
from ctprep.options import DEFAULTS

OPTIONS = DEFAULTS["instances"]
BATCH = 256


def instances(inputs: Inputs) -> Iterator[Row]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    corpora = inputs.corpora()
    for compare in (_shards, _stream):
        for name, corpus in reversed(corpora.items()):
            posts = pl.read_parquet(corpus / "train")["sentences"]
            yield compare(f"{len(posts):,} {name} posts", corpus, posts.shuffle(0), inputs)


def _shards(about: str, corpus: Path, posts: pl.Series, inputs: Inputs) -> Row:
    vocab = vocabulary_file(None)

    def in_python() -> float:
        output = inputs.fresh()
        return call(lambda: ctprep.make_instances(corpus, output, vocab=vocab))[0]

    line = [*CTPREP, "make-instances", corpus, "--vocab", vocab, "-o"]
    ours = {
        "CLI": least(lambda: command([*line, inputs.fresh()]).cpu),
        "Python": least(in_python),
        "Rust": least(lambda: rust("make-instances", inputs.fresh(), corpus, vocab)),
    }
    counts = json.loads((inputs.scratch / "out/manifest.json").read_text())["counts"]
    count = sum(split["instances"] for split in counts.values())
    text = inputs.scratch / "sentences.txt"
    text.write_text("\n\n".join("\n".join(post) for post in posts[:3000].to_list()))
    seconds, theirs = _create_pretraining_data(text, vocab, inputs.scratch / "rival.tfrecord")
    rival, shown = "`create_pretraining_data`", f"{count:,} / {theirs:,} instances"
    return Row("`make-instances`", about, rival, seconds * count / theirs, ours, shown, 200)


def _create_pretraining_data(text: Path, vocab: Path, output: Path) -> tuple[float, int]:
    """Its CPU time without the import of TensorFlow, and the number of instances."""
    from official.nlp.data import create_pretraining_data as official
    from official.nlp.tools.tokenization import FullTokenizer

    names = "max_seq_length dupe_factor short_seq_prob masked_lm_prob max_predictions"
    length, *_, masks = settings = [OPTIONS[name] for name in names.split()]

    def work() -> int:
        tokenizer, process = FullTokenizer(str(vocab)), official.get_processor_text_fn(False, True)
        made = official.create_training_instances(
            [str(text)], tokenizer, process, *settings, random.Random(1), True
        )
        official.write_instance_to_example_files(
            made, tokenizer, length, masks, [str(output)], False, False
        )
        return len(made)

    return call(work)


def _stream(about: str, corpus: Path, posts: pl.Series, _: Inputs) -> Row:
    """We tokenise and pair within the time. The collator gets rows that are ready."""
    from transformers import AutoTokenizer, DataCollatorForLanguageModeling

    tokenizer, vocab = AutoTokenizer.from_pretrained(OPTIONS["vocab"]), vocabulary_file(None)
    collate = DataCollatorForLanguageModeling(
        tokenizer,
        whole_word_mask=True,
        return_tensors="np",
        mask_replace_prob=1,
        random_replace_prob=0,
    )
    encoded = tokenizer(
        posts[:10_000].list.join(" ").to_list(),
        return_offsets_mapping=True,
        return_special_tokens_mask=True,
        padding="max_length",
        truncation=True,
        max_length=OPTIONS["max_seq_length"],
    )
    rows = [dict(zip(encoded, row, strict=True)) for row in zip(*encoded.values(), strict=True)]
    seconds, _ = best(lambda: [collate(rows[n : n + BATCH]) for n in range(0, len(rows), BATCH)])
    own, count = best(
        lambda: sum(len(b["input_ids"]) for b in ctprep.InstanceStream(corpus, BATCH, vocab=vocab))
    )
    ours = {"Python": own, "Rust": least(lambda: rust("stream", corpus, vocab))}
    rival, shown = "transformers' collator", f"{count:,} / {len(rows):,} instances"
    return Row("`InstanceStream`", about, rival, seconds * count / len(rows), ours, shown, 20)
