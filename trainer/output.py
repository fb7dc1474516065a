"""An output folder: its manifest, and the rules for resuming and replacing it."""

import json
import os
import posixpath
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from importlib.metadata import version
from typing import Any

import tensorflow as tf

from ctprep import InputError, OptionError
from trainer import files

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


def read_manifest(folder: str, kind: str) -> dict[str, Any]:
    path = files.join(folder, MANIFEST)
    if not files.exists(path):
        raise InputError(f"{path} does not exist; name a folder that trainer.{kind} wrote")
    manifest = files.read_json(path)
    if not isinstance(manifest, dict) or manifest.get("kind") != kind:
        raise InputError(f"{folder} was not written by trainer.{kind}; name another folder")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a later ctprep; upgrade to read it")
    return manifest


def is_complete(folder: str, kind: str) -> bool:
    return files.exists(files.join(folder, MANIFEST)) and read_manifest(folder, kind)["complete"]


def check_file(path: str, start: str, content: str, overwrite: bool) -> None:
    """Refuse to replace a file unless `overwrite` is set and it has the `start` of one of ours."""
    if not files.exists(path):
        return
    if tf.io.gfile.isdir(path):
        raise OptionError(f"{path} is a folder; name a file with -o")
    with tf.io.gfile.GFile(path, "rb") as file:
        # An empty file holds nothing to lose.
        if file.read(len(start)) not in (start.encode(), b""):
            raise OptionError(f"{path} exists and holds no {content}; name another with -o")
    if not overwrite:
        raise OptionError(f"{path} exists; name another file with -o, or pass --overwrite")


class Output:
    """A folder in which a command owns the files that match `patterns`, and nothing else.

    Earlier output is resumed when `options` and the checksums of `inputs` are the same, so they
    hold all that decides the result. `details` are recorded without being compared.
    """

    def __init__(
        self,
        folder: str,
        kind: str,
        patterns: Sequence[str],
        *,
        options: dict[str, Any],
        inputs: dict[str, dict[str, str]],
        details: dict[str, Any],
        overwrite: bool,
    ) -> None:
        self.folder = folder
        self._patterns = patterns
        self.manifest: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "kind": kind,
            "ctprep_version": version("ctprep"),
            "complete": False,
            "options": options | details,
            "inputs": inputs,
            "counts": {},
            "files": [],
        }
        self.was_complete = False
        if not files.exists(self.path(MANIFEST)):
            if foreign := next(self._owned(), None):
                raise OptionError(
                    f"{self.path(foreign)} exists and ctprep did not write it; "
                    "move it, or choose another folder with -o"
                )
        else:
            earlier = read_manifest(folder, kind)
            if overwrite:
                self._refuse_to_delete_inputs(inputs)
                self.remove("*")
            else:
                self._refuse_changes(earlier, options, inputs)
                self.was_complete = earlier["complete"]
        if not self.was_complete:
            files.write_json(self.path(MANIFEST), self.manifest)

    def path(self, *names: str) -> str:
        return files.join(self.folder, *names)

    def reopen(self) -> None:
        """Mark a finished folder as unfinished, before adding to it."""
        files.write_json(self.path(MANIFEST), self.manifest)

    def remove(self, pattern: str) -> None:
        """Delete the owned files that match, and the folders that this empties."""
        for name in [name for name in self._owned() if fnmatchcase(name, pattern)]:
            tf.io.gfile.remove(self.path(name))
            while (name := posixpath.dirname(name)) and self._is_empty_folder(name):
                tf.io.gfile.rmtree(self.path(name))

    def finish(self, counts: dict[str, Any]) -> None:
        listed = [
            {
                "path": name,
                "bytes": tf.io.gfile.stat(self.path(name)).length,
                "checksum": files.checksum(self.path(name)),
            }
            for name in sorted(self._owned())
        ]
        self.manifest |= {"complete": True, "counts": counts, "files": listed}
        files.write_json(self.path(MANIFEST), self.manifest)

    def _is_empty_folder(self, name: str) -> bool:
        return tf.io.gfile.isdir(self.path(name)) and not tf.io.gfile.listdir(self.path(name))

    def _owned(self) -> Iterator[str]:
        root = self.folder.rstrip("/")
        for folder, _, names in tf.io.gfile.walk(root):
            for name in names:
                relative = files.join(folder, name).removeprefix(root).lstrip("/")
                if any(
                    fnmatchcase(relative.removesuffix(files.PARTIAL), pattern)
                    for pattern in self._patterns
                ):
                    yield relative

    def _refuse_changes(
        self, earlier: dict[str, Any], options: dict[str, Any], inputs: dict[str, dict[str, str]]
    ) -> None:
        before = earlier["options"]
        changes = [
            f"--{name.replace('_', '-')} was {json.dumps(before.get(name))}"
            for name, value in options.items()
            if before.get(name) != value
        ] + [
            f"other {name} input"
            for name in sorted({*inputs, *earlier["inputs"]})
            if inputs.get(name, {}).get("checksum")
            != earlier["inputs"].get(name, {}).get("checksum")
        ]
        if changes:
            raise OptionError(
                f"{self.folder} holds a different run ({'; '.join(changes)}); "
                "choose another folder with -o, or pass --overwrite"
            )

    def _refuse_to_delete_inputs(self, inputs: dict[str, dict[str, str]]) -> None:
        def resolved(path: str) -> str:
            return path.rstrip("/") if files.is_remote(path) else os.path.realpath(path)

        doomed = {resolved(self.path(name)) for name in self._owned()}
        doomed |= {posixpath.dirname(path) for path in doomed} - {resolved(self.folder)}
        for source in inputs.values():
            if resolved(source["path"]) in doomed:
                raise OptionError(
                    f"--overwrite would delete {source['path']}, which this run reads; "
                    "choose another folder with -o"
                )
