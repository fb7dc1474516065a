"""Send the posts that a student is least sure of to its teacher, and merge the answers."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

import ctprep
from ctprep import InputError, OptionError, _core
from trainer.classifier import EncoderClassifier
from trainer.console import say
from trainer.data.labelled import spelt
from trainer.models.huggingface import Pretrained
from trainer.options import SHARE_SENT, Hardware
from trainer.results import calibration
from trainer.storage import files
from trainer.storage.output import MANIFEST, Files, Output
from trainer.training import teacher as answers
from trainer.training.pace import Clock
from trainer.training.teacher import Teacher

type Numbers = NDArray[np.int64]

# With a time limit, the teacher's pace is first measured on this many rows.
_TRIAL_ROWS = 256
# Repeated texts take no time, so more rows are read than that pace alone would allow.
_ROWS_A_TEXT = 8


def relabel(
    labels: str,
    model: str,
    output: str,
    share: float | None = None,
    time_limit: float | None = None,
    hardware: Hardware = Hardware(),
    *,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Run or resume it, and return the counts. It ends at `share` or `time_limit`, in seconds."""
    clock, parts = Clock(), _Parts(str(labels))
    if share is not None and not 0 < share <= 1:
        raise OptionError("--share must be above 0 and at most 1")
    share = share or (1 if time_limit else SHARE_SENT)
    classifier = EncoderClassifier.open(Pretrained.load(str(model)), hardware)
    if (classifier.labels, classifier.multi_label) != (parts.labels, bool(parts.thresholds)):
        raise InputError(
            f"{labels} has the labels {', '.join(parts.labels)}, and {model} does not answer with "
            "those; give --model the teacher of its student"
        )
    with Output(
        str(output),
        "relabel",
        {answers.FILE, *parts.entries}.__contains__,
        options={"share": share, "time_limit": time_limit},
        inputs={"model": classifier.source, "labels": parts.source},
        overwrite=overwrite,
    ) as folder:
        if folder.is_whole(parts.entries):
            say(f"Nothing to do: the labels are in {output}")
            return dict(folder.counts or {})
        teacher, count = Teacher(classifier, folder), math.ceil(round(share * parts.rows, 6))
        deadline = time_limit or math.inf
        if time_limit:
            teacher.logits(parts.texts(parts.least_sure(min(count, _TRIAL_ROWS))), deadline)
            # Merging reads each part as the search did, and writes it.
            deadline -= 2 * parts.seconds_to_search
            fitting = teacher.known + teacher.pace * max(0, deadline - clock.seconds)
            count = min(count, math.ceil(_ROWS_A_TEXT * fitting))
        texts = parts.texts(rows := parts.least_sure(count))
        if not time_limit:
            distinct, advice = len(set(texts)), "A smaller --share or a --time-limit shortens it"
            classifier.forecast(texts[:1000], distinct, f"{distinct:,} posts", advice)
        logits = teacher.logits(texts, deadline - clock.seconds)

        given = Counter(dict.fromkeys(parts.labels, 0))
        found = calibration.probabilities(logits, classifier.multi_label)
        folder.write(teacher.contents())
        folder.write(parts.merged(rows[: len(found)], found, classifier, given))
        counts = {"rows": parts.rows, "sent": len(found), "labels": dict(given)}
        folder.finish(counts)
    say(f"The teacher answered {len(found):,} of {parts.rows:,} rows. The labels are in {output}")
    return counts


class _Parts:
    """A folder from `ctprep label`. Its rows count from 0 through all its files."""

    def __init__(self, folder: str) -> None:
        path = Path(folder, MANIFEST)
        if not path.is_file():
            raise InputError(f"{path} does not exist; name a folder that `ctprep label` wrote")
        manifest = ctprep.read_manifest(path.read_text(errors="replace"), "labels", str(path))
        self._folder, self.entries = folder, {entry["path"]: entry for entry in manifest["files"]}
        self.labels: list[str] = manifest["student"]["labels"]
        self.thresholds: list[float] | None = manifest["student"].get("thresholds")
        self.rows: int = manifest["counts"]["kept"]
        self.source = {"path": folder, "checksum": files.fingerprint(manifest["files"])}
        self.seconds_to_search = 0.0
        self._columns = [f"prob_{label}" for label in self.labels]

    def least_sure(self, count: int) -> Numbers:
        """The numbers of so many rows, from the least sure on."""
        clock, found, bound = Clock(), list[tuple[NDArray[np.float32], Numbers]](), math.inf
        for _, first, table in self._tables(self._columns):
            margins = calibration.margins(np.column_stack(table.columns), self.thresholds)
            rows = np.flatnonzero(margins < bound)
            found.append((margins[rows], first + rows))
            if first + len(table) == self.rows or sum(len(own) for own, _ in found) > 2 * count:
                margins, rows = map(np.concatenate, zip(*found, strict=True))
                order = np.argsort(margins, kind="stable")[:count]
                found, bound = [(margins[order], rows[order])], margins[order].max(initial=0)
        self.seconds_to_search = clock.seconds
        return found[0][1]

    def texts(self, rows: Numbers) -> list[str]:
        rising = np.sort(rows)
        texts = list(ctprep.texts_of(self._folder, rising))
        return [texts[place] for place in np.searchsorted(rising, rows)]

    def merged(
        self,
        rows: Numbers,
        found: NDArray[np.float32],
        teacher: EncoderClassifier,
        given: Counter[str],
    ) -> Files:
        """Each file with the teacher's probabilities in `rows`. It counts the labels in `given`."""
        rows, found = np.sort(rows), found[np.argsort(rows)]
        for name, first, table in self._tables():
            own = slice(*np.searchsorted(rows, [first, first + len(table)]))
            sent = np.zeros(len(table), bool)
            sent[rows[own] - first] = True
            cells = dict(zip(self._columns, found[own].T, strict=True)) | {
                "prediction": list(map(spelt, teacher.decide(found[own]))),
                "source": [teacher.role] * len(found[own]),
            }
            for column, values in cells.items():
                field = table.field(column)
                merged = pc.replace_with_mask(table[column], sent, pa.array(values, field.type))
                table = table.set_column(table.column_names.index(column), field, merged)
            for pair in table["prediction"].value_counts().to_pylist():
                labels = (
                    pair["values"].split(_core.LABEL_SEPARATOR)
                    if self.thresholds
                    else [pair["values"]]
                )
                given.update(dict.fromkeys(filter(None, labels), pair["counts"]))
            pq.write_table(table, content := pa.BufferOutputStream(), compression="zstd")
            yield name, content.getvalue().to_pybytes()

    def _tables(self, columns: list[str] | None = None) -> Iterator[tuple[str, int, pa.Table]]:
        """Each file's name, the number of its first row, and its table."""
        first = 0
        for name, entry in self.entries.items():
            content = files.read_checked(files.join(self._folder, name), entry["checksum"])
            yield name, first, pq.ParquetFile(pa.BufferReader(content)).read(columns)
            first += entry["rows"]
