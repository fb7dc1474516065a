"""The NEU paper's augmentation: a masked language model puts other words in place of markers."""

import itertools
from collections.abc import Collection, Sequence

import numpy as np

from ctprep import InputError
from ctprep._core import Instances
from trainer.engines.device import Device
from trainer.engines.network import Network
from trainer.models import ops
from trainer.models.bert import Bert
from trainer.models.huggingface import Pretrained
from trainer.models.ops import Tensors
from trainer.shortcuts.markers import WORD

_BATCH_SIZE = 256
# A longer text is filled in stretches of this many tokens.
_LENGTH = 128


def replace_markers(
    texts: Sequence[str], markers: Collection[str], model: Pretrained, device: Device
) -> list[str]:
    """Each text, normalised, with the likeliest whole word that is no marker for each marker."""
    # Words stand at the odd places, and what lies between them at the even ones.
    split = [WORD.split(text) for text in model.normalize(texts)]
    holes, rows = [], []
    length, mask = min(_LENGTH, model.max_length), model.tokenizer.specials["mask"]
    for parts in split:
        own = [n for n in range(1, len(parts), 2) if parts[n].lower() in markers]
        holes += [(parts, n) for n in own]
        ends = zip([-1, *own], [*own, len(parts)], strict=True)
        first, *rest = model.tokenizer.encode(["".join(parts[a + 1 : b]).rstrip() for a, b in ends])
        ids = first + [token for after in rest for token in (mask, *after)]
        stretches = (ids[start : start + length - 2] for start in range(0, len(ids), length - 2))
        rows += [model.enclose(row) for row in stretches if mask in row]
    for (parts, n), word in zip(holes, _fill(rows, length, markers, model, device), strict=True):
        parts[n] = word
    return ["".join(parts) for parts in split]


def _fill(
    rows: list[list[int]], length: int, markers: Collection[str], model: Pretrained, device: Device
) -> list[str]:
    """A word for each `[MASK]`, in order."""
    network = Network(model, device)
    if any(name.startswith("cls.predictions.") for name in network.fresh):
        raise InputError(f"{model.name} has no masked-LM head; name another with --fill-model")
    tokens = [word or "" for word in model.tokenizer.words]
    allowed = np.zeros(model.architecture.words, bool)
    allowed[: len(tokens)] = [WORD.fullmatch(t) and t.lower() not in markers for t in tokens]

    def likeliest(bert: Bert, batch: Tensors) -> Tensors:
        logits = bert.pretraining_heads(batch)["mlm"]
        return {"words": ops.argmax(ops.where(allowed, logits, -np.inf), axis=-1)}

    # A mask's target is its number, which says where its word belongs.
    numbers, mask = itertools.count(), model.tokenizer.specials["mask"]
    masks = [[(at, next(numbers)) for at, own in enumerate(row) if own == mask] for row in rows]
    chosen, apply = np.zeros(next(numbers), int), network.compile(likeliest)
    for start in range(0, len(rows), _BATCH_SIZE):
        part = slice(start, start + _BATCH_SIZE)
        batch = device.packer(length).pack(Instances(rows[part], masks[part]))
        used = batch["mask_ids"] >= 0
        chosen[batch["mask_ids"][used]] = apply(batch)["words"][used]
    return [tokens[number] for number in chosen]
