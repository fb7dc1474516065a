import json
from collections import Counter
from datetime import date, timedelta
from itertools import pairwise

import pytest

import ctprep
from ctprep import report
from support import Built, opened, rows, tweet, write

pytestmark = pytest.mark.usefixtures("here")
MARKUP = 'covid </td><script>document.title="x"</script><img src=x onerror=alert(1)> @secrethandle'


def test_the_statistics_are_those_of_the_corpus(corpus):
    statistics = json.loads((corpus / "manifest.json").read_text())["statistics"]
    posts, duplicates = rows(corpus), Counter(row["kept_id"] for row in rows(corpus, "duplicates"))
    assert statistics["days"] == Counter(post["created_at"].date().isoformat() for post in posts)
    lengths = Counter(len(post["text"].split()) for post in posts)
    assert statistics["lengths"] == [lengths[n] for n in range(max(lengths) + 1)]
    groups = statistics["largest_groups"]
    assert [g["dropped"] for g in groups] == [count for _, count in duplicates.most_common(10)]
    assert all(duplicates[g["kept_id"]] == g["dropped"] for g in groups)


def test_languages_and_keywords_are_counted_once_for_a_post():
    posts = [
        tweet(1, "covid COVID #stopwuhan"),
        tweet(2, lang="EN-gb"),
        tweet(3, lang="@who"),
        tweet(4, lang="['en', 'de']"),
        {"text": "uncovered"},
    ]
    statistics = Built(posts, keywords="covid,ncov,wuhan").manifest["statistics"]
    assert statistics["languages"] == {"en": 3, "other": 1, "none": 1}
    assert statistics["keywords"] == [3, 0, 1]


@pytest.mark.parametrize("width", [400, 1000])
def test_ten_posts_whose_text_is_markup(browser, width):
    posts = [tweet(n, MARKUP if n < 3 else None, second=n * 40_000) for n in range(10)]
    ctprep.build_corpus(write("<b>posts", [*posts, "{oops"]))
    page = opened(browser, "corpus/report.html", width)
    assert page.title() == "Corpus report" and page.locator("script, img").count() == 0
    text = page.inner_text("body")
    assert MARKUP.removesuffix("@secrethandle") in text and "<b>posts" in text
    assert "8 posts were kept of 11 records" in text and "secrethandle" not in page.content()
    days = page.locator("svg").first.locator("rect title").all_text_contents()
    assert days == [f"2020-03-{16 + day}: {count}" for day, count in enumerate([1, 2, 2, 2, 1])]


def test_ten_years_and_a_hundred_thousand_files_still_make_a_small_page(browser, corpus):
    manifest = json.loads((corpus / "manifest.json").read_text())
    days = (date(2012, 1, 1) + timedelta(n) for n in range(3653))
    manifest["statistics"]["days"] = {day.isoformat(): 2738 for day in days}
    manifest["counts"] |= {"kept": 3653 * 2738, "read": 70_000_000}
    manifest["inputs"] *= 33_334
    assert write("large.html", report.html(json.dumps(manifest))).stat().st_size < 100_000
    page = opened(browser, "large.html")
    assert page.locator("svg").first.locator("rect").count() == 120
    labels = page.locator("svg").first.locator("text[text-anchor=middle]").all()
    boxes = [label.bounding_box() for label in labels]
    assert all(a["x"] + a["width"] < b["x"] for a, b in pairwise(boxes))
