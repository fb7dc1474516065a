"""The tokenizer's part of an exported Hugging Face folder."""

import json
from collections.abc import Mapping
from typing import Any

from ctprep import _core
from ctprep.portable_rules import rules

TOKENIZER_FILES = ("vocab.txt", "bpe.codes", "tokenizer.json", "tokenizer_config.json")

type Json = dict[str, Any]


def tokenizer_files(core: _core.Tokenizer, normalizer: Mapping[str, Any]) -> dict[str, str]:
    """The content of each file, for a model whose text has the options `normalizer`."""
    about, files, tokens = json.loads(core.describe()), dict(core.files()), core.tokens
    ids = about["specials"]
    ids["unk"] = tokens.index("[UNK]" if tokens[ids["cls"]] == "[CLS]" else "<unk>")
    config: Json = {f"{role}_token": tokens[id] for role, id in ids.items()}
    config["model_input_names"] = ["input_ids", "attention_mask"]
    if about["kind"] == "bertweet":
        # Its class reads no tokenizer.json, but has the rules of its own style.
        config["tokenizer_class"] = "BertweetTokenizer"
        config["normalization"] = normalizer.get("style") == "bertweet"
    else:
        if about["kind"] == "wordpiece":
            config |= {"do_lower_case": core.lower_case, "strip_accents": core.strip_accents}
            definition = _wordpiece(core, tokens)
        else:
            definition = json.loads(files["tokenizer.json"])
        _declare_specials(definition, {tokens[id]: id for id in ids.values()}, config)
        if ours := rules(normalizer):
            steps = [ours, *filter(None, [definition.get("normalizer")])]
            definition["normalizer"] = {"type": "Sequence", "normalizers": steps}
        # The classes of the families build their own normaliser, and would drop ours.
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
        files["tokenizer.json"] = json.dumps({"version": "1.0"} | definition, ensure_ascii=False)
    return files | {"tokenizer_config.json": json.dumps(config, indent=2) + "\n"}


def _wordpiece(core: _core.Tokenizer, tokens: list[str]) -> Json:
    return {
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": core.strip_accents,
            "lowercase": core.lower_case,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: id for id, token in enumerate(tokens)},
        },
    }


def _declare_specials(definition: Json, ids: dict[str, int], config: Json) -> None:
    """They are found before the text is normalised, and they enclose it."""
    added = {token["id"]: token for token in definition.get("added_tokens") or []}
    for content, id in ids.items():
        # The mask stands for a word with the space before it.
        takes_space = content == config["mask_token"]
        plain = {"id": id, "content": content, "single_word": False, "lstrip": takes_space}
        added[id] = added.get(id, plain | {"rstrip": False})
        added[id] |= {"special": True, "normalized": False}
    definition["added_tokens"] = [added[id] for id in sorted(added)]
    if not definition.get("post_processor"):
        ends = {role: [name := config[f"{role}_token"], ids[name]] for role in ("cls", "sep")}
        if definition["model"].get("type") == "WordPiece":
            definition["post_processor"] = {"type": "BertProcessing", **ends}
        else:
            spaces = {"trim_offsets": True, "add_prefix_space": False}
            definition["post_processor"] = {"type": "RobertaProcessing", **ends, **spaces}
