"""A folder in Google Cloud Storage, reached with the usual credentials."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import obstore
from obstore.store import GCSStore

from ctprep import InputError, OptionError


@cache
def _client(bucket: str) -> GCSStore:
    # The limit is on a whole request, and a model takes longer than the default of 30 seconds.
    # As `client_options` it would put aside those in the environment, such as a proxy.
    settings: Any = {"timeout": "3600s"}
    return GCSStore(bucket, **settings)


class Bucket:
    """The objects under a `gs://` path. The name "" is the object at that path itself."""

    def __init__(self, url: str) -> None:
        if not url.startswith("gs://"):
            raise OptionError(f"{url}: a path must be on this machine, or start with gs://")
        self._url = url
        self._bucket, _, self._prefix = url.removeprefix("gs://").partition("/")

    def read(self, name: str = "") -> bytes | None:
        with suppress(FileNotFoundError), self._reaching(name) as (client, key):
            return bytes(client.get(key).bytes())
        return None

    def download(self, name: str, to: Path) -> None:
        to.parent.mkdir(parents=True, exist_ok=True)
        with self._reaching(name) as (client, key), to.open("wb") as file:
            file.writelines(client.get(key))

    def exists(self, name: str = "") -> bool:
        with suppress(FileNotFoundError), self._reaching(name) as (client, key):
            return bool(client.head(key))
        return False

    def sizes(self) -> dict[str, int]:
        """The size of every object below, by its name. Empty ones only mark folders."""
        with self._reaching("") as (client, key):
            found = client.list(key).collect()
        return {
            entry["path"].removeprefix(key).lstrip("/"): entry["size"]
            for entry in found
            if entry["size"]
        }

    def write(self, name: str, content: bytes | Path) -> None:
        with self._reaching(name) as (client, key):
            client.put(key, content)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError), self._reaching(name) as (client, key):
            client.delete(key)

    @contextmanager
    def _reaching(self, name: str) -> Iterator[tuple[GCSStore, str]]:
        try:
            yield _client(self._bucket), f"{self._prefix.strip('/')}/{name}".strip("/")
        except obstore.exceptions.BaseError as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                f"{self._url} cannot be reached ({cause}). Check the name, and log in with "
                "`gcloud auth application-default login` or give the machine's account access"
            ) from None
