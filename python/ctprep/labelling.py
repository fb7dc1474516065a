"""A student in Python, and the way from a folder of labels back to its posts."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, overload

from ctprep import _core
from ctprep.options import StrPath
from ctprep.text import Arrow, apply

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

STUDENT = "runs/distil/model"

type Answer = str | tuple[str, ...]


class Student:
    """What `trainer.distil` wrote. It runs in the core, and needs no training framework.

    Its methods take raw texts as a list, a pyarrow array or a polars Series. They release the GIL,
    and use all cores unless `threads` says otherwise.
    """

    def __init__(self, folder: StrPath = STUDENT) -> None:
        self._core = _core.Student(folder)

    @property
    def labels(self) -> list[str]:
        """The labels, in the order of their probabilities."""
        return self._core.labels

    @property
    def multi_label(self) -> bool:
        """Whether a post may get several labels, or none."""
        return self._core.thresholds is not None

    @property
    def thresholds(self) -> list[float]:
        """The probability from which a multi-label student gives each label."""
        return self._core.thresholds or [0.5] * len(self.labels)

    @overload
    def predict[Column: Arrow](self, texts: Column, *, threads: int | None = ...) -> Column: ...
    @overload
    def predict(self, texts: Sequence[str], *, threads: int | None = ...) -> list[Answer]: ...
    @overload
    def predict(
        self, texts: Sequence[str | None], *, threads: int | None = ...
    ) -> Sequence[Answer | None]: ...
    def predict(self, texts: Any, *, threads: int | None = None) -> Any:
        """For each text a label or, from a multi-label student, a tuple of them.

        A column gives a column, with lists for tuples. A null stays a null.
        """
        answers = apply(self._core.predict, texts, threads)
        if self.multi_label and isinstance(answers, list):
            return [None if answer is None else tuple(answer) for answer in answers]
        return answers

    @overload
    def probabilities[Column: Arrow](
        self, texts: Column, *, threads: int | None = ...
    ) -> Column: ...
    @overload
    def probabilities(
        self, texts: Sequence[str | None], *, threads: int | None = ...
    ) -> NDArray[np.float32]: ...
    def probabilities(self, texts: Any, *, threads: int | None = None) -> Any:
        """A NumPy array with a row for each text and a column for each label; NaN for a null.

        A column gives a column of fixed-size lists, in which a null stays a null.
        """
        # Imported here because it takes longer than most small jobs.
        import numpy as np

        found = apply(self._core.probabilities, texts, threads)
        if isinstance(found, bytearray):
            return np.frombuffer(found, np.float32).reshape(-1, len(self.labels))
        return found


def texts_of(labels: StrPath, rows: ArrayLike) -> Iterator[str]:
    """The raw texts of some rows of a folder of labels, read again from its inputs.

    `rows` count from 0 through all parts, and must rise. It fails at once if an input has changed.
    """
    import numpy as np

    return chain.from_iterable(_core.LabelledTexts(labels, np.asarray(rows, np.int64).tobytes()))
