"""The unlabelled posts that a teacher labels for its student."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import ctprep
from ctprep import InputError
from trainer.console import say
from trainer.data import corpus
from trainer.storage import files
from trainer.storage.output import Source


def source(posts: Sequence[str]) -> Source:
    """What tells these posts from others, without reading an archive."""
    marks: list[Any] = []
    for path in posts:
        if manifest := corpus.manifest(path):
            marks.append(manifest["files"])
        elif not (files.is_remote(path) or files.exists(path)):
            raise InputError(
                f"{path} does not exist. Give --posts a corpus from `ctprep build-corpus`, or "
                "files of posts like those that you want to label"
            )
        else:
            marks.append(files.sizes(path) or files.is_remote(path) or Path(path).stat().st_size)
    return {"path": ", ".join(posts), "checksum": files.fingerprint(marks)}


def choose(
    posts: Sequence[str],
    count: int,
    like: Sequence[str],
    exclude: Sequence[str],
    normalizer: Mapping[str, Any],
    beside: str,
) -> list[str]:
    """The `count` posts most like some texts, with none that resembles those or any of `exclude`.

    They are in a style from which `normalizer` gives what it would of the raw post. Making them
    takes disk space, which is found `beside` an output folder.
    """
    with ExitStack() as stack:
        place = None if files.is_remote(beside) else Path(beside).absolute().parent
        work = Path(stack.enter_context(tempfile.TemporaryDirectory(".partial", ".", place)))
        paths = [stack.enter_context(files.local_copy(path)) for path in posts]
        manifest = corpus.manifest(paths[0]) if len(paths) == 1 else None
        if not (manifest and _suits(manifest["normalizer"], normalizer)):
            inputs, options = _origins(paths, normalizer)
            ctprep.build_corpus(inputs, work / "corpus", **options | dict(normalizer))
            paths = [str(work / "corpus")]
        ctprep.select(
            paths[0],
            work / "pool",
            n=count,
            like_texts=like,
            exclude_texts=exclude,
            without_table=True,
        )
        texts: list[str] = pq.read_table(sorted(work.glob("pool/*/*.parquet")))["text"].to_pylist()
        return texts


def _suits(posts: Mapping[str, Any], model: Mapping[str, Any]) -> bool:
    return corpus.style(posts) == corpus.style(model) and (posts["cased"] or not model["cased"])


def _origins(paths: Sequence[str], normalizer: Mapping[str, Any]) -> tuple[list[str], Any]:
    """The inputs and options of a corpus of these posts. Another style cannot be undone."""
    inputs: list[str] = []
    options: dict[str, Any] = {"lang": "any", "no_keywords": True}
    for path in paths:
        if (manifest := corpus.manifest(path)) and not _suits(manifest["normalizer"], normalizer):
            own = [entry["path"] for entry in manifest["inputs"]]
            if len(paths) > 1 or "selection" in manifest or not all(map(files.exists, own)):
                style = corpus.style(normalizer)
                cased = " --cased" * (normalizer["cased"] and "style" not in normalizer)
                raise InputError(
                    f"{path} is not in the teacher's text style. Give --posts the archive itself, "
                    f"or a corpus built with --style {style}{cased}"
                )
            say(f"{path} is not in the teacher's text style, so its inputs are read again")
            return own, manifest["options"] | {"style": None}
        inputs.append(path)
    return inputs, options
