"""How a job runs: its threads, memory, scheduler and listeners. None of it changes the result."""

import json
import logging
import os
from collections.abc import Callable, Generator
from typing import Literal, NamedTuple, TypedDict

from ctprep.errors import OptionError
from ctprep.options import StrPath

Progress = Callable[[str, str, int, int], object]
"""Called ten times a second with the stage, its unit, the units done and their total (or 0)."""

Execute = Callable[[list[str]], Generator[tuple[int, str] | None]]

LOG = logging.getLogger("ctprep")


class RunOptions(TypedDict, total=False):
    """The keywords that both commands take besides their own."""

    threads: int | None
    memory: str | int | None
    temp_dir: StrPath | None
    executor: Literal["local", "ray"]
    ray_address: str | None
    progress: Progress | None


class Run(NamedTuple):
    """What the core takes."""

    resources: str
    execute: Execute | None
    progress: Progress | None
    note: Callable[[str], object] = LOG.info


def local(
    threads: int | None = None,
    memory: str | int | None = None,
    temp_dir: StrPath | None = None,
    progress: Progress | None = None,
) -> Run:
    """A run on this machine."""
    if threads is not None and threads < 0:
        raise OptionError("--threads cannot be negative; leave it out to use every core")
    given = {
        "threads": threads,
        "memory": None if memory is None else str(memory),
        "temp_dir": temp_dir and os.fspath(temp_dir),
    }
    return Run(json.dumps({k: v for k, v in given.items() if v is not None}), None, progress)
