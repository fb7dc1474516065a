"""Write a labelled table again, with a copy of each row in which the markers are replaced."""

from trainer.console import say
from trainer.data import labelled
from trainer.engines.choice import choose
from trainer.models.huggingface import Pretrained
from trainer.options import Hardware, Recipe, Tables
from trainer.results.tables import Table
from trainer.shortcuts import markers
from trainer.shortcuts.filling import replace_markers

# A copy has its original's id, which keeps the two on one side of a split.
_COLUMNS = {"augmented": bool, "id": str, "label": str, "text": str}


def augment(
    tables: Tables,
    model: str,
    output: str,
    count: int = Recipe.markers,
    hardware: Hardware = Hardware(),
    *,
    overwrite: bool = False,
) -> dict[str, float]:
    """Write the doubled table, and return the markers with their scores."""
    target = Table(output)
    target.check(list(_COLUMNS)[:2], "augmented rows", tables.paths("train"), overwrite)
    rows, _ = labelled.read_training(tables)
    found = markers.find(rows, count)
    filler = Pretrained.load(model)
    copies = replace_markers(rows.texts, found, filler, choose(hardware, filler))
    table = [
        (is_copy, *row)
        for is_copy, texts in ((False, rows.texts), (True, copies))
        for row in zip(rows.ids, rows.labels, texts, strict=True)
    ]
    with target.writing(_COLUMNS) as write:
        write(table)
    say(f"Wrote {len(table):,} rows to {output}")
    return found
