"""A loop's weights and moments, in files that either engine reads on any number of devices."""

import json
import re
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import safetensors.numpy

from ctprep import InputError
from trainer.console import say
from trainer.engines.choice import quietly_import
from trainer.storage import files
from trainer.storage.output import Files, Output
from trainer.training.loop import Loop

FOLDER = "checkpoints/"
NAME = re.compile(rf"{FOLDER}step-\d+/((weights|m|v)\.safetensors|state\.json)")
_FORMAT_1_STATE = f"{FOLDER}checkpoint"


def contents(loop: Loop, notes: dict[str, Any]) -> Files:
    """`notes` are what else the command needs to go on."""
    folder = f"{FOLDER}step-{loop.step}"
    for slot, placed in loop.state.items():
        yield f"{folder}/{slot}.safetensors", safetensors.numpy.save(loop.engine.fetch(placed))
    yield f"{folder}/state.json", files.json_text({"step": loop.step} | notes)


def restore(output: Output, loop: Loop) -> dict[str, Any] | None:
    """Load the run's checkpoint on this host, and give its step and notes. None if it has none."""
    names = output.names(FOLDER)
    if _FORMAT_1_STATE in output:
        notes = _restore_format_1(output, loop)
    elif len(names) == len(loop.state) + 1 and all(map(NAME.fullmatch, names)):
        folder = names[0].rpartition("/")[0]
        for slot, placed in loop.state.items():
            content = output.read(f"{folder}/{slot}.safetensors")
            loop.engine.assign(placed, safetensors.numpy.load(content))
        notes = json.loads(output.read(f"{folder}/state.json"))
    else:
        return None
    loop.step = notes["step"]
    say(f"Resuming after step {loop.step:,}")
    return notes


def _restore_format_1(output: Output, loop: Loop) -> dict[str, Any]:
    """TensorFlow's own files. They lack the idle weights, and attention has an axis for heads."""
    if not find_spec("tensorflow"):
        raise InputError(
            f"{output.folder} has a checkpoint of ctprep 0.2 or earlier, which only TensorFlow "
            'reads. Run pip install ".[train]"; the next checkpoint will not need it'
        )
    stem = output.read(_FORMAT_1_STATE).decode().split('"')[1].rpartition("/")[2]
    with tempfile.TemporaryDirectory() as folder:
        for name in output.names(f"{FOLDER}{stem}."):
            Path(folder, name.removeprefix(FOLDER)).write_bytes(output.read(name))
        engine = quietly_import("trainer.engines.tensorflow_engine")
        step, slots = engine.read_checkpoint(str(Path(folder, stem)))
    for slot, placed in loop.state.items():
        stored = {name: array.reshape(placed[name].shape) for name, array in slots[slot].items()}
        loop.engine.assign(placed, loop.engine.fetch(placed) | stored)
    return {"step": step}
