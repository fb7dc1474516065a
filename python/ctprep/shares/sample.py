"""`ctprep sample`: the file that a person labels, and how it grows."""

import json
import math
import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

from ctprep import _core, running
from ctprep.errors import InputError, OptionError, OutputError
from ctprep.options import Column, StrPath, encode, listed
from ctprep.running import LOG, Progress
from ctprep.shares import tables
from ctprep.shares.results import By
from ctprep.shares.tables import Frame, counted
from ctprep.spreadsheet import csv_text

COLUMNS = ("id", "created_at", "text", "label", "weight")

# Excel takes a file for UTF-8 only if it starts with this.
_BYTE_ORDER_MARK = "\ufeff"
# Excel's limit for a cell is 32,767 units of UTF-16, and a character may take two.
_LONGEST_TEXT = 16_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class SampledPost(TypedDict):
    id: str
    created_at: datetime | None
    text: str
    label: None
    weight: float


class _Earlier(NamedTuple):
    """A sample that is on the disk, with whatever the labeller added."""

    header: list[str]
    rows: list[list[str]]
    places: dict[str, int]
    """Where our own columns are."""
    ids: list[str]
    weights: list[float]


def sample(
    inputs: StrPath | Sequence[StrPath] | Frame,
    n: int,
    output: StrPath | None = None,
    *,
    by: By = "week",
    predictions: StrPath | Frame | None = None,
    seed: int = 0,
    overwrite: bool = False,
    prediction_column: Column = None,
    text_column: Column = None,
    id_column: Column = None,
    time_column: Column = None,
    encoding: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    threads: int | None = None,
    memory: str | int | None = None,
    temp_dir: StrPath | None = None,
    progress: Progress | None = None,
) -> list[SampledPost]:
    """Draw `n` posts at random, equally many from each period, and return them.

    With `output`, write them as CSV. A sample that is there already is enlarged.
    """
    if not 0 <= seed < 1 << 63:
        raise OptionError("--seed must be a whole number from 0 to 2**63 - 1")
    path = None if output is None else Path(output)
    earlier = path and _earlier(path, overwrite)
    # A training set is drawn before there are predictions. With the same keys, a sample for
    # `trends` would hold the posts that the classifier has learnt by heart.
    source = 2 * seed + (predictions is not None)
    if path and earlier:
        source = _source_of(earlier, (source, source ^ 1), path)
    columns = {"text_column": text_column, "id_column": id_column, "time_column": time_column}
    reading = encode("corpus", columns | {"encoding": encoding, "date_order": date_order})
    with (
        tables.as_path(inputs, "posts", temp_dir) as posts,
        tables.as_path(predictions, "predictions", temp_dir) as table,
    ):
        options = json.loads(reading) | {
            "size": max(int(n), 0),
            "by": by,
            "seed": source,
            "predictions": table and os.fspath(table),
            "prediction_column": prediction_column and str(prediction_column),
        }
        run = running.local(threads, memory, temp_dir, progress)
        drawn = json.loads(_core.draw_sample(listed(posts), path, json.dumps(options), run))
    for note in tables.tell(drawn["account"]):
        LOG.info("%s", note)
    rows = [_post(row) for row in drawn["rows"]]
    if not rows:
        raise InputError("the inputs hold no posts that can be read")
    LOG.info("%s", _summary(drawn, by))
    if path:
        _write(path, _enlarged(earlier, rows, path) if earlier else [COLUMNS, *_spelt(rows)])
    return rows


def _post(row: dict[str, Any]) -> SampledPost:
    time = None if row["time"] is None else _EPOCH + timedelta(milliseconds=row["time"])
    return SampledPost(
        id=row["id"], created_at=time, text=row["text"], label=None, weight=row["weight"]
    )


def _summary(drawn: dict[str, Any], by: By) -> str:
    rows, periods = len(drawn["rows"]), drawn["periods"] - bool(drawn["undated"])
    line = f"Drew {rows:,} of {counted(drawn['posts'], 'post')}"
    if periods > 1:
        line += f", about {round(rows / drawn['periods']):,} from each of {counted(periods, by)}"
    if drawn["undated"]:
        line += f". Posts without a time ({drawn['undated']:,}) count as one more period"
    return line


def _spelt(rows: list[SampledPost]) -> list[list[str]]:
    shield = tables.SHIELD if any(tables.needs_shield(row["id"]) for row in rows) else ""
    return [
        [
            shield + row["id"],
            f"{time:%FT%TZ}" if (time := row["created_at"]) else "",
            row["text"] if len(row["text"]) <= _LONGEST_TEXT else row["text"][:_LONGEST_TEXT] + "…",
            "",
            _spelt_weight(row["weight"]),
        ]
        for row in rows
    ]


def _spelt_weight(weight: float) -> str:
    """Never with three decimals, which some countries read as thousands."""
    text = f"{weight:.{4 if weight < 10 else 2}f}".rstrip("0")
    return (text[:-1] if len(text.partition(".")[2]) == 3 else text).removesuffix(".")


def _earlier(path: Path, overwrite: bool) -> _Earlier | None:
    """The sample to enlarge, if there is one."""
    if path.suffix.lower() != ".csv":
        raise OptionError(f"{path}: a sample is written as CSV, so its name must end in .csv")
    if not path.exists():
        return None
    stranger = OutputError(f"{path}: this is no sample. Move it, or choose another --output")
    try:
        header = tables.read_cells(path, "label", ["label"]).header if path.is_file() else []
    except InputError:
        raise stranger from None
    names = [name.strip().lower() for name in header]
    if not {"id", "text", "label", "weight"} <= {*names}:
        raise stranger
    places = {name: names.index(name) for name in COLUMNS if name in names}
    # Without the zero, a column with the name `2` would be found in place of the second.
    columns = [f"0{number + 1}" for number in range(len(header))]
    _, read, malformed = tables.read_cells(path, "label", columns)
    if malformed:
        raise OutputError("{file}, line {line}: {cause}. Mend that row".format(**malformed[0]))
    rows = [[cell or "" for cell in row] for _, row in read]
    if overwrite and any(row[places["label"]].strip() for row in rows):
        raise OutputError(
            f"{path}: it holds labels, which --overwrite would lose. Leave that option out to "
            "enlarge the sample, or choose another --output"
        )
    if overwrite or not rows:
        return None
    ids = [tables.bare_id(row[places["id"]]) for row in rows]
    weights = [tables.parse_weight(row[places["weight"]], path, line) for line, row in read]
    return _Earlier(header, rows, places, ids, weights)


def _source_of(earlier: _Earlier, sources: Sequence[int], path: Path) -> int:
    """The source of keys that drew a sample. A drawn post's key is at most its chance, or so."""

    def excess(source: int) -> float:
        keys = _core.sample_keys(earlier.ids, source)
        return math.sumprod(keys, earlier.weights) / len(keys)

    source = min(sources, key=excess)
    if excess(source) > 1 + 6 / math.sqrt(len(earlier.ids)):
        raise OutputError(
            f"{path}: this sample was drawn with another --seed, or its ids or weights were "
            "changed, so it cannot be enlarged. Pass that seed, or choose another --output"
        )
    return source


def _enlarged(earlier: _Earlier, drawn: list[SampledPost], path: Path) -> list[list[str]]:
    """Both draws take the keys below some limit, so a post's chance is the greater of its two."""
    weights, known = {row["id"]: row["weight"] for row in drawn}, set(earlier.ids)
    if known.isdisjoint(weights):
        raise OutputError(
            f"{path}: this sample was drawn from other posts. Pass --overwrite to replace it, or "
            "choose another --output"
        )
    for row, id, weight in zip(earlier.rows, earlier.ids, earlier.weights, strict=True):
        row[earlier.places["weight"]] = _spelt_weight(min(weight, weights.get(id, weight)))
    added = []
    for cells in _spelt(drawn):
        if tables.bare_id(cells[0]) not in known:
            added.append([""] * len(earlier.header))
            for name, place in earlier.places.items():
                added[-1][place] = cells[COLUMNS.index(name)]
    LOG.info("%s", f"{path} had {counted(len(known), 'post')}, and {len(added):,} were added")
    return [earlier.header, *earlier.rows, *added]


def _write(path: Path, rows: Sequence[Sequence[str]]) -> None:
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes((_BYTE_ORDER_MARK + csv_text(rows)).encode())
        _core.settle(partial, path)
    finally:
        partial.unlink(missing_ok=True)
