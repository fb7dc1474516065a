"""Shards, corpora and labelled rows, as batches of NumPy arrays."""
