"""Fine-tuning a classifier on labelled rows."""

import dataclasses
import itertools
import math
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctprep._core import Instances
from ctprep.spreadsheet import csv_text
from trainer.classifier import EncoderClassifier
from trainer.console import Progress, say
from trainer.data import labelled, trained
from trainer.data.labelled import DataSet, Rows, indicators
from trainer.data.packing import Arrays, prefetched
from trainer.engines.choice import choose
from trainer.engines.device import TRAINING_PRODUCTS, Device
from trainer.models.bert import Bert
from trainer.models.huggingface import FILES, Pretrained
from trainer.models.layers import classification_loss
from trainer.models.ops import Tensor, Tensors
from trainer.models.weights import POOLER
from trainer.options import Hardware, Recipe, Tables
from trainer.results import calibration, classifier_report, figures
from trainer.results.scores import confusion_table, score
from trainer.shortcuts import defence, markers, spans
from trainer.shortcuts.filling import replace_markers
from trainer.shortcuts.softening import soften
from trainer.storage import files
from trainer.storage.output import Files, Output, Source
from trainer.training import checkpoints, defaults
from trainer.training.assessment import assess, calibrate
from trainer.training.loop import Loop, Schedule

WARMUP_SHARE = 0.1
METRICS, MODEL, REPORT, CARD = "metrics.json", "model", "report.html", "model/README.md"
MODEL_FILES = [f"{MODEL}/{name}" for name in FILES]
_CONFUSION = [f"confusion-{split}.{kind}" for split in ("dev", "test") for kind in ("csv", "png")]


class FineTuner:
    """A classifier, its loop and its data, with no folder attached."""

    def __init__(self, model: Pretrained, data: DataSet, recipe: Recipe, device: Device) -> None:
        length, train = recipe.max_seq_length, data.splits["train"]
        recipe = defaults.recipe(recipe, model.architecture, train)
        assert recipe.learning_rate and recipe.epochs
        self._data, self._recipe, self._device, self.epochs = data, recipe, device, recipe.epochs
        self.markers = {} if recipe.augment == "none" else markers.find(train, recipe.markers)
        self._inserter, self._views = None, 1
        if recipe.augment == "markers":
            filler = Pretrained.load(recipe.fill_model) if recipe.fill_model else model
            copies = replace_markers(train.texts, self.markers, filler, device)
            train = Rows(train.texts + copies, train.labels * 2, train.ids * 2)
        elif recipe.augment == "counter":
            self._inserter, self._views = spans.SpanInserter(train, self.markers, model), 2
            length = min(length + spans.MOST_TOKENS, model.max_length)
        self._packer = device.training_packer(model, length, recipe.batch_size, self._views)
        self.classifier = EncoderClassifier(
            model, data.labels, recipe.max_seq_length, device, recipe.seed, train.multi_label
        )
        self.dev_logits: dict[int, NDArray[np.float32]] = {}
        """By epoch, for those that this process trained."""
        self._rows = self.classifier.encode(train.texts)
        self._targets = indicators(train.labels, data.labels).astype(np.float32)
        if train.multi_label:
            self.classifier.start_from(self._targets.mean(axis=0))
        if self._inserter:
            self._targets = soften(model.normalize(train.texts), self._targets.argmax(axis=1))
        self._epoch_steps = math.ceil(len(train) / recipe.batch_size)
        steps = recipe.epochs * self._epoch_steps
        schedule = Schedule(recipe.learning_rate, steps, int(WARMUP_SHARE * steps), decay=True)
        self.loop = Loop(self.classifier.network, self.loss, schedule)

    @property
    def epoch(self) -> int:
        """The number of epochs done."""
        return self.loop.step // self._epoch_steps

    def forecast(self, runs: int = 1) -> None:
        """Say if the rest of this training, `runs` times over, will take long."""
        steps = runs * (self.loop.schedule.steps - self.loop.step)
        tokens = self._views * sum(map(len, self._rows)) * steps // self._epoch_steps
        work = f"{steps:,} steps" if runs == 1 else f"{runs:,} runs like the first"
        advice = "A GPU, a smaller --model or fewer --epochs make it shorter"
        self._device.forecast(self.classifier.model, TRAINING_PRODUCTS * tokens, work, advice)

    def loss(self, bert: Bert, batch: Tensors) -> Tensor:
        if self._inserter:
            return defence.loss(bert, batch) / batch["instance_count"]
        return classification_loss(bert.classify(batch), batch, self.classifier.multi_label)

    def batches(self, epoch: int) -> Iterator[Arrays]:
        draw = random.Random(f"{self._recipe.seed} {epoch}")
        order = draw.sample(range(len(self._rows)), len(self._rows))
        groups = itertools.batched(order, self._recipe.batch_size, strict=False)
        for step, group in enumerate(groups, epoch * self._epoch_steps):
            rows, inserted = [self._rows[number] for number in group], None
            if self._inserter:
                rows, inserted = self._inserter.alter(rows, self._packer.length, draw)
            batch = self._packer.pack(Instances(rows, []), self._recipe.seed, step)
            batch["targets"] = self._targets[list(group)][batch["instances"]]
            yield batch | (defence.clean_view(batch, inserted) if inserted else {})

    def train_epoch(self, progress: Progress | None = None) -> dict[str, Any]:
        """Train on every row once; return the epoch's number, its loss and its scores on dev."""
        epoch, total = self.epoch, 0.0
        batches = prefetched(self.batches(epoch), 4)
        for group in itertools.batched(batches, self._device.steps_ahead, strict=False):
            for batch in group:
                self.loop.train(batch)
            total += len(group) * self.loop.wait()
            if progress:
                progress.update(len(group))
        rows, classifier = self._data.splits["dev"], self.classifier
        logits = self.dev_logits[epoch + 1] = classifier.logits(rows.texts)
        answers = classifier.decide(calibration.probabilities(logits, classifier.multi_label))
        dev = score(rows.labels, answers, classifier.labels)
        return {"epoch": epoch + 1, "train_loss": total / self._epoch_steps, "dev": dev}


def kept(epochs: list[dict[str, Any]], keep: str) -> dict[str, Any]:
    """The record of the epoch to keep. Of equally good epochs the best is the first."""
    return epochs[-1] if keep == "last" else max(epochs, key=lambda e: e["dev"]["macro_f1"])


def model_source(model: Pretrained, recipe: Recipe) -> Source:
    """The checksums of the model, and of any other that fills in for markers."""
    if recipe.augment != "markers" or not recipe.fill_model:
        return model.source
    return model.source | {"filler": files.fingerprint(Pretrained.load(recipe.fill_model).source)}


def finetune(
    tables: Tables,
    model: str | None,
    output: str,
    recipe: Recipe = Recipe(),
    hardware: Hardware = Hardware(),
    *,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Run or resume fine-tuning, and return what it writes to metrics.json."""
    data = labelled.load(tables, recipe.seed)
    say("Rows: " + ", ".join(f"{len(rows):,} {name}" for name, rows in data.splits.items()))
    start = Pretrained.load(model or defaults.model(data.splits["train"].texts))
    recipe = defaults.recipe(recipe, start.architecture, data.splits["train"])
    say(f"Epochs: {recipe.epochs}, at a rate of {recipe.learning_rate:g}")
    own = {METRICS, REPORT, CARD, trained.FILE, *MODEL_FILES, *_CONFUSION}
    with Output(
        output,
        "finetune",
        lambda name: name in own or checkpoints.NAME.fullmatch(name),
        options=dataclasses.asdict(recipe),
        inputs=data.sources(tables) | {"model": model_source(start, recipe)},
        details=dataclasses.asdict(tables),
        understood={name: rows.understood for name, rows in data.splits.items()},
        overwrite=overwrite,
    ) as folder:
        if folder.is_whole([METRICS, *MODEL_FILES]):
            say(f"Nothing to do: the model is in {folder.path(MODEL)}")
            return dict(files.read_json(folder.path(METRICS)))
        device = choose(hardware, start)
        tuner = FineTuner(start, data, recipe, device)
        if tuner.markers:
            say(f"Markers: {', '.join(tuner.markers)}")
        if start.architecture.has_nsp and f"{POOLER}.weight" in tuner.classifier.network.fresh:
            say(f"{start.name} lacks its pooler, which starts from random values")
        epochs = _train(tuner, recipe, folder)

        best, classifier = kept(epochs, recipe.keep), tuner.classifier
        if best is not epochs[-1]:
            stored, length = Pretrained.load(folder.path(MODEL)), recipe.max_seq_length
            classifier = EncoderClassifier(
                stored, data.labels, length, device, 0, classifier.multi_label
            )
        if (logits := tuner.dev_logits.get(best["epoch"])) is None:
            logits = classifier.logits(data.splits["dev"].texts)
        fitted = calibrate(classifier, data.splits["dev"], logits)
        classifier.cool(fitted["temperature"])
        found = calibration.probabilities(logits / fitted["temperature"], classifier.multi_label)
        assessed, mistakes = assess(classifier, data, found)
        results = {"labels": data.labels, "kept_epoch": best["epoch"], **fitted, **assessed}
        results |= {"epochs": epochs, "markers": tuner.markers}
        origins = {
            n: (len(r), tables.paths(n) or tables.paths("train")) for n, r in data.splits.items()
        }
        pages = {
            REPORT: classifier_report.html(results, mistakes),
            CARD: classifier_report.card(results, start.name, origins, start.normalizer),
        }
        folder.write([*classifier.export(MODEL), *pages.items(), *_tables(results, data)])
        counts = {name: len(rows) for name, rows in data.splits.items()}
        folder.finish(counts | {"skipped": data.skipped}, without=folder.names(checkpoints.FOLDER))
        say(f"The model of epoch {best['epoch']} is in {folder.path(MODEL)}")
        say(f"{folder.path(REPORT)} describes it")
        if doubt := classifier_report.warning(results):
            say(doubt)
        return results


def _train(tuner: FineTuner, recipe: Recipe, folder: Output) -> list[dict[str, Any]]:
    """Train from the folder's checkpoint to the end, and give the record of each epoch."""
    loop, classifier = tuner.loop, tuner.classifier
    is_whole = all(name in folder for name in (METRICS, f"{MODEL}/model.safetensors"))
    if not (is_whole and checkpoints.restore(folder, loop)):
        folder.start_afresh(f"that has lost part of {MODEL}/ or {METRICS}")
    epochs = files.read_json(folder.path(METRICS))["epochs"][: tuner.epoch] if tuner.epoch else []
    tuner.forecast()
    with Progress("steps", loop.schedule.steps, loop.step) as progress:
        while tuner.epoch < tuner.epochs:
            epochs.append(record := tuner.train_epoch(progress))
            say(
                f"Epoch {record['epoch']}: train loss {record['train_loss']:.3f}, "
                f"dev macro F1 {100 * record['dev']['macro_f1']:.2f}"
            )
            contents = itertools.chain(
                classifier.export(MODEL) if kept(epochs, recipe.keep) is record else [],
                [(METRICS, files.json_text({"epochs": epochs}))],
                checkpoints.contents(loop, {}),
            )
            folder.write(contents, instead_of=folder.names(checkpoints.FOLDER))
    return list(epochs)


def _tables(results: dict[str, Any], data: DataSet) -> Files:
    yield METRICS, files.json_text(results)
    yield trained.FILE, trained.content(data.splits["train"].texts)
    for name in results.keys() & {"dev", "test"}:
        multi_label = "thresholds" in results
        yield f"confusion-{name}.csv", csv_text(confusion_table(results[name], multi_label))
        if not multi_label:
            yield (
                f"confusion-{name}.png",
                figures.confusion(results[name]["confusion"], data.labels),
            )
