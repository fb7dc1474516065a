"""What the commands show in a terminal: errors, progress and summaries."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from ctprep import advice, understood
from ctprep.errors import CtprepError
from ctprep.manifest import Manifest
from ctprep.running import LOG, Progress

MALFORMED_SHOWN = 10


@contextmanager
def friendly_errors() -> Iterator[None]:
    """Show a fault in the user's input or disk as a message, with no traceback."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (CtprepError, OSError) as error:
        raise click.ClickException(str(error)) from error


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A bar that follows the stages of a job, if standard error is a terminal; and its notes."""
    bars: dict[str, Any] = {}

    def close() -> None:
        while bars:
            bars.popitem()[1].close()

    def show(stage: str, unit: str, done: int, total: int) -> None:
        # A job that ends before its first report does not pay for this import.
        from tqdm import tqdm

        if stage not in bars:
            close()
            unit, scaled = unit if unit == "B" else f" {unit}", unit != "tasks"
            bars[stage] = tqdm(desc=stage, total=total, unit=unit, unit_scale=scaled, leave=False)
        bars[stage].update(done - bars[stage].n)

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            close()
            click.echo(record.getMessage())

    LOG.addHandler(notes := Notes())
    LOG.setLevel(logging.INFO)
    try:
        yield show if sys.stderr.isatty() else None
    finally:
        LOG.removeHandler(notes)
        close()


def describe_inputs(manifest: Manifest) -> list[str]:
    """A line for each kind of file that went into a corpus."""
    return [f"{files}: {reading}" for files, reading in understood.of_corpus(manifest)]


def describe_damage(manifest: Manifest) -> list[str]:
    """A line for each of the first malformed records, and for each skipped file."""
    listed = manifest["malformed"]
    lines = ["malformed: {file}, line {line}: {cause}".format(**m) for m in listed]
    if len(lines) > MALFORMED_SHOWN:
        lines[MALFORMED_SHOWN:] = [f"manifest.json lists {len(lines) - MALFORMED_SHOWN:,} more"]
    return lines + [f"skipped: {file['cause']}" for file in manifest["skipped_files"]]


def describe_corpus(manifest: Manifest) -> list[str]:
    """The funnel of drops by reason, and what in it may not be meant."""
    if "selection" in manifest:
        return _describe_selection(manifest)
    counts = manifest["counts"]
    dropped = []
    for reason, count in counts["dropped"].items():
        dropped.append((f"  - {reason}", count))
        if reason == "language" and (detected := counts.get("detected_language")):
            dropped += [("      declared", count - detected), ("      detected", detected)]
    rows = [("read", counts["read"]), *dropped, ("kept", counts["kept"])]
    rows += [(f"  {split}", counts[split]) for split in ("train", "dev")]
    funnel = [f"{name:<20}{count:>13,}{count / counts['read']:>8.1%}" for name, count in rows]
    return funnel + advice.notes(manifest)


def _describe_selection(manifest: Manifest) -> list[str]:
    selection, counts = manifest["selection"], manifest["counts"]
    left = selection["posts"] - selection["excluded"] - selection["in_table"]
    rows = [
        ("in the corpus", selection["posts"]),
        ("  - excluded", selection["excluded"]),
        ("  - in the table", selection["in_table"]),
        ("  - less alike", left - selection["chosen"]),
        ("chosen", selection["chosen"]),
        ("  + the table's own", counts["kept"] - selection["chosen"]),
        ("kept", counts["kept"]),
    ]
    lines = [f"{name:<20}{count:>13,}" for name, count in rows]
    if left < (wanted := selection["options"]["n"]):
        lines.append(f"The corpus has fewer than {wanted:,} posts to give, so all were taken.")
    return lines


def describe_labels(manifest: Manifest) -> list[str]:
    """What was dropped, and the count of each label."""
    counts = manifest["counts"]
    dropped = [(f"  - {reason}", count) for reason, count in counts["dropped"].items() if count]
    labels = [(f"  {label}", count) for label, count in counts["labels"].items()]
    width = max(19, *(len(label) for label, _ in labels)) + 1
    lines = [
        f"{name:<{width}}{count:>13,}"
        for name, count in [("read", counts["read"]), *dropped, ("labelled", counts["kept"])]
    ]
    lines += [f"{name:<{width}}{n:>13,}{n / counts['kept']:>8.1%}" for name, n in labels]
    if cut := counts["cut_retweets"]:
        lines.append(f"Retweets that were labelled by only the start of their text: {cut:,}")
    return lines


def describe_instances(manifest: Manifest) -> list[str]:
    """A table of both splits."""
    lines = [f"{'':<6}{'posts':>12}{'instances':>14}{'tokens each':>13}{'masks each':>12}"]
    lines[0] += f"{'[UNK]':>9}"
    paired = manifest["options"]["nsp"] != "off"
    lines[0] += f"{'random next':>13}" if paired else ""
    for split, counts in manifest["counts"].items():
        tokens, masks, random_next = (
            counts[total] / max(counts["instances"], 1)
            for total in ("tokens", "masks", "random_next")
        )
        line = f"{split:<6}{counts['posts']:>12,}{counts['instances']:>14,}"
        line += f"{tokens:>13.1f}{masks:>12.1f}"
        line += f"{counts['unknown'] / max(counts['tokens'], 1):>9.3%}"
        lines.append(line + (f"{random_next:>13.1%}" if paired else ""))
    return lines
