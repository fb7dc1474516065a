"""The NEU paper's augmentation: a masked language model puts other words in place of markers."""

from collections.abc import Collection, Sequence

import numpy as np
import tensorflow as tf

from ctprep import InputError
from trainer.bert import Bert
from trainer.devices import Device
from trainer.inference import Inference
from trainer.markers import WORD
from trainer.packing import Tensors, pad
from trainer.pretrained import Pretrained

# A longer text is filled in stretches of this many tokens.
_LENGTH = 128


def replace_markers(
    texts: Sequence[str], markers: Collection[str], model: Pretrained, device: Device
) -> list[str]:
    """Each text, normalised, with the likeliest whole word that is no marker for each marker."""
    # Words stand at the odd places, and what lies between them at the even ones.
    split = [WORD.split(text) for text in model.normalize(texts)]
    holes, rows = [], []
    length = min(_LENGTH, model.config["max_position_embeddings"])
    for parts in split:
        own = [n for n in range(1, len(parts), 2) if parts[n].lower() in markers]
        holes += [(parts, n) for n in own]
        ends = zip([-1, *own], [*own, len(parts)], strict=True)
        first, *rest = model.tokenizer.encode(["".join(parts[a + 1 : b]) for a, b in ends])
        ids = first + [token for after in rest for token in (model.ids["[MASK]"], *after)]
        stretches = (ids[start : start + length - 2] for start in range(0, len(ids), length - 2))
        rows += [model.enclose(row) for row in stretches if model.ids["[MASK]"] in row]
    for (parts, n), word in zip(holes, _fill(rows, length, markers, model, device), strict=True):
        parts[n] = word
    return ["".join(parts) for parts in split]


def _fill(
    rows: list[list[int]], length: int, markers: Collection[str], model: Pretrained, device: Device
) -> list[str]:
    """A word for each `[MASK]`, in order."""
    bert = Bert(model, device)
    if any(name.startswith("cls.predictions.") for name in bert.fresh):
        raise InputError(f"{model.name} has no masked-LM head; name another with --fill-model")
    tokens = model.tokenizer.tokens
    allowed = np.zeros(model.config["vocab_size"], bool)
    allowed[: len(tokens)] = [WORD.fullmatch(t) and t.lower() not in markers for t in tokens]

    def likeliest(batch: Tensors) -> Tensors:
        outputs = bert(batch)
        logits = tf.where(allowed, outputs["mask_logits"], -np.inf)
        return {"places": outputs["mask_ids"], "values": tf.argmax(logits, axis=-1)}

    instances = pad(rows, length)
    masked = instances["input_ids"] == model.ids["[MASK]"]
    places = np.zeros(masked.shape, np.int32)
    places[masked] = np.arange(masked.sum())
    instances |= {
        "masked_lm_weights": masked.astype(np.int32),
        "masked_lm_positions": np.indices(masked.shape, np.int32)[1],
        "masked_lm_ids": places,
    }
    chosen = np.zeros(masked.sum(), int)
    Inference(device, likeliest).fill(chosen, instances)
    return [tokens[number] for number in chosen]
