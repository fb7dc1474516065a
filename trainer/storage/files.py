"""Reading and writing at a path that may be on this machine or in a bucket."""

import json
import os
import posixpath
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from ctprep import InputError, OptionError, _core
from trainer.storage.bucket import Bucket

join = posixpath.join


class DamagedError(InputError):
    """A file was read to its end, and is not what was written."""


def is_remote(path: str) -> bool:
    return "://" in path


def exists(path: str) -> bool:
    return Bucket(path).exists() if is_remote(path) else Path(path).exists()


def sizes(folder: str) -> dict[str, int]:
    """The size of every file in and below a folder, by its name there."""
    if is_remote(folder):
        return Bucket(folder).sizes()
    found = filter(Path.is_file, Path(folder).rglob("*", recurse_symlinks=True))
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in found}


def read(path: str) -> bytes:
    content = Bucket(path).read() if is_remote(path) else Path(path).read_bytes()
    if content is None:
        raise InputError(f"{path} does not exist")
    return content


def read_checked(path: str, checksum: str) -> bytes:
    if digest([content := read(path)]) != checksum:
        raise DamagedError(
            f"{path} is damaged: it differs from its checksum in manifest.json. "
            "Copy or make it again"
        )
    return content


def read_json(path: str) -> Any:
    try:
        return json.loads(read(path))
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}); restore or remove it") from None


def json_text(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


@contextmanager
def local_copy(path: str) -> Iterator[str]:
    """A file or a folder, for readers that open only local files."""
    if not is_remote(path):
        yield path
        return
    bucket = Bucket(path)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, posixpath.basename(path.rstrip("/")))
        names = [""] if bucket.exists() else [n for n in bucket.sizes() if not n.startswith(".")]
        if not names:
            raise InputError(f"{path} does not exist")
        for name in names:
            bucket.download(name, copy / name)
        yield str(copy)


def check_replaceable(
    path: str, is_ours: Callable[[str], bool], content: str, inputs: Iterable[str], overwrite: bool
) -> None:
    """Refuse to replace a file unless `overwrite` is set and it `is_ours`.

    An input is never replaced, and nothing goes into an input folder, where it would be read.
    """
    if not is_remote(path) and Path(path).is_dir():
        raise OptionError(f"{path} is a folder; name a file with -o")
    is_there = exists(path)
    if any(_holds(source, path) for source in inputs):
        verb = "is" if is_there else "would become"
        raise OptionError(f"{path} {verb} an input of this command; name another place with -o")
    if not is_there:
        return
    with local_copy(path) as copy:
        # An empty file holds nothing to lose.
        if Path(copy).stat().st_size and not is_ours(copy):
            raise OptionError(f"{path} exists and holds no {content}; name another with -o")
    if not overwrite:
        raise OptionError(f"{path} exists; name another file with -o, or pass --overwrite")


def _holds(source: str, path: str) -> bool:
    if is_remote(source) or is_remote(path):
        return f"{path}/".startswith(source.rstrip("/") + "/")
    if source == "-":
        return exists(path) and os.path.samestat(os.fstat(0), Path(path).stat())
    own = Path(path).resolve()
    places = filter(Path.exists, (own, *own.parents))
    return Path(source).exists() and any(place.samefile(source) for place in places)


@contextmanager
def replacing(path: str) -> Iterator[Path]:
    """A place to write a file, which appears under `path` only once it is whole."""
    beside = None if is_remote(path) else Path(path).parent
    if beside:
        beside.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", beside) as folder:
        yield (file := Path(folder, "output"))
        if beside:
            _core.settle(file, path)
        else:
            Bucket(path).write("", file)


def digest(chunks: Iterable[bytes]) -> str:
    state = xxhash.xxh3_128()
    for chunk in chunks:
        state.update(chunk)
    return f"xxh3-128:{state.hexdigest()}"


def fingerprint(value: Any) -> str:
    """A checksum of plain data."""
    return digest([json.dumps(value, sort_keys=True).encode()])
