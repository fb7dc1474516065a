import json
from dataclasses import replace
from pathlib import Path

import pytest

from support import invoke
from trainer import finetune
from trainer.data.labelled import Rows
from trainer.models.huggingface import Pretrained
from trainer.options import Recipe
from trainer.training import defaults

pytestmark = pytest.mark.usefixtures("here")

ENGLISH = ["The hospital said that two more people have recovered", "stay safe everyone"]
SPANISH = ["El hospital dijo que dos personas más se han recuperado esta semana"]


@pytest.mark.parametrize(
    ("width", "rows", "rate", "epochs"),
    [(1024, 500, 2e-5, 3), (768, 7000, 3e-5, 2), (768, 500, 3e-5, 10), (128, 7000, 3e-4, 4)],
)
def test_rate_and_epochs_suit_the_size(model, width, rows, rate, epochs):
    architecture = replace(Pretrained.load(model).architecture, width=width)
    rows, several = (Rows([""] * rows, [label] * rows, []) for label in ("a", ("a", "b")))
    assert defaults.recipe(Recipe(), architecture, rows) == Recipe(rate, epochs)
    longer = epochs if width == 1024 else min(2 * epochs, 10)
    assert defaults.recipe(Recipe(), architecture, several) == Recipe(rate, longer)
    assert defaults.recipe(Recipe(1e-3, 7), architecture, rows) == Recipe(1e-3, 7)


def test_the_encoder_suits_the_language_unless_one_was_adapted(capsys):
    assert defaults.model(ENGLISH * 50 + SPANISH) == "FacebookAI/roberta-base"
    assert "roberta-base" in capsys.readouterr().err
    assert defaults.model(ENGLISH + SPANISH) == "FacebookAI/xlm-roberta-base"
    Path("runs/pretrain").mkdir(parents=True)
    assert defaults.model(ENGLISH) == "runs/pretrain/model"


def test_a_command_with_only_a_table_learns_and_records_what_it_chose(monkeypatch, model, tables):
    monkeypatch.setattr(defaults, "ENGLISH", model)
    assert f"Starting from {model}" in invoke(finetune, "--train", tables[0]).stderr
    options = json.loads(Path("runs/finetune/manifest.json").read_text())["options"]
    assert (options["learning_rate"], options["epochs"]) == (2e-3, 10)
    assert json.loads(Path("runs/finetune/metrics.json").read_text())["dev"]["macro_f1"] > 0.9
