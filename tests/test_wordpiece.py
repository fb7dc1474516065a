import json

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import ctprep
from ctprep.hub import model_file, vocabulary_file
from support import real_texts, write

MODELS = ["google-bert/bert-base-uncased", "google-bert/bert-base-cased"]


class Pair:
    """Our tokenizer and the model's own, which is told that special tokens are plain text."""

    def __init__(self, model):
        self.ours = ctprep.Tokenizer(model)
        self.theirs = tokenizers.Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
        self.theirs.encode_special_tokens = True

    def differences(self, texts):
        expected = self.theirs.encode_batch_fast(texts, add_special_tokens=False)
        both = zip(texts, self.ours.encode(texts), expected, strict=True)
        return [text for text, ours, theirs in both if ours != theirs.ids]


@pytest.fixture(scope="module", params=MODELS)
def pair(request):
    return Pair(request.param)


@settings(max_examples=300)
@given(st.lists(st.text() | st.text("abE\u0301 .#\t\x00中İΣ\u0345\u200d"), max_size=10))
def test_arbitrary_unicode(pair, texts):
    assert pair.differences(texts) == []


def test_marks_that_normalising_puts_in_another_order(here):
    marks = "\U0001d16d\U0001d165\u302e"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", *(f"##{mark}" for mark in marks)]
    vocab = write("vocab.txt", "\n".join(tokens))
    theirs = tokenizers.BertWordPieceTokenizer(str(vocab))
    expected = theirs.encode(f"a{marks}", add_special_tokens=False).ids
    assert ctprep.Tokenizer(vocab).encode([f"a{marks}"]) == [expected] == [[5, 7, 8, 6]]


def test_every_character_inside_a_word(pair):
    assigned = (*range(0xD800), *range(0xE000, 0x33500), *range(0xE0000, 0xE0200), 0x10FFFF)
    assert pair.differences([f"A{chr(c)}b" for c in assigned]) == []


def test_long_words_and_literal_special_tokens(pair):
    assert pair.differences(["a" * 100, "a" * 101, "é" * 100, "[MASK] [SEP]x", "##ing", ""]) == []
    assert pair.ours.tokens.index("[MASK]") not in pair.ours.encode(["[MASK]"])[0]


def test_every_real_post_raw_and_normalised(data):
    texts = real_texts(data)
    assert Pair(MODELS[0]).differences([*texts | set(ctprep.normalize(list(texts)))]) == []


def test_case_and_accents_follow_the_vocabulary(here):
    found = [ctprep.Tokenizer(model) for model in MODELS]
    assert [(t.lower_case, t.strip_accents) for t in found] == [(True, True), (False, False)]
    write("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nfür\nfur\n##s\n")
    assert ctprep.Tokenizer(here).encode(["Für"]) == [[5]]


@pytest.mark.parametrize("words", ["für\nFür\nfur\nFur", "für\nfur", "fur"])
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("strip", [True, False, None])
def test_case_and_accents_follow_tokenizer_config(here, words, lower, strip):
    from transformers import BertTokenizer

    write("model/vocab.txt", f"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n{words}\n##s\n")
    write("model/tokenizer_config.json", [{"do_lower_case": lower, "strip_accents": strip}])
    text = "Für Fur fürs furs"
    expected = BertTokenizer.from_pretrained("model").encode(text, add_special_tokens=False)
    for ours in map(ctprep.Tokenizer, ["model", "model/vocab.txt"]):
        assert ours.encode([text]) == [expected]
        assert (ours.lower_case, ours.strip_accents) == (lower, lower if strip is None else strip)


def test_a_hub_name_brings_its_tokenizer_config():
    config = vocabulary_file(MODELS[1]).with_name("tokenizer_config.json")
    assert json.loads(config.read_text())["do_lower_case"] is False


def test_instances_remember_what_their_model_stated(here, corpus, vocab):
    write("model/vocab.txt", vocab.read_bytes())
    write("model/tokenizer_config.json", [{"do_lower_case": True, "strip_accents": False}])
    manifest = ctprep.make_instances(corpus, vocab="model", dupe_factor=1)
    assert not manifest["vocabulary"]["strip_accents"]
    assert not ctprep.Tokenizer("instances").strip_accents


def test_a_folder_may_hold_only_tokenizer_json(here):
    write("model/tokenizer.json", model_file(MODELS[0], "tokenizer.json").read_bytes())
    assert ctprep.Tokenizer("model").tokens == ctprep.Tokenizer(MODELS[0]).tokens


@pytest.mark.parametrize(
    "content",
    ["the 120\nof@@ 50\n", json.dumps({"model": {"type": "BPE", "vocab": {}, "merges": []}}), ""],
)
def test_what_is_not_wordpiece_is_refused(here, content):
    with pytest.raises(ctprep.InputError, match="not a WordPiece vocabulary"):
        ctprep.Tokenizer(write("vocabulary", content))


@pytest.mark.parametrize("name", ["no/such/folder", "missing.txt", "."])
def test_a_vocabulary_that_cannot_be_had_is_named(here, name):
    with pytest.raises(ctprep.InputError, match=f"^{name}: "):
        vocabulary_file(name)
