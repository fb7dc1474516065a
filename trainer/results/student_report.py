"""A student beside its teacher."""

from typing import Any

from ctprep.page import Number


def table(results: dict[str, Any]) -> list[list[str]]:
    """A header, and a row for each figure."""
    rows = [["", "Student", "Teacher"]]
    for split, teacher in results["teacher"].items():
        own = results[split]
        rows += [
            [f"Macro F1 on {split}", *(_percent(s["macro_f1"]) for s in (own, teacher))],
            *(
                [f"… with the least sure {float(share):.0%} sent to the teacher", _percent(f1), ""]
                for share, f1 in teacher["macro_f1_by_share_sent"].items()
            ),
            [f"Accuracy on {split}", *(_percent(s["accuracy"]) for s in (own, teacher))],
            [f"Agreement with the teacher on {split}", _percent(teacher["agreement"]), ""],
        ]
    paces = (Number(f"{results['posts_a_second'][who]:,.0f}") for who in ("student", "teacher"))
    return [*rows, ["Posts a second", *paces]]


def describe(results: dict[str, Any]) -> str:
    """The table for the terminal."""
    rows = table(results)
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{name:{width}}{own:>11}{theirs:>11}".rstrip() for name, own, theirs in rows)


def _percent(share: float) -> Number:
    return Number(f"{100 * share:.1f}")
