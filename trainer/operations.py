"""The steps of BERT between its matrix products, in the forms that are quickest on a CPU."""

import itertools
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


class Dropout:
    """The dropout of one call of a model."""

    def __init__(self, seed: tf.Tensor | None) -> None:
        """Without a seed it drops nothing."""
        self._seed, self._uses = seed, itertools.count()

    def __call__(self, x: tf.Tensor, rate: float) -> tf.Tensor:
        if self._seed is None or not rate:
            return x
        # 16 bits for each value, since drawing them is most of the cost of `tf.nn.dropout`.
        seed, size = self._seed + tf.constant([0, next(self._uses)]), tf.size(x)
        bits = tf.random.stateless_uniform([(size + 1) // 2], seed, None, None, tf.int32)
        draws = tf.reshape(tf.reshape(tf.bitcast(bits, tf.int16), [-1])[:size], tf.shape(x))
        return x * (tf.cast(draws >= round((rate - 0.5) * 2**16), x.dtype) * (1 / (1 - rate)))


def new_seed() -> tf.Tensor:
    return tf.random.uniform([2], 0, 1 << 30, tf.int32)
