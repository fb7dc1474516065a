"""An exported tokenizer gives ctprep's ids for raw posts, in transformers."""

import json
import random

import pytest

import ctprep
from support import real_texts, write

MODELS = {
    "google-bert/bert-base-uncased": "bert",
    "google-bert/bert-base-cased": "distilbert",
    "FacebookAI/roberta-base": "roberta",
    "answerdotai/ModernBERT-base": "modernbert",
}
POSTS = [
    "RT @ann_b: Stay  HOME &amp;amp; wash’em… https://t.co/abc123\n\n#COVID19pic.twitter.com/x1",
    "@a @b @c (@d's) see www.example.org/a_b?c=1, or bit.ly/xyz. Mail me@example.org",
    "👍🏽😷 🇨🇭 ❤️ 1️⃣ 👨‍👩‍👧 @bob😷 𝐁𝐨𝐥𝐝 “Zürich” — news►now &lt;3",
    "\u2066@ann\u2069 says @bob.twitter.com/abc @cat://example.org/a",
    " stay@home @ noon, thanks@marble_finchhttps://t.co/a u/marble_finch ",
]


class Exported:
    def __init__(self, model, folder):
        from transformers import AutoTokenizer

        self.folder, self.ours = folder, ctprep.Tokenizer(model)
        for name, content in self.ours.files(self.ours.normalizer).items():
            write(folder / name, content)
        write(folder / "config.json", json.dumps({"model_type": MODELS[model]}))
        self.theirs = AutoTokenizer.from_pretrained(folder)

    def normalize(self, texts):
        return ctprep.normalize(texts, **self.ours.normalizer)

    def differences(self, texts):
        cls, sep = self.ours.specials["cls"], self.ours.specials["sep"]
        expected = ([cls, *ids, sep] for ids in self.ours.encode(self.normalize(texts)))
        both = zip(texts, expected, self.theirs(texts).input_ids, strict=True)
        return [text for text, ours, theirs in both if ours != theirs]


@pytest.fixture(scope="module", params=MODELS)
def exported(request, tmp_path_factory):
    return Exported(request.param, tmp_path_factory.mktemp("exported"))


def test_raw_and_normalised_posts_get_our_ids(exported):
    assert exported.differences(POSTS + exported.normalize(POSTS)) == []


def test_real_posts_get_our_ids(exported, data):
    raw = random.Random(0).sample(sorted(real_texts(data)), 500)
    assert len(exported.differences(raw)) <= 5
    assert exported.differences(exported.normalize(raw)) == []


def test_a_mask_can_still_be_asked_for(exported):
    ids = exported.theirs.encode(f"Stay {exported.theirs.mask_token}")
    assert ids[2:] == [exported.ours.specials["mask"], exported.ours.specials["sep"]]


def test_our_loader_leaves_the_rules_out(exported):
    for path in (exported.folder, exported.folder / "tokenizer.json"):
        again = ctprep.Tokenizer(path)
        assert again.encode(POSTS) == exported.ours.encode(POSTS)
        assert again.fingerprint == exported.ours.fingerprint
