import csv
import json
import random
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import ctprep
from support import invoke, write
from trainer import distil, finetune, relabel, stress
from trainer.classifier import Classifier, EncoderClassifier
from trainer.data import pool, trained
from trainer.data.padding import Padded
from trainer.models.huggingface import Pretrained
from trainer.options import Hardware
from trainer.training.student_training import StudentInTraining

pytestmark = pytest.mark.usefixtures("here")

WORDS = ["virus", "hospital", "vaccine", "mask", "teacher", "exam", "class", "goal", "match"]


def posts(count, seed=0):
    draw = random.Random(seed)
    return [
        " ".join([*draw.choices(WORDS, k=2), *(str(draw.randrange(99)) for _ in range(4))])
        for _ in range(count)
    ]


def read_json(path):
    return json.loads(Path(path).read_text())


@pytest.fixture(scope="module")
def archive(tmp_path_factory, tables):
    """Other posts, and every text of dev and test."""
    held = [text for table in tables[1:] for text in ctprep.read_labelled(table).texts]
    rows = [
        {"id": str(10**18 + n), "text": text, "created_at": f"2020-03-{1 + n % 28:02}T00:00:00Z"}
        for n, text in enumerate(posts(400) + held)
    ]
    return write(tmp_path_factory.mktemp("archive") / "posts.jsonl", rows)


@pytest.fixture(scope="module")
def distilled(tmp_path_factory, finetuned, archive):
    folder = tmp_path_factory.mktemp("distil")
    invoke(distil, "--model", finetuned / "model", "--posts", archive, "-o", folder)
    return folder


@pytest.fixture
def asked(monkeypatch):
    """Every text that an encoder computes."""
    texts, logits = [], EncoderClassifier.logits
    monkeypatch.setattr(
        EncoderClassifier, "logits", lambda self, own: texts.extend(own) or logits(self, own)
    )
    return texts


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.integers(0, 9), max_size=40), min_size=1, max_size=60),
    st.integers(1, 9),
    st.integers(1, 3),
    st.booleans(),
)
def test_padded_batches_hold_every_post_once(rows, size, replicas, shuffled):
    found = []
    for batch in Padded(rows, replicas > 1).batches(
        size, replicas, (shuffled and np.random.default_rng(0)) or None
    ):
        for replica, row in np.argwhere(batch["instances"] >= 0):
            entries = batch["entries"][replica, row]
            tokens = batch["tokens"][replica, entries[entries > 0]]
            found.append((batch["instances"][replica, row], tokens.tolist()))
    assert sorted(found) == list(enumerate(rows))


@pytest.mark.engine
def test_the_trainer_the_core_and_pytorch_compute_one_student(finetuned):
    teacher = EncoderClassifier.open(Pretrained.load(str(finetuned / "model")), Hardware())
    student, texts = StudentInTraining(teacher, 0), ["", "virus", "goal " * 200, *posts(200)]
    student.train(texts, teacher.probabilities(texts), 10)
    for name, content in student.export("model", 1.0):
        write(Path(name), content)
    w = {
        n: torch.tensor(a)
        for n, a in safetensors.numpy.load_file("model/model.safetensors").items()
    }

    def plain(ids):
        x, kernel = w["embeddings"][ids].T, w["convolution.weight"].permute(2, 1, 0)
        h = torch.conv1d(x, kernel, w["convolution.bias"], padding="same").relu()
        hidden = torch.cat([h.amax(1), h.mean(1)]) @ w["hidden.weight"] + w["hidden.bias"]
        return (hidden.relu() @ w["output.weight"] + w["output.bias"]).softmax(0)

    found = student.probabilities(texts)
    expected = [plain(ids[1:-1]) for ids in teacher.encode(texts[1:])]
    np.testing.assert_allclose(found[1:], expected, atol=1e-5)
    np.testing.assert_allclose(ctprep.Student("model").probabilities(texts), found, atol=5e-3)


def test_the_student_learns_from_the_teachers_tables_and_is_shown_beside_it(distilled, finetuned):
    results, teacher = (read_json(run / "metrics.json") for run in (distilled, finetuned))
    assert results["test"]["macro_f1"] > 0.9
    assert results["teacher"]["dev"]["macro_f1"] == teacher["dev"]["macro_f1"]
    assert results["agreement_of_core_and_trainer"] == 1
    assert "Beside its teacher" in (distilled / "report.html").read_text()
    assert ctprep.verify(distilled).faults == []


def test_no_evaluation_text_is_trained_on(distilled, tables):
    assert 390 <= read_json(distilled / "metrics.json")["pool"] <= 400
    held = [text for table in tables[1:] for text in ctprep.read_labelled(table).texts]
    assert not trained.among(str(distilled / "model"), held).any()


def test_the_teacher_is_asked_once_about_a_post(monkeypatch, asked, finetuned, archive, distilled):
    arguments = ["--model", finetuned / "model", "--posts", archive]
    with monkeypatch.context() as patch:
        patch.setattr(StudentInTraining, "train", lambda *_: sys.exit(1))
        invoke(distil, *arguments, "--pool", 100, fails=True)
    assert "--pool" in invoke(distil, *arguments, fails=True).stderr
    invoke(distil, *arguments, "--overwrite")
    assert "Nothing to do" in invoke(distil, *arguments).stderr
    assert len(set(ctprep.normalize(asked))) == len(asked) > 400
    scores = (read_json(Path(run, "metrics.json"))["dev"] for run in ("runs/distil", distilled))
    assert len({own["macro_f1"] for own in scores}) == 1


def test_answers_of_another_teacher_are_not_used(asked, finetuned, archive, distilled, tables):
    shutil.copytree(distilled, "runs/distil")
    config = shutil.copytree(finetuned / "model", Path("other")) / "config.json"
    config.write_text(config.read_text().replace('"max_seq_length": 96', '"max_seq_length": 9'))
    arguments = ["--model", "other", "--posts", archive, "--overwrite", "--epochs", 1]
    assert "pass --train" in invoke(distil, *arguments, fails=True).stderr
    invoke(distil, *arguments, "--train", tables[0])
    assert len(asked) > 400


def test_a_time_limit_that_has_passed_still_gives_a_student(finetuned, archive):
    invoke(distil, "--model", finetuned / "model", "--posts", archive, "--time-limit", "0.01s")
    results = read_json("runs/distil/metrics.json")
    assert results["pool"] == 0 < results["steps"] <= 40


def test_other_training_rows_leave_the_teachers_evaluation_rows_out(finetuned, archive, tables):
    own = shutil.copy(tables[0], "mine.csv")
    invoke(
        distil, "--model", finetuned / "model", "--posts", archive, "--train", own, "--epochs", 1
    )
    assert not trained.among("runs/distil/model", ctprep.read_labelled(tables[2]).texts).any()


def test_a_pool_is_in_the_teachers_style_whatever_the_corpus():
    write(Path("posts.jsonl"), [{"text": "Two NEW cases in Bern, says @ann"}])
    ctprep.build_corpus("posts.jsonl", no_keywords=True, lang="any")
    arguments = ["corpus"], 5, ["new cases"], [], {"cased": True, "style": "cardiff"}, "out"
    assert pool.choose(*arguments) == ["Two NEW cases in Bern, says @user"]
    Path("posts.jsonl").unlink()
    with pytest.raises(ctprep.InputError, match="--style cardiff"):
        pool.choose(*arguments)


def test_a_multi_label_student(model, archive):
    rows = [
        (text, "|".join(sorted({*text.split()} & {"virus", "exam", "goal"})) or "other")
        for text in posts(500, 1)
    ]
    with Path("train.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "labels"), *rows])
    invoke(finetune, "--model", model, "--train", "train.csv", "--learning-rate", 5e-3)
    invoke(distil, "--posts", archive, "--epochs", 20)
    student = Classifier.load("runs/distil/model")
    assert student.thresholds == pytest.approx(read_json("runs/distil/metrics.json")["thresholds"])
    assert student.predict(["virus exam 1 2 3 4", "mask class 5 6 7 8"]) == [
        ("exam", "virus"),
        ("other",),
    ]


def test_other_commands_take_a_student(distilled, archive, tables):
    code = "from trainer.prediction import *; import sys; predict_file(*sys.argv[1:])\n"
    code += "assert 'keras' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", code, archive, distilled / "model", "a.parquet"], check=True
    )
    ctprep.label(archive, model=distilled / "model")
    columns = ["id", "prediction", "source"]
    own = pq.read_table(list(Path("labels").glob("*.parquet")), columns=columns)
    assert pq.read_table("a.parquet", columns=columns).to_pydict() == own.to_pydict()
    invoke(stress, "--model", distilled / "model", "--data", tables[1], "--trigger", "goal goal")
    assert read_json("runs/stress/results.json")["clean"]["macro_f1"] > 0.9
    failed = invoke(finetune, "--model", distilled / "model", "--train", tables[0], fails=True)
    assert "is a student" in failed.stderr


def read_parts(folder):
    return pq.read_table(sorted(Path(folder).glob("*.parquet"))).to_pylist()


def test_the_least_sure_rows_get_the_teachers_answer(asked, distilled, finetuned):
    texts = posts(90, 2) * 2 + posts(120, 3)
    for part in range(3):
        rows = [
            {"id": str(10**18 + n), "text": texts[n], "n": n}
            for n in range(100 * part, 100 * part + 100)
        ]
        write(Path(f"raw/{part}.jsonl"), rows)
    ctprep.label("raw", model=distilled / "model", keep_column="n")
    shown = invoke(relabel, "--model", finetuned / "model", "--share", 0.1).stdout
    assert len(asked) == len(set(asked)) < 30

    before, after = read_parts("labels"), read_parts("relabelled")
    teacher = Classifier.load(finetuned / "model")
    columns = [f"prob_{label}" for label in teacher.labels]

    def margin(number):
        second, first = sorted(before[number][column] for column in columns)[-2:]
        return first - second

    sent = sorted(range(300), key=margin)[:30]
    for number, found in enumerate(teacher.probabilities(texts)):
        expected = before[number]
        if number in sent:
            expected = expected | {
                "prediction": teacher.labels[found.argmax()],
                "source": "teacher",
            }
            expected |= {c: pytest.approx(p, abs=1e-5) for c, p in zip(columns, found, strict=True)}
        assert after[number] == expected
    counts = {line.split()[0]: int(line.split()[1]) for line in shown.splitlines()}
    assert counts == Counter(row["prediction"] for row in after)
    assert ctprep.verify("relabelled").faults == []
    shares = ctprep.trends("relabelled", by="all").shares
    assert {row["label"]: round(300 * row["counted"]) for row in shares} == counts

    asked.clear()
    invoke(relabel, "--model", finetuned / "model", "--time-limit", "1h", "--overwrite")
    assert {row["source"] for row in read_parts("relabelled")} == {"teacher"}
    assert len(asked) == len(set(texts) - {texts[number] for number in sent})


def test_relabelling_with_no_time_left_or_with_another_model(distilled, finetuned, archive, tables):
    ctprep.label(archive, model=distilled / "model")
    invoke(relabel, "--model", finetuned / "model", "--time-limit", "0.000001s")
    assert read_parts("relabelled") == read_parts("labels")
    config = shutil.copytree(finetuned / "model", Path("other")) / "config.json"
    config.write_text(config.read_text().replace("school", "work"))
    assert "teacher of its student" in invoke(relabel, "--model", "other", fails=True).stderr
