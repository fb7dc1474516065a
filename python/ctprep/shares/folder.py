"""The output folder of `ctprep trends`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ctprep import _core
from ctprep.options import StrPath
from ctprep.shares import figure, report
from ctprep.shares.results import Trends
from ctprep.spreadsheet import csv_text

KIND = "trends"


def write(
    output: StrPath,
    found: Trends,
    options: Mapping[str, Any],
    inputs: Mapping[str, tuple[str, object]],
    overwrite: bool,
) -> None:
    """Each input is its name, and all that the result took from it."""
    sources = {
        role: {"path": name, "checksum": _core.checksum(json.dumps(content).encode())}
        for role, (name, content) in inputs.items()
    }
    claim = _core.Claim(output, KIND, overwrite, None)
    try:
        if not overwrite and (text := claim.manifest()):
            earlier = json.loads(text)
            claim.require_same(json.dumps(earlier["options"]), json.dumps(options))
            for role in ("predictions", "gold"):
                before, now = (
                    s.get(role, {}).get("checksum") for s in (earlier["inputs"], sources)
                )
                if before != now:
                    raise claim.occupied(f"made from other {role} rows")
        files = _files(found)
        claim.refuse_inputs([Path(source["path"]) for source in sources.values()])
        claim.refuse_strangers(list(files))
        for name, content in files.items():
            claim.write(name, content)
        manifest = {
            "format_version": _core.format_version(KIND),
            "kind": KIND,
            "ctprep_version": _core.VERSION,
            "options": options,
            "inputs": sources,
            "counts": {"posts": found.posts, "gold": found.gold},
            "notes": found.doubts + found.notes,
            "files": [
                {"path": name, "bytes": len(content), "checksum": _core.checksum(content)}
                for name, content in sorted(files.items())
            ],
        }
        claim.commit(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")
    finally:
        claim.release()


def _files(found: Trends) -> dict[str, bytes]:
    svg, png = figure.draw(found)
    texts = {"trends.csv": _csv(found.shares), "trends.svg": svg}
    texts["report.html"] = report.html(found, svg)
    if found.differences:
        texts["differences.csv"] = _csv(found.differences)
    return {name: text.encode() for name, text in texts.items()} | {"trends.png": png}


def _csv(rows: Sequence[Mapping[str, object]]) -> str:
    def spelt(cell: object) -> object:
        return f"{round(cell, 6) + 0:.6f}" if isinstance(cell, float) else cell

    return csv_text([list(rows[0]), *([*map(spelt, row.values())] for row in rows)])
