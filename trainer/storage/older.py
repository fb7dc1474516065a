"""Which files of a folder ctprep wrote, where a release before 0.3 cannot be taken at its word.

Those listed no file until a run had finished, and then all whose names looked like theirs.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from ctprep import InputError
from trainer.storage import files

_MODEL = r"/(vocab\.txt|(tokenizer_)?config\.json|model\.safetensors)"
_TRAINING = (
    rf"metrics\.json|model{_MODEL}|checkpoints/(checkpoint|step-\d+\.(index|data-\d+-of-\d+))"
)
_NAMES = {
    "pretrain": rf"{_TRAINING}|pretraining\.png|tensorboard/events\.out\.tfevents\.[^/]+"
    rf"|(?P<kept>models/step-(?P<step>\d+)){_MODEL}",
    "finetune": rf"{_TRAINING}|confusion-(dev|test)\.(csv|png)",
    "evaluate": r"runs\.json|results\.(md|csv)|delta-mp\.png",
    "stress": r"results\.json|report\.html",
}


def is_older(manifest: dict[str, Any]) -> bool:
    return bool(manifest["ctprep_version"].startswith(("0.1.", "0.2.")))


def written(folder: str, manifest: dict[str, Any], present: Collection[str]) -> list[str]:
    def is_ours(name: str) -> bool:
        if not (match := re.fullmatch(_NAMES[manifest["kind"]], name)):
            return False
        if not match.groupdict().get("kept"):
            return True
        # A user's copy of a kept model still says which step it is from.
        with suppress(InputError, OSError, LookupError, TypeError):
            notes = files.read_json(files.join(folder, match["kept"], "config.json"))["ctprep"]
            return bool(notes["pretraining_steps"] == int(match["step"]))
        return int(match["step"]) % int(manifest["options"]["keep_every"]) == 0

    listed = {entry["path"] for entry in manifest["files"]}
    return [n for n in present if (n in listed or not manifest["complete"]) and is_ours(n)]
