"""No part of an account's name is left, and normalising again changes nothing."""

import html
import random
import re
from pathlib import Path

import pytest

import ctprep
from ctprep import normalize
from support import Built, read_jsonl_gz, run, tweet

HIDDEN = {
    "via @marble_finchhttps://t.co/abc123": "via twitteruser twitterurl",
    "via @marble_finch://t.co/abc123": "via twitteruser twitterurl",
    "via \u2066@marble_finch\u2069pic.twitter.com/abc123": "via twitteruser twitterurl",
    "via @marble_finchbit.ly/abc @marble_finchHTTPURL": "via" + " twitteruser twitterurl" * 2,
    "https://t.co/abc@marble_finch": "twitterurl twitteruser",
    "thanks@marble_finch for #tips@marblefinch": "thanks twitteruser for #tips twitteruser",
    "from @marble-finch.77 and @marble.finch.": "from twitteruser and twitteruser .",
    "@marble-the-finch @marble_\u200efinch @marble\\_finch": "3 twitteruser",
    "@/marblefinch @.marblefinch @ marble_finch &amp;#64;marble_finch": "4 twitteruser",
    "/user/marble_finch and /u/marble\\_finch": "twitteruser and twitteruser",
    "thanks/u/marble_finch U/Marble-Finchhttp://t.co/a": "thanks 2 twitteruser twitterurl",
    "reddit.com/user/marble\\_finch weibo.com/n/石雀乙 today": "2 twitterurl today",
    "from marblefinch.bsky.social today": "from twitteruser today",
    "marble.finch.example.ap.brid.gy, marblefinch.bsky.social/post": "twitteruser , twitterurl",
    "@marble.finch.garden @marble-finch@birds.example.social": "2 twitteruser",
    "marble.finch@example.comhttps://t.co/a": "twitteruser twitterurl",
    "marblefinch@gmail": "twitteruser",
    "from @石雀乙 today": "from twitteruser today",
    "回复@石雀_乙-77:好//@marble石雀：对": "回复 twitteruser :好// twitteruser :对",
    "@石雀·乙": "twitteruser",
    "@いしすずめ @돌참새 @นกกระจอก @зяблик @عصفور @गौरैया्क @ma\u0301rble": "7 twitteruser",
    "@marble_finchさんから": "twitteruser さんから",
}
ORDINARY = [
    "stay@home, children @ risk, amig@s, f@ck, 5@10, @_@ and (@ー@)",
    "the user/password of bsky.social, menu/prices and w/u/all",
]
PIECES = [
    *"@@@//..::-_ \\*&&;#!?()<>=hua1好のก한。！ー·é\u0301\u200d\u20e3►😷Σİ＆＠／",
    *("http", "https://", "ftp://", "://", "www.", "t.co", ".com", ".gov/", "pic.twitter.com"),
    *("HTTPURL", "<user>", "<url>", "twitteruser", "twitterurl", "/u/", "/user/", "RT", "-19"),
    *(".bsky.", "social", ".brid.gy", "gmail", "home", "the", "name", "&amp;", "amp;", "lt", "#64"),
]


@pytest.mark.parametrize(("raw", "expected"), HIDDEN.items())
def test_no_part_of_a_name_is_left(raw, expected):
    assert normalize([raw]) == [expected]
    assert normalize([raw], cased=True)[0].lower() == expected


def test_ordinary_text_is_left_alone():
    assert normalize(ORDINARY) == ORDINARY
    assert normalize(["a @who-led study"]) == ["a twitteruser -led study"]


def test_no_name_is_in_a_corpus_its_report_or_the_filter(here):
    texts = [f"covid post{n} {raw}" for n, raw in enumerate(HIDDEN)] * 2
    built = Built([tweet(n, text) for n, text in enumerate(texts)])
    filtered = run("normalize", input="\n".join(texts).encode()).stdout
    [report], [manifest] = (Path().glob(f"*/{name}") for name in ("report.html", "manifest.json"))
    assert len(built.texts) == len(HIDDEN) and "twitteruser" in report.read_text()
    for text in (*built.texts, filtered, report.read_text(), manifest.read_text()):
        assert not re.search("marble|finch|石雀", text)


@pytest.mark.parametrize("cased", [False, True])
def test_normalising_twice_equals_normalising_once(cased):
    draw = random.Random(0)
    texts = ["".join(draw.choices(PIECES, k=draw.randint(1, 12))) for _ in range(100_000)]
    once = normalize(texts, cased=cased)
    all_three = zip(texts, once, normalize(once, cased=cased), strict=True)
    assert [case for case in all_three if case[1] != case[2]] == []


@pytest.fixture(scope="module")
def real_texts(data):
    files = [*data.glob("*.csv.gz"), *data.glob("archive/*")]
    return [text for file in files for batch in ctprep.read_posts(file) for text in batch.texts]


@pytest.mark.parametrize("cased", [False, True])
def test_real_posts_are_settled_after_one_pass_and_keep_no_handle(real_texts, cased):
    once = normalize(real_texts, cased=cased)
    assert normalize(once, cased=cased) == once
    left = [found for text in once for found in re.findall(r"@(?!\d+\b)\w{3,}", text)]
    assert len(once) > 170_000 and left == []


def test_no_name_that_twitter_marked_is_left(data):
    records = [record for file in data.glob("archive/*") for record in read_jsonl_gz(file)]
    posts = [record.get("retweeted_status", record) for record in records]
    posts = [post.get("extended_tweet", post) for post in posts]
    texts = [post.get("full_text") or post["text"] for post in posts]
    checked = 0
    for post, raw, text in zip(posts, texts, normalize(texts), strict=True):
        for mention in post["entities"]["user_mentions"]:
            name = mention["screen_name"].lower()
            # It may be a word of the post as well.
            as_word = html.unescape(raw).lower().replace(f"@{name}", "").count(name)
            assert text.count(name) <= as_word or len(name) < 4, raw
            checked += 1
    assert checked > 10_000
