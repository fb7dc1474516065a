"""BERT on packed rows.

Hidden states are one matrix with a line for each token, which is the quickest form on a CPU.
Attention is plain matrix products: on a TPU, `keras.ops.dot_product_attention` can lose the mask.
"""

from typing import Any

from trainer.models import ops
from trainer.models.layers import Dropout, gelu, standardize
from trainer.models.ops import Tensor, Tensors
from trainer.models.weights import CLASSIFIER_HEAD, NSP_HEAD, POOLER


class Bert:
    """The encoder and its heads, as functions of one micro-batch from the core's packer."""

    def __init__(
        self, config: dict[str, Any], weights: Tensors, precision: str, dropout: Dropout
    ) -> None:
        self._config, self._weights, self._dtype = config, weights, precision
        self.dropout, self._rate = dropout, config["hidden_dropout_prob"]

    def classify(self, batch: Tensors) -> Tensor:
        """Logits by row, slot of `cls_at` and class."""
        wanted = batch["cls_at"]
        pooled = ops.tanh(self._dense(self._encode(batch, wanted), POOLER))
        pooled = self.dropout(pooled, _at(batch["noise"], wanted), self._rate)
        return _by_slot(self._dense(pooled, CLASSIFIER_HEAD), wanted)

    def pretraining_heads(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        """The logits of each of `mask_ids`, and those of the next sentence by row and slot."""
        wanted = ops.concatenate([batch["cls_at"], batch["mask_at"]], axis=1)
        hidden, slots = _by_slot(self._encode(batch, wanted), wanted), ops.shape(batch["cls_at"])[1]
        first, masked = (
            ops.cast(_flat(h), self._dtype) for h in (hidden[:, :slots], hidden[:, slots:])
        )
        sentences = self._dense(ops.tanh(self._dense(first, POOLER)), NSP_HEAD)

        masked = ops.take(masked, batch["mask_slots"], axis=0)
        masked = gelu(self._dense(masked, "cls.predictions.transform.dense"))
        masked = self._norm(masked, "cls.predictions.transform.LayerNorm")
        words = ops.transpose(self._weight("bert.embeddings.word_embeddings.weight"))
        logits = ops.add(ops.matmul(masked, words), self._weight("cls.predictions.bias"))
        return ops.cast(logits, "float32"), _by_slot(sentences, batch["cls_at"])

    def _encode(self, batch: Tensors, wanted: Tensor) -> Tensor:
        """The last hidden state at the positions `wanted` of each row."""
        words, positions, types = (
            self._weights[f"bert.embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        hidden = ops.take(words, batch["token_ids"], axis=0)
        hidden += ops.take(positions, batch["positions"], axis=0)
        type_ids = ops.one_hot(batch["type_ids"], types.shape[0])
        hidden = _flat(hidden) + ops.matmul(_flat(type_ids), types)
        owners, noise = batch["owners"], batch["noise"]
        hidden = self.dropout(self._norm(hidden, "bert.embeddings.LayerNorm"), noise, self._rate)

        count = self._config["num_hidden_layers"]
        *blocks, last = (f"bert.encoder.layer.{n}" for n in range(count))
        barriers = self._barriers(owners, owners)
        for block in blocks:
            hidden = self._block(block, (hidden, noise), (hidden, noise), barriers)
        # No head reads the other positions, so the last block needs them only as keys and values.
        rows, tokens = ops.shape(owners)
        lines = ops.reshape(wanted + tokens * ops.arange(rows, dtype="int32")[:, None], (-1,))
        queries = ops.take(hidden, lines, axis=0), _at(noise, wanted)
        barriers = self._barriers(_at(owners, wanted), owners)
        return self._block(last, queries, (hidden, noise), barriers)

    def _barriers(self, asking: Tensor, owners: Tensor) -> Tensor:
        """What keeps attention within an instance, once it is added to the scores."""
        apart = ops.not_equal(asking[:, None, :, None], owners[:, None, None, :])
        return ops.cast(apart, self._dtype) * -1e9

    def _block(
        self,
        name: str,
        asking: tuple[Tensor, Tensor],
        asked: tuple[Tensor, Tensor],
        barriers: Tensor,
    ) -> Tensor:
        """`asking` and `asked` are the hidden states and the noise of the queries and the keys."""
        (queries, own_noise), heads = asking, self._config["num_attention_heads"]
        size = self._config["hidden_size"] // heads

        def by_head(part: str, x: Tensor, noise: Tensor) -> Tensor:
            x = self._dense(x, f"{name}.attention.self.{part}")
            return ops.transpose(ops.reshape(x, (*ops.shape(noise), heads, size)), (0, 2, 1, 3))

        def add(x: Tensor, change: Tensor, part: str) -> Tensor:
            change = self.dropout(
                self._dense(change, f"{name}.{part}.dense"), own_noise, self._rate
            )
            return self._norm(x + change, f"{name}.{part}.LayerNorm")

        keys = ops.transpose(by_head("key", *asked), (0, 1, 3, 2))
        shares = ops.softmax(ops.matmul(by_head("query", *asking) * size**-0.5, keys) + barriers)
        rate = self._config["attention_probs_dropout_prob"]
        shares = self.dropout.attention(shares, own_noise, asked[1], rate)
        mixed = ops.transpose(ops.matmul(shares, by_head("value", *asked)), (0, 2, 1, 3))
        x = add(queries, ops.reshape(mixed, (-1, heads * size)), "attention.output")
        return add(x, gelu(self._dense(x, f"{name}.intermediate.dense")), "output")

    def _weight(self, name: str) -> Tensor:
        return ops.cast(self._weights[name], self._dtype)

    def _dense(self, x: Tensor, name: str) -> Tensor:
        return ops.add(ops.matmul(x, self._weight(f"{name}.weight")), self._weight(f"{name}.bias"))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        x = standardize(ops.cast(x, "float32"), self._config["layer_norm_eps"])
        x = ops.add(x * self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])
        return ops.cast(x, self._dtype)


def _at(values: Tensor, places: Tensor) -> Tensor:
    return ops.take_along_axis(values, places, axis=1)


def _flat(x: Tensor) -> Tensor:
    return ops.reshape(x, (-1, x.shape[-1]))


def _by_slot(lines: Tensor, slots: Tensor) -> Tensor:
    return ops.reshape(ops.cast(lines, "float32"), (*ops.shape(slots), lines.shape[-1]))
