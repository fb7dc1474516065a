"""BERT on packed rows. RoBERTa, XLM-R and DistilBERT differ from it only in their settings.

Hidden states are one matrix with a line for each token, which is the quickest form on a CPU.
Attention is plain matrix products: on a TPU, `keras.ops.dot_product_attention` can lose the mask.
"""

from typing import NamedTuple

from trainer.models import ops
from trainer.models.families import Architecture
from trainer.models.layers import Dropout, gelu, standardize
from trainer.models.ops import Tensor, Tensors
from trainer.models.weights import CLASSIFIER_HEAD, NSP_HEAD, POOLER, TRANSFORM


class States(NamedTuple):
    """Some tokens of each row: a line of `hidden` for each, and the rest by row and place."""

    hidden: Tensor
    owners: Tensor
    positions: Tensor
    noise: Tensor

    def at(self, places: Tensor) -> States:
        rows, tokens = ops.shape(self.owners)
        lines = ops.reshape(places + tokens * ops.arange(rows, dtype="int32")[:, None], (-1,))
        rest = (ops.take_along_axis(values, places, axis=1) for values in self[1:])
        return States(ops.take(self.hidden, lines, axis=0), *rest)


class Bert:
    """The encoder and its heads, as functions of one micro-batch from the core's packer."""

    def __init__(
        self, model: Architecture, weights: Tensors, precision: str, dropout: Dropout
    ) -> None:
        self._model, self._weights, self._dtype, self.dropout = model, weights, precision, dropout

    def classify(self, batch: Tensors) -> Tensor:
        """Logits by row, slot of `cls_at` and class."""
        pooled, noise = self._pool(batch)
        pooled = self.dropout(pooled, noise, self._model.classifier_dropout)
        return by_slot(self._dense(pooled, CLASSIFIER_HEAD), batch["cls_at"])

    def pretraining_heads(self, batch: Tensors) -> Tensors:
        """The logits of each of `mask_ids` and, if it has that head, of the next sentences."""
        starts = batch["cls_at"] if self._model.has_nsp else batch["cls_at"][:, :0]
        wanted = ops.concatenate([starts, batch["mask_at"]], axis=1)
        hidden, slots = by_slot(self._encode(batch, wanted).hidden, wanted), ops.shape(starts)[1]
        masked = ops.take(flat(hidden[:, slots:]), batch["mask_slots"], axis=0)
        words = ops.transpose(self._weight("bert.embeddings.word_embeddings.weight"))
        logits = ops.matmul(self._transform(ops.cast(masked, self._dtype)), words)
        heads = {"mlm": ops.cast(ops.add(logits, self._weight("cls.predictions.bias")), "float32")}
        if self._model.has_nsp:
            pooled = ops.tanh(self._dense(ops.cast(flat(hidden[:, :slots]), self._dtype), POOLER))
            heads["nsp"] = by_slot(self._dense(pooled, NSP_HEAD), starts)
        return heads

    def _pool(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        """A line for each instance slot, and its noise."""
        first, model = self._encode(batch, batch["cls_at"]), self._model
        pooled = self._dense(self.dropout(first.hidden, first.noise, model.pooler_dropout), POOLER)
        return getattr(ops, model.pooler)(pooled), first.noise

    def _encode(self, batch: Tensors, wanted: Tensor | None) -> States:
        """The last hidden states, at the places `wanted` of each row or else at all."""
        states, model = self._embed(batch), self._model
        for layer in range(model.layers):
            # No head reads the other places, so the last block needs them only as keys and values.
            is_last = layer == model.layers - 1 and wanted is not None
            asking = states.at(wanted) if is_last else states
            states = asking._replace(hidden=self._block(layer, asking, states))
        return states

    def _embed(self, batch: Tensors) -> States:
        model, name = self._model, "bert.embeddings.{}_embeddings.weight".format
        hidden = ops.take(self._weights[name("word")], batch["token_ids"], axis=0)
        if not model.rotary:
            places = batch["positions"] + model.position_offset
            hidden += ops.take(self._weights[name("position")], places, axis=0)
        hidden = flat(hidden)
        if model.types:
            types = ops.one_hot(ops.minimum(batch["type_ids"], model.types - 1), model.types)
            hidden += ops.matmul(flat(types), self._weights[name("token_type")])
        hidden = self._norm(hidden, "bert.embeddings.LayerNorm")
        hidden = self.dropout(hidden, batch["noise"], model.embedding_dropout)
        return States(hidden, batch["owners"], batch["positions"], batch["noise"])

    def _block(self, layer: int, asking: States, asked: States) -> Tensor:
        name, model = f"bert.encoder.layer.{layer}", self._model
        parts = (
            self._by_head(self._dense(own.hidden, f"{name}.attention.self.{part}"), own)
            for part, own in (("query", asking), ("key", asked), ("value", asked))
        )
        x = asking.hidden + self._attend(name, tuple(parts), asking, asked)
        x = self._norm(x, f"{name}.attention.output.LayerNorm")
        change = self._dense(
            gelu(self._dense(x, f"{name}.intermediate.dense")), f"{name}.output.dense"
        )
        change = self.dropout(change, asking.noise, model.feed_forward_dropout)
        return self._norm(x + change, f"{name}.output.LayerNorm")

    def _by_head(self, x: Tensor, states: States) -> Tensor:
        """By row, head, place and feature."""
        heads = self._model.heads
        x = ops.reshape(x, (*ops.shape(states.owners), heads, self._model.width // heads))
        return ops.transpose(x, (0, 2, 1, 3))

    def _attend(
        self,
        name: str,
        parts: tuple[Tensor, ...],
        asking: States,
        asked: States,
        reach: int | None = None,
    ) -> Tensor:
        """What attention adds. A token sees those of its own instance, within any `reach`."""
        (query, key, value), model = parts, self._model
        apart = ops.not_equal(asking.owners[:, None, :, None], asked.owners[:, None, None, :])
        if reach is not None:
            gaps = asking.positions[:, None, :, None] - asked.positions[:, None, None, :]
            apart = ops.logical_or(apart, ops.abs(gaps) > reach)
        scale = (model.width // model.heads) ** -0.5
        scores = ops.matmul(query * scale, ops.transpose(key, (0, 1, 3, 2)))
        shares = ops.softmax(scores + ops.cast(apart, self._dtype) * -1e9)
        shares = self.dropout.attention(shares, asking.noise, asked.noise, model.attention_dropout)
        mixed = ops.transpose(ops.matmul(shares, value), (0, 2, 1, 3))
        change = self._dense(
            ops.reshape(mixed, (-1, model.width)), f"{name}.attention.output.dense"
        )
        return self.dropout(change, asking.noise, model.attention_output_dropout)

    def _transform(self, x: Tensor) -> Tensor:
        return self._norm(gelu(self._dense(x, f"{TRANSFORM}.dense")), f"{TRANSFORM}.LayerNorm")

    def _weight(self, name: str) -> Tensor:
        return ops.cast(self._weights[name], self._dtype)

    def _dense(self, x: Tensor, name: str) -> Tensor:
        x = ops.matmul(x, self._weight(f"{name}.weight"))
        return ops.add(x, self._weight(f"{name}.bias")) if f"{name}.bias" in self._weights else x

    def _norm(self, x: Tensor, name: str) -> Tensor:
        x = (
            standardize(ops.cast(x, "float32"), self._model.epsilon)
            * self._weights[f"{name}.weight"]
        )
        bias = self._weights.get(f"{name}.bias")
        return ops.cast(x if bias is None else ops.add(x, bias), self._dtype)


def flat(x: Tensor) -> Tensor:
    return ops.reshape(x, (-1, x.shape[-1]))


def by_slot(lines: Tensor, slots: Tensor) -> Tensor:
    """In float32."""
    return ops.reshape(ops.cast(lines, "float32"), (*ops.shape(slots), lines.shape[-1]))
