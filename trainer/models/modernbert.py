"""ModernBERT: layer norms before each part, rotary positions, local attention and a gated gelu."""

import numpy as np

from trainer.models import ops
from trainer.models.bert import Bert, States, by_slot, flat
from trainer.models.layers import gelu
from trainer.models.ops import Tensor, Tensors


class ModernBert(Bert):
    def _pool(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        if not self._model.mean_pooling:
            first = self._encode(batch, batch["cls_at"])
            return self._transform(first.hidden), first.noise
        states = self._encode(batch, None)
        own = ops.cast(ops.equal(batch["instances"][..., None], states.owners[:, None]), "float32")
        shares = own / ops.maximum(ops.sum(own, axis=2, keepdims=True), 1.0)
        means = flat(ops.matmul(shares, by_slot(states.hidden, states.owners)))
        return self._transform(ops.cast(means, self._dtype)), states.at(batch["cls_at"]).noise

    def _encode(self, batch: Tensors, wanted: Tensor | None) -> States:
        states = super()._encode(batch, wanted)
        return states._replace(hidden=self._norm(states.hidden, "bert.encoder.LayerNorm"))

    def _block(self, layer: int, asking: States, asked: States) -> Tensor:
        name, model = f"bert.encoder.layer.{layer}", self._model
        base, reach = model.rotary[layer]

        def normed(x: Tensor) -> Tensor:
            return self._norm(x, f"{name}.attention.LayerNorm") if layer else x

        others = normed(asked.hidden)
        own = others if asking is asked else normed(asking.hidden)
        kernels = ops.split(self._weight(f"{name}.attention.self.all.weight"), 3, axis=1)
        inputs = ((own, asking), (others, asked), (others, asked))
        query, key, value = (
            self._by_head(ops.matmul(x, kernel), states)
            for (x, states), kernel in zip(inputs, kernels, strict=True)
        )
        parts = self._rotate(query, asking, base), self._rotate(key, asked, base), value
        # The sum of many layers' changes grows large, and bfloat16 would lose the later ones.
        x = ops.cast(asking.hidden, "float32")
        x += ops.cast(self._attend(name, parts, asking, asked, reach), "float32")
        both = self._dense(
            self._norm(x, f"{name}.intermediate.LayerNorm"), f"{name}.intermediate.dense"
        )
        inner, gate = ops.split(both, 2, axis=1)
        inner = self.dropout(gelu(inner) * gate, asking.noise, model.feed_forward_dropout)
        return x + ops.cast(self._dense(inner, f"{name}.output.dense"), "float32")

    def _rotate(self, x: Tensor, states: States, base: float) -> Tensor:
        half = x.shape[-1] // 2
        speeds = ops.convert_to_tensor(np.float32(base ** -(np.arange(half) / half)))
        angles = ops.cast(states.positions, "float32")[:, None, :, None] * speeds
        cos, sin = (ops.cast(f(angles), self._dtype) for f in (ops.cos, ops.sin))
        first, second = ops.split(x, 2, axis=-1)
        return ops.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
