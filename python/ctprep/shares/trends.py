"""`ctprep trends`: from a table of predictions and a labelled sample to shares with intervals."""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal

from ctprep import _core, running
from ctprep.errors import InputError
from ctprep.options import Column, StrPath, encode
from ctprep.pipeline import LABELS
from ctprep.running import Progress
from ctprep.shares import gold as golden
from ctprep.shares import tables
from ctprep.shares.results import FEWEST_GOLD, By, Trends
from ctprep.shares.tables import Frame, some


def trends(
    predictions: StrPath | Frame = LABELS,
    gold: StrPath | Frame | None = None,
    output: StrPath | None = None,
    *,
    by: By = "week",
    group: str | None = None,
    compare: Sequence[tuple[str | date, str | date]] = (),
    assume_random: bool = False,
    overwrite: bool = False,
    label_column: str = "label",
    prediction_column: Column = None,
    id_column: Column = None,
    time_column: Column = None,
    encoding: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    threads: int | None = None,
    memory: str | int | None = None,
    temp_dir: StrPath | None = None,
    progress: Progress | None = None,
) -> Trends:
    """Estimate each label's share in each period, with a 95% interval.

    With `output`, write that folder with the tables, the figure and the report.
    """
    # These need NumPy, which the other commands should not wait for.
    from ctprep.shares import evidence

    given = {"id_column": id_column, "time_column": time_column, "encoding": encoding}
    reading = json.loads(encode("corpus", given | {"date_order": date_order}))
    reading |= {"group": group, "prediction_column": prediction_column and str(prediction_column)}
    names = {"predictions": _name(predictions, "predictions"), "gold": _name(gold, "gold")}
    with tables.as_path(gold, "gold", temp_dir) as path:
        sample = None
        if path is not None:
            sample = golden.read(path, names["gold"], label_column, reading.get("id_column"))
    with tables.as_path(predictions, "predictions", temp_dir) as path:
        run, ids = running.local(threads, memory, temp_dir, progress), evidence.ids(sample)
        counts = json.loads(_core.count_predictions(path, json.dumps(reading), by, ids, run))
    notes = tables.tell(counts["account"], "prediction") + (sample.notes if sample else [])
    found = _analyse(counts, sample, by, group, compare, assume_random, notes)
    if output is not None:
        from ctprep.shares import folder

        pairs = [list(map(str, pair)) for pair in compare]
        options = {"by": by, "compare": pairs, "group": group, "assume_random": assume_random}
        contents = {
            "predictions": [counts["cells"], counts["found"]],
            "gold": sample and sample.rows,
        }
        inputs = {role: (names[role], content) for role, content in contents.items() if content}
        folder.write(output, found, options, inputs, overwrite)
    return found


def _name(table: object, otherwise: str) -> str:
    return os.fspath(table) if isinstance(table, str | os.PathLike) else otherwise


def _analyse(
    counts: Mapping[str, Any],
    sample: golden.Gold | None,
    by: By,
    group: str | None,
    compare: Sequence[tuple[object, object]],
    assume_random: bool,
    notes: list[str],
) -> Trends:
    import numpy as np

    from ctprep.shares import comparisons, estimates, evidence, randomness

    if group is not None and not any(cell[1] for cell, _ in counts["cells"]):
        raise InputError(
            f"--group {group}: the predictions have no such column, or it is empty. "
            f"Pass --keep-column {group} when you predict"
        )
    joined = evidence.join(counts, sample, by, notes)
    doubts = randomness.doubts(joined, sample) if sample else []
    if sample and doubts and not assume_random:
        raise InputError(
            "\n  ".join(
                [f"{sample.name} does not look like a random sample of the posts:", *doubts]
            )
            + "\nIntervals from it would be wrong. Draw one with `ctprep sample`, or pass "
            "--assume-random if you know better"
        )
    found = estimates.estimate(joined, np.arange(len(joined.cells)), len(joined.cells))
    if sample and len(unknown := joined.cells[~found.is_known]):
        notes.append(
            _too_few([(joined.periods[p], joined.groups[g]) for p, g in unknown], joined.by, group)
        )
    return Trends(
        shares=estimates.shares(joined, found, group is not None),
        differences=comparisons.differences(joined, compare),
        scores=estimates.scores(joined, found) if sample else [],
        accuracy=estimates.accuracy(joined) if sample else None,
        notes=notes,
        doubts=doubts,
        by=joined.by,
        posts=int(found.posts.sum()),
        gold=int(found.gold.sum()),
        is_weighted=bool(sample and sample.has_weights),
    )


def _too_few(cells: Sequence[tuple[date | None, str]], by: By, column: str | None) -> str:
    names = [
        " in ".join([group] * bool(column) + [str(period)] * (by != "all")) or "all posts"
        for period, group in cells
    ]
    cure = "Enlarge the sample" + ", or pass a longer --by" * (by != "all")
    return (
        f"No estimate where there are fewer than {FEWEST_GOLD} gold rows ({some(names)}). {cure}."
    )
