import html
import runpy
import unicodedata
from pathlib import Path

import emoji
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ctprep import normalize
from support import read_jsonl_gz

FAULTS_OF_THE_RELEASED_SCRIPT = {
    "(@who) said": "( twitteruser ) said",
    "see (https://t.co/abc). Next": "see ( twitterurl ). next",
    "Awww.so cute": "awww.so cute",
    "pic.twitter.com/abc HTTPS://T.CO/x": "2 twitterurl",
    "@alice.bsky.social @bob@mastodon.social": "2 twitteruser",
    "＠someone": "twitteruser",
    "🏳️‍🌈": ":rainbow_flag:",
    "𝐂𝐎𝐕𝐈𝐃": "covid",
    "now ► go ★": "now go",
    "@USER HTTPURL <url>": "twitteruser 2 twitterurl",
}
RULES = {
    "a &amp; b &lt;3 &#128077; R&regulation": "a & b <3 :thumbs_up: r&regulation",
    "“it’s” — • ´ … –": "\"it's\" -- * ' ... -",
    "  a \t\r\n b\u00a0c\u200bd\x00 ": "a b cd",
    "@a @b @c hi @d": "3 twitteruser hi twitteruser",
    "day 3 @a": "day 3 twitteruser",
    ".@bob thanks!@ann RT@cy": ". twitteruser thanks! twitteruser rt twitteruser",
    "@bob.it was": "twitteruser .it was",
    "@a@b @<user> <user>": "4 twitteruser",
    "mail first.last+x@mail.example.org.": "mail twitteruser .",
    "wow...me@example.com": "wow... twitteruser",
    "u/name, /u/other and w/u/foo or you/them": "twitteruser , twitteruser and w/u/foo or you/them",
    "me@home f*@k 5@10 @ noon": "me@home f*@k 5@10 @ noon",
    "cdc.gov and cdc.gov/covid, www.cdc.gov.": "cdc.gov and twitterurl , twitterurl .",
    "herehttps://t.co/abchttp://t.co/d": "here 2 twitterurl",
    "#covidpic.twitter.com/abc": "#covid twitterurl",
    "https://example.com/a_(b)?x=1&copy=2), ok": "twitterurl ), ok",
    "http:// bit.ly/abc http://ああ.com": "2 twitterurl",
    "https://t.co/abc😷next": "twitterurl :face_with_medical_mask:next",
    "and.or/not 3.5/5 u.s/china": "and.or/not 3.5/5 u.s/china",
    "1️⃣ ❤️ ❤ 👍🏽": ":keycap_1: :red_heart: :red_heart: :thumbs_up_medium_skin_tone:",
    "ＣＯＶＩＤ ⓒ🅞 10² ½ café": "covid co 10² ½ café",
    "news►covid 20°C": "news covid 20c",
    "ΟΔΟΣ": "οδος",
    "¿Qué? ¡Sí! § 5 ¶ 2‰ † col·legi ١٬٠٠٠": "¿qué? ¡sí! § 5 ¶ 2‰ † col·legi ١,٠٠٠",
    "a &amp;amp;amp; b &amp;#8217;s &amp;not me ＆lt;": "a & b 's & not me & lt;",
}
POSTS = st.lists(
    st.sampled_from([*"@/.:-_ (h)uw#&;", "http://", "www.", "t.co", ".com", "\u200d", "\u20e3"])
    | st.text(max_size=3)
    | st.sampled_from(sorted(emoji.EMOJI_DATA)),
    max_size=25,
).map("".join)


@pytest.mark.parametrize(("raw", "expected"), (FAULTS_OF_THE_RELEASED_SCRIPT | RULES).items())
def test_rule(raw, expected):
    assert normalize([raw]) == [expected]


def test_cased_keeps_case_and_finds_the_same_placeholders():
    text = "İ Hi @Bob WWW.CDC.GOV 🇮🇹 𝐂𝐎𝐕𝐈𝐃"
    assert normalize([text], cased=True) == ["İ Hi twitteruser twitterurl :Italy: COVID"]


def test_every_emoji_has_the_name_that_the_package_gives():
    sequences = list(emoji.EMOJI_DATA)
    names = [emoji.demojize(s).lower().replace("’", "'") for s in sequences]
    assert normalize(sequences) == names


def test_the_emoji_table_is_that_of_the_pinned_package():
    script = runpy.run_path(Path(__file__).parents[1] / "scripts/make_emoji_table.py")
    assert script["TABLE"].read_text(encoding="utf-8") == script["table"]()


def test_entities_decode_as_in_python():
    names = [f"x&{name}x" for name in html.entities.html5 if name.endswith(";")]
    assert normalize(names) == normalize([html.unescape(name) for name in names])


def test_no_character_leaves_symbols_controls_or_foreign_brackets():
    every = [chr(c) for c in range(0x110000) if unicodedata.category(chr(c)) not in ("Cs", "Cn")]
    left = {c for text in normalize(every) for c in text if not c.isascii()}
    kinds = {unicodedata.category(c) for c in left}
    # ASCII has dashes, brackets and quotes, but no `¿` or `§`.
    assert {kind for kind in kinds if kind.startswith(("P", "C", "Z", "So"))} <= {"Po", "Cn"}


@given(st.lists(POSTS, max_size=8), st.booleans())
def test_any_text_has_single_spaces_and_is_independent_of_its_neighbours(texts, cased):
    together = normalize(texts, cased=cased)
    assert together == [normalize([text], cased=cased)[0] for text in texts]
    assert all(text == " ".join(text.split()) for text in together)


@given(POSTS, POSTS)
def test_a_mention_or_link_between_spaces_never_survives(before, after):
    [text] = normalize([f"{before} @secret_1 https://example.com/secret_2 {after}"])
    assert "secret" not in text


def test_the_released_script_agrees(data):
    vectors = read_jsonl_gz(data / "vectors/ct-bert.jsonl.gz")
    # The script leaves an entity that was escaped twice, so a second pass would change its text.
    settled = [v for v in vectors if html.unescape(v["text"]) == v["text"]]
    assert len(vectors) - len(settled) < 10
    assert normalize([v["raw"] for v in settled]) == [v["text"] for v in settled]


def placeholders(text, word):
    """How many mentions or links the normaliser finds. The commas keep them from merging."""
    return normalize([text.replace(" ", " , ").replace("\n", " , ")])[0].count(word)


def test_twitters_conformance_cases_differ_only_as_documented(data):
    tests = yaml.safe_load((data / "vectors/twitter-text-extract.yml").read_bytes())["tests"]
    more = [
        c for c in tests["mentions"] if placeholders(c["text"], "twitteruser") != len(c["expected"])
    ]
    assert [c["text"][:9] for c in more] == ["@aliceình", "@username"]

    cases = tests["urls"] + tests["tco_urls_with_params"]
    for case in cases:
        text = case["text"]
        # A bare domain stays text.
        links = [link for link in case["expected"] if "/" in link or link.startswith("www.")]
        marked = text
        for link in sorted(links, key=len, reverse=True):
            marked = marked.replace(link, " <url> ")
        if normalize([marked])[0] != normalize([text])[0]:
            assert "http:// " in text.replace("\xa0", " "), case["description"]
        elif "http" not in marked and "www." not in marked and "t.co/" not in marked:
            assert placeholders(text, "twitterurl") == len(links), case["description"]
