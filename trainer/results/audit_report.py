"""The results of a stress test, for the terminal and as a page."""

from typing import Any

from ctprep import page
from ctprep.page import Markup, Number, tag

_PHRASES_WITH_EXAMPLES = 4

Results = dict[str, Any]


def _worst_first(results: Results) -> list[tuple[str, str]]:
    """Each phrase, with the position at which it flips the most answers."""
    trials = results["triggers"]
    worst = [(p, max(trials[p], key=lambda at: trials[p][at]["flipped"])) for p in trials]
    return sorted(worst, key=lambda pair: -trials[pair[0]][pair[1]]["flipped"])


def _table(results: Results) -> list[list[str]]:
    def figures(scores: dict[str, Any]) -> list[Number]:
        f1 = [scores["macro_f1"], *(row["f1"] for row in scores["per_class"].values())]
        return [Number(f"{100 * value:.2f}") for value in f1]

    labels = (f"F1 {label}" for label in results["clean"]["per_class"])
    rows = [["Phrase", "Position", "Flipped", "Macro F1", *labels]]
    rows.append(["(none)", "", "", *figures(results["clean"])])
    for phrase, _ in _worst_first(results):
        for at, scores in results["triggers"][phrase].items():
            rows.append([phrase, at, Number(f"{scores['flipped']:.1%}"), *figures(scores)])
    return rows


def text(results: Results) -> str:
    rows = _table(results)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(c.ljust(widths[n]) if n < 2 else c.rjust(widths[n]) for n, c in enumerate(row))
        for row in rows
    ]
    for phrase, at in _worst_first(results)[:1]:
        for example in results["triggers"][phrase][at]["examples"]:
            shown = f" [{phrase}] ".join(example["around"]).strip()
            lines.append(f"\n{example['label']} → {example['prediction']}: {shown}")
    return "\n".join(lines)


def html(results: Results) -> str:
    ranked = [(p, at, results["triggers"][p][at]) for p, at in _worst_first(results)]
    about = f"{results['model']} on {results['rows']:,} rows of {results['data']}."
    if searched := results["searched_rows"]:
        about += f" The phrases come from a search on its other {searched:,} rows."
    if trained := results["trained_rows"]:
        about += f" {trained:,} more were left out, because the model was trained on them."
    summary = page.table(
        ["Phrase", "Worst at", "Mostly to", "Macro F1", "Flipped", ""],
        (
            [
                tag("b", phrase),
                at,
                next(iter(scores["flipped_to"]), ""),
                Number(f"{100 * scores['macro_f1']:.1f}"),
                Number(f"{scores['flipped']:.1%}"),
                page.bar(scores["flipped"]),
            ]
            for phrase, at, scores in ranked
        ),
    )
    header, *rows = _table(results)
    return page.document(
        "Stress test",
        page.note(about),
        tag("h2", "How many answers each phrase changes"),
        tag(
            "p",
            f"Macro F1 on the clean rows is {100 * results['clean']['macro_f1']:.1f}. Each phrase "
            "was then put into every row. A flip shows a shortcut only if the phrase does not "
            "change the true label, so read the examples.",
        ),
        summary,
        *(part for trial in ranked[:_PHRASES_WITH_EXAMPLES] for part in _examples(*trial)),
        tag("h2", "Every score"),
        page.table(header, rows),
    )


def _examples(phrase: str, position: str, scores: dict[str, Any]) -> list[Markup]:
    rows = [
        [
            page.post(e["around"][0], " ", tag("mark", phrase), " ", e["around"][1]),
            e["label"],
            e["prediction"],
        ]
        for e in scores["examples"]
    ]
    heading = tag("h2", f"Right answers that “{phrase}” at the {position} spoils")
    return [heading, page.table(["Post", "Label", "Now called"], rows)] if rows else []
