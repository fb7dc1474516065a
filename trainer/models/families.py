"""What sets each family of encoders apart: its settings, and its names for BERT's weights."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ctprep import InputError

type Config = Mapping[str, Any]


@dataclass(frozen=True)
class Architecture:
    """All that the encoder needs to know of a config, whatever its family calls it."""

    words: int
    width: int
    layers: int
    heads: int
    inner: int
    positions: int
    """The size of the table of positions, of which the first `position_offset` are not used."""
    epsilon: float
    initializer_range: float
    embedding_dropout: float
    attention_dropout: float
    attention_output_dropout: float
    feed_forward_dropout: float
    classifier_dropout: float
    position_offset: int = 0
    types: int = 0
    has_nsp: bool = False
    pooler: str = "tanh"
    pooler_dropout: float = 0.0
    """Before the pooler, as `classifier_dropout` is after it."""
    rotary: tuple[tuple[float, int | None], ...] = ()
    """ModernBERT's only: for each layer, the base of its rotations and how far it looks."""
    mean_pooling: bool = False


@dataclass(frozen=True)
class Family:
    prefix: str
    """What the names of the encoder's own weights start with."""
    classes: tuple[str, str]
    """In transformers: for pretraining, and for a classifier."""
    defaults: Config
    """What transformers assumes where a config is silent."""
    required: Config
    """Settings of which ctprep computes only this value."""
    describe: Callable[[Config], Architecture]
    names: tuple[tuple[str, str], ...] = ()
    """Parts of BERT's names, and what the family has in their place. They apply in order."""

    def name(self, ours: str) -> str:
        for part, theirs in self.names:
            ours = re.sub(part, theirs, ours)
        return re.sub(r"^bert\.", f"{self.prefix}.", ours)


def _bert(c: Config, **differences: Any) -> Architecture:
    rate = c["hidden_dropout_prob"]
    return Architecture(
        c["vocab_size"],
        c["hidden_size"],
        c["num_hidden_layers"],
        c["num_attention_heads"],
        c["intermediate_size"],
        c["max_position_embeddings"],
        c["layer_norm_eps"],
        c["initializer_range"],
        embedding_dropout=rate,
        attention_dropout=c["attention_probs_dropout_prob"],
        attention_output_dropout=rate,
        feed_forward_dropout=rate,
        classifier_dropout=_head_dropout(c),
        types=c["type_vocab_size"],
        **differences,
    )


def _head_dropout(c: Config) -> float:
    own = c.get("classifier_dropout")
    return float(c["hidden_dropout_prob"] if own is None else own)


def _roberta(c: Config) -> Architecture:
    return _bert(c, position_offset=c["pad_token_id"] + 1, pooler_dropout=_head_dropout(c))


def _distilbert(c: Config) -> Architecture:
    return Architecture(
        c["vocab_size"],
        c["dim"],
        c["n_layers"],
        c["n_heads"],
        c["hidden_dim"],
        c["max_position_embeddings"],
        1e-12,
        c["initializer_range"],
        embedding_dropout=c["dropout"],
        attention_dropout=c["attention_dropout"],
        attention_output_dropout=0.0,
        feed_forward_dropout=c["dropout"],
        classifier_dropout=c["seq_classif_dropout"],
        pooler="relu",
    )


def _modernbert(c: Config) -> Architecture:
    """transformers 4 has a period and two bases, and transformers 5 a list and a table."""
    period, stated = c.get("global_attn_every_n_layers", 3), c.get("rope_parameters") or {}
    kinds = c.get("layer_types") or [
        "sliding_attention" if n % period else "full_attention"
        for n in range(c["num_hidden_layers"])
    ]
    if any(own.get("rope_type", "default") != "default" for own in stated.values()):
        raise InputError("its positions are scaled (rope_type), which the trainer cannot compute")
    plain = {
        "full_attention": (c.get("global_rope_theta", 160_000.0), None),
        "sliding_attention": (c.get("local_rope_theta", 10_000.0), c["local_attention"] // 2),
    }
    return Architecture(
        c["vocab_size"],
        c["hidden_size"],
        c["num_hidden_layers"],
        c["num_attention_heads"],
        c["intermediate_size"],
        c["max_position_embeddings"],
        c["norm_eps"],
        c["initializer_range"],
        embedding_dropout=c["embedding_dropout"],
        attention_dropout=c["attention_dropout"],
        attention_output_dropout=c["attention_dropout"],
        feed_forward_dropout=c["mlp_dropout"],
        classifier_dropout=c["classifier_dropout"],
        rotary=tuple(
            (stated.get(k, {}).get("rope_theta", plain[k][0]), plain[k][1]) for k in kinds
        ),
        mean_pooling=c["classifier_pooling"] == "mean",
    )


_SIZES = {"hidden_size": 768, "num_attention_heads": 12, "initializer_range": 0.02}
_BERT_DEFAULTS = _SIZES | {
    "vocab_size": 30522,
    "num_hidden_layers": 12,
    "intermediate_size": 3072,
    "hidden_dropout_prob": 0.1,
    "attention_probs_dropout_prob": 0.1,
    "max_position_embeddings": 512,
    "type_vocab_size": 2,
    "layer_norm_eps": 1e-12,
}
_TIED = {"tie_word_embeddings": True}
_BERT_REQUIRED = _TIED | {
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
}
_TRANSFORM = r"cls\.predictions\.transform"


def _like_roberta(name: str) -> Family:
    return Family(
        "roberta",
        (f"{name}ForMaskedLM", f"{name}ForSequenceClassification"),
        _BERT_DEFAULTS | {"pad_token_id": 1},
        _BERT_REQUIRED,
        _roberta,
        (
            (r"^classifier", "classifier.out_proj"),
            (r"bert\.pooler", "classifier"),
            (rf"{_TRANSFORM}\.LayerNorm", "lm_head.layer_norm"),
            (rf"{_TRANSFORM}|cls\.predictions", "lm_head"),
        ),
    )


FAMILIES = {
    "bert": Family(
        "bert",
        ("BertForPreTraining", "BertForSequenceClassification"),
        _BERT_DEFAULTS,
        _BERT_REQUIRED,
        lambda config: _bert(config, has_nsp=True),
    ),
    "roberta": _like_roberta("Roberta"),
    "xlm-roberta": _like_roberta("XLMRoberta"),
    "distilbert": Family(
        "distilbert",
        ("DistilBertForMaskedLM", "DistilBertForSequenceClassification"),
        {"vocab_size": 30522, "dim": 768, "n_layers": 6, "n_heads": 12, "hidden_dim": 3072}
        | {"max_position_embeddings": 512, "initializer_range": 0.02, "dropout": 0.1}
        | {"attention_dropout": 0.1, "seq_classif_dropout": 0.2},
        _TIED | {"activation": "gelu", "sinusoidal_pos_embds": False},
        _distilbert,
        (
            (r"\.encoder", ".transformer"),
            (r"self\.(q|k|v)\w+", r"\1_lin"),
            (r"attention\.output\.dense", "attention.out_lin"),
            (r"attention\.output\.LayerNorm", "sa_layer_norm"),
            (r"intermediate\.dense", "ffn.lin1"),
            (r"output\.dense", "ffn.lin2"),
            (r"output\.LayerNorm", "output_layer_norm"),
            (r"bert\.pooler\.dense", "pre_classifier"),
            (rf"{_TRANSFORM}\.dense", "vocab_transform"),
            (rf"{_TRANSFORM}\.LayerNorm", "vocab_layer_norm"),
            (r"cls\.predictions", "vocab_projector"),
        ),
    ),
    "modernbert": Family(
        "model",
        ("ModernBertForMaskedLM", "ModernBertForSequenceClassification"),
        _SIZES
        | {"vocab_size": 50368, "num_hidden_layers": 22, "intermediate_size": 1152}
        | {"max_position_embeddings": 8192, "norm_eps": 1e-5, "local_attention": 128}
        | dict.fromkeys(("embedding_dropout", "attention_dropout", "mlp_dropout"), 0.0)
        | {"classifier_dropout": 0.0, "classifier_pooling": "cls"},
        _TIED
        | dict.fromkeys(("norm_bias", "attention_bias", "mlp_bias", "classifier_bias"), False)
        | {"hidden_activation": "gelu", "classifier_activation": "gelu", "decoder_bias": True}
        | {"rope_scaling": None},
        _modernbert,
        (
            (r"word_embeddings", "tok_embeddings"),
            (r"encoder\.LayerNorm", "final_norm"),
            (r"encoder\.layer", "layers"),
            (r"attention\.LayerNorm", "attn_norm"),
            (r"attention\.self\.all", "attn.Wqkv"),
            (r"attention\.output\.dense", "attn.Wo"),
            (r"intermediate\.LayerNorm", "mlp_norm"),
            (r"intermediate\.dense", "mlp.Wi"),
            (r"output\.dense", "mlp.Wo"),
            (_TRANSFORM, "head"),
            (r"cls\.predictions", "decoder"),
            (r"LayerNorm", "norm"),
        ),
    ),
}
