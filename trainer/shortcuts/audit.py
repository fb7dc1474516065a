"""Test a classifier with given phrases, or with the worst that a search finds."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from ctprep import InputError, OptionError
from trainer.classifier import Classifier
from trainer.console import say
from trainer.data import labelled, trained
from trainer.data.labelled import Rows
from trainer.options import Hardware, Search, Tables
from trainer.results import audit_report
from trainer.shortcuts.search import search
from trainer.shortcuts.triggers import Trial
from trainer.storage import files
from trainer.storage.output import Output

RESULTS, REPORT = "results.json", "report.html"


def stress(
    model: str,
    data: Tables,
    output: str,
    triggers: Sequence[str] = (),
    options: Search = Search(),
    hardware: Hardware = Hardware(),
    *,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Test on the rows of `data.train`, and return what it writes to results.json.

    Without `triggers` it searches on one half of the rows and reports on the other.
    """
    classifier = Classifier.load(model, hardware)
    if classifier.multi_label:
        raise InputError(f"{model} gives several labels a post, and a stress test needs one")
    if not all(classifier.normalize(triggers)):
        raise OptionError("a --trigger is empty once it is normalised")
    name = data.name("train")
    given, skipped = labelled.read_held_out(data, "train", classifier.labels, model)
    given.require_single_label(f"a test of {model}")
    rows = _unseen(given, name, model)
    with Output(
        output,
        "stress",
        {RESULTS, REPORT}.__contains__,
        options={"trigger": list(triggers)} | dataclasses.asdict(options),
        inputs={
            "model": classifier.source,
            "data": {"path": name, "checksum": rows.checksum},
        },
        understood={"data": rows.understood},
        overwrite=overwrite,
    ) as folder:
        if not folder.is_whole([RESULTS, REPORT]):
            counts = {"searched_rows": 0, "trained_rows": len(given) - len(rows)}
            if not triggers:
                half, rows = labelled.split(rows, 0.5, options.seed)
                if not rows:
                    raise InputError(f"{name} has too few rows to search on; pass --trigger")
                say(f"Searching on {len(half):,} rows; the other {len(rows):,} are for the report")
                triggers, counts["searched_rows"] = (
                    search(classifier, half.texts, options),
                    len(half),
                )
            trial, counts["rows"] = Trial(classifier, rows), len(rows)
            results = {"model": model, "data": name, **counts, "clean": trial.clean}
            results["triggers"] = trial.everywhere(triggers)
            folder.write(
                [(RESULTS, files.json_text(results)), (REPORT, audit_report.html(results))]
            )
            folder.finish(counts | {"skipped": skipped})
        say(f"The report is {folder.path(REPORT)}")
        return dict(files.read_json(folder.path(RESULTS)))


def _unseen(rows: Rows, name: str, model: str) -> Rows:
    """A model knows its training rows by heart, so they would make it look steadier than it is."""
    seen = trained.among(model, rows.texts)
    if seen is None:
        say(f"Nothing says which rows {model} was trained on; see that {name} has none of them")
        return rows
    if seen.all():
        raise InputError(
            f"{model} was trained on every row of {name}, so the result would flatter it; "
            "give --data rows that it has not seen, such as the dev file"
        )
    if seen.any():
        say(f"Left out {seen.sum():,} of {len(rows):,} rows, because {model} was trained on them")
    return rows.select(np.flatnonzero(~seen).tolist())
