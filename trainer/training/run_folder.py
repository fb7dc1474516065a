"""The folder of a pretraining run: its scores, logs, models and checkpoint."""

import dataclasses
import itertools
import re
import time
from typing import Any

from ctprep import OptionError
from trainer.console import say
from trainer.data.source import InstanceSource
from trainer.engines.network import Network
from trainer.models.huggingface import FILES, Pretrained
from trainer.options import Pretraining
from trainer.results import figures
from trainer.results.events import Events
from trainer.storage import files
from trainer.storage.output import Files, Output
from trainer.training import checkpoints
from trainer.training.loop import Loop

METRICS, FIGURE, MODEL = "metrics.json", "pretraining.png", "model"
KEPT = re.compile(r"models/step-(\d+)/(.+)")


class RunFolder:
    """Of several hosts, only the first opens it."""

    def __init__(
        self,
        options: Pretraining,
        model: Pretrained,
        data: InstanceSource,
        network: Network,
        loop: Loop,
    ) -> None:
        self._options, self._model, self._data = options, model, data
        self._network, self._loop = network, loop
        self._events, self._saved = Events(), time.monotonic()
        self._output: Output
        self._waiting: Files = []
        self.history: list[dict[str, float]] = []

    @property
    def unsaved_seconds(self) -> float:
        return time.monotonic() - self._saved

    def open(self, overwrite: bool) -> dict[str, Any] | None:
        """Claim the folder and load its checkpoint. Gives its notes, or None if all is done."""
        options, output = self._options, self._claim(overwrite)
        self._output = output
        if METRICS in output:
            self.history = files.read_json(output.path(METRICS))
        reached = output.counts["steps"] if output.counts else 0
        seconds = output.counts.get("seconds", 0.0) if output.counts else 0.0
        is_over = reached == options.steps or 0 < (options.time_limit or 0) <= seconds
        if output.is_whole(f"{MODEL}/{name}" for name in FILES) and (output.same_extent or is_over):
            say(f"Nothing to do: the model is in {output.path(MODEL)}")
            return None
        notes = checkpoints.restore(output, self._loop)
        if (reached := max(reached, self._loop.step)) > options.steps:
            raise OptionError(
                f"{options.output} has reached step {reached:,} already; pass a larger --steps, "
                "another folder with -o, or --overwrite"
            )
        if not notes:
            why = "whose checkpoint is gone, so it cannot be trained further in place"
            if trained := [n for n in output.names(MODEL) if not n.startswith("models/step-0/")]:
                why += ". A new run can start from it, with --model "
                why += output.path(trained[0].rpartition("/")[0])
            if trained and not overwrite:
                raise output.occupied(why)
            output.start_afresh(why)
        # What was recorded after the checkpoint is about to be computed again.
        self.history = [r for r in self.history if notes and r["step"] <= self._loop.step]
        return notes or {"step": 0}

    def close(self) -> None:
        if hasattr(self, "_output"):
            self._output.close()

    def log(self, group: str, values: dict[str, float]) -> None:
        self._events.add(self._loop.step, {f"{group}/{n}": value for n, value in values.items()})

    def record(
        self, scores: dict[str, float] | None, *, keep: bool, notes: dict[str, Any] | None
    ) -> None:
        """Write any scores, the model if it is to be kept, and with `notes` a checkpoint."""
        step = self._loop.step
        if scores:
            self.history.append({"step": step} | scores)
            self.log("dev", scores)
            say(f"Step {step:,}: dev {_describe(scores)}")

        def contents() -> Files:
            yield METRICS, files.json_text(self.history)
            yield f"tensorboard/{self._events.name}", self._events.content()
            if scores:
                yield FIGURE, figures.pretraining(self.history)
            if keep:
                yield from self._export(f"models/step-{step}")
            if notes:
                yield from checkpoints.contents(self._loop, notes)

        if self._output.replaces and not notes:
            # Earlier output stays until this run has shown, by a checkpoint, that it works.
            self._waiting = list(contents())
            return
        older = self._output.names(checkpoints.FOLDER) if notes else []
        self._output.write(itertools.chain(self._waiting, contents()), instead_of=older)
        self._waiting = []
        self._saved = time.monotonic()

    def finish(self, seconds: float) -> None:
        output, step = self._output, self._loop.step
        output.write(self._export(MODEL))
        output.finish(
            {
                "steps": step,
                "instances": step * self._options.batch_size,
                "seconds": round(seconds, 1),
            }
        )
        say(f"The model of step {step:,} is in {output.path(MODEL)}")

    def _export(self, folder: str) -> Files:
        notes = {"normalizer": self._data.normalizer, "pretraining_steps": self._loop.step}
        return self._model.export(folder, self._network.arrays(), None, notes)

    def _claim(self, overwrite: bool) -> Output:
        options = self._options
        given = dataclasses.asdict(options) | {"warmup_steps": options.warmup}
        deciding = ["batch_size", "learning_rate", "schedule", "warmup_steps", "seed"]
        # A constant rate does not depend on the last step, so more steps or time extend the run.
        extent = ["steps", "time_limit"]
        if options.schedule == "linear":
            deciding, extent = deciding + extent, []

        def writes(name: str) -> bool:
            if kept := KEPT.fullmatch(name):
                step = int(kept[1])
                is_due = step == options.steps or step % options.keep_every == 0
                return is_due and step <= options.steps and kept[2] in FILES
            own = (METRICS, FIGURE, *(f"{MODEL}/{file}" for file in FILES))
            return name in own or bool(checkpoints.NAME.fullmatch(name))

        return Output(
            options.output,
            "pretrain",
            writes,
            options={name: given[name] for name in deciding},
            inputs={"instances": self._data.source, "model": self._model.source},
            extent={name: given[name] for name in extent},
            details=given,
            overwrite=overwrite,
        )


def _describe(scores: dict[str, float]) -> str:
    return "; ".join(
        f"{task.upper()} loss {scores[f'{task}_loss']:.3f}, "
        f"accuracy {scores[f'{task}_accuracy']:.1%}"
        for task in ("mlm", "nsp")
        if f"{task}_loss" in scores
    )
