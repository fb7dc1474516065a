"""Pretrain, fine-tune, apply and compare BERT models on what ctprep prepares.

The commands are `pretrain`, `finetune`, `predict`, `distil`, `relabel`, `evaluate`, `augment` and
`stress`. Their modules only read options, so that `--help` is quick. Each of these imports only
those above it:

    storage      files on a disk or in a bucket, and output folders
    models       the encoders and the student on `keras.ops`, and Hugging Face folders in and out
    data         shards, corpora and labelled rows, as NumPy batches
    engines      all that names TensorFlow or JAX
    results      scores, figures and reports
    classifier   a model from raw text to a probability for each label
    shortcuts    markers, augmentation, the search and the defence
    training     the loop, pretraining, fine-tuning, distilling and the study

A *batch* is the instances of one optimiser step. The core lays it out in *rows* without padding,
and deals the rows into *micro-batches*, each small enough for one device.
"""
