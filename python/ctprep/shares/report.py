"""`report.html` of `ctprep trends`."""

from collections.abc import Iterator

from ctprep import _core, page
from ctprep.page import Markup, Number, note, tag
from ctprep.shares import figure, wording
from ctprep.shares.results import Trends
from ctprep.shares.tables import counted
from ctprep.shares.wording import percent, points

_MOST_ROWS = 1000

_REFERENCES = (
    "Angelopoulos, A. N., Bates, S., Fannjiang, C., Jordan, M. I. and Zrnic, T. (2023). "
    "Prediction-powered inference. Science. doi:10.1126/science.adi6000",
    "Angelopoulos, A. N., Duchi, J. C. and Zrnic, T. (2023). PPI++: Efficient prediction-powered "
    "inference. arXiv:2311.01453",
    "Brown, L. D., Cai, T. T. and DasGupta, A. (2001). Interval estimation for a binomial "
    "proportion. Statistical Science, 16(2), 101–133.",
    "Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for proportions with small "
    "expected number of positive counts estimated from survey data. Survey Methodology, 24(2), "
    "193–201.",
    "Zou, G. Y., Huang, W. and Zhang, X. (2009). A note on confidence interval estimation for a "
    "linear function of binomial proportions. Computational Statistics & Data Analysis, 53, "
    "1080–1085.",
)


def html(found: Trends, svg: str) -> str:
    title = "Trends" if found.accuracy else "Trends, uncorrected"
    sections = (_differences(found), _classifier(found), _shares(found), _methods(found))
    return page.document(title, *_overview(found, svg), *(part for s in sections for part in s))


def _warning(*sentences: str) -> Markup:
    style = "border-left:4px solid #d55e00;padding:.4rem .8rem;background:#d55e0018"
    return tag("p", tag("strong", sentences[0]), *(f" {s}" for s in sentences[1:]), style=style)


def _unbroken(text: object) -> Markup:
    return tag("span", text, style="white-space:nowrap")


def _overview(found: Trends, svg: str) -> Iterator[Markup]:
    meaning = " A gold row is a post of the sample that you labelled." * bool(found.gold)
    yield tag("p", f"{wording.extent(found)}.{meaning}")
    if found.accuracy is None:
        yield _warning(*wording.UNCORRECTED)
    if found.doubts:
        yield _warning("The gold rows do not look like a random sample.", *found.doubts)
    if found.notes:
        yield tag("ul", *(tag("li", page.post(text)) for text in found.notes))
    # Matplotlib has escaped the labels. The page's own colours must not reach into the figure.
    inline = svg[svg.index("<svg") :].replace(
        "<svg", '<svg role="img" aria-label="Shares over time" style="height:auto;--soft:#222"', 1
    )
    yield tag("div", Markup(inline), class_="scroll")
    labels, groups = figure.shown(found)
    hidden = {row["label"] for row in found.shares} - {*labels}
    hidden |= {row.get("group", "") for row in found.shares} - {*groups}
    limits = f"It has the {figure.MOST_LABELS} commonest labels and the {figure.MOST_GROUPS} "
    limits += "largest groups at most, and the table has all. "
    yield note(f"{limits if hidden else ''}The figure is also in trends.svg and trends.png.")


def _differences(found: Trends) -> Iterator[Markup]:
    if not found.differences:
        return
    yield tag("h2", "Differences")
    yield note(
        "The second share less the first, in percentage points. Each interval holds by itself: "
        "among 20 comparisons of equal shares, about one will exclude zero. Choose others with "
        "--compare."
    )
    rows = [
        [
            *(_unbroken(row["first"]), _unbroken(row["second"]), row["label"]),
            Number(points(row["counted"])),
            Number(points(row["estimate"])),
            Number(wording.limits(row["low"], row["high"], points)),
            wording.verdict(row) if found.accuracy else "uncorrected",
        ]
        for row in found.differences[:_MOST_ROWS]
    ]
    yield page.table(["First", "Second", "Label", "Counted", "Estimate", "95% interval", ""], rows)


def _classifier(found: Trends) -> Iterator[Markup]:
    if found.accuracy is None:
        return
    yield tag("h2", "The classifier on the sample")
    yield tag("p", wording.accuracy(found.accuracy) + ".")
    rows = [
        [
            row["label"],
            row["gold"],
            *(Number(percent(row[n])) for n in ("precision", "recall", "f1")),
        ]
        for row in found.scores
    ]
    yield page.table(["Label", "Gold rows", "Precision", "Recall", "F1"], rows)
    yield note("The gold rows are weighted, so that these figures stand for all posts.")
    if halving := [
        [row["label"], Number(f"{100 * (row['width'] or 0):.1f}"), row["more_gold"]]
        for row in found.scores
        if row["more_gold"]
    ]:
        yield tag("h2", "Narrower intervals")
        header = ["Label", "Mean width now, in points", "More labels that would halve it"]
        yield page.table(header, halving)
        yield note(
            "These numbers are rough. To add posts, run your ctprep sample command again with a "
            "larger -n. The labels that you gave are kept."
        )


def _shares(found: Trends) -> Iterator[Markup]:
    yield tag("h2", "Shares")
    has_groups, is_corrected = "group" in found.shares[0], found.accuracy is not None
    header = ["Period", *["Group"] * has_groups, "Label", "Posts"]
    header += ["Gold rows", "Counted", "Estimate", "95% interval"] if is_corrected else ["Counted"]
    rows = []
    for row in sorted(found.shares, key=lambda row: (row["label"], row.get("group")))[:_MOST_ROWS]:
        cells: list[object] = [_unbroken("all" if found.by == "all" else row["period"])]
        cells += [*[row.get("group")] * has_groups, row["label"], row["posts"]]
        cells += [*[row["gold"]] * is_corrected, Number(percent(row["counted"]))]
        if is_corrected:
            interval = wording.limits(row["low"], row["high"], percent) or "too few gold rows"
            cells += [Number(percent(row["estimate"])), Number(interval)]
        rows.append(cells)
    yield page.table(header, rows)
    cut = f"These are the first {_MOST_ROWS:,} rows. " * (len(found.shares) > _MOST_ROWS)
    yield note(f"{cut}The whole table is in trends.csv.")


def _methods(found: Trends) -> Iterator[Markup]:
    yield tag("h2", "Methods")
    period = "" if found.by == "all" else f" in each {found.by} (UTC)"
    opening = f"A classifier labelled {counted(found.posts, 'post')}. "
    if found.accuracy is None:
        yield tag(
            "p",
            f"{opening}We counted its answers{period} with ctprep {_core.VERSION}. The counts are "
            "not corrected for its errors.",
            id="methods",
        )
        return
    sample = "a sample, which we assumed to be random," if found.doubts else "a random sample"
    weights = (
        ", weighting each post by the inverse of its chance of being drawn" * found.is_weighted
    )
    yield note("For a paper. Add who labelled the sample, and by what rules.")
    yield tag(
        "p",
        f"{opening}We gave reference labels to {sample} of {found.gold:,} of them. On that sample, "
        f"the classifier's weighted accuracy was {percent(found.accuracy.estimate)}. We estimated "
        f"each label's share{period} by prediction-powered inference (Angelopoulos, Bates et al., "
        "2023; Angelopoulos, Duchi and Zrnic, 2023), in the form of post-stratification on the "
        f"predicted label, with ctprep {_core.VERSION}. We divided the posts{period} into those "
        "that the classifier gave the label and the others, estimated the label's rate in both "
        f"parts from their reference labels{weights}, and combined the two rates by the sizes of "
        "the parts. Each rate's 95% limits are those of the modified Wilson interval (Brown, Cai "
        "and DasGupta, 2001) at its effective sample size (Korn and Graubard, 1998). We combined "
        "them, for shares and for differences, by the method of variance estimates recovery (Zou, "
        "Huang and Zhang, 2009), and made no share's interval narrower than that of a single "
        "proportion with the same variance. The intervals treat the reference labels as correct, "
        "describe the collected posts only, and are not adjusted for multiple comparisons.",
        id="methods",
    )
    yield tag("ul", *(tag("li", reference) for reference in _REFERENCES), class_="note")
