"""Calibration, intervals, several labels a post, and what a user is told."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import f1_score
from transformers import pipeline

import ctprep
from support import invoke, write
from trainer import finetune, predict, stress
from trainer.classifier import Classifier
from trainer.data.labelled import DataSet, Rows
from trainer.models.huggingface import Pretrained
from trainer.options import Recipe
from trainer.results import calibration, scores
from trainer.training.finetuning import FineTuner

pytestmark = pytest.mark.usefixtures("here")
WORDS = {"health": "virus", "school": "exam", "sport": "goal"}


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("factor", [0.4, 3])
def test_calibrating_finds_the_factor_by_which_logits_are_too_sure(multi_label, factor):
    draw = np.random.default_rng(0)
    logits = draw.normal(0, 2, (20_000, 3))
    if multi_label:
        truth = draw.random(logits.shape) < expit(logits)
    else:
        truth = draw.multinomial(1, softmax(logits, axis=1)) > 0
    assert calibration.temperature(factor * logits, truth, multi_label) == pytest.approx(
        factor, rel=0.03
    )
    right, wrong = (
        calibration.reliability(calibration.probabilities(own, multi_label), truth, multi_label)
        for own in (logits, factor * logits)
    )
    assert right["error"] < 0.01 < 0.1 < wrong["error"]


def test_the_calibration_error_by_hand():
    found = np.array([[0.95, 0.05], [0.05, 0.95], [0.65, 0.35], [0.35, 0.65]])
    truth = np.eye(2, dtype=bool)[[0, 1, 0, 0]]
    assert calibration.reliability(found, truth, False)["error"] == pytest.approx((0.05 + 0.15) / 2)


def test_the_interval_covers_the_true_f1():
    draw, hits = np.random.default_rng(0), []
    joint = np.array([[0.5, 0.05, 0.03], [0.06, 0.18, 0.02], [0.03, 0.03, 0.1]])
    expected = np.mean(2 * joint.diagonal() / (joint.sum(axis=0) + joint.sum(axis=1)))
    for _ in range(300):
        pairs = np.divmod(draw.choice(9, 400, p=joint.ravel()), 3)
        low, high = scores.luck(*(np.eye(3, dtype=bool)[own] for own in pairs))["macro_f1_interval"]
        hits.append(low <= expected <= high)
    assert 0.92 < np.mean(hits) < 0.98


def test_no_threshold_beats_the_chosen_one_and_a_rare_label_has_the_shared_one():
    draw = np.random.default_rng(0)
    truth = draw.random((600, 3)) < [0.5, 0.1, 0.01]
    found = expit(draw.normal(3 * truth - [1, 3, 3]))
    chosen, cuts = calibration.thresholds(found, truth), np.arange(5, 96) / 100
    for label in (0, 1):
        f1 = {cut: f1_score(truth[:, label], found[:, label] >= cut) for cut in cuts}
        assert f1[chosen[label]] == pytest.approx(max(f1.values()))
    assert chosen[2] == max(cuts, key=lambda cut: f1_score(truth, found >= cut, average="micro"))


@pytest.mark.engine
def test_a_multi_label_set_trains_scores_and_predicts(model):
    draw, rows = random.Random(0), []
    for number in range(400):
        own = draw.sample([*WORDS], draw.randint(1, 2))
        rows.append(f"{' '.join(WORDS[n] for n in own)} and {number},{'|'.join(own)}\n")
    write("rows.csv", "text,labels\n" + "".join(rows))
    said = invoke(
        finetune, "--train", "rows.csv", "--model", model, "--learning-rate", 5e-3, "--epochs", 8
    )
    metrics = json.loads(Path("runs/finetune/metrics.json").read_text())
    assert metrics["labels"] == [*WORDS] and metrics["dev"]["macro_f1"] > 0.95
    assert "learnt nothing" not in said.stderr

    texts, classifier = ["goal virus and 7", "exam and 8"], Classifier.load("runs/finetune/model")
    assert classifier.thresholds == metrics["thresholds"]
    assert classifier.predict(texts) == [("health", "sport"), ("school",)]
    answers = pipeline("text-classification", "runs/finetune/model", top_k=None)(texts)
    theirs = [[own["score"] for own in sorted(row, key=lambda a: a["label"])] for row in answers]
    np.testing.assert_allclose(classifier.probabilities(texts), theirs, atol=1e-5)
    invoke(predict, write("posts.csv", "text\n" + "\n".join(texts)))
    assert ",health|sport," in Path("predictions.csv").read_text()
    assert "needs one" in invoke(stress, "--data", "rows.csv", fails=True).stderr


def test_a_multi_label_model_starts_by_giving_each_label_as_often_as_it_occurs(model, device):
    rows = Rows(["the"] * 20, [("a", "b")] + [("a",)] * 15 + [()] * 4, [])
    tuner = FineTuner(Pretrained.load(model), DataSet({"train": rows}, []), Recipe(), device())
    np.testing.assert_allclose(tuner.classifier.probabilities(["the"]), [[0.8, 0.05]], atol=0.1)


def test_a_model_that_has_learnt_nothing_is_said_to(model, finetuned):
    rows = (f"the {n},{'common' if n % 5 else 'rare'}\n" for n in range(200))
    arguments = ["--train", write("rows.csv", "text,label\n" + "".join(rows)), "--model", model]
    said = invoke(finetune, *arguments, "--learning-rate", 1e-3).stderr
    assert "learnt nothing" in said and "no label but 'common'" in said
    for name in ("report.html", "model/README.md"):
        assert "learnt nothing" in Path("runs/finetune", name).read_text()
        assert "learnt nothing" not in (finetuned / name).read_text()


def test_the_report_shows_a_wrong_label_as_text_and_the_model_is_calibrated(finetuned, tables):
    wrong = "<script>virus</script> virus mask hospital @secret_name,school\n"
    dev = write("dev.csv", Path(tables[1]).read_text() + wrong)
    invoke(
        finetune, "--train", tables[0], "--dev", dev, "--model", finetuned / "model", "--epochs", 1
    )
    page = Path("runs/finetune/report.html").read_text()
    assert "&lt;script&gt;virus" in page and "<script" not in page and "secret_name" not in page
    card = Path("runs/finetune/model/README.md").read_text()
    assert "| dev | 61 | dev.csv |" in card and str(finetuned) not in card

    table, classifier = ctprep.read_labelled(dev), Classifier.load("runs/finetune/model")
    truth = np.array(table.labels)[:, None] == classifier.labels
    assert calibration.temperature(classifier.logits(table.texts), truth, False) == pytest.approx(
        1, abs=1e-3
    )
