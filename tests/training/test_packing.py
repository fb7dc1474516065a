import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ctprep
from ctprep._core import Instances
from trainer.data.packing import Packer
from trainer.options import Pretraining
from trainer.training.pretraining import load_inputs

LENGTHS = st.lists(st.integers(1, 96), min_size=1, max_size=40)
PACKERS = st.builds(Packer, st.just(96), st.integers(1, 3), st.integers(1, 16), st.booleans())


def instances(lengths):
    """Token `t` of instance `n` is `1000 n + t`, and its last token is its one mask."""
    rows = [list(range(1000 * n, 1000 * n + length)) for n, length in enumerate(lengths)]
    return Instances(rows, [[(len(row) - 1, row[-1])] for row in rows])


@given(LENGTHS, PACKERS)
def test_every_token_is_packed_once_with_its_own_instance(lengths, packer):
    p = packer.pack(instances(lengths))
    real, slots, masks = p["owners"] >= 0, p["instances"] >= 0, p["mask_ids"] >= 0
    expected = [1000 * n + t for n, length in enumerate(lengths) for t in range(length)]
    assert sorted(p["token_ids"][real]) == expected
    assert (p["token_ids"] == 1000 * p["owners"] + p["positions"])[real].all()
    assert sorted(p["instances"][slots]) == list(range(len(lengths)))
    assert (np.take_along_axis(p["token_ids"], p["cls_at"], 2) == 1000 * p["instances"])[
        slots
    ].all()
    masked = np.take_along_axis(p["token_ids"], p["mask_at"], 2).reshape(len(real), -1)
    assert (np.take_along_axis(masked, p["mask_slots"], 1) == p["mask_ids"])[masks].all()
    assert masks.sum() == p["mask_count"][0] == p["instance_count"][0] == len(lengths)
    assert len(real) % packer.replicas == 0


@given(LENGTHS, PACKERS, PACKERS)
def test_a_tokens_noise_does_not_depend_on_the_layout(lengths, first, second):
    def by_token(packer):
        p = packer.pack(instances(lengths), seed=3, step=9)
        return dict(zip(*(p[n][p["owners"] >= 0] for n in ("token_ids", "noise")), strict=True))

    assert by_token(first) == by_token(second)


@pytest.fixture(scope="module")
def posts(tmp_path_factory, corpus):
    ctprep.make_instances(corpus, folder := tmp_path_factory.mktemp("posts"), dupe_factor=4)
    return load_inputs(Pretraining(str(folder), "google/bert_uncased_L-2_H-128_A-2"))[1]


@pytest.mark.parametrize(
    ("size", "packer", "fill", "shapes"),
    [
        (1024, Packer(96, 8, 64, True), 0.87, 2),
        (32, Packer(96, 1, 32, True), 0.8, 4),
        (32, Packer(96, 1, 32, False), 0.96, 200),
    ],
)
def test_little_is_padding_and_jax_meets_few_shapes(posts, size, packer, fill, shapes):
    batches = [
        packer.pack(own) for own, _ in itertools.islice(posts.batches("train", size, 0), 200)
    ]
    assert np.mean([np.mean(batch["owners"] >= 0) for batch in batches]) > fill
    assert len({tuple(array.shape for array in batch.values()) for batch in batches}) <= shapes
