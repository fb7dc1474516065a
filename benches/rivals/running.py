"""Wall time: what a second thread gains, and what starting costs."""

import sys
import timeit
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import ctprep
from benches.rivals import usual_tools
from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import CTPREP, REPEATS, command, least
from ctprep.hub import vocabulary_file


def threads(inputs: Inputs) -> Iterator[Row]:
    """The target is 1.8, or what two processes gain if that is less."""
    steps = {
        "build-corpus": inputs.large_archive(),
        "make-instances": [inputs.corpora()["generated"], "--vocab", vocabulary_file(None)],
    }
    for step, arguments in steps.items():

        def wall(threads: int, processes: int = 1) -> float:
            line = [*CTPREP, step, *arguments, "--threads", threads, "-o"]
            lines = [[*line, inputs.fresh(f"out-{n}")] for n in range(processes)]
            with ThreadPoolExecutor(processes) as pool:
                return max(cost.wall for cost in pool.map(command, lines))

        trials = [(wall(1), wall(2), wall(1, processes=2)) for _ in range(REPEATS)]
        one, two, both = map(min, zip(*trials, strict=True))
        work, gain = f"`{step}`, two threads", 2 * one / both
        shown = f"two processes gain {gain:.2f}"
        yield Row(work, "generated", "one thread", one, {"CLI": two}, shown, min(1.8, gain))


def small_jobs(inputs: Inputs) -> Iterator[Row]:
    rival, small = "import pyarrow.parquet", inputs.generated(1000, 1)
    theirs = least(lambda: command([sys.executable, "-c", rival]).wall)
    ours = least(lambda: command([*CTPREP, "--help"]).wall)
    yield Row("`ctprep --help`", "", f"`{rival}`", theirs, {"CLI": ours}, "", 1)
    ours = least(lambda: command([*CTPREP, "build-corpus", *small, "-o", inputs.fresh()]).wall)
    yield Row("`build-corpus`", "1,000 tweets", f"`{rival}`", theirs, {"CLI": ours}, "", 1)

    texts = inputs.texts()["posts"][:1000]
    ours, theirs = (
        least(lambda: timeit.timeit(lambda: list(map(function, texts)), number=1)) / len(texts)
        for function in (lambda text: ctprep.normalize([text]), usual_tools.normalize)
    )
    yield Row("`normalize`", "one post", "Python, `emoji`", theirs, {"Python": ours}, "", 1)
