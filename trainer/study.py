"""Fine-tune every model on every data set several times, and compare the models."""

import dataclasses
import gc
import json
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from ctprep import InputError, OptionError
from trainer import comparison, devices, figures, files, labelled
from trainer.console import progress, say
from trainer.devices import Device
from trainer.errors import explained
from trainer.finetuning import FineTuner, kept
from trainer.labelled import DataSet
from trainer.options import Hardware, Recipe, Task
from trainer.output import Output, read_manifest
from trainer.pretrained import Pretrained
from trainer.scores import Scores

RUNS = "runs.json"
_PATTERNS = (RUNS, "results.md", "results.csv", "delta-mp.png")


@dataclasses.dataclass(frozen=True)
class Entrant:
    name: str
    model: str
    step: int | None = None


@explained()
def kept_models(run: str) -> list[Entrant]:
    """The models that a pretraining run has kept so far, starting with step 0."""
    read_manifest(run, "pretrain")
    folder = files.join(run, "models")
    names = (
        [name.rstrip("/") for name in tf.io.gfile.listdir(folder)] if files.exists(folder) else []
    )
    steps = sorted(
        int(step)
        for name in names
        if (step := name.removeprefix("step-")).isdigit()
        and files.exists(files.join(folder, name, "config.json"))
    )
    if not steps:
        raise InputError(f"{run} has kept no model yet")
    return [Entrant(f"step {step:,}", files.join(folder, f"step-{step}"), step) for step in steps]


@explained()
def evaluate(
    entrants: Sequence[Entrant],
    tasks: Sequence[Task],
    output: str,
    repeats: int,
    recipe: Recipe = Recipe(),
    hardware: Hardware = Hardware(),
    *,
    overwrite: bool = False,
) -> list[comparison.Result]:
    """Run or resume the study. The first entrant is the base that the others are compared with."""
    names = [entrant.name for entrant in entrants]
    if len(set(names)) < max(2, len(names)):
        raise OptionError("a comparison needs two or more different models; name them with --model")
    if len({task.name for task in tasks} - {comparison.AVERAGE}) < len(tasks):
        raise OptionError("two data sets have the same name; give each its own with name=")
    # Everything is read once now, so that a bad file does not stop the study after hours.
    data = {task.name: labelled.load(task.tables, recipe.seed) for task in tasks}
    sources = [Pretrained.load(entrant.model).source for entrant in entrants]
    device = devices.choose(hardware)
    shared = {name: value for name, value in dataclasses.asdict(recipe).items() if name != "epochs"}
    folder = Output(
        output,
        "evaluate",
        _PATTERNS,
        options=shared,
        inputs={},
        details={
            "repeats": repeats,
            "models": sources,
            "data": [dataclasses.asdict(task) for task in tasks],
        },
        overwrite=overwrite,
    )
    folder.reopen()
    runs = files.read_json(folder.path(RUNS)) if files.exists(folder.path(RUNS)) else {}

    f1: dict[str, list[list[float]]] = {name: [[] for _ in entrants] for name in data}
    with progress("runs", len(entrants) * len(tasks) * repeats) as bar:
        for index, entrant in enumerate(entrants):
            model = Pretrained.load(entrant.model)
            for task in tasks:
                for seed in range(recipe.seed, recipe.seed + repeats):
                    own = dataclasses.replace(recipe, epochs=task.epochs, seed=seed)
                    key = _key(model, data[task.name], own)
                    if key not in runs:
                        scores = _run(model, data[task.name], own, device)
                        about = {"model": entrant.name, "data_set": task.name, "seed": seed}
                        runs[key] = about | {"epochs": task.epochs, "dev": scores}
                        files.write_json(folder.path(RUNS), runs)
                        say(
                            f"{task.name}, {entrant.name}, seed {seed}: "
                            f"macro F1 {100 * scores['macro_f1']:.2f}"
                        )
                    f1[task.name][index].append(runs[key]["dev"]["macro_f1"])
                    bar.update()

    results = comparison.compare(f1, names)
    _write(folder, results, entrants)
    rows = {name: {split: len(r) for split, r in d.splits.items()} for name, d in data.items()}
    skipped = [row for data_set in data.values() for row in data_set.skipped]
    folder.finish({"runs": bar.total, "rows": rows, "skipped": skipped})
    say(f"The table and the figure are in {output}")
    return results


def _key(model: Pretrained, data: DataSet, recipe: Recipe) -> str:
    """Names a run by its content, so that a changed file is never answered from an old run."""
    parts = [model.checksum, model.config, [rows.checksum for rows in data.splits.values()]]
    return files.digest([json.dumps([*parts, dataclasses.asdict(recipe)], sort_keys=True).encode()])


def _run(model: Pretrained, data: DataSet, recipe: Recipe, device: Device) -> Scores:
    # The run before holds its variables in reference cycles, and this one needs the memory.
    gc.collect()
    tuner = FineTuner(model, data, recipe, device)
    epochs = [tuner.train_epoch() for _ in range(recipe.epochs)]
    return dict(kept(epochs, recipe.keep)["dev"])


def _write(folder: Output, results: list[comparison.Result], entrants: Sequence[Entrant]) -> None:
    header = [field.name for field in dataclasses.fields(comparison.Result)]
    table = files.csv_text([header, *map(dataclasses.astuple, results)])
    files.write(folder.path("results.csv"), table)
    files.write(folder.path("results.md"), comparison.markdown(results))
    lines: dict[str, list[tuple[float, float]]] = {}
    for result in results:
        lines.setdefault(result.data_set, []).append((result.delta_mp, result.delta_mp_margin))
    steps = [entrant.step for entrant in entrants if entrant.step is not None]
    axis: Any = steps if len(steps) == len(entrants) else [entrant.name for entrant in entrants]
    files.write(folder.path("delta-mp.png"), figures.marginal_gain(axis, lines))
