"""Ray as the scheduler. The core gives it orders, and the core fulfils them on the workers."""

import logging
import os
import shutil
import site
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ctprep import _core
from ctprep.errors import OptionError, OutputError
from ctprep.running import Execute


def _fulfil(order: str, folder: Path) -> str:
    # Paths are as the user gave them, since the ids of posts that have none come from them.
    os.chdir(folder)
    return _core.fulfil(order)


@contextmanager
def offline() -> Iterator[None]:
    """A cluster that starts in here stays on loopback and makes no request of its own.

    Even with usage reports off, Ray asks cloud metadata servers where it runs, unless it finds a
    cluster's config in the home folder. So its processes get a home with an empty one.
    """
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        real = Path.home()
        _copy_settings(real, Path(home))
        changes = {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        try:
            with patch.dict(os.environ, changes):
                yield
        finally:
            _copy_settings(Path(home), real)


def _copy_settings(source: Path, target: Path) -> None:
    """Ray keeps its token at home, and a process goes on using the first one that it read."""
    with suppress(OSError):
        shutil.copytree(source / ".ray", target / ".ray", dirs_exist_ok=True)


@contextmanager
def ray_executor(address: str | None, cores: int | None) -> Iterator[Execute]:
    """Use the cluster at `address`, the one this process is connected to, or a new local one."""
    with ExitStack() as stack:
        if not (address or ("ray" in sys.modules and sys.modules["ray"].is_initialized())):
            stack.enter_context(offline())
        try:
            import ray
        except ImportError:
            raise OptionError('--executor ray needs the extra: pip install ".[ray]"') from None
        if not ray.is_initialized():
            own: dict[str, Any] = {} if address else {"num_cpus": cores, "include_dashboard": False}
            try:
                ray.init(address or "local", logging_level=logging.ERROR, **own)
            except (ConnectionError, RuntimeError, ValueError) as error:
                raise OptionError(
                    f"cannot reach Ray at {address or 'localhost'}: {error}"
                ) from None
            stack.callback(ray.shutdown)
        elif address:
            raise OptionError("this process is connected to Ray already; leave --ray-address out")
        yield _execute


def _execute(orders: list[str]) -> Generator[tuple[int, str] | None]:
    import ray

    task = ray.remote(_fulfil).options(scheduling_strategy="SPREAD", max_retries=10)
    waiting = {task.remote(order, Path.cwd()): number for number, order in enumerate(orders)}
    try:
        while waiting:
            done, _ = ray.wait(list(waiting), timeout=0.1)
            yield (waiting.pop(done[0]), ray.get(done[0])) if done else None
    except ray.exceptions.RayError as error:
        raise OutputError(
            f"a Ray task failed: {str(error).strip().splitlines()[-1]}. Every node needs ctprep "
            "and the same files; the same command resumes"
        ) from error
    finally:
        for reference in waiting:
            ray.cancel(reference, force=True)
