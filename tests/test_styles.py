"""The text styles of Cardiff's models and of BERTweet."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ctprep
from support import Built, real_texts, run, tweet, write

STYLES = ["cardiff", "bertweet"]
PIECES = [*" .,:'’()/@＠#&-_1…\n\u200b\ufe0f", "😷", "🇨🇭", "𝐚", "中", "u/", "'s", "n't", "&amp;"]
PIECES += ["@ann", "ann", "http", "https://t.co/a", "www.", ".com", "@user", "HTTPURL", "lt;", "p"]


@pytest.mark.parametrize(
    ("raw", "cardiff", "bertweet"),
    [
        (
            "@who Stay  HOME 😷 https://t.co/a",
            "@user Stay HOME 😷 http",
            "@USER Stay HOME :face_with_medical_mask: HTTPURL",
        ),
        ("RT @a_b: it’s “fine”…", "RT @user: it’s “fine”…", "RT @USER : it 's “ fine ” ..."),
        ("@a @b (@c's) &amp; x", "@user @user (@user's) & x", "@USER @USER ( @USER ' s ) & x"),
        ("thanks@marble_finchhttps://t.co/a", "thanks @user http", "thanks @USER HTTPURL"),
        ("＠𝐚𝐧𝐧 𝐡𝐢 @an\u200bn_x", "@user 𝐡𝐢 @user", "@USER 𝐡𝐢 @USER"),
        (
            "I can't, don't 😷 :-)",
            "I can't, don't 😷 :-)",
            "I can't , do n't :face_with_medical_mask: :-)",
        ),
    ],
)
def test_examples(raw, cardiff, bertweet):
    assert ctprep.normalize([raw], style="cardiff") == [cardiff]
    assert ctprep.normalize([raw], style="bertweet") == [bertweet]


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=300)
@given(st.lists(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), max_size=20))
def test_normalising_again_changes_nothing(style, texts):
    once = ctprep.normalize(texts, style=style)
    assert ctprep.normalize(once, style=style) == once
    assert [" ".join(sentences) for sentences in ctprep.split_sentences(once)] == once


@pytest.mark.parametrize("style", STYLES)
def test_real_posts_settle_and_keep_no_handle(style, data):
    raw = sorted(real_texts(data))[::4]
    once = ctprep.normalize(raw, style=style)
    assert ctprep.normalize(once, style=style) == once
    handle = re.compile(r"(?<!\S)@(?!user\b|USER\b)\w*[A-Za-z]")
    assert [text for text in once if handle.search(text)] == []


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=300)
@given(
    st.sampled_from(
        ["@{}", "＠{}", "@/{}", " u/{}", "{}.bsky.social", "{}@example.org", "&#64;{}"]
    ),
    *[st.lists(st.sampled_from(PIECES), max_size=4).map("".join)] * 2,
)
def test_a_handle_that_the_default_style_hides_is_hidden(style, form, before, after):
    texts = [before + form.format("Marble_finch") + after]
    if "finch" not in ctprep.normalize(texts)[0]:
        assert "finch" not in ctprep.normalize(texts, style=style)[0]


def test_bertweets_style_is_that_of_transformers(here, data):
    from transformers import BertweetTokenizer

    theirs = BertweetTokenizer(str(write("vocab.txt", "a 1\n")), str(write("bpe.codes", "")))
    # We also hide pictures and older placeholders, drop controls, and leave a lone clitic whole.
    intended = re.compile(r"pic\.twitter|<user>|<url>|[\x80-\x9f]| '(s|m|d|re|ve|ll) ")
    raw = [text for text in sorted(real_texts(data))[::60] if not intended.search(text)]
    both = zip(ctprep.normalize(raw, style="bertweet"), raw, strict=True)
    assert sum(ours == theirs.normalizeTweet(text) for ours, text in both) > 0.95 * len(raw)


@pytest.mark.parametrize("style", STYLES)
def test_duplicates_are_found_in_any_style(here, style):
    texts = ["@a Covid is here 😷 https://t.co/a", "covid IS here 😷 @b @c", "covid is here 🎉"]
    records = [tweet(number, text) for number, text in enumerate([*texts, "@covid"], 1)]
    built = Built(records, style=style, near_threshold=0.9, no_keywords=True)
    assert built.manifest["normalizer"] == {"cased": True, "style": style}
    assert built.texts == ctprep.normalize(texts[::2], **built.manifest["normalizer"])


def test_the_filter_takes_a_style_and_a_wrong_one_is_named():
    assert run("normalize", "--style", "bertweet", input=b"Hi @ann!\n").stdout == "Hi @USER !\n"
    with pytest.raises(ctprep.OptionError, match="cardiff"):
        ctprep.normalize(["a"], style="roberta")
