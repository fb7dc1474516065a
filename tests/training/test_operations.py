import numpy as np
import pytest
import tensorflow as tf

from trainer.operations import Dropout, new_seed


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_dropout_drops_its_share_anew_on_each_call_and_scales_the_rest(rate):
    tf.random.set_seed(0)
    ones = tf.ones([333, 601])

    @tf.function
    def drop(x):
        dropout = Dropout(new_seed())
        return [dropout(x, rate), dropout(x, rate)]

    results = [result.numpy().ravel() for result in (*drop(ones), *drop(ones))]
    for result in results:
        assert np.unique(result) == pytest.approx([0, 1 / (1 - rate)])
        assert np.mean(result == 0) == pytest.approx(rate, rel=0.1, abs=0)
    neighbours = np.roll(results[0], 1)
    np.testing.assert_allclose(np.corrcoef([*results, neighbours]), np.eye(5), atol=0.01)
