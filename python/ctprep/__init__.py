"""From an archive of social-media posts to BERT pretraining shards."""

from ctprep._core import VERSION as __version__
from ctprep.errors import CtprepError, InputError, OptionError, OutputError
from ctprep.folders import Findings, verify
from ctprep.labelling import Student, texts_of
from ctprep.manifest import read_manifest
from ctprep.pipeline import build_corpus, label, make_instances, select
from ctprep.reading import PostBatch, read_labelled, read_posts
from ctprep.shares.results import Trends
from ctprep.shares.sample import sample
from ctprep.shares.trends import trends
from ctprep.stream import InstanceStream
from ctprep.text import Tokenizer, deduplicate, find_duplicates, normalize, split_sentences

__all__ = [
    "CtprepError",
    "Findings",
    "InputError",
    "InstanceStream",
    "OptionError",
    "OutputError",
    "PostBatch",
    "Student",
    "Tokenizer",
    "Trends",
    "__version__",
    "build_corpus",
    "deduplicate",
    "find_duplicates",
    "label",
    "make_instances",
    "normalize",
    "read_labelled",
    "read_manifest",
    "read_posts",
    "sample",
    "select",
    "split_sentences",
    "texts_of",
    "trends",
    "verify",
]
