"""Lowers BERT-Large's step for eight TPU cores and eight GPUs, from shapes alone."""

import re
import sys

from trainer.engines import adamw, choice
from trainer.engines.device import Device
from trainer.models import weights
from trainer.models.bert import Bert
from trainer.models.layers import Dropout
from trainer.options import Pretraining
from trainer.training.pretraining import Pretrainer, load_inputs

LARGE = {
    "vocab_size": 30522,
    "hidden_size": 1024,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
    "max_position_embeddings": 512,
    "hidden_dropout_prob": 0.1,
    "attention_probs_dropout_prob": 0.1,
}


def main(shards, model):
    module, options = choice.load("jax"), Pretraining(shards, model)
    jax, engine, (small, data) = module.jax, module.JaxEngine(), load_inputs(options)
    trainer = Pretrainer(small, data, options, Device(engine, micro_batch_size=64))
    batch, _ = next(trainer.batches())
    assert len(batch["owners"]) == 16 and batch["instance_count"][0] == 1024

    config = small.family.describe(small.config | LARGE)
    state = {n: jax.ShapeDtypeStruct(s, "float32") for n, s in weights.shapes(config, None).items()}
    step = engine.step_function(
        lambda own, part: trainer.loss(Bert(config, own, "bfloat16", Dropout()), part)
    )
    for platform in ("tpu", "cuda"):
        exported = jax.export.export(step, platforms=[platform])(
            (state,) * 3, batch, adamw.rates(1, 0)
        )
        program = exported.mlir_module()
        products = re.findall(r"dot_general .*-> tensor<.*x(\w+)>", program)
        assert exported.nr_devices == 8 and products.count("bf16") > 0.98 * len(products) > 500
        # The gradients are summed over the devices once, outside the loop over micro-batches.
        assert program.count("stablehlo.all_reduce") == len(state) + 1


if __name__ == "__main__":
    main(*sys.argv[1:])
