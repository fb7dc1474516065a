"""Byte-level BPE, Unigram and BERTweet's BPE."""

import json
import random
import shutil
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import ctprep
from ctprep import _core
from ctprep.hub import model_file
from ctprep.pipeline import instance_arguments
from ctprep.running import local
from ctprep.text import TOKENIZER_FILES
from support import real_texts, rows, run, write

ROBERTA, XLMR = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
MODERN, BERT = "answerdotai/ModernBERT-base", "google-bert/bert-base-uncased"
PIECES = [" ", " ", "\n", "\t", "\xa0", "\u3000", "\u200b", "\u0301", "\x00", "\x1c", "▁", "'s"]
PIECES += ["the", "a", "in", "E", "12", "!", "@@", "😷", "中", "ﬁ", "|||IP_ADDRESS|||", "long" * 8]
TEXTS = st.lists(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), max_size=10)

load = cache(ctprep.Tokenizer)


@cache
def oracle(model):
    """The ids of texts by the model's own library."""
    if Path(model).is_dir():
        from transformers import BertweetTokenizer

        slow = BertweetTokenizer.from_pretrained(model)
        return lambda texts: [slow.convert_tokens_to_ids(slow._tokenize(text)) for text in texts]
    fast = tokenizers.Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
    fast.encode_special_tokens = True
    return lambda texts: [e.ids for e in fast.encode_batch_fast(texts, add_special_tokens=False)]


def differences(model, texts):
    both = zip(texts, load(model).encode(texts), oracle(model)(texts), strict=True)
    return [text for text, ours, theirs in both if ours != theirs]


@pytest.fixture(scope="module")
def bertweet(tmp_path_factory, vocab):
    """A made-up model in BERTweet's layout. As there, some merges give pieces that have no id."""
    words = [word for word in vocab.read_text().split()[999:9000] if word.isascii()]
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=2000, end_of_word_suffix="</w>")
    learner = tokenizers.Tokenizer(tokenizers.models.BPE())
    learner.train_from_iterator([*words, "@USER", "HTTPURL"], trainer)
    model = json.loads(learner.to_str())["model"]
    pieces = sorted(p[:-4] if p.endswith("</w>") else f"{p}@@" for p in model["vocab"])
    kept = [piece for number, piece in enumerate(pieces) if len(piece) < 5 or number % 9]
    folder = tmp_path_factory.mktemp("bertweet")
    write(folder / "vocab.txt", "".join(f"{piece} 7\n" for piece in kept))
    write(folder / "bpe.codes", "".join(f"{a} {b} 7\n" for a, b in model["merges"]))
    return str(folder)


@pytest.fixture(scope="module", params=[ROBERTA, XLMR, MODERN, "bertweet"])
def model(request):
    return request.getfixturevalue("bertweet") if request.param == "bertweet" else request.param


@settings(max_examples=200)
@given(TEXTS)
def test_arbitrary_unicode(model, texts):
    assert differences(model, texts) == []


def test_ascii_and_its_neighbours_at_every_place_in_a_block(model):
    draw, parts = (
        random.Random(0),
        [*PIECES, *"'''sdt aZ09#.[é’\u2003\x85\u0338=", "'ll", "[unused7]"],
    )
    texts = ["".join(draw.choices(parts, k=draw.randrange(90))) for _ in range(1500)]
    plain = [part for part in parts if part.isascii() and "unused" not in part and "|" not in part]
    texts += ["".join(draw.choices(plain, k=90)) for _ in range(500)]
    texts += [("stayhome" * 9)[:n] for n in range(70)] + ["\0" * n for n in (31, 32, 33, 64)]
    assert differences(model, texts * 2) == []


def test_a_full_cache_gives_the_same_ids():
    draw = random.Random(0)
    texts = [" ".join(f"{draw.randrange(10**6)}" for _ in range(100)) for _ in range(2000)]
    tokenizer = load(ROBERTA)
    first, again = (tokenizer.encode(texts, threads=1)[::20] for _ in range(2))
    assert first == again == oracle(ROBERTA)(texts[::20])


def test_pieces_that_tie_are_cut_as_in_the_library(model):
    assert differences(model, [f"thi{c * n}" for c in "acos!." for n in range(2, 12)]) == []


def test_every_real_post(model, data):
    different = differences(model, sorted(real_texts(data)))
    # The library's Unigram takes a literal `<s>` for the special token, whatever it is told.
    specials = set(load(model).specials.values())
    assert [text for text in different if not specials & set(oracle(model)([text])[0])] == []


def test_literal_special_tokens_stay_text(model):
    tokenizer = load(model)
    names = [tokenizer.tokens[id] for id in tokenizer.specials.values()]
    for ids in tokenizer.encode([*names, " ".join(names), "a".join(names)]):
        assert len(ids) > 1 and not set(ids) & set(tokenizer.specials.values())


def test_a_word_token_is_what_its_word_gives_after_another(model):
    tokenizer = load(model)
    words = [(id, word) for id, word in enumerate(tokenizer.words) if word]
    assert len(words) > 500 and not any(tokenizer.continues[id] for id, _ in words)
    ids, sample = zip(*random.Random(0).sample(words, 500), strict=True)
    found = oracle(model)([f"a {word}" for word in sample])
    assert sum(row[1:] == [id] for row, id in zip(found, ids, strict=True)) > 480


def test_the_older_layout_of_cardiffs_models(here):
    for name in ("vocab.json", "merges.txt"):
        shutil.copy(model_file(ROBERTA, name), name)
    ours, texts = ctprep.Tokenizer("."), ["Stay  home, @user! 😷 <mask>"]
    assert ours.encode(texts) == oracle(ROBERTA)(texts)
    assert ours.specials == {"cls": 0, "pad": 1, "sep": 2, "mask": 50264}
    assert (ours.kind, ours.normalizer) == ("bpe", {"cased": True, "style": "cardiff"})
    write("config.json", [{"ctprep": {"normalizer": {"cased": True, "style": "bertweet"}}}])
    write("tokenizer_config.json", [{"add_prefix_space": True}])
    spaced = ctprep.Tokenizer(".")
    assert spaced.normalizer["style"] == "bertweet"
    assert spaced.encode(texts) == oracle(ROBERTA)([" " + texts[0]])
    assert spaced.fingerprint != ours.fingerprint


def test_a_folder_may_hold_only_a_sentencepiece_model(here):
    model, name = XLMR, "sentencepiece.bpe.model"
    write("model/" + name, content := model_file(model, name).read_bytes())
    ours, texts = ctprep.Tokenizer("model"), ["Stay  home, ﬁne 😷 中文 Привет\u200b!"]
    assert (ours.tokens, ours.encode(texts)) == (load(model).tokens, oracle(model)(texts))
    with pytest.raises(ctprep.InputError, match="no SentencePiece model"):
        ctprep.Tokenizer(write(name, content[:1001]))


def test_an_exported_folder_loads_here_and_in_transformers(model, here):
    from transformers import AutoTokenizer

    ours = load(model)
    for name, content in ours.files(ours.normalizer).items():
        assert name in TOKENIZER_FILES
        write(name, content)
    again, raw = ctprep.Tokenizer("."), "Stay home &amp; well, @ann! https://t.co/abc"
    assert (again.fingerprint, again.encode([raw])) == (ours.fingerprint, ours.encode([raw]))
    clean = ctprep.normalize([raw], **ours.normalizer)
    expected = [ours.specials["cls"], *ours.encode(clean)[0], ours.specials["sep"]]
    assert AutoTokenizer.from_pretrained(".")([raw, *clean]).input_ids == [expected] * 2


def test_instances_hold_the_posts_and_mask_whole_words(model, here, archive):
    tokenizer = load(model)
    ctprep.build_corpus(archive[:1], dev_fraction=0, **tokenizer.normalizer)
    options = {"vocab": model, "dupe_factor": 1, "short_seq_prob": 0, "max_seq_length": 400}
    manifest = ctprep.make_instances(format="arrow", max_predictions=80, **options)
    assert manifest["options"]["nsp"] == "off"
    assert manifest["vocabulary"]["tokenizer"] == tokenizer.fingerprint
    assert ctprep.verify("instances").faults == []
    shard = pa.ipc.open_file("instances/train/part-00000.arrow").read_all().to_pylist()
    texts, special = Counter(), tokenizer.specials
    for row in shard:
        ids, count = row["input_ids"], int(sum(row["masked_lm_weights"]))
        masks = dict(zip(row["masked_lm_positions"][:count], row["masked_lm_ids"], strict=False))
        ids = [masks.get(at, id) for at, id in enumerate(ids)]
        end = ids.index(special["sep"])
        assert ids[0] == special["cls"] and set(ids[end + 1 :]) <= {special["pad"]}
        texts[tuple(ids[1:end])] += 1
        for at, (a, b) in enumerate(pairwise(tokenizer.tokens[id] for id in ids[1:end]), 1):
            is_inside = b.isascii() and b.isalpha()
            if a.endswith("@@") if tokenizer.kind == "bertweet" else is_inside:
                assert (at in masks) == (at + 1 in masks)
    assert texts == Counter(map(tuple, oracle(model)([row["text"] for row in rows("corpus")])))
    if model != XLMR:
        batch = next(iter(ctprep.InstanceStream(max_predictions=80, **options)))
        assert batch["input_ids"][0].tolist() == shard[0]["input_ids"]
        assert " → " in run("inspect", "instances").stdout


def test_a_corpus_or_pairs_that_do_not_suit_the_model_are_refused(here, corpus, archive):
    with pytest.raises(ctprep.OptionError, match=r"build-corpus with --style cardiff$"):
        ctprep.make_instances(corpus, vocab=ROBERTA)
    assert run("build-corpus", archive[0], "--style", "cardiff").returncode == 0
    with pytest.raises(ctprep.OptionError, match=r"--style ct-bert$"):
        ctprep.InstanceStream(vocab=BERT)
    assert "Use --nsp off" in run("make-instances", "--vocab", ROBERTA, "--nsp", "paper").stderr
    assert run("make-instances", "--vocab", ROBERTA, "--dupe-factor", 1).returncode == 0


@pytest.mark.parametrize("model", [ROBERTA, "bertweet"], indirect=True)
def test_a_worker_gets_the_tokenizer_with_its_orders(model, here, archive):
    def execute(orders):
        yield from enumerate(map(_core.fulfil, orders))

    ctprep.build_corpus(archive[:1], **load(model).normalizer)
    options = {"vocab": model, "dupe_factor": 1}
    tokenizer, encoded = instance_arguments(options)
    elsewhere = local()._replace(execute=execute)
    made = json.loads(_core.make_instances(tokenizer, "corpus", "far", encoded, False, elsewhere))
    assert made["files"] == ctprep.make_instances(**options)["files"]
