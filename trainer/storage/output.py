"""A command's output folder. The core keeps its rules; this keeps its manifest."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import ctprep
from ctprep import InputError, _core
from trainer.storage import files, older
from trainer.storage.bucket import Bucket

MANIFEST = "manifest.json"

Files = Iterable[tuple[str, bytes | str]]
Source = dict[str, str]
"""An input's `path`, and one or more checksums of it."""


def read_manifest(folder: str, kind: str) -> dict[str, Any]:
    path = files.join(folder, MANIFEST)
    if not files.exists(path):
        raise InputError(f"{path} does not exist; name a folder that trainer.{kind} wrote")
    _core.check_manifest(files.read(path).decode(errors="replace"), kind, path)
    return dict(files.read_json(path))


class Output:
    """A folder that a command holds until it leaves the `with`. Nothing changes before `write`.

    Earlier output is taken up when `options` and the checksums of `inputs` are the same, so they
    hold all that decides the result. `extent` has the options that only say how far to go, and
    `details` and how the inputs were `understood` are just recorded.
    `writes` tells the names that the command may write.
    """

    def __init__(
        self,
        folder: str,
        kind: str,
        writes: Callable[[str], object],
        *,
        options: Mapping[str, Any],
        inputs: Mapping[str, Source],
        extent: Mapping[str, Any] = {},
        details: Mapping[str, Any] = {},
        understood: Mapping[str, Any] = {},
        overwrite: bool,
    ) -> None:
        self.folder, self.overwrite = folder, overwrite
        bucket = Bucket(folder) if files.is_remote(folder) else None
        self._claim = _core.Claim(folder, kind, overwrite, bucket)
        self._header = {
            "format_version": _core.format_version(kind),
            "kind": kind,
            "ctprep_version": ctprep.__version__,
            "options": {**details, **options, **extent},
            "inputs": inputs,
            "understood": understood,
        }
        self._entries: dict[str, dict[str, Any]] = {}
        self._damaged: set[str] = set()
        self.counts: dict[str, Any] | None = None
        """What the earlier run counted, if it finished and is taken up."""
        self.same_extent = False
        self.replaces = False
        """Whether the first `write` deletes earlier output."""
        self._is_begun = False
        try:
            present = files.sizes(folder)
            if text := self._claim.manifest():
                self._take_up(json.loads(text), present, options, extent)
            self._claim.refuse_strangers(list(filter(writes, present)))
            self._claim.refuse_inputs([source["path"] for source in inputs.values()])
        except BaseException:
            self._claim.release()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._claim.release()

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def is_whole(self, names: Iterable[str]) -> bool:
        """Whether the earlier run finished, and none of `names` has been lost or cut since."""
        return self.counts is not None and self._damaged.isdisjoint(names)

    def path(self, *names: str) -> str:
        return files.join(self.folder, *names)

    def names(self, start: str) -> list[str]:
        """The files of this run that are there, and whose names start so."""
        return sorted(name for name in self._entries if name.startswith(start))

    def read(self, name: str) -> bytes:
        return files.read_checked(self.path(name), self._entries[name]["checksum"])

    def occupied(self, why: str) -> Exception:
        return self._claim.occupied(why)

    def start_afresh(self, why: str) -> None:
        """Take up nothing. `why` says what is wrong, in case that would cost finished output."""
        if self.counts is not None:
            raise self.occupied(why)
        self.replaces |= bool(self._entries)
        self._entries.clear()

    def write(self, contents: Files, *, instead_of: Iterable[str] = ()) -> None:
        """Add files. The manifest lists all of them or, after a kill, none of the new ones."""
        if not self._is_begun:
            self._commit(None)
            self._is_begun, self.replaces = True, False
        written = {}
        for name, content in contents:
            data = content.encode() if isinstance(content, str) else content
            self._claim.write(name, data)
            written[name] = _entry(name, data)
        for name in instead_of:
            del self._entries[name]
        self._entries |= written
        self._commit(None)

    def finish(self, counts: dict[str, Any], *, without: Iterable[str] = ()) -> None:
        for name in without:
            del self._entries[name]
        self._commit(counts)

    def _commit(self, counts: dict[str, Any] | None) -> None:
        listed = [entry for _, entry in sorted(self._entries.items())]
        state = {"complete": counts is not None, "counts": counts or {}, "files": listed}
        self._claim.commit(files.json_text(self._header | state))

    def _take_up(
        self,
        earlier: dict[str, Any],
        present: Mapping[str, int],
        options: Mapping[str, Any],
        extent: Mapping[str, Any],
    ) -> None:
        entries = listed = {entry["path"]: entry for entry in earlier["files"]}
        if older.is_older(earlier):
            self._claim.correct(names := older.written(self.folder, earlier, present))
            entries = {n: entries.get(n) or _entry(n, files.read(self.path(n))) for n in names}
        self.replaces, overwrite = True, self.overwrite
        before, now = earlier["options"], json.loads(json.dumps(extent))
        same_extent = all(before.get(name) == value for name, value in now.items())
        try:
            self._claim.require_same(json.dumps(before), json.dumps(options))
            self._require_same_inputs(earlier["inputs"])
        except ctprep.OutputError:
            if overwrite:
                return
            raise
        # A job scheduler starts an interrupted command again as it was, --overwrite and all.
        if not overwrite or (same_extent and not earlier["complete"]):
            self._entries = {name: entry for name, entry in entries.items() if name in present}
            self._damaged = {n for n, entry in listed.items() if present.get(n) != entry["bytes"]}
            self.counts = earlier["counts"] if earlier["complete"] else None
            self.same_extent, self.replaces = same_extent, False

    def _require_same_inputs(self, before: Mapping[str, Source]) -> None:
        now: Any = self._header["inputs"]
        for name in sorted({*before, *now}):
            checksums = before.get(name, {}).keys() - {"path"}
            if not checksums or any(now.get(name, {}).get(c) != before[name][c] for c in checksums):
                raise self.occupied(f"made from other {name} input")


def _entry(name: str, content: bytes) -> dict[str, Any]:
    return {"path": name, "bytes": len(content), "checksum": files.digest([content])}
