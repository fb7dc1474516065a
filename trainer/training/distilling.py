"""Distilling: a teacher labels a pool of posts, and a student learns from it and gold rows."""

import dataclasses
import math
import posixpath
import random
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctprep import InputError, OptionError
from ctprep.labels import key
from ctprep.options import StrPath, listed
from trainer.classifier import Classifier, EncoderClassifier, StudentClassifier
from trainer.console import say
from trainer.data import labelled, pool, trained
from trainer.data.labelled import DataSet, Rows, indicators
from trainer.models.huggingface import Pretrained
from trainer.options import POOL, Distilling, Hardware, Tables
from trainer.results import calibration, classifier_report, scores
from trainer.storage import files
from trainer.storage.output import MANIFEST, Output
from trainer.training import teacher as answers
from trainer.training.assessment import assess, calibrate
from trainer.training.finetuning import METRICS, MODEL, MODEL_FILES, REPORT
from trainer.training.pace import Clock
from trainer.training.student_training import StudentInTraining
from trainer.training.teacher import Teacher

# A calibrated teacher is never quite sure, and a gold label is softened to match.
_GOLD_DOUBT = 0.1
# Of a time limit, the teacher and then the student must be done when these shares have passed.
_TEACHER_DONE, _STUDENT_DONE = 0.75, 0.95
_LARGEST_POOL = 1_000_000
_TIMED_POSTS = 50_000
SHARES_SENT = (0.1, 0.2, 0.3)


def distil(
    model: str,
    posts: StrPath | Sequence[StrPath],
    output: str,
    tables: Tables | None = None,
    options: Distilling = Distilling(),
    hardware: Hardware = Hardware(),
    *,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Run or resume distilling, and return what it writes to metrics.json.

    Splits that `tables` lacks are those that `model` was fine-tuned and scored on.
    """
    clock, model, paths = Clock(), str(model), list(map(str, listed(posts)))
    classifier = EncoderClassifier.open(Pretrained.load(model), hardware)
    tables, seed = _gold(model, tables or Tables(()), options.seed)
    data = _with_labels_of(classifier, labelled.load(tables, seed), tables)
    inputs = {"model": classifier.source, "posts": pool.source(paths)} | data.sources(tables)
    with Output(
        output,
        "distil",
        {METRICS, REPORT, trained.FILE, answers.FILE, *MODEL_FILES}.__contains__,
        options=dataclasses.asdict(options),
        inputs=inputs,
        details=dataclasses.asdict(tables),
        understood={name: rows.understood for name, rows in data.splits.items()},
        overwrite=overwrite,
    ) as folder:
        if folder.is_whole([METRICS, *MODEL_FILES]):
            say(f"Nothing to do: the student is in {folder.path(MODEL)}")
            return dict(files.read_json(folder.path(METRICS)))
        limit, teacher = options.time_limit or math.inf, Teacher(classifier, folder)
        train, held = data.splits["train"], {n: r for n, r in data.splits.items() if n != "train"}
        expected = {name: teacher.logits(rows.texts) for name, rows in held.items()}

        size = options.pool or (POOL if limit == math.inf else _LARGEST_POOL)
        fitting = teacher.known + teacher.pace * max(0, _TEACHER_DONE * limit - clock.seconds)
        size = max(1, int(min(size, fitting)))
        left_out = [text for rows in held.values() for text in rows.texts]
        texts = pool.choose(paths, size, train.texts, left_out, classifier.normalizer, output)
        # A corpus is in the order of time, and the teacher may not get to the end.
        random.Random(options.seed).shuffle(texts)
        say(f"The pool has {len(texts):,} posts. The teacher labels {teacher.pace:,.0f} a second")
        logits = teacher.logits(texts, _TEACHER_DONE * limit - clock.seconds)
        if len(logits) < len(texts):
            say(f"The time limit leaves room for {len(logits):,} of them")
        texts = texts[: len(logits)]

        student = StudentInTraining(classifier, options.seed)
        targets = _targets(classifier, train, logits)
        seconds = _STUDENT_DONE * limit - clock.seconds
        steps = student.train(train.texts + texts, targets, options.epochs, seconds)
        fitted = calibrate(student, held["dev"], own := student.logits(held["dev"].texts))
        folder.write([*student.export(MODEL, fitted["temperature"]), *teacher.contents()])

        with files.local_copy(folder.path(MODEL)) as copy:
            stored = StudentClassifier(folder.path(MODEL), copy)
        found = {name: stored.probabilities(rows.texts) for name, rows in held.items()}
        assessed, mistakes = assess(stored, data, found["dev"])
        exact = calibration.probabilities(own / fitted["temperature"], student.multi_label)
        results = {"labels": stored.labels, **fitted, **assessed, "pool": len(texts)} | {
            "steps": steps,
            "agreement_of_core_and_trainer": _same(
                student.decide(exact), stored.decide(found["dev"])
            ),
            "posts_a_second": {
                "student": _pace(stored, texts or left_out),
                "teacher": teacher.pace,
            },
            "teacher": {
                name: _beside(classifier, expected[name], stored, found[name], rows)
                for name, rows in held.items()
            },
        }
        folder.write(
            [
                (METRICS, files.json_text(results)),
                (REPORT, classifier_report.html(results, mistakes)),
                (trained.FILE, trained.content(train.texts + texts)),
            ]
        )
        counts = {name: len(rows) for name, rows in data.splits.items()}
        folder.finish(counts | {"pool": len(texts), "skipped": data.skipped})
        say(f"The student is in {folder.path(MODEL)}, and {folder.path(REPORT)} describes it")
        if doubt := classifier_report.warning(results):
            say(doubt)
        return results


def _gold(model: str, given: Tables, seed: int) -> tuple[Tables, int]:
    """The tables, and the seed of their split. What is not `given` is as the teacher had it."""
    path = files.join(posixpath.dirname(model.rstrip("/")), MANIFEST)
    is_run = posixpath.basename(model.rstrip("/")) == MODEL and files.exists(path)
    run = files.read_json(path) if is_run else {}
    if run.get("kind") != "finetune":
        if not given.train:
            raise OptionError(f"nothing says which rows {model} was trained on; pass --train")
        return given, seed
    recorded, own = run["options"], dataclasses.asdict(given)
    changed = {n: value for n, value in own.items() if value and value != getattr(Tables, n, ())}
    tables = Tables(**{name: recorded[name] for name in own if name in recorded} | changed)
    for split in ("train", "dev", "test"):
        if split not in changed and not all(map(files.exists, tables.paths(split))):
            gone = f"{model} was fine-tuned with {tables.name(split)}, which is gone"
            if not given.train:
                raise InputError(f"{gone}; pass --train, and any --dev and --test")
            say(gone)
            without: dict[str, Any] = {split: None}
            tables = dataclasses.replace(tables, **without)
    return tables, recorded["seed"]


def _with_labels_of(teacher: Classifier, data: DataSet, tables: Tables) -> DataSet:
    """The rows, with each class spelt as the teacher spells it."""
    name, train = teacher.source["path"], data.splits["train"]
    if not teacher.multi_label:
        train.require_single_label(f"a student of {name}")
    spelling = {key(label): label for label in teacher.labels}
    if unknown := [label for label in data.labels if key(label) not in spelling]:
        raise InputError(
            f"{tables.name('train')} has the label {unknown[0]!r}, and {name} knows only "
            f"{', '.join(teacher.labels)}"
        )

    def respelt(label: labelled.Label) -> labelled.Label:
        names = tuple(spelling[key(own)] for own in labelled.classes(label))
        return names if teacher.multi_label else names[0]

    splits = {
        split: dataclasses.replace(rows, labels=list(map(respelt, rows.labels)))
        for split, rows in data.splits.items()
    }
    if (seen := trained.among(name, splits["dev"].texts)) is not None and seen.mean() > 0.05:
        say(f"{name} was trained on {seen.sum():,} rows of dev, so its score there is too high")
    return DataSet(splits, data.skipped)


def _targets(teacher: Classifier, gold: Rows, logits: NDArray[np.float32]) -> NDArray[np.float32]:
    """The probabilities to learn, for the gold rows and then for the pool."""
    truth = indicators(gold.labels, teacher.labels)
    softened = (1 - _GOLD_DOUBT) * truth + _GOLD_DOUBT * truth.mean(axis=0)
    soft = calibration.probabilities(logits, teacher.multi_label)
    return np.concatenate([softened, soft], dtype=np.float32)


def _beside(
    teacher: Classifier,
    logits: NDArray[np.float32],
    student: Classifier,
    found: NDArray[np.float32],
    rows: Rows,
) -> dict[str, Any]:
    """The teacher's scores, and those of the student when it passes its least sure posts on."""
    theirs = teacher.decide(calibration.probabilities(logits, teacher.multi_label))
    own = student.decide(found)
    ranks = np.argsort(np.argsort(student.sureness(found), kind="stable"))

    def merged(share: float) -> float:
        sent = (ranks < share * len(rows)).tolist()
        given = [t if is_sent else s for t, s, is_sent in zip(theirs, own, sent, strict=True)]
        return float(scores.score(rows.labels, given, teacher.labels)["macro_f1"])

    return scores.score(rows.labels, theirs, teacher.labels) | {
        "agreement": _same(own, theirs),
        "macro_f1_by_share_sent": {str(share): merged(share) for share in SHARES_SENT},
    }


def _same(these: Sequence[labelled.Label], those: Sequence[labelled.Label]) -> float:
    return sum(a == b for a, b in zip(these, those, strict=True)) / len(these)


def _pace(student: Classifier, texts: list[str]) -> float:
    """Posts a second, from raw text."""
    start, texts = time.perf_counter(), texts[:_TIMED_POSTS]
    student.probabilities(texts)
    return len(texts) / (time.perf_counter() - start)
