"""The steps of BERT between its matrix products, in the forms that are quickest on a CPU."""

import math

import tensorflow as tf


def gelu(x: tf.Tensor) -> tf.Tensor:
    """Exact gelu. `tf.nn.gelu` goes through erfc, which takes twice as long on a CPU."""
    return (0.5 * x) * (1.0 + tf.math.erf(x * math.sqrt(0.5)))


def standardize(x: tf.Tensor, epsilon: float) -> tf.Tensor:
    """Each line with mean 0 and variance 1."""
    centred = x - tf.reduce_mean(x, axis=1, keepdims=True)
    return centred * tf.math.rsqrt(
        tf.reduce_mean(tf.square(centred), axis=1, keepdims=True) + epsilon
    )


def dropout(x: tf.Tensor, rate: float) -> tf.Tensor:
    """`tf.nn.dropout` on 16 random bits for each value, since drawing them is most of its cost."""
    seed = tf.random.uniform([2], 0, tf.int32.max, tf.int32)
    bits = tf.random.stateless_uniform([(tf.size(x) + 1) // 2], seed, None, None, tf.int32)
    draws = tf.reshape(tf.bitcast(bits, tf.int16), [-1])[: tf.size(x)]
    kept = tf.reshape(draws, tf.shape(x)) >= round((rate - 0.5) * 2**16)
    return x * (tf.cast(kept, x.dtype) * (1 / (1 - rate)))
