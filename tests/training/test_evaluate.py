import json
import shutil
from pathlib import Path

import pytest
from scipy import stats

from support import invoke
from trainer import evaluate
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
