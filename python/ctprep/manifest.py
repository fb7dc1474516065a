"""The `manifest.json` of a corpus, or of a folder of instances or labels."""

import json
from typing import Any, Literal

from ctprep import _core

Manifest = dict[str, Any]


def read_manifest(
    text: str, kind: Literal["corpus", "instances", "labels"], where: str
) -> Manifest:
    """Parse a manifest, and refuse one of another kind or a newer format.

    `where` names its file in the error.
    """
    _core.check_manifest(text, kind, where)
    manifest: Manifest = json.loads(text)
    return manifest
