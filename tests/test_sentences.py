import pytest
from hypothesis import given
from hypothesis import strategies as st

import ctprep
from support import read_jsonl_gz, rows


@pytest.mark.parametrize(
    "marked",
    [
        "one.¶two!¶three?!¶four",
        'he said "stop."¶"why?" --¶fine',
        "ask dr. fauci of the u.s. team at 10a.m. today",
        "wait... what.¶3.5 is fine",
        "stay home. #covid is here",
        "done.¶:mrs._claus: :on!_arrow: next",
        "read this. twitterurl",
        "read this. 12 twitteruser",
        "read this.¶twitteruser said so",
    ],
)
def test_rule(marked):
    assert ctprep.split_sentences([marked.replace("¶", " ")]) == [marked.split("¶")]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("船晚点了！真的吗？是的。好", ["船晚点了!", "真的吗?", "是的.", "好"]),
        ("好!!COVID又来了?嗯...好", ["好!!", "covid又来了?", "嗯...好"]),
        ("「行くよ。」と言った｡はい", ["[行くよ.]", "と言った.", "はい"]),
        ("नाव देर से है।हम रुके हैं।", ["नाव देर से है.", "हम रुके हैं."]),
        ("涨了3.5个点", ["涨了3.5个点"]),
        ("Hola. ¿Qué tal? ¡Bien!", ["hola.", "¿qué tal?", "¡bien!"]),
    ],
)
def test_sentences_end_at_the_punctuation_of_any_script(raw, expected):
    assert ctprep.split_sentences(ctprep.normalize([raw])) == [expected]


@given(st.lists(st.sampled_from([*'.!?"# aé)好。！', "twitterurl", "dr"]) | st.text(max_size=2)))
def test_the_sentences_joined_are_the_text(parts):
    [text] = ctprep.normalize(["".join(parts)])
    [sentences] = ctprep.split_sentences([text])
    assert " ".join(sentences) == text
    assert all(sentences)


def test_spacy_counts_the_same_sentences(corpus):
    from spacy.lang.en import English

    nlp = English()
    nlp.add_pipe("sentencizer")
    plain = [r for r in rows(corpus) if not any(s in r["text"] for s in ("#", "twitteru"))]
    docs = nlp.pipe(row["text"] for row in plain)
    same = [len(list(d.sents)) == len(r["sentences"]) for d, r in zip(docs, plain, strict=True)]
    assert len(same) > 100 and sum(same) >= 0.97 * len(same)


def test_the_released_script_agrees(data):
    vectors = [v for v in read_jsonl_gz(data / "vectors/ct-bert.jsonl.gz") if v["sentences"]]
    found = ctprep.split_sentences([v["text"] for v in vectors])
    same = sum(v["sentences"] == sentences for v, sentences in zip(vectors, found, strict=True))
    assert same >= 0.995 * len(vectors)
