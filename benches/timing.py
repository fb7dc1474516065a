"""Timers for a call, a command and the Rust interface."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

CTPREP = [sys.executable, "-m", "ctprep"]
REPEATS = 3

# A child's peak counts its parent's size at the fork, so a small parent starts and measures it.
_PARENT = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
use = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = use.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([use.ru_utime + use.ru_stime, time.perf_counter() - start, peak]))
"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    peak: int


def command(arguments: Sequence[object], stdin: Any = None) -> Cost:
    """What a whole process costs, start-up included."""
    parent = [sys.executable, "-I", "-S", "-c", _PARENT, *map(str, arguments)]
    return Cost(*json.loads(subprocess.check_output(parent, stdin=stdin)))


def call(function: Callable[[], Any]) -> tuple[float, Any]:
    """The CPU time of all threads, and the result."""
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def best(function: Callable[[], Any]) -> tuple[float, Any]:
    return min((call(function) for _ in range(REPEATS)), key=lambda pair: pair[0])


def least(timer: Callable[[], float]) -> float:
    return min(timer() for _ in range(REPEATS))


@cache
def _timed_program() -> str:
    # With the whole workspace's features, the libraries are those that the wheel was built of.
    build = "cargo build --quiet --release --workspace --bin timed --message-format=json"
    messages = subprocess.check_output(build.split(), cwd=Path(__file__).parent).splitlines()
    return next(filter(None, (json.loads(line).get("executable") for line in messages)))


def rust(*arguments: object) -> float:
    """The time of a job of `timed.rs`. It is wall time, so never less than its CPU time."""
    return float(subprocess.check_output([_timed_program(), *map(str, arguments)]))
