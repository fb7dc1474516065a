"""Pretrain, fine-tune, apply and compare BERT models on what ctprep prepares.

The commands are `pretrain`, `finetune`, `predict`, `evaluate`, `augment` and `stress`. Their
modules only read options, so that `--help` does not wait for TensorFlow; the work is in
`pretraining`, `finetuning`, `prediction`, `study`, `augmenting` and `stressing`.

A *batch* is the instances of one optimiser step. `packing` lays it out in *rows* without padding
and deals the rows into *passes*, each small enough for one device. `loop` sums the gradients of
the passes and takes the step, for every task and on every device. `pretrained` is a model as
Hugging Face stores it, `weights` turns that into variables, and `bert` computes with them.
"""

import os

# TensorFlow reads these once, on import. Real failures still arrive as exceptions.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN is off by default on AMD processors, yet faster there too, and bfloat16 crawls without it.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
