"""Students with random weights, and a plain float version of their arithmetic."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

import ctprep


def write_student(
    folder, vocab, labels=("no", "yes"), thresholds=None, *, seed=0, shape=(3, 16, 64, 24), **notes
):
    """`shape` has the width, and the sizes of the embeddings, channels and hidden layer."""
    tokenizer, (width, size, channels, hidden) = ctprep.Tokenizer(vocab), shape
    notes = {"format_version": 1, "normalizer": tokenizer.normalizer, "max_tokens": 94} | notes
    config = {
        "model_type": "ctprep-student",
        "id2label": dict(enumerate(labels)),
        "ctprep": notes | ({"thresholds": thresholds} if thresholds else {}),
    }
    random = np.random.default_rng(seed)
    weights = {"embeddings": random.standard_normal((len(tokenizer.tokens), size), np.float32)}
    for layer, sizes in {
        "convolution": (width, size, channels),
        "hidden": (2 * channels, hidden),
        "output": (hidden, len(labels)),
    }.items():
        weight = random.standard_normal(sizes, np.float32) * (2 / np.prod(sizes[:-1])) ** 0.5
        # Centred, or one label would take every post.
        weights[f"{layer}.weight"] = (weight - weight.mean(axis=-2, keepdims=True)).astype("f4")
        weights[f"{layer}.bias"] = random.standard_normal(sizes[-1], np.float32) / 10
    Path(folder).mkdir(parents=True, exist_ok=True)
    files = tokenizer.files(notes["normalizer"]) | {"config.json": json.dumps(config)}
    for name, content in files.items():
        Path(folder, name).write_text(content)
    save_file(weights, Path(folder, "model.safetensors"))
    return Path(folder)


def plain_probabilities(folder, texts):
    """In float64, with nothing folded or rounded."""
    notes = json.loads(Path(folder, "config.json").read_text())["ctprep"]
    weights = load_file(Path(folder, "model.safetensors"))
    filters = weights["convolution.weight"].astype(float)
    rows = []
    for ids in ctprep.Tokenizer(folder).encode(ctprep.normalize(texts, **notes["normalizer"])):
        vectors, margin = weights["embeddings"][ids[: notes["max_tokens"]]], len(filters) // 2
        padded = np.pad(vectors, [(margin, margin), (0, 0)])
        sums = sum(padded[at : at + len(vectors)] @ own for at, own in enumerate(filters))
        active = np.maximum(sums + weights["convolution.bias"], 0)
        rows.append([*active.max(axis=0, initial=0), *active.sum(axis=0) / max(len(active), 1)])
    hidden = np.maximum(np.array(rows) @ weights["hidden.weight"] + weights["hidden.bias"], 0)
    odds = np.exp(hidden @ weights["output.weight"] + weights["output.bias"])
    return odds / (1 + odds if "thresholds" in notes else odds.sum(axis=1, keepdims=True))
