import json
from collections import Counter
from datetime import date

import pytest

import ctprep
from ctprep.synthetic import KINDS
from support import START, Built, deletion, dropped, read_jsonl_gz, rows, tweet, write

pytestmark = pytest.mark.usefixtures("here")


def test_each_reason_takes_its_record():
    long = "covid one two three four five six seven eight nine ten"
    built = Built(
        [
            tweet(1, long),
            '{"text": "covid cut',
            {"limit": {"track": 5}},
            tweet(2, "RT @a: covid"),
            tweet(3, retweeted_status=tweet(1)),
            tweet(4, lang="und"),
            tweet(5, second=-1),
            tweet(6, "nothing to see"),
            tweet(7, "@covid https://t.co/x"),
            tweet(8),
            deletion(8),
            tweet(9, "Covid in the test set!"),
            tweet(10, long.upper() + "! @a"),
            tweet(11, long + " eleven"),
            tweet(12, quoted_status=tweet(2, "RT @a: covid", lang="fr")),
            {"id": 13, "text": "covid with no language", "created_at": "2021-01-01"},
        ],
        since=date(2020, 3, 16),
        exclude=write("test.csv", "text,label\ncovid in the test set,1\n"),
    )
    assert built.ids == ["1", "12", "13"]
    once = ["malformed", "language", "date", "keyword", "empty", "deleted", "excluded"]
    once += ["duplicate", "near_duplicate"]
    assert built.dropped == dict.fromkeys(once, 1) | {"not_a_post": 2, "retweet": 2}


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        *[(t, True) for t in ("#StopCovid", "2019nCoV", "anti-COVID", "covidiots", "SARS-CoV-2")],
        *[(t, True) for t in ("𝐂𝐎𝐕𝐈𝐃", "SARS‑CoV‑2", "武汉covid", "uncovered #xncov", "#a_bcovid")],
        *[(t, False) for t in ("uncovered", "écovid", "#stop uncovered", "sars cov")],
    ],
)
def test_a_keyword_matches_where_a_word_starts_or_in_a_hashtag(text, matches):
    assert ("2" in Built([tweet(1), tweet(2, text)]).ids) == matches


@pytest.mark.parametrize(
    ("keyword", "text", "matches"),
    [
        ("vacunacion", "LA VACUNACIÓN", True),
        ("vacunación", "la vacunacion", True),
        ("café", "cafe\u0301 au lait", True),
        ("straße", "STRASSE", True),
        ("aşı", "AŞI oldum", True),
        ("istanbul", "İSTANBUL", True),
        ("lodz", "Łódź", True),
        ("ιός", "Ο ΙΟΣ", True),
        ("ёлка", "ЕЛКА", True),
        ("ワクチン", "ｺﾛﾅﾜｸﾁﾝを打った", True),
        ("ｶﾞｽ", "都市ガス", True),
        ("疫苗", "今天打了疫苗吗", True),
        ("백신", "코로나백신을", True),
        ("วัคซีน", "ไปฉีดวัคซีนมา", True),
        ("كورونا", "بالكُورونـا", True),
        ("קורונה", "הקורונה", True),
        ("टीका", "आज टीका लगा", True),
        ("टीका", "आज टोका गया", False),
        ("ハス", "バス", False),
        ("바", "백신 박사", False),
        ("ирус", "вирус", False),
    ],
)
def test_case_accents_and_width_do_not_count_in_a_keyword(keyword, text, matches):
    built = Built([tweet(1), tweet(2, text)], keywords=["covid", keyword])
    assert ("2" in built.ids) == matches


def test_own_keywords_and_languages():
    texts = [
        ("Impfpflicht ÄRZTE", "de"),
        ("ärzte here", "['fi', 'en-GB']"),
        ("ärzte ici", "fr"),
        ("x", "de"),
    ]
    posts = [tweet(n, text, lang=lang) for n, (text, lang) in enumerate(texts)]
    assert Built(posts, keywords="Ärzte, masks", lang=["de", "EN"]).ids == ["0", "1"]
    assert len(Built(posts, no_keywords=True, lang="any").ids) == 4


def test_since_is_inside_the_window_and_until_is_not():
    posts = [tweet(n, second=s) for n, s in enumerate([-1, 0, 86_399, 86_400])]
    built = Built([*posts, {"text": "covid undated"}], since="2020-03-16", until="2020-03-17")
    assert built.ids == ["1", "2"]
    assert built.rows[0]["created_at"] == START


def test_the_full_text_counts():
    extended = tweet(1, "cut…", extended_tweet={"full_text": "whole covid"})
    assert Built([extended, tweet(2, "x", full_text="other covid")]).texts == [
        "whole covid",
        "other covid",
    ]


def test_a_kept_retweet_has_the_originals_text_and_goes_when_that_is_deleted():
    original = tweet(1, "cut…", extended_tweet={"full_text": "whole covid"})
    posts = [tweet(3, "RT @a: cut…", retweeted_status=original), deletion(2)]
    built = Built([*posts, tweet(4, "RT @a: x", retweeted_status=tweet(2))], keep_retweets=True)
    assert (built.ids, built.texts, built.dropped["deleted"]) == (["3"], ["whole covid"], 1)


def test_a_deleted_post_is_no_survivor_wherever_its_notice_is():
    notices = write("a", [deletion(1)])
    posts = write("b", [tweet(1, "covid same"), tweet(2, "covid same")])
    for inputs in ([notices, posts], [posts, notices]):
        ctprep.build_corpus(inputs, overwrite=True)
        assert [row["id"] for row in rows("corpus")] == ["2"]


def test_stand_ins_are_deleted():
    withheld = "@a's account has been withheld in India in response to a legal demand. Learn more."
    texts = ["[deleted]", withheld, "@a pay has been withheld in many places"]
    built = Built([tweet(n, text) for n, text in enumerate(texts)], no_keywords=True)
    assert (built.ids, built.dropped) == (["2"], {"deleted": 2})


def test_ids_never_pass_through_a_float():
    big = 1218140849978007555
    assert Built([{"id": big, "text": "covid"}]).ids == [str(big)]


def test_a_post_without_an_id_gets_a_stable_one():
    posts = [{"text": f"covid {n}"} for n in range(3)]
    first = Built(posts).ids
    assert len(set(first)) == 3
    assert first == Built(posts, name="other").ids != Built(posts[::-1]).ids


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"keywords": "qqqq"}, "keyword"),
        ({"lang": "fi"}, "language"),
        ({"until": "2019-01-01"}, "date"),
    ],
)
def test_when_nothing_is_kept_the_filter_is_named(here, archive, options, reason):
    with pytest.raises(ctprep.InputError, match=f"nothing was kept: the `{reason}` filter"):
        ctprep.build_corpus(archive, **options)
    assert list(here.iterdir()) == []


def test_the_funnel_is_what_the_generator_planted(archive, corpus):
    planted = Counter(KINDS[t["id"] % 10] for file in archive for t in read_jsonl_gz(file))
    kept = Counter(KINDS[int(row["id"][-1])] for row in rows(corpus))
    assert kept == {kind: planted.pop(kind) for kind in ("original", "lookalike")}
    assert dropped(json.loads((corpus / "manifest.json").read_text())) == planted


def test_the_funnel_of_a_real_archive(real_corpus):
    manifest = json.loads((real_corpus / "manifest.json").read_text())
    drops = dropped(manifest)
    assert drops.pop("duplicate") + drops.pop("near_duplicate") == 237
    assert drops == {"retweet": 32_156, "language": 1_764, "keyword": 832}
    assert manifest["counts"]["kept"] == len(rows(real_corpus)) == 6_962
