"""A fine-tuned classifier's page and model card. They show normalised text only, so no handle."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import ctprep
from ctprep import page
from ctprep.page import Markup, Number, tag
from trainer.data.labelled import spelt
from trainer.results import student_report
from trainer.results.scores import Scores, confusion_table

type Results = dict[str, Any]

# A wider matrix cannot be read on a page. The CSV file has it.
_MOST_LABELS_IN_A_MATRIX = 30


def warning(results: Results) -> str | None:
    """What to tell a user whose model does no better on dev than guessing."""
    dev = results["dev"]
    if dev["macro_f1_interval"][0] > dev["chance_macro_f1"] + 1e-9:
        return None
    given = [label for label, row in dev["per_class"].items() if row["predicted"]]
    how = (
        f"It gives no label but {given[0]!r}"
        if len(given) == 1
        else "It does no better than chance"
    )
    return (
        f"The model has learnt nothing that dev can show. {how}. Try more --epochs, another "
        "--learning-rate or more rows, and check the label column"
    )


def html(results: Results, mistakes: Sequence[Mapping[str, Any]]) -> str:
    splits = [name for name in ("dev", "test") if name in results]
    last, doubt = results[splits[-1]], warning(results)
    labels, calibration = results["labels"], last["calibration"]
    parts = [tag("p", tag("mark", f"{doubt}."))] if doubt else []
    parts += [
        page.table(_SUMMARY, [[name, *_summary(results[name])] for name in splits]),
        page.note(
            "The interval is a bootstrap over the rows. It leaves out the luck of training. "
            "Dev was used to calibrate, so its figures are a little better than new posts give."
        ),
    ]
    if "teacher" in results:
        header, *rows = student_report.table(results)
        parts += [tag("h2", "Beside its teacher"), page.table(header, rows)]
    parts += [
        tag("h2", f"Each label on {splits[-1]}"),
        page.table(
            ["Label", "Rows", "Precision", "Recall", "F1", ""],
            (
                [n, row["rows"], *(_percent(row[k]) for k in _FIGURES), page.bar(row["f1"])]
                for n, row in last["per_class"].items()
            ),
        ),
    ]
    if len(labels) <= _MOST_LABELS_IN_A_MATRIX or "thresholds" in results:
        header, *rows = confusion_table(last, "thresholds" in results)
        parts += [tag("h2", f"Confusion on {splits[-1]}"), page.table(header, rows)]
    parts += [
        tag("h2", f"Calibration on {splits[-1]}"),
        page.note("Where the model says 90%, it should be right 90% of the time."),
        page.table(
            ["Answers", "The model said", "", "It was right", ""],
            (
                [own["rows"], *_share(own["said"]), *_share(own["right"])]
                for own in calibration["bins"]
            ),
        ),
        tag("h2", "The surest mistakes on dev"),
        page.note("Read them: where a good model is sure and wrong, the label is often at fault."),
        page.table(
            ["Id", "Post", "Label", "The model's answer", "Sure"],
            (
                [
                    m["id"],
                    page.post(m["text"]),
                    spelt(m["label"]),
                    spelt(m["answer"]),
                    _percent(m["sure"], "%"),
                ]
                for m in mistakes
            ),
        )
        if mistakes
        else tag("p", "There are none."),
    ]
    return page.document("Classifier report", *parts)


def card(
    results: Results, base: str, data: Mapping[str, Any], normalizer: Mapping[str, Any]
) -> str:
    """`README.md` for the model's folder. Of a local path it gives only the last name."""
    splits = [name for name in ("dev", "test") if name in results]
    settings = ", ".join(f"{name}={value!r}" for name, value in normalizer.items())
    start = PurePath(base).name if PurePath(base).is_absolute() else base
    cuts = results.get("thresholds")
    labels = (
        [
            _plain(label),
            f"{results['dev']['per_class'][label]['f1']:.1%}",
            *([cuts[n]] if cuts else []),
        ]
        for n, label in enumerate(results["labels"])
    )
    sources = (
        [name, f"{rows:,}", ", ".join(_plain(PurePath(path).name) for path in paths)]
        for name, (rows, paths) in data.items()
    )
    rule = "each label whose probability reaches its threshold" if cuts else "the likeliest label"
    sections = [
        "---\nlibrary_name: transformers\npipeline_tag: text-classification\n---",
        "# A classifier of social-media posts",
        f"ctprep {ctprep.__version__} fine-tuned it from {_plain(start)}. A post gets {rule}. "
        "Its probabilities were calibrated on dev.",
        *([f"**{_plain(doubt)}.**"] if (doubt := warning(results)) else []),
        "## Data",
        _markdown(["Split", "Rows", "From"], list(sources)),
        "## Labels",
        _markdown(["Label", "F1 on dev", *(["Threshold"] if cuts else [])], list(labels)),
        "## Scores",
        _markdown(_SUMMARY, [[name, *_summary(results[name])] for name in splits]),
        "They hold for posts like those of these files. On other posts they may be much lower.",
        "## Text style",
        f"It was trained on the output of `ctprep.normalize(texts, {settings})`.",
    ]
    return "\n\n".join(sections) + "\n"


_SUMMARY = ["Split", "Macro F1", "95% interval", "Accuracy", "Calibration error"]
_FIGURES = ("precision", "recall", "f1")


def _summary(scores: Scores) -> list[Number]:
    interval = Number(" to ".join(map(_percent, scores["macro_f1_interval"])))
    rest = map(_percent, (scores["accuracy"], scores["calibration"]["error"]))
    return [_percent(scores["macro_f1"]), interval, *rest]


def _percent(share: float, unit: str = "") -> Number:
    return Number(f"{100 * share:.1f}{unit}")


def _share(share: float) -> tuple[Number, Markup]:
    return _percent(share, "%"), page.bar(share)


def _plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*_<>\[\]|#&!~$]", r"\\\g<0>", " ".join(text.split()))


def _markdown(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
