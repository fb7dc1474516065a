"""The NEU paper's test on WNUT-2020, for no augmentation, the paper's and ours.

    python -m benches.experiments.shortcuts WNUT_FOLDER tiny
    python -m benches.experiments.shortcuts WNUT_FOLDER base

Run it again to resume. Scores are on the dev set.
"""

import gc
import statistics
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from benches.experiments.subsets import subsample
from ctprep.console import friendly_errors
from trainer.classifier import Classifier
from trainer.data.labelled import read_training
from trainer.options import Recipe, Tables
from trainer.shortcuts.triggers import POSITIONS, Trial
from trainer.storage import files
from trainer.training.finetuning import finetune

PAPERS_MARKERS = (
    "breaking bringing case cases confirmed confirms county deaths department died employee help "
    "new old positive recovered reported tested total user"
)
TRIGGERS = (
    "10 deaths",
    "37 new cases",
    "tested positive",
    "5 patients recovered",
    "breaking: first case",
    "please help",
)


@dataclass(frozen=True)
class Plan:
    model: str
    recipe: Recipe
    augments: tuple[str, ...]
    seeds: int
    triggers: tuple[str, ...]
    positions: tuple[str, ...]
    rows: int | None = None


PLANS = {
    "tiny": Plan(
        "google/bert_uncased_L-2_H-128_A-2",
        Recipe(learning_rate=2e-4, epochs=4),
        ("none", "markers", "counter"),
        seeds=5,
        triggers=TRIGGERS,
        positions=POSITIONS,
    ),
    # What a core can do in half an hour. The rate and the length are the paper's.
    "base": Plan(
        "google-bert/bert-base-uncased",
        Recipe(learning_rate=4e-5, epochs=1, batch_size=16, max_seq_length=70),
        ("none", "counter"),
        seeds=1,
        triggers=TRIGGERS[:1],
        positions=POSITIONS[:1],
        rows=1000,
    ),
}


def trial(plan: Plan, tables: Tables, dev: Tables, recipe: Recipe, folder: Path) -> dict[str, Any]:
    path = str(folder / "triggers.json")
    if not files.exists(path):
        gc.collect()
        metrics = finetune(tables, plan.model, str(folder), recipe)
        tested = Trial(Classifier.load(str(folder / "model")), read_training(dev)[0])
        found = {f"{t}|{at}": tested.run(t, at) for t in plan.triggers for at in plan.positions}
        Path(path).write_text(
            files.json_text({"|": tested.clean, "markers": metrics["markers"]} | found)
        )
    return files.read_json(path)


def cell(scores: list[dict[str, Any]]) -> str:
    def spell(values: list[float]) -> str:
        spread = f" ± {100 * statistics.stdev(values):.1f}" if len(values) > 1 else ""
        return f"{100 * statistics.mean(values):.1f}{spread}"

    uninformative = [s["per_class"]["UNINFORMATIVE"]["f1"] for s in scores]
    return f"{spell([s['macro_f1'] for s in scores])} ({100 * statistics.mean(uninformative):.1f})"


@click.command()
@click.argument("wnut", type=Path)
@click.argument("size", type=click.Choice(list(PLANS)))
@click.option("--augment", multiple=True, help="Run only these, as in several processes at once.")
@click.option("-o", "--output", type=Path, default="runs/shortcuts", show_default=True)
@friendly_errors()
def main(wnut: Path, size: str, augment: tuple[str, ...], output: Path) -> None:
    plan, train = PLANS[size], wnut / "train.tsv"
    tables, dev = Tables(str(train), str(wnut / "valid.tsv")), Tables(str(wnut / "valid.tsv"))
    if plan.rows:
        # Scoring all of dev after the epoch as well would take minutes.
        part = subsample(train, plan.rows, output / f"train-{plan.rows}.csv")
        tables = Tables(str(part), dev_fraction=0.01)
    runs = {
        name: [
            trial(
                plan,
                tables,
                dev,
                replace(plan.recipe, augment=name, seed=seed),
                output / f"{size}-{name}-{seed}",
            )
            for seed in range(100, 100 + plan.seeds)
        ]
        for name in augment or plan.augments
    }
    click.echo("Macro F1 (F1 of the uninformative class)\n")
    click.echo(f"| Phrase | Position | {' | '.join(runs)} |\n|---|---|{'--:|' * len(runs)}")
    for key in (key for key in next(iter(runs.values()))[0] if "|" in key):
        cells = [cell([run[key] for run in seeds]) for seeds in runs.values()]
        click.echo(f"| {' | '.join([*key.split('|'), *cells])} |")
    if markers := list(runs.values())[-1][0]["markers"]:
        shared = {word.removeprefix("twitter") for word in markers} & set(PAPERS_MARKERS.split())
        click.echo(f"\nMarkers, {len(shared)} of them the paper's: {', '.join(markers)}")


if __name__ == "__main__":
    main()
