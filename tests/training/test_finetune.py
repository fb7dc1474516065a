import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import ctprep
from support import invoke, write
from trainer import evaluate, predict, stress
from trainer import finetune as command
from trainer.classifier import Classifier
from trainer.data import labelled
from trainer.engines import device
from trainer.models.huggingface import Pretrained
from trainer.options import Recipe, Tables
from trainer.results.scores import score
from trainer.training.finetuning import FineTuner, finetune

pytestmark = pytest.mark.usefixtures("here")


def read_csv(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


def test_it_learns_and_reports(finetuned):
    metrics = json.loads((finetuned / "metrics.json").read_text())
    assert metrics["kept_epoch"] == 6
    assert metrics["dev"]["macro_f1"] > 0.95 and metrics["test"]["accuracy"] > 0.95
    header, *rows = read_csv(finetuned / "confusion-test.csv")
    assert header[1:] == [row[0] for row in rows] == ["'=sport", "health", "school"]
    assert [sum(map(int, row[1:])) for row in rows] == [10, 10, 10]
    assert not (finetuned / "checkpoints").exists()


@pytest.mark.engine
def test_transformers_gives_the_same_labels_and_probabilities(finetuned):
    folder = str(finetuned / "model")
    theirs, report = AutoModelForSequenceClassification.from_pretrained(
        folder, output_loading_info=True
    )
    assert not any(report.values())
    texts = ["the VIRUS @who 😷", "", "goal " * 200, "exam"] * 70
    inputs = AutoTokenizer.from_pretrained(folder)(
        ctprep.normalize(texts), padding=True, truncation=True, return_tensors="pt"
    )
    with torch.no_grad():
        expected = theirs(**inputs).logits.softmax(-1)
    ours = Classifier.load(folder)
    np.testing.assert_allclose(ours.probabilities(texts), expected, atol=1e-5)
    assert ours.predict(texts) == [theirs.config.id2label[n] for n in expected.argmax(-1).tolist()]


def test_scores_by_hand():
    found = score(list("aaabbc"), list("aabbbb"), list("abc"))
    assert [row["f1"] for row in found["per_class"].values()] == pytest.approx([0.8, 2 / 3, 0])
    assert found["macro_f1"] == pytest.approx((0.8 + 2 / 3) / 3)
    assert found["weighted_f1"] == pytest.approx((3 * 0.8 + 2 * 2 / 3) / 6)
    assert found["accuracy"] == found["micro_f1"] == pytest.approx(4 / 6)
    assert found["confusion"] == [[2, 1, 0], [0, 2, 0], [0, 1, 0]]


def test_an_interrupted_run_resumes_and_keeps_the_best_epoch(monkeypatch, noisy_model, tables):
    model = noisy_model
    recipe, train_epoch = Recipe(learning_rate=1e-2, epochs=8, keep="best"), FineTuner.train_epoch
    unbroken = finetune(Tables(*tables), model, "unbroken", recipe)
    f1 = [epoch["dev"]["macro_f1"] for epoch in unbroken["epochs"]]
    assert unbroken["kept_epoch"] == 1 + f1.index(max(f1)) < 8

    def interrupted(self, progress):
        if self.epoch == 1:
            raise KeyboardInterrupt
        return train_epoch(self, progress)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(FineTuner, "train_epoch", interrupted)
        finetune(Tables(*tables), model, "resumed", recipe, overwrite=True)
    with monkeypatch.context() as patch:
        patch.setattr(FineTuner, "train_epoch", lambda s, p: s.epoch and train_epoch(s, p))
        assert finetune(Tables(*tables), model, "resumed", recipe, overwrite=True) == unbroken
    assert Pretrained.load("resumed/model").checksum == Pretrained.load("unbroken/model").checksum


def test_bad_rows_stop_it_by_line_unless_skipped(model):
    rows = [f"text number {n},{'ab'[n % 2]}" for n in range(40)]
    rows[3:6] = ["has none,", "alone here,0.666", "too,many,cells"]
    write("rows.csv", "\n".join(["text,label", *rows]))
    arguments = ["--train", "rows.csv", "--model", model, "--epochs", 1]
    refusal = invoke(command, *arguments, fails=True).stderr
    for part in (
        "line 5: the row has no label",
        "line 6: the label '0.666' occurs only once",
        "line 7",
    ):
        assert part in refusal
    assert "Macro F1" in invoke(command, *arguments, "--skip-bad-rows").stdout
    counts = json.loads(Path("runs/finetune/manifest.json").read_text())["counts"]
    assert (counts["train"] + counts["dev"], len(counts["skipped"])) == (37, 3)


def test_a_dev_label_that_training_lacks_is_named(tables):
    dev = write("dev.csv", "text,label\nvirus here,health\nvirus there,wealth\n")
    with pytest.raises(ctprep.InputError, match="line 3: the label 'wealth' is not in"):
        labelled.load(Tables(tables[0], str(dev)), seed=0)


def test_the_split_is_stratified_and_keeps_copies_of_a_text_together():
    rows = [
        f"Text {n} @user{copy},{'a' if n < 180 else 'b'}\n" for n in range(200) for copy in (0, 1)
    ]
    write("rows.csv", "text,label\n" + "".join(rows))
    train, dev = labelled.load(Tables("rows.csv"), seed=0).splits.values()
    assert Counter(dev.labels) == {"a": 36, "b": 4} and len(train) == 360
    assert not set(ctprep.normalize(train.texts)) & set(ctprep.normalize(dev.texts))


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("sst2/train.tsv", 67_349),
        ("sst2/dev.tsv", 872),
        ("semeval2016/train.tsv", 6_000),
        ("semeval2016/dev.tsv", 1_999),
        ("covid-fake-news/train.csv", 6_420),
        ("covid-fake-news/dev.csv", 2_140),
    ],
)
def test_published_sets_load_whole(data, name, count):
    loaded = labelled.load(Tables(str(data / "labelled" / name)), seed=0)
    assert sum(map(len, loaded.splits.values())) == count and len(loaded.labels) in (2, 3)


def test_the_two_broken_rows_of_the_vaccine_set_are_named(data):
    path = str(data / "labelled/vaccine-sentiment/all.csv")
    loaded = labelled.load(Tables(path, skip_bad_rows=True), seed=0)
    assert sum(map(len, loaded.splits.values())) == 9_999
    assert ["no label" in loaded.skipped[0], "only once" in loaded.skipped[1]] == [True, True]


def test_several_files_are_all_taken_with_one_spelling_of_each_class(model):
    write(
        "a.csv", "text,label\n" + "".join(f"first {n},{n % 2}\n" for n in range(20)) + "one,Rare\n"
    )
    write(
        "b.csv",
        "text,label\n" + "".join(f"second {n},{n % 2}.0\n" for n in range(10)) + "two,rare\n",
    )
    write("c.csv", "text,label\nthird,RARE\nfourth,1.0\n")
    write("d.csv", "text,label\nfifth,0\n")
    files = [
        "--train",
        "a.csv",
        "--train",
        "b.csv",
        "--train",
        "./a.csv",
        "--dev",
        "c.csv",
        "--dev",
        "d.csv",
    ]
    assert (
        "Rows: 32 train, 3 dev" in invoke(command, *files, "--model", model, "--epochs", 1).stderr
    )
    assert Pretrained.load("runs/finetune/model").labels == ["0", "1", "rare"]
    understood = json.loads(Path("runs/finetune/manifest.json").read_text())["understood"]
    assert [(kind["file"], kind["label"]) for kind in understood["dev"]] == [
        (name, ["label"]) for name in ("c.csv", "d.csv")
    ]
    refusal = invoke(command, *files, "--model", model, "--model", "other", fails=True).stderr
    assert "--model takes one value" in refusal


def test_one_text_is_not_taken_for_a_list_of_characters(finetuned):
    with pytest.raises(TypeError, match="a list of texts"):
        Classifier.load(str(finetuned / "model")).predict("a post")


def test_a_classifier_without_its_pooler_is_refused(finetuned):
    path = Path(shutil.copytree(finetuned / "model", "model"), "model.safetensors")
    stored = safetensors.numpy.load_file(path)
    safetensors.numpy.save_file({n: w for n, w in stored.items() if "pooler" not in n}, path)
    with pytest.raises(ctprep.InputError, match=r"lacks bert\.pooler\.dense\.weight"):
        Classifier.load("model")


def test_every_command_that_can_take_long_says_so_at_its_start(
    monkeypatch, finetuned, model, tables
):
    monkeypatch.setattr(device, "_LONG_SECONDS", 0)
    classifier, short = ["--model", finetuned / "model"], ["--model", model, "--epochs", 1]
    for module, arguments, work in (
        (command, ["--train", tables[1], *short], "2 steps"),
        (
            evaluate,
            ["--data", tables[1], *short, *classifier, "--repeats", 2],
            "4 runs like the first",
        ),
        (predict, [tables[1], *classifier], "each 100,000 posts"),
        (stress, ["--data", tables[1], *classifier, "--words", 2, "--max-words", 1], "the search"),
    ):
        said = invoke(module, *arguments).stderr
        assert said.count("will take roughly") == said.count(f"{work} will take roughly") == 1
