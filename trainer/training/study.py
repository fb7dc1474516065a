"""Fine-tune every model on every data set several times, and compare the models."""

import dataclasses
import gc
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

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

RUNS, _CURVES = "runs.json", "labels.png"
_FILES = {RUNS, "results.md", "results.csv", "delta-mp.png", _CURVES}


@dataclasses.dataclass(frozen=True)
class Entrant:
    name: str
    model: str
    step: int | None = None


class _Trial(NamedTuple):
    """A fine-tuning that every entrant gets."""

    labels: int | None
    data_set: str
    seed: int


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
    labels: Sequence[int] = (),
    overwrite: bool = False,
) -> list[comparison.Result]:
    """Run or resume the study. The first entrant is the base that the others are compared with.

    With `labels`, it is run on each of those numbers of training rows.
    """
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
    seeds = range(recipe.seed, recipe.seed + repeats)
    limits: Sequence[int | None] = sorted(set(labels)) if labels else [None]
    trials: dict[_Trial, tuple[DataSet, Recipe]] = {}
    for limit, task, seed in product(limits, tasks, seeds):
        part = data[task.name].limited(limit, seed) if limit else data[task.name]
        own = dataclasses.replace(recipe, epochs=task.epochs or recipe.epochs, seed=seed)
        # Every model gets the recipe that suits the first, so that they differ in nothing else.
        own = defaults.recipe(own, base, part.splits["train"])
        trials[_Trial(limit, task.name, seed)] = part, own
    for name, whole in data.items():
        if (count := len(whole.splits["train"])) < max(labels, default=0):
            say(f"{name} has only {count:,} training rows, which all serve at a larger --labels")
    shared = dataclasses.asdict(next(iter(trials.values()))[1])
    del shared["epochs"]
    described = [dataclasses.asdict(task) for task in tasks]
    extent = {"repeats": repeats, "models": sources, "data": described, "labels": list(labels)}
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
        keys = {
            (entrant, trial): _key(source, *trials[trial])
            for (entrant, source), trial in product(zip(entrants, sources, strict=True), trials)
        }
        pending = len(set(keys.values()) - runs.keys())
        with Progress("runs", pending) as progress:
            for (entrant, trial), key in keys.items():
                if key not in runs:
                    part, own = trials[trial]
                    scores, pending = _run(load(entrant.model), part, own, device, pending), 0
                    about = {"model": entrant.name, **trial._asdict(), "epochs": own.epochs}
                    runs[key] = about | {"dev": scores}
                    folder.write([(RUNS, files.json_text(runs))])
                    name = trial.data_set + (f", {trial.labels:,} labels" if trial.labels else "")
                    f1 = 100 * scores["macro_f1"]
                    say(f"{name}, {entrant.name}, seed {trial.seed}: macro F1 {f1:.2f}")
                    progress.update()

        def f1s(entrant: Entrant, limit: int | None, name: str) -> list[float]:
            found = (runs[keys[entrant, _Trial(limit, name, seed)]] for seed in seeds)
            return [run["dev"]["macro_f1"] for run in found]

        results = []
        for limit in limits:
            table = {name: [f1s(entrant, limit, name) for entrant in entrants] for name in data}
            results += comparison.compare(table, names, limit)
        folder.write(_reports(results, entrants), instead_of=folder.names(_CURVES))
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
    if results[0].labels:
        yield _CURVES, figures.learning_curves(results)
    for result in (own for own in results if own.labels == results[-1].labels):
        lines.setdefault(result.data_set, []).append((result.delta_mp, result.delta_mp_margin))
    steps = [entrant.step for entrant in entrants if entrant.step is not None]
    axis: Any = steps if len(steps) == len(entrants) else [entrant.name for entrant in entrants]
    yield "delta-mp.png", figures.marginal_gain(axis, lines)
