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
    is_format_2 = len(names) == len(loop.state) + 1 and all(map(NAME.fullmatch, names))
    if not (is_format_2 or _FORMAT_1_STATE in output):
        return None
    try:
        stored = {name.rpartition("/")[2]: output.read(name) for name in names}
    except files.DamagedError as error:
        if not output.overwrite:
            raise InputError(f"{error}, or pass --overwrite to start afresh") from None
        say("The checkpoint is damaged, so the run starts afresh")
        return None
    notes: dict[str, Any]
    if is_format_2:
        for slot, placed in loop.state.items():
            loop.engine.assign(placed, safetensors.numpy.load(stored.pop(f"{slot}.safetensors")))
        notes = json.loads(stored["state.json"])
    else:
        notes = _restore_format_1(output.folder, stored, loop)
    loop.step = notes["step"]
    say(f"Resuming after step {loop.step:,}")
    return notes


def _restore_format_1(run: str, stored: dict[str, bytes], loop: Loop) -> dict[str, Any]:
    """TensorFlow's own files. They lack the idle weights, and attention has an axis for heads."""
    if not find_spec("tensorflow"):
        raise InputError(
            f"{run} has a checkpoint of ctprep 0.2 or earlier, which only TensorFlow "
            'reads. Run pip install ".[train]"; the next checkpoint will not need it'
        )
    stem = stored["checkpoint"].decode().split('"')[1].rpartition("/")[2]
    with tempfile.TemporaryDirectory() as folder:
        for name, content in stored.items():
            Path(folder, name).write_bytes(content)
        engine = quietly_import("trainer.engines.tensorflow_engine")
        step, slots = engine.read_checkpoint(str(Path(folder, stem)))
    for slot, placed in loop.state.items():
        found = {name: array.reshape(placed[name].shape) for name, array in slots[slot].items()}
        loop.engine.assign(placed, loop.engine.fetch(placed) | found)
    return {"step": step}
