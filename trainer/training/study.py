"""Fine-tune every model on every data set several times, and compare the models."""

import dataclasses
import gc
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any

from ctprep import InputError, OptionError
from ctprep.spreadsheet import csv_text
from trainer.console import Progress, say
from trainer.data import labelled
from trainer.data.labelled import DataSet
from trainer.engines.choice import choose
from trainer.engines.device import Device
from trainer.models.huggingface import Pretrained
from trainer.options import Hardware, Recipe, Task
from trainer.results import comparison, figures
from trainer.results.scores import Scores
from trainer.storage import files
from trainer.storage.output import Files, Output, Source, read_manifest
from trainer.training import defaults
from trainer.training.finetuning import FineTuner, kept, model_source
from trainer.training.run_folder import KEPT

RUNS = "runs.json"
_FILES = {RUNS, "results.md", "results.csv", "delta-mp.png"}


@dataclasses.dataclass(frozen=True)
class Entrant:
    name: str
    model: str
    step: int | None = None


def kept_models(run: str) -> list[Entrant]:
    """The models that a pretraining run has kept so far, starting with step 0."""
    read_manifest(run, "pretrain")
    found = map(KEPT.fullmatch, files.sizes(run))
    steps = sorted(int(match[1]) for match in found if match and match[2] == "config.json")
    if not steps:
        raise InputError(f"{run} has kept no model yet")
    return [
        Entrant(f"step {step:,}", files.join(run, f"models/step-{step}"), step) for step in steps
    ]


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
    sources = [model_source(Pretrained.load(entrant.model), recipe) for entrant in entrants]
    load = lru_cache(1)(Pretrained.load)
    device, base = choose(hardware, load(entrants[0].model)), load(entrants[0].model).architecture
    # Every model gets the recipe that suits the first, so that they differ in nothing else.
    recipes = {
        task.name: defaults.recipe(
            dataclasses.replace(recipe, epochs=task.epochs or recipe.epochs),
            base,
            data[task.name].splits["train"],
        )
        for task in tasks
    }
    shared = dataclasses.asdict(recipes[tasks[0].name])
    del shared["epochs"]
    described = [dataclasses.asdict(task) for task in tasks]
    extent = {"repeats": repeats, "models": sources, "data": described}
    with Output(
        output,
        "evaluate",
        _FILES.__contains__,
        options=shared,
        inputs={},
        extent=extent,
        understood={name: own.splits["train"].understood for name, own in data.items()},
        overwrite=overwrite,
    ) as folder:
        runs = files.read_json(folder.path(RUNS)) if RUNS in folder else {}
        seeds = range(recipe.seed, recipe.seed + repeats)
        keys: dict[tuple[int, str, int], str] = {}
        for index, task, seed in product(range(len(entrants)), tasks, seeds):
            own = dataclasses.replace(recipes[task.name], seed=seed)
            keys[index, task.name, seed] = _key(sources[index], data[task.name], own)
        pending = len(set(keys.values()) - runs.keys())
        with Progress("runs", pending) as progress:
            for (index, name, seed), key in keys.items():
                if key not in runs:
                    entrant = entrants[index]
                    own = dataclasses.replace(recipes[name], seed=seed)
                    scores = _run(load(entrant.model), data[name], own, device, pending)
                    pending = 0
                    about = {"model": entrant.name, "data_set": name, "seed": seed}
                    runs[key] = about | {"epochs": own.epochs, "dev": scores}
                    folder.write([(RUNS, files.json_text(runs))])
                    f1 = 100 * scores["macro_f1"]
                    say(f"{name}, {entrant.name}, seed {seed}: macro F1 {f1:.2f}")
                    progress.update()

        found: dict[str, list[list[float]]] = {name: [[] for _ in entrants] for name in data}
        for (index, name, _), key in keys.items():
            found[name][index].append(runs[key]["dev"]["macro_f1"])
        results = comparison.compare(found, names)
        folder.write(_reports(results, entrants))
        rows = {name: {split: len(r) for split, r in d.splits.items()} for name, d in data.items()}
        skipped = [row for data_set in data.values() for row in data_set.skipped]
        folder.finish({"runs": len(keys), "rows": rows, "skipped": skipped})
    say(f"The table and the figure are in {output}")
    return results


def _key(model: Source, data: DataSet, recipe: Recipe) -> str:
    """Names a run by its content, so that a changed file is never answered from an old run."""
    checksums = [rows.checksum for rows in data.splits.values()]
    return files.fingerprint([model | {"path": ""}, checksums, dataclasses.asdict(recipe)])


def _run(model: Pretrained, data: DataSet, recipe: Recipe, device: Device, runs: int) -> Scores:
    """The first run of a study says how long all its `runs` take."""
    # The run before holds its variables in reference cycles, and this one needs the memory.
    gc.collect()
    tuner = FineTuner(model, data, recipe, device)
    tuner.forecast(runs)
    epochs = [tuner.train_epoch() for _ in range(tuner.epochs)]
    return dict(kept(epochs, recipe.keep)["dev"])


def _reports(results: list[comparison.Result], entrants: Sequence[Entrant]) -> Files:
    header = [field.name for field in dataclasses.fields(comparison.Result)]
    yield "results.csv", csv_text([header, *map(dataclasses.astuple, results)])
    yield "results.md", comparison.markdown(results)
    lines: dict[str, list[tuple[float, float]]] = {}
    for result in results:
        lines.setdefault(result.data_set, []).append((result.delta_mp, result.delta_mp_margin))
    steps = [entrant.step for entrant in entrants if entrant.step is not None]
    axis: Any = steps if len(steps) == len(entrants) else [entrant.name for entrant in entrants]
    yield "delta-mp.png", figures.marginal_gain(axis, lines)
