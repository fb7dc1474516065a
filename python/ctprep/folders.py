"""Look into a finished folder, and check it."""

import json
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ctprep import _core, console
from ctprep.errors import InputError
from ctprep.manifest import Manifest, read_manifest
from ctprep.options import StrPath, flags
from ctprep.reading import read_posts
from ctprep.running import Progress, local


class Findings(NamedTuple):
    """How many files and instances were checked, and a line for each fault."""

    files: int
    instances: int
    faults: list[str]


def verify(
    folder: StrPath, *, threads: int | None = None, progress: Progress | None = None
) -> Findings:
    """Compare every file with its checksum, and check the invariants of every instance."""
    _manifest(folder)
    return Findings(**json.loads(_core.verify(folder, local(threads, progress=progress))))


def describe(folder: StrPath, samples: int) -> list[str]:
    """The lines of `ctprep inspect`."""
    manifest = _manifest(folder)
    size = sum(file["bytes"] for file in manifest["files"])
    lines = [
        f"{folder}: {manifest['kind']}, {len(manifest['files']):,} files, {size / 1e6:,.1f} MB, "
        f"written by ctprep {manifest['ctprep_version']}",
        *(f"  {flag} {value}" for flag, value in flags(manifest["options"])),
        "",
    ]
    if manifest["kind"] == "corpus":
        lines += console.describe_inputs(manifest)
        lines += console.describe_corpus(manifest) + console.describe_damage(manifest)
        return lines + _posts(Path(folder), manifest, samples)
    if manifest["kind"] == "instances":
        lines += console.describe_instances(manifest)
        for sample in json.loads(_core.sample_instances(folder, samples, local())):
            lines += _instance(sample, manifest["options"]["nsp"] != "off")
        return lines
    if manifest["kind"] == "labels":
        lines += console.describe_inputs(manifest) + console.describe_labels(manifest)
        return lines + console.describe_damage(manifest)
    return lines + [f"{name}: {count}" for name, count in manifest["counts"].items()]


def _manifest(folder: StrPath) -> Manifest:
    path = Path(folder, "manifest.json")
    if not path.is_file():
        raise InputError(
            f"{folder} has no manifest.json, so no run of ctprep has finished there. "
            "To see how posts are read, give `ctprep inspect` one of their files"
        )
    try:
        text = path.read_text(encoding="utf-8")
        manifest: Manifest = json.loads(text)
        kind, _ = manifest["kind"], manifest["ctprep_version"]
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is damaged, or not one of ctprep's") from None
    is_cores = kind in ("corpus", "instances", "labels")
    return read_manifest(text, kind, str(path)) if is_cores else manifest


def _posts(folder: Path, manifest: Manifest, count: int) -> list[str]:
    """Posts at even distances through the corpus."""
    files = [f for f in manifest["files"] if f["path"].startswith(("train/", "dev/"))]
    wanted = sorted({manifest["counts"]["kept"] * n // count for n in range(count)})
    lines, first = [], 0
    for file in files:
        if rows := {n - first for n in wanted if 0 <= n - first < file["rows"]}:
            batches = read_posts(folder / file["path"])
            posts = (post for b in batches for post in zip(b.ids, b.texts, strict=True))
            numbered = enumerate(islice(posts, max(rows) + 1))
            lines += [f"\n{id}\n  {text}" for row, (id, text) in numbered if row in rows]
        first += file["rows"]
    return lines


def _instance(sample: dict[str, Any], paired: bool) -> list[str]:
    tokens = sample["tokens"]
    for at, original in sample["masks"]:
        tokens[at] = f"⟨{tokens[at]} → {original}⟩"
    label = "  next sentence: " + ("random" if sample["random_next"] else "true")
    return ["", " ".join(tokens), *([label] if paired else [])]
