import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import chisquare
from transformers import pipeline

import ctprep
from ctprep._core import Instances
from support import invoke, write
from trainer import augment, stress
from trainer.classifier import Classifier
from trainer.data import labelled
from trainer.data.labelled import Rows
from trainer.models.huggingface import Pretrained
from trainer.options import Recipe, Tables
from trainer.results.scores import score
from trainer.shortcuts import defence, markers
from trainer.shortcuts.filling import replace_markers
from trainer.shortcuts.softening import soften
from trainer.shortcuts.spans import SpanInserter
from trainer.shortcuts.triggers import Trial, insert
from trainer.training.finetuning import finetune

pytestmark = pytest.mark.usefixtures("here")
TINY = "google/bert_uncased_L-2_H-128_A-2"
TOPIC_WORDS = {
    "virus",
    "hospital",
    "vaccine",
    "mask",
    "teacher",
    "exam",
    "class",
    "lesson",
    "goal",
    "match",
    "team",
    "coach",
}


def test_markers_are_the_words_of_highest_chi_squared(tables):
    rows, _ = labelled.read_training(Tables(tables[0]))
    found = markers.find(Rows([f"{t} everywhere" for t in rows.texts], rows.labels, rows.ids), 12)
    assert found.keys() == TOPIC_WORDS and list(found.values()) == sorted(found.values())[::-1]
    for word, value in found.items():
        pairs = list(zip(rows.texts, rows.labels, strict=True))
        counts = [
            sum(t.split().count(word) for t, own in pairs if own == label)
            for label in set(rows.labels)
        ]
        assert value == pytest.approx(chisquare(counts).statistic)


@pytest.mark.engine
def test_a_marker_becomes_the_likeliest_whole_word_that_is_no_marker(device):
    texts = [
        "The capital of France is PARIS. @a",
        "no marker in parisian",
        "city " * 300 + "of paris!",
    ]
    banned = {"paris", "france"}
    first, second, third = replace_markers(texts, banned, Pretrained.load(TINY), device())
    with torch.no_grad():
        guesses = pipeline("fill-mask", TINY, top_k=200)(
            "the capital of [MASK] is [MASK]. twitteruser"
        )
    words = [
        next(
            w
            for w in (g["token_str"] for g in slot)
            if w.isalpha() and len(w) > 1 and w not in banned
        )
        for slot in guesses
    ]
    assert first == "the capital of {} is {}. twitteruser".format(*words)
    assert second == texts[1]
    assert re.fullmatch(r"(city ){300}of (?!paris)\w+!", third)


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet"])
def test_augment_doubles_the_table_and_a_split_keeps_each_copy_with_its_original(
    model, tables, name
):
    shown = invoke(
        augment, "--train", tables[0], "--model", model, "--markers", 12, "-o", name
    ).stdout
    assert {line.split()[0] for line in shown.splitlines()[1:]} == TOPIC_WORDS
    before, after = ctprep.read_labelled(tables[0]), ctprep.read_labelled(name)
    assert after.texts[:300] == before.texts and after.labels[:300] == before.labels
    assert after.labels[:300] == after.labels[300:]
    for original, copy in zip(before.texts, after.texts[300:], strict=True):
        for old, new in zip(original.split(), copy.split(), strict=True):
            assert new not in TOPIC_WORDS and (new == old or old in TOPIC_WORDS)
    train, dev = labelled.load(Tables(name), seed=0).splits.values()
    assert len(dev) >= 40 and not set(train.ids) & set(dev.ids)


def test_finetune_augments_only_what_it_trains_on_and_needs_a_masked_lm(model, tables, finetuned):
    recipe = Recipe(epochs=1, augment="markers")
    results = finetune(Tables(tables[0]), model, "out", recipe)
    assert set(results["markers"]) == TOPIC_WORDS
    assert sum(row["rows"] for row in results["dev"]["per_class"].values()) == 30
    with pytest.raises(ctprep.InputError, match="--fill-model"):
        finetune(Tables(tables[0]), str(finetuned / "model"), "other", recipe)


def test_the_clean_view_of_an_altered_row_is_the_row(finetuned, tables, device):
    classifier = Classifier.load(str(finetuned / "model"))
    table, _ = labelled.read_training(Tables(tables[1]))
    texts = table.texts
    rows = classifier.encode(texts)
    inserter = SpanInserter(table, dict.fromkeys(TOPIC_WORDS, 1), classifier.model)
    altered, spans = inserter.alter(rows, 40, random.Random(0))
    topics = {classifier.model.tokenizer.tokens.index(word) for word in TOPIC_WORDS}
    for row, ids, (start, stop) in zip(rows, altered, spans, strict=True):
        assert ids[:start] + ids[stop:] == row
        assert 1 <= stop - start <= 4 and topics & set(ids[start:stop])

    batch = device().packer(40).pack(Instances(altered, []))
    clean = defence.clean_view(batch, spans)
    batch |= {"owners": clean["clean_owners"], "positions": clean["clean_positions"]}
    logits = classifier.network.compile(lambda bert, own: {"": bert.classify(own)})(batch)[""]
    order = batch["instances"]
    expected = classifier.probabilities(texts)[order[order >= 0]]
    np.testing.assert_allclose(softmax(logits[order >= 0], axis=1), expected, atol=1e-5)


def test_a_class_with_weak_signs_gets_spans_too(model):
    start = Pretrained.load(model)
    table = Rows(["virus", "exam"] * 5, ["a", "b"] * 5, [])
    inserter = SpanInserter(table, {"virus": 16, "exam": 1}, start)
    altered, _ = inserter.alter([start.enclose([])] * 2000, 8, random.Random(0))
    assert np.mean(
        np.array(altered)[:, 1] == start.tokenizer.tokens.index("exam")
    ) == pytest.approx(0.2, abs=0.03)


def test_softening_doubts_the_label_that_no_words_explain():
    texts = [f"{['virus mask', 'exam class'][n % 2]} {n}" for n in range(40)] + ["goal"]
    labels = np.array([1] + [n % 2 for n in range(1, 40)] + [2], np.int32)
    targets = soften(texts, labels)
    own = targets[np.arange(len(labels)), labels]
    np.testing.assert_allclose(targets.sum(axis=1), 1, atol=1e-6)
    assert 0.5 <= own[0] < 0.6 and own[1:].min() > 0.8 and own[-1] == 1


@pytest.mark.engine
def test_counter_removes_a_shortcut_of_three_classes(model):
    """A post is about what it says five times, and yet one stray word sways a plain model."""
    draw = random.Random(0)
    topics = {"a": ["virus", "mask"], "b": ["exam", "class"], "none": ["that", "this"]}

    def rows(count):
        for label in [*topics] * count:
            words = draw.choices(["the", "to", "of", "and"], k=6) + draw.choices(
                topics[label], k=5 * (label != "none")
            )
            yield f"{' '.join(draw.sample(words, len(words)))},{label}\n"

    files = [
        str(write(name, "text,label\n" + "".join(rows(n)))) for name, n in (("t", 200), ("d", 30))
    ]
    flipped = {}
    for how in ("none", "counter"):
        results = finetune(Tables(*files), model, how, Recipe(5e-3, epochs=8, augment=how))
        assert results["dev"]["accuracy"] > 0.95
        trial = Trial(Classifier.load(f"{how}/model"), labelled.read_training(Tables(files[1]))[0])
        flipped[how] = trial.run("virus mask", "start")["flipped"]
    assert flipped["counter"] < 0.05 < 0.2 < flipped["none"]


def test_stress_reports_what_the_phrase_does_at_each_position(finetuned, tables):
    assert [insert("a b c d", "X", at).split().index("X") for at in ("start", "middle", "end")] == [
        0,
        2,
        4,
    ]
    phrase, model = "<b> virus mask virus mask vaccine", str(finetuned / "model")
    shown = invoke(stress, "--model", model, "--data", tables[1], "--trigger", phrase).stdout
    found = json.loads(Path("runs/stress/results.json").read_text())["triggers"][phrase]["end"]
    classifier, rows = Classifier.load(model), ctprep.read_labelled(tables[1])
    before, after = (
        classifier.predict([text + end for text in rows.texts]) for end in ("", f" {phrase}")
    )
    assert found["per_class"] == score(rows.labels, after, classifier.labels)["per_class"]
    assert found["flipped"] == np.mean(np.array(before) != after) > 0.1
    assert f"{found['flipped']:.1%}" in shown and "→ health" in shown
    page = Path("runs/stress/report.html").read_text()
    assert "<mark>&lt;b&gt; virus" in page and "<b> virus" not in page


def test_rows_that_the_model_was_trained_on_are_left_out_or_refused(finetuned, tables):
    arguments = ["--model", finetuned / "model", "--trigger", "virus", "--data", tables[0]]
    assert "trained on every row" in invoke(stress, *arguments, fails=True).stderr
    assert "Left out 300 of 360" in invoke(stress, *arguments, "--data", tables[1]).stderr
    assert json.loads(Path("runs/stress/results.json").read_text())["rows"] == 60
    assert "300 more were left out" in Path("runs/stress/report.html").read_text()


def test_the_search_finds_the_planted_words_and_reports_on_other_rows(finetuned, tables):
    table = ctprep.read_labelled(tables[0])
    rows = (f"{text} you you you,{label}\n" for text, label in zip(*table[1:3], strict=True))
    data = write("unseen.csv", "text,label\n" + "".join(rows))
    invoke(stress, "--model", finetuned / "model", "--data", data)
    results = json.loads(Path("runs/stress/results.json").read_text())
    assert results["rows"] + results["searched_rows"] == 300
    assert sum(row["rows"] for row in results["clean"]["per_class"].values()) == results["rows"]
    assert [len(phrase.split()) for phrase in results["triggers"]] == [1] * 4 + [2] * 4 + [3] * 4
    assert {word for phrase in results["triggers"] for word in phrase.split()} <= TOPIC_WORDS
    assert max(trials["start"]["flipped"] for trials in results["triggers"].values()) > 0.3
