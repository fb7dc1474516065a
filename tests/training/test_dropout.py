import numpy as np
import pytest

from ctprep._core import Instances
from trainer.data.packing import Packer
from trainer.models import ops
from trainer.models.layers import Dropout

pytestmark = pytest.mark.engine


def noise(seed=0, step=0):
    batch = Packer(64, 1, 8, few_shapes=False).pack(Instances([[1] * 64] * 8, []), seed, step)
    return ops.convert_to_tensor(batch["noise"][0].reshape(8, 64))


def assert_independent(results, rate):
    results = [np.ravel(result) for result in results]
    for result in results:
        assert np.unique(result) == pytest.approx([0, 1 / (1 - rate)])
        assert np.mean(result == 0) == pytest.approx(rate, rel=0.1, abs=0)
    np.testing.assert_allclose(np.corrcoef(results), np.eye(len(results)), atol=0.01)


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_it_drops_its_share_anew_for_each_use_step_and_seed_and_scales_the_rest(rate):
    ones, dropout = ops.ones((512, 601)), Dropout()
    results = [dropout(ones, noise(), rate), dropout(ones, noise(), rate)]
    results += [Dropout()(ones, own, rate) for own in (noise(seed=1), noise(step=1))]
    assert_independent([*results, *(np.roll(results[0], 1, axis) for axis in (0, 1))], rate)


def test_attention_loses_each_pair_of_tokens_by_itself():
    found = np.array(Dropout().attention(ops.ones((8, 12, 64, 64)), noise(), noise(), 0.1))
    neighbours = [np.roll(found, 1, axis) for axis in (1, 2, 3)]
    mirrored = found.swapaxes(2, 3)
    assert_independent([found, *neighbours], 0.1)
    apart = ~np.eye(64, dtype=bool)
    assert_independent([found[..., apart], mirrored[..., apart]], 0.1)
