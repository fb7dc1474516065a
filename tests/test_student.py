"""The student in the core, against a plain float version."""

import json
import shutil
import subprocess
import sys
from itertools import compress
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from safetensors.numpy import load_file, save_file

import ctprep
from students import plain_probabilities, write_student

pytestmark = pytest.mark.usefixtures("here")
ODD = ["", " ", "@someone", "a", "a b", "😷 Ünïcode 中文 https://t.co/x", "many words " * 500]
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def texts(archive):
    return ODD + next(ctprep.read_posts(archive[0])).texts[:150]


@pytest.mark.parametrize(
    ("model", "shape", "thresholds"),
    [
        ("google-bert/bert-base-uncased", (3, 16, 128, 64), None),
        ("google-bert/bert-base-cased", (1, 7, 32, 5), [0.4, 0.5, 0.6]),
        ("FacebookAI/roberta-base", (5, 8, 96, 33), None),
        ("google-bert/bert-base-uncased", (7, 9, 64, 40), [0.5, 0.5, 0.5]),
    ],
)
def test_the_probabilities_are_those_of_plain_floats(texts, model, shape, thresholds):
    folder = write_student("model", model, ["a", "b", "c"], thresholds, shape=shape, max_tokens=30)
    student = ctprep.Student(folder)
    found = student.probabilities(texts)
    assert found.dtype == np.float32 and found.std(axis=0).min() > 0.01
    assert np.abs(found - plain_probabilities(folder, texts)).max() < 1e-4
    assert (student.labels, student.multi_label) == (["a", "b", "c"], bool(thresholds))
    if thresholds:
        expected = [tuple(compress("abc", row)) for row in found >= student.thresholds]
    else:
        expected = ["abc"[best] for best in found.argmax(axis=1)]
    assert student.predict(texts) == expected


def test_labels_of_real_posts_agree_with_plain_floats(data, vocab):
    texts = ctprep.read_labelled(data / "labelled/vaccine-sentiment/all.csv").texts
    folder = write_student("model", vocab, ["a", "b", "c"])
    expected = plain_probabilities(folder, texts).argmax(axis=1)
    assert np.sort(np.bincount(expected))[-2] > 500
    assert (ctprep.Student(folder).probabilities(texts).argmax(axis=1) == expected).mean() >= 0.999


@pytest.mark.parametrize("thresholds", [None, [0.4, 0.5]])
def test_columns_give_what_lists_do_on_any_thread_count(texts, vocab, thresholds):
    student = ctprep.Student(write_student("model", vocab, thresholds=thresholds))
    many = [None, *texts] * 30
    answers, shares = student.predict(many, threads=1), student.probabilities(many, threads=1)
    assert answers[0] is None and np.isnan(shares[0]).all() and shares.shape == (len(many), 2)
    assert student.probabilities(many, threads=3).tobytes() == shares.tobytes()
    listed = [list(answer) if isinstance(answer, tuple) else answer for answer in answers]
    rows = [None if text is None else row for text, row in zip(many, shares.tolist(), strict=True)]
    for column in (pa.array(many), pa.chunked_array([many[:9], many[9:]]), pl.Series("t", many)):
        for method, expected in [(student.predict, listed), (student.probabilities, rows)]:
            found = method(column)
            assert isinstance(found, pa.Array if isinstance(column, pa.Array) else type(column))
            assert pl.Series(found).to_list() == expected
    assert student.predict([]) == [] and student.probabilities([]).shape == (0, 2)
    with pytest.raises(TypeError, match="list of texts"):
        student.predict("one text")


def test_the_stored_student_gives_its_stored_bytes_with_no_framework():
    """They were stored on one processor, and hold for all."""
    code = """
import sys, ctprep
ctprep.label(sys.argv[1] + "/labelled.jsonl", model=sys.argv[1] + "/student")
assert not {"tensorflow", "jax", "keras", "torch", "numpy", "trainer"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code, STORED / "2"], check=True)
    stored = pl.read_parquet(STORED / "2/labels/*.parquet")
    assert pl.read_parquet("labels/*.parquet").equals(stored)
    assert ctprep.verify(STORED / "2/labels").faults == []
    texts = next(ctprep.read_posts(STORED / "2/labelled.jsonl")).texts
    expected = plain_probabilities(STORED / "2/student", texts)
    assert np.abs(stored.select("^prob_.*$").to_numpy() - expected).max() < 1e-4
    shutil.copytree(STORED / "2/labels", "older")
    with pytest.raises(ctprep.OutputError, match="not among these inputs"):
        ctprep.label(STORED / "2/labelled.jsonl", "older", model=STORED / "2/student")


def with_config(change):
    def damage():
        config = json.loads(Path("model/config.json").read_text())
        change(config)
        Path("model/config.json").write_text(json.dumps(config))

    return damage


def with_tensor(name, change):
    def damage():
        weights = load_file("model/model.safetensors")
        changed = change(weights.pop(name))
        save_file(weights | ({} if changed is None else {name: changed}), "model/model.safetensors")

    return damage


def cut(name, size):
    return lambda: Path("model", name).write_bytes(Path("model", name).read_bytes()[:size])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: shutil.rmtree("model"), "no such folder.*trainer.distil"),
        (Path("model/config.json").unlink, "config.json.*trainer.distil"),
        (Path("model/model.safetensors").unlink, "model.safetensors.*Copy"),
        (cut("config.json", 20), "config.json: it is damaged"),
        (cut("model.safetensors", -9), "model.safetensors: it is damaged"),
        (cut("model.safetensors", 0), "model.safetensors: it is damaged"),
        (with_config(lambda c: c.update(model_type="bert")), "bert is no student"),
        (with_config(lambda c: c["ctprep"].update(format_version=2)), "newer ctprep"),
        (with_config(lambda c: c["ctprep"].update(thresholds=[0.5])), "thresholds"),
        (with_config(lambda c: c["ctprep"].pop("normalizer")), "normalizer"),
        (with_config(lambda c: c["id2label"].update({"1": "x", "0": "x"})), "id2label"),
        (with_config(lambda c: c["id2label"].update({"2": "x"})), "output.weight"),
        (with_tensor("hidden.bias", lambda _: None), "lacks hidden.bias"),
        (with_tensor("embeddings", lambda own: own[:5]), "5 embeddings"),
        (with_tensor("embeddings", lambda own: own * np.float32("nan")), "no numbers"),
        (with_tensor("embeddings", lambda own: own.astype("f2")), "not float32"),
        (with_tensor("convolution.weight", lambda own: own[:2]), "width 2"),
    ],
)
def test_a_damaged_or_wrong_model_is_named(damage, message):
    shutil.copytree(STORED / "2/student", "model")
    damage()
    with pytest.raises(ctprep.InputError, match=message):
        ctprep.Student("model")
