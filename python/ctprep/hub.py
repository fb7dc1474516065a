"""Files of a model that is named by a folder or by its name on the Hugging Face hub."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ctprep.errors import InputError
from ctprep.options import DEFAULTS, StrPath
from ctprep.running import LOG

_VOCABULARIES = ("vocab.txt", "tokenizer.json", "vocab.json", "sentencepiece.bpe.model")


def model_file(model: StrPath, name: str) -> Path | None:
    """The file `name` of a model, downloaded once if need be, or None if it has no such file."""
    if Path(model).is_dir():
        path = Path(model, name)
        return path if path.is_file() else None

    # Imported here because it takes longer than most small jobs.
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    model = os.fspath(model)
    try:
        # What is cached needs no network, and does not change between two runs.
        cached = try_to_load_from_cache(model, name)
        if cached is not None:
            return Path(cached) if isinstance(cached, str) else None
        return Path(hf_hub_download(model, name))
    except errors.HFValidationError:
        raise InputError(f"{model}: no such folder, and not the name of a hub model") from None
    except errors.RemoteEntryNotFoundError:
        return None
    except OSError as error:
        cause = error.__cause__ or error
        # A mirror of the hub may answer for a missing file with a bare 404.
        is_missing = getattr(getattr(cause, "response", None), "status_code", None) == 404
        if is_missing and name != "config.json" and model_file(model, "config.json"):
            return None
        reason = (str(cause) or type(cause).__name__).splitlines()[0]
        raise InputError(
            f"{model}: no such folder, and its {name} cannot be had from the Hugging Face hub "
            f"({reason}). Check the name and the connection, or give a local folder"
        ) from error


def vocabulary_file(vocab: StrPath | None) -> Path:
    """The file with the vocabulary of a hub name, a folder or a file; by default BERT's.

    The model's other files that bear on it lie beside it.
    """
    vocab = vocab or str(DEFAULTS["instances"]["vocab"])
    if Path(vocab).is_file():
        return Path(vocab)
    if Path(vocab).suffix in (".txt", ".json"):
        raise InputError(f"{vocab}: no such file")
    unreachable = False
    try:
        # First, so that a new revision of the model brings both files into one folder.
        model_file(vocab, "tokenizer_config.json")
    except InputError:
        unreachable = True
    found = _vocabulary(vocab)
    with suppress(InputError):
        model_file(vocab, "config.json")
    if found.name == "vocab.json":
        model_file(vocab, "merges.txt")
    # BERTweet's tokens have their counts after them.
    elif found.name == "vocab.txt" and re.match(rb"\S+ \d+\s", found.read_bytes()):
        model_file(vocab, "bpe.codes")
    if unreachable:
        LOG.warning(
            f"{vocab}: its tokenizer_config.json cannot be had from the hub, "
            "so case and accents are guessed from the vocabulary"
        )
    return found


def _vocabulary(model: StrPath) -> Path:
    """Without a connection, a file that is not cached may be one that the model never had."""
    failure = None
    for name in _VOCABULARIES:
        try:
            if found := model_file(model, name):
                return found
        except InputError as error:
            failure = failure or error
    raise failure or InputError(f"{model}: has no vocabulary ({', '.join(_VOCABULARIES)})")
