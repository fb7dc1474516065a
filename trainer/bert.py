"""BERT on packed rows.

Hidden states are one matrix with a line for each token. Keras's attention layers keep more axes
and use einsum, which made these products a fifth slower on a CPU.
"""

from collections.abc import Collection

import tensorflow as tf

from trainer import weights
from trainer.devices import Device
from trainer.operations import Dropout, gelu, standardize
from trainer.packing import Tensors
from trainer.pretrained import Pretrained, Weights


class Bert:
    """The encoder with both pretraining heads or, given a number of `classes`, a classifier.

    Called on one pass from `packing`, it returns `sentence_logits` for each slot of `cls_at`.
    With the pretraining heads it also returns `mask_logits` and their targets, `mask_ids`.
    """

    def __init__(
        self,
        model: Pretrained,
        device: Device,
        seed: int = 0,
        classes: int | None = None,
        discard: Collection[str] = (),
    ) -> None:
        """Heads that `model` lacks, or that are in `discard`, are drawn and listed in `fresh`."""
        self._config, self._classes, self._dtype = model.config, classes, device.precision
        self._hidden_rate = model.config["hidden_dropout_prob"]
        with device.strategy.scope():
            self.variables, self.fresh = weights.load(model, classes, seed, discard)

    def arrays(self) -> Weights:
        return weights.arrays(self.variables)

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def __call__(self, batch: Tensors, seed: tf.Tensor | None = None) -> Tensors:
        """In training, `seed` draws the dropout."""
        drop = Dropout(seed)
        wanted = batch["cls_at"]
        if not self._classes:
            wanted = tf.concat([wanted, batch["mask_at"]], axis=1)
        hidden = self._encode(batch, wanted, drop)
        hidden = tf.reshape(hidden, [*_sizes(wanted), hidden.shape[-1]])
        rows, slots = _sizes(batch["cls_at"])
        pooled = tf.tanh(self._dense(_flat(hidden[:, :slots]), weights.POOLER))
        if self._classes:
            logits = self._dense(drop(pooled, self._hidden_rate), weights.CLASSIFIER_HEAD)
        else:
            logits = self._dense(pooled, weights.NSP_HEAD)
        logits = tf.reshape(tf.cast(logits, tf.float32), [rows, slots, logits.shape[-1]])
        masks = {} if self._classes else self._predict_masks(hidden[:, slots:], batch["mask_ids"])
        return {"sentence_logits": logits} | masks

    def _encode(self, batch: Tensors, wanted: tf.Tensor, drop: Dropout) -> tf.Tensor:
        """The last hidden state at the positions `wanted` of each row."""
        # Once a variable is gathered from directly, TensorFlow copies it on every whole read.
        words, positions, types = (
            tf.convert_to_tensor(self.variables[f"bert.embeddings.{name}_embeddings.weight"])
            for name in ("word", "position", "token_type")
        )
        hidden = tf.gather(words, batch["token_ids"]) + tf.gather(positions, batch["positions"])
        type_ids = tf.one_hot(batch["type_ids"], types.shape[0])
        hidden = _flat(hidden) + tf.matmul(_flat(type_ids), types)
        hidden = drop(self._norm(hidden, "bert.embeddings.LayerNorm"), self._hidden_rate)

        owners = batch["owners"]
        *blocks, last = (
            f"bert.encoder.layer.{n}" for n in range(self._config["num_hidden_layers"])
        )
        barriers = self._barriers(owners, owners)
        for block in blocks:
            hidden = self._block(block, hidden, hidden, barriers, drop)
        # No head reads the other positions, so the last block needs them only as keys and values.
        rows, tokens = _sizes(owners)
        queries = _flat(tf.gather(hidden, wanted + tokens * tf.range(rows)[:, None]))
        barriers = self._barriers(tf.gather(owners, wanted, batch_dims=1), owners)
        return self._block(last, queries, hidden, barriers, drop)

    def _barriers(self, asking: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
        """What keeps attention within an instance, once it is added to the scores."""
        apart = tf.not_equal(asking[:, None, :, None], owners[:, None, None, :])
        return tf.cast(apart, self._dtype) * -1e9

    def _block(
        self, name: str, queries: tf.Tensor, hidden: tf.Tensor, barriers: tf.Tensor, drop: Dropout
    ) -> tf.Tensor:
        rows, _, asking, tokens = _sizes(barriers)
        heads, size = self.variables[f"{name}.attention.self.key.bias"].shape

        def by_head(x: tf.Tensor, part: str, length: tf.Tensor) -> tf.Tensor:
            x = self._dense(x, f"{name}.attention.self.{part}")
            return tf.transpose(tf.reshape(x, [rows, length, heads, size]), [0, 2, 1, 3])

        def add(x: tf.Tensor, change: tf.Tensor, part: str) -> tf.Tensor:
            change = drop(self._dense(change, f"{name}.{part}.dense"), self._hidden_rate)
            return self._norm(x + change, f"{name}.{part}.LayerNorm")

        query = by_head(queries, "query", asking) * size**-0.5
        scores = tf.matmul(query, by_head(hidden, "key", tokens), transpose_b=True) + barriers
        shares = drop(tf.nn.softmax(scores), self._config["attention_probs_dropout_prob"])
        mixed = tf.transpose(tf.matmul(shares, by_head(hidden, "value", tokens)), [0, 2, 1, 3])
        x = add(queries, tf.reshape(mixed, [-1, heads * size]), "attention.output")
        return add(x, gelu(self._dense(x, f"{name}.intermediate.dense")), "output")

    def _predict_masks(self, hidden: tf.Tensor, targets: tf.Tensor) -> Tensors:
        hidden, targets = _flat(hidden), tf.reshape(targets, [-1])
        if not targets.shape.is_fully_defined():
            used = tf.where(targets >= 0)[:, 0]
            hidden, targets = tf.gather(hidden, used), tf.gather(targets, used)
        hidden = gelu(self._dense(hidden, "cls.predictions.transform.dense"))
        hidden = self._norm(hidden, "cls.predictions.transform.LayerNorm")
        words = self._weight("bert.embeddings.word_embeddings.weight")
        logits = tf.matmul(hidden, words, transpose_b=True)
        logits = tf.nn.bias_add(logits, self._weight("cls.predictions.bias"))
        return {"mask_logits": tf.cast(logits, tf.float32), "mask_ids": targets}

    def _weight(self, name: str) -> tf.Tensor:
        return tf.cast(self.variables[name], self._dtype)

    def _dense(self, x: tf.Tensor, name: str) -> tf.Tensor:
        kernel = tf.reshape(self._weight(f"{name}.weight"), [x.shape[-1], -1])
        return tf.nn.bias_add(tf.matmul(x, kernel), tf.reshape(self._weight(f"{name}.bias"), [-1]))

    def _norm(self, x: tf.Tensor, name: str) -> tf.Tensor:
        x = standardize(tf.cast(x, tf.float32), self._config["layer_norm_eps"])
        x = tf.nn.bias_add(x * self.variables[f"{name}.weight"], self.variables[f"{name}.bias"])
        return tf.cast(x, self._dtype)


def _sizes(x: tf.Tensor) -> list[tf.Tensor]:
    """Each size of `x`, as a number where it is static."""
    return [tf.shape(x)[axis] if size is None else size for axis, size in enumerate(x.shape)]


def _flat(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, [-1, x.shape[-1]])
