"""`pytorch_model.bin`, as PyTorch writes it."""

import os
import shutil
from pathlib import Path

import pytest
import torch
from transformers import BertForPreTraining

import ctprep
from trainer.models import pickled
from trainer.models.huggingface import Pretrained

pytestmark = pytest.mark.usefixtures("here")
BOTH_FORMATS = pytest.mark.parametrize("zipped", [True, False])
FILE = Path("pytorch_model.bin")


@BOTH_FORMATS
def test_a_model_has_the_weights_of_its_safetensors(model, zipped):
    shutil.copytree(model, "old", ignore=shutil.ignore_patterns("*.safetensors"))
    state = BertForPreTraining.from_pretrained(model).state_dict()
    torch.save(state, "old" / FILE, _use_new_zipfile_serialization=zipped)
    found = Pretrained.load("old").weights
    assert all((found[name] == own).all() for name, own in Pretrained.load(model).weights.items())


@BOTH_FORMATS
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.int64])
def test_views_and_types_keep_their_values(zipped, dtype):
    whole = torch.arange(24).reshape(4, 6).to(dtype)
    state = {"whole": whole, "turned": whole.T, "part": whole[1:, 2::2], "one": whole[3, 5]}
    torch.save(state, FILE, _use_new_zipfile_serialization=zipped)
    found = {name: array.astype(float).tolist() for name, array in pickled.load(FILE).items()}
    assert found == {name: tensor.tolist() for name, tensor in state.items()}


@BOTH_FORMATS
def test_no_code_from_the_file_runs(zipped):
    class Call:
        def __reduce__(self):
            return os.mkdir, ("made",)

    torch.save({"weight": Call()}, FILE, _use_new_zipfile_serialization=zipped)
    with pytest.raises(ctprep.InputError, match="mkdir, and ctprep runs no code"):
        pickled.load(FILE)
    assert not Path("made").exists()


@BOTH_FORMATS
def test_a_file_that_is_cut_anywhere_gets_a_message(zipped):
    torch.save({"weight": torch.ones(9, 9)}, FILE, _use_new_zipfile_serialization=zipped)
    for size in range(FILE.stat().st_size - 1, -1, -7):
        os.truncate(FILE, size)
        with pytest.raises(ctprep.InputError, match="cannot be read as weights"):
            pickled.load(FILE)
