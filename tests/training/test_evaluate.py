import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ctprep import InputError
from support import invoke
from trainer import evaluate
from trainer.data.labelled import DataSet, Rows
from trainer.options import Pretraining
from trainer.results.comparison import compare
from trainer.training import study
from trainer.training.pretraining import pretrain


def test_delta_mp_and_its_interval():
    base, other = [0.80, 0.78, 0.82, 0.80], [0.85, 0.80, 0.86, 0.83]
    results = compare({"a": [base, other], "b": [base, base]}, ["base", "other"])
    found = results[1]
    assert found.standard_error == pytest.approx(stats.sem(other))
    assert found.delta_mp == pytest.approx((0.835 - 0.8) / (1 - 0.8))
    low, high = stats.ttest_rel(other, base).confidence_interval()
    assert (found.difference, found.difference_margin) == pytest.approx(
        ((low + high) / 2, (high - low) / 2)
    )
    assert (results[-1].data_set, results[-1].delta_mp) == (
        "Average",
        pytest.approx(found.delta_mp / 2),
    )


def test_a_study_of_a_runs_models_resumes_where_it_stopped(
    here, monkeypatch, model, shards, tables
):
    pretrain(Pretraining(shards, model, steps=2, batch_size=16, eval_batches=1))
    arguments = ["--data", f"{tables[0]},dev={tables[1]},name=topics,epochs=1", "--repeats", 2]
    real, calls = study._run, []

    def run(*given):
        calls.append(given)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return real(*given)

    monkeypatch.setattr(study, "_run", run)
    invoke(evaluate, *arguments, fails=True)
    table = invoke(evaluate, *arguments).stdout
    assert len(calls) == 5
    runs = json.loads(Path("runs/evaluate/runs.json").read_text()).values()
    assert [(r["model"], r["seed"], r["epochs"]) for r in runs] == [
        (name, seed, 1) for name in ("step 0", "step 2") for seed in (42, 43)
    ]
    mean = sum(r["dev"]["macro_f1"] for r in runs if r["model"] == "step 2") / 2
    assert f"{100 * mean:.2f}" in table.splitlines()[-1]
    assert Path("runs/evaluate/delta-mp.png").read_bytes().startswith(b"\x89PNG")


@given(
    st.lists(st.sets(st.sampled_from("abcd"), max_size=2), min_size=5, max_size=60),
    st.integers(5, 60),
    st.integers(0, 9),
)
def test_fewer_labels_keep_every_class_and_are_part_of_more(sets, count, seed):
    ids = [str(number) for number in range(len(sets))]
    data = DataSet({"train": Rows(ids, [tuple(sorted(own)) for own in sets], ids)}, [])
    few, more = (data.limited(n, seed) for n in (count, count + 3))
    assert len(few.splits["train"]) == min(count, len(sets))
    assert few.labels == data.labels
    assert set(few.splits["train"].ids) <= set(more.splits["train"].ids)


def test_fewer_labels_keep_the_shares_and_differ_by_seed():
    ids = [str(number) for number in range(1000)]
    data = DataSet({"train": Rows(ids, ["a"] * 900 + ["b"] * 100, ids)}, [])
    one, other = (data.limited(50, seed).splits["train"] for seed in (1, 2))
    assert one.counts == other.counts == {"a": 45, "b": 5}
    assert one.ids != other.ids
    with pytest.raises(InputError, match="too few for a set with 2 classes"):
        data.limited(1, 0)


def test_every_model_gets_the_same_rows_at_each_number_of_labels(
    here, monkeypatch, model, noisy_model, tables
):
    seen = []

    def run(start, data, *_):
        seen.append(data.splits["train"].texts)
        return {"macro_f1": len(seen[-1]) / 1000 + (start.name != model) / 10}

    monkeypatch.setattr(study, "_run", run)
    arguments = ["--data", f"{tables[0]},dev={tables[1]}", "--model", model, "--model", noisy_model]
    result = invoke(evaluate, *arguments, "--repeats", 2, "--labels", 900, "--labels", 30)
    assert "only 300 training rows" in result.stderr
    assert seen[:4] == seen[4:]
    found = pl.read_csv("runs/evaluate/results.csv")
    assert found["labels"].to_list() == [30, 30, 900, 900]
    assert found["delta_mp"].to_list() == pytest.approx([0, 0.1 / 0.97, 0, 0.1 / 0.7])
    assert Path("runs/evaluate/labels.png").read_bytes().startswith(b"\x89PNG")
    invoke(evaluate, *arguments, "--repeats", 2)
    assert len(seen) == 8
    assert not Path("runs/evaluate/labels.png").exists()


def test_a_model_whose_vocabulary_alone_has_changed_is_run_again(here, model, tables):
    other = Path(shutil.copytree(model, "other"))
    arguments = [
        "--data",
        tables[0],
        "--model",
        model,
        "--model",
        other,
        "--epochs",
        1,
        "--repeats",
        2,
    ]
    assert invoke(evaluate, *arguments).stderr.count("macro F1") == 2
    tokens = (other / "vocab.txt").read_text().splitlines()
    (other / "vocab.txt").write_text("\n".join(tokens[:5] + tokens[:4:-1]) + "\n")
    assert invoke(evaluate, *arguments).stderr.count("other, seed") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--data a.csv,colour=red", "key=value"),
        ("--data a.csv,dev=b.csv,dev=c.csv", "gives dev twice"),
        ("--data a.csv --model one", "two or more different models"),
        ("--data a.csv", "trainer.pretrain"),
    ],
)
def test_a_mistake_gets_a_message(here, arguments, message):
    assert message in invoke(evaluate, *arguments.split(), fails=True).stderr
